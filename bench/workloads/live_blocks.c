/* live_blocks N: holds N small blocks at once. */
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    long count = argc > 1 ? atol(argv[1]) : 0;
    void *volatile newest = NULL;
    for (long i = 0; i < count; i++) {
        void **block = malloc(24);
        if (!block)
            return 1;
        *block = newest;
        newest = block;
    }
    printf("%ld\n", count);
    return 0;
}

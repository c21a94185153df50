/* One allocation, from a function that only the debug file can name. */
#include <stdlib.h>

void *volatile block;

static void allocate(void)
{
    block = malloc(1 << 20);
}

int main(void)
{
    allocate();
    return 0;
}

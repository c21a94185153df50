/* With an argument, a thread of the team keeps one block and loses another. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

void *volatile sink;
void *volatile kept;

int main(int argc, char **argv)
{
    (void)argv;
#pragma omp parallel num_threads(3)
    if (argc > 1 && omp_get_thread_num() == 1) {
        sink = malloc(24); /* line: body */
        sink = NULL;
        kept = malloc(48); /* line: kept */
    }
    puts("hello");
    return 0;
}

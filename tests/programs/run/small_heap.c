/* Holds 400,000 bytes, while another 300 MB pass through 64 blocks of 100 bytes. */
#include <stdlib.h>

static void *volatile kept[2000], *volatile passing[64];

__attribute__((noinline)) static void keep(void)
{
    for (int i = 0; i < 2000; i++)
        kept[i] = malloc(200);
}

__attribute__((noinline)) static void churn(void)
{
    for (int i = 0; i < 3000000; i++) {
        free(passing[i % 64]);
        passing[i % 64] = malloc(100);
    }
}

int main(void)
{
    keep();
    churn();
    return 0;
}

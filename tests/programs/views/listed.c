/* Allocates known amounts on known lines, which `--heap exact` counts to the byte. */
#include <stdlib.h>
#include <string.h>

/* The tests copy this file, so it stands alone. */
#ifdef __clang__
#define NAMED __attribute__((noinline))
#else
#define NAMED __attribute__((noipa))
#endif

static void *volatile kept;
static char text[300];

static inline __attribute__((always_inline)) void inlined(void) /* line: inlined */
{
    kept = malloc(1000); /* line: in inlined */
} /* line: end of inlined */

__attribute__((noinline, cold)) static void rarely(void)
{
    kept = malloc(7);
    /* Never run, so any CPU will do. Each way to give an operand is among them. */
    if (!kept)
        __asm__ volatile(
            "kmovd %ecx, %k1; kshiftrq $3, %k1, %k2; kmovq 0x1234(%rip), %k3\n"
            "vpternlogd $0x96, 0x1234(%rax,%rbx,2), %ymm17, %ymm18\n"
            "vpdpbusd 64(%rsp), %zmm1, %zmm2; vptestnmb (,%rax,8), %ymm16, %k0\n"
            "gf2p8affineqb $1, (%r9), %xmm9; rdpkru; vfmadd213pd {rz-sae}, %zmm2, %zmm1, %zmm4");
}

NAMED static void descend(int depth)
{
    if (depth)
        descend(depth - 1); /* line: recursion */
    kept = malloc(10);      /* line: in descend */
}

NAMED static void work(int rounds) /* line: work */
{
    for (int i = 0; i < rounds; i++) {
        kept = malloc(20000); /* line: in work */
        inlined();            /* line: inlined call */
        if (i == 2) {
            rarely(); /* line: cold call */
            kept = NULL;
        }
    }
    kept = strdup(text); /* line: library */
    descend(3);          /* line: call */
    kept = NULL;
} /* line: end of work */

int main(void)
{
    memset(text, 'x', sizeof text - 1);
    work(5);
    return 0;
}

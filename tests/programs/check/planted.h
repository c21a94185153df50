/* `PROGRAM MODE...` commits those faults; `PROGRAM right MODE...` does the same things rightly. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MODE(name) __attribute__((noinline)) static void name(void)
#define ROW(name)   \
    {               \
#name, name \
    }
#define RUN_MODES(modes, argv) run_modes(modes, sizeof(modes) / sizeof *(modes), argv)

typedef struct {
    const char *name;
    void (*run)(void);
} Mode;

static int is_right;
static volatile char sink;

/* Keeps the compiler from knowing a pointer, and so from removing what is done with it. */
static inline void *opaque(void *pointer)
{
    __asm__ volatile("" : "+r"(pointer) : : "memory");
    return pointer;
}

static inline volatile char *bytes(void *block)
{
    return (volatile char *)opaque(block);
}

/* Wipes the copies of pointers that earlier calls left in registers and on the stack. */
__attribute__((noinline)) static void wipe_copies(void)
{
    char dead[8192];
    explicit_bzero(dead, sizeof dead);
    __asm__ volatile(".irp r, cx, dx, si, di, 8, 9, 10, 11; xor %%r\\r, %%r\\r; .endr"
                     :
                     :
                     : "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11");
}

static inline int run_modes(const Mode *modes, size_t count, char **argv)
{
    is_right = argv[1] && strcmp(argv[1], "right") == 0;
    for (char **word = argv + 1 + is_right; *word; word++) {
        size_t i = 0;
        while (i < count && strcmp(modes[i].name, *word) != 0)
            i++;
        if (i == count)
            return 2;
        /* Not after the last, since no real program would. */
        wipe_copies();
        modes[i].run();
    }
    puts("done");
    return 0;
}

/* Shared by every program: a check macro, and makers of named CPU and heap workloads. */
#ifndef AWKWARD_H
#define AWKWARD_H
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* Divides the work that only a sampler needs. */
#ifndef BREVITY
#define BREVITY 1
#endif

/* Keeps a function whole and under its own name: no inlining, cloning or merging. */
#ifdef __clang__
#define NAMED __attribute__((noinline))
#else
#define NAMED __attribute__((noipa))
#endif

/* On failure, says so on stdout and exits with status 1. */
#define CHECK(cond)                                                          \
    do {                                                                     \
        if (!(cond)) {                                                       \
            printf("FAIL line %d: %s (errno %d)\n", __LINE__, #cond, errno); \
            fflush(stdout);                                                  \
            _exit(1);                                                        \
        }                                                                    \
    } while (0)

/* Defines name(units): fixed arithmetic, roughly 1 ms a unit; returns a checksum. */
#define DEFINE_BURN(name)                                         \
    NAMED unsigned name(double units)                             \
    {                                                             \
        unsigned long long x = 1;                                 \
        for (long n = (long)(units * 500000 / BREVITY); n; n--) { \
            x = x * 6364136223846793005ULL + 1;                   \
            x ^= x >> 29;                                         \
        }                                                         \
        return (unsigned)x;                                       \
    }

/* Defines name(blocks): mallocs and fills that many 4 KiB blocks; returns them as a list. */
/* NOLINTBEGIN(bugprone-macro-parentheses): a definition, not an expression */
#define DEFINE_ALLOC(name)                        \
    NAMED void *name(int blocks)                  \
    {                                             \
        void *head = NULL;                        \
        while (blocks--) {                        \
            void **block = (void **)malloc(4096); \
            CHECK(block);                         \
            memset(block, 0x5a, 4096);            \
            *block = head;                        \
            head = block;                         \
        }                                         \
        return head;                              \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

/* Frees a list made by a DEFINE_ALLOC function. */
static inline void release(void *head)
{
    while (head) {
        void *next = *(void **)head;
        free(head);
        head = next;
    }
}

/* Whether the first argument, which chooses among a program's cases, is `name`. */
static inline int mode_is(char **argv, const char *name)
{
    return argv[1] && strcmp(argv[1], name) == 0;
}

/* Waits for a child that must end by exiting. */
static inline int exit_code(pid_t pid)
{
    int status;
    CHECK(pid > 0 && waitpid(pid, &status, 0) == pid && WIFEXITED(status));
    return WEXITSTATUS(status);
}
#endif

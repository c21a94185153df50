/* Commits the fault that its argument names, or with "none" does the same things rightly. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* NOLINTBEGIN(clang-*,bugprone-*) */
static volatile int sink;
static void *volatile held, *volatile inside;
static int count;
static char **faults;

static int wants(const char *fault)
{
    for (int i = 0; i < count; i++)
        if (strcmp(faults[i], fault) == 0)
            return 1;
    return 0;
}

static void decide(void)
{
    int *values = malloc(4 * sizeof *values); /* line: origin */
    if (!wants("uninitialised"))
        values[2] = 0;
    for (int i = 0; i < 3; i++)
        if (values[2] == 77) /* line: decision */
            sink++;
    free(values);
}

static void misuse(void)
{
    char *block = malloc(24); /* line: allocation */
    memset(block, 1, 24);
    if (wants("misuse"))
        block[26] = 1; /* line: overrun */
    free(block);       /* line: release */
    if (!wants("misuse"))
        return;
    sink = block[8]; /* line: stale */
    free(block);     /* line: again */
    free(&count);    /* line: static */
}

static void leak(void)
{
    void **head = malloc(16); /* line: head */
    *head = malloc(100);      /* line: tail */
    held = malloc(300);
    inside = (char *)malloc(200) + 24; /* line: interior */
    if (wants("leak"))
        return;
    free((char *)inside - 24);
    free(*head);
    free(head);
}

int main(int argc, char **argv)
{
    count = argc - 1;
    faults = argv + 1;
    decide();
    misuse();
    leak();
    int fd = open("/dev/null", O_RDONLY); /* line: open */
    if (!wants("descriptor"))
        close(fd);
    if (wants("fork") && fork() == 0) {
        faults[0] = "misuse";
        misuse();
        _exit(0);
    }
    wait(NULL);
    if (wants("exec"))
        execl(argv[0], argv[0], "misuse", NULL);
    if (wants("crash"))
        *(volatile int *)16 = 1; /* line: crash */
    if (wants("avx512"))
        __asm__ volatile(".byte 0x62, 0xf1, 0x7d, 0x48, 0xef, 0xc0"); /* vpxord on zmm0 */
    puts("done");
    fflush(stdout);
    if (wants("pause"))
        pause();
    return 0;
}
/* NOLINTEND(clang-*,bugprone-*) */

/* Misuses the heap, and leaves descriptors open. */
#define _GNU_SOURCE
#include "planted.h"

#include <dirent.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

MODE(twice)
{
    void *block = malloc(24); /* line: twice allocation */
    free(opaque(block));      /* line: twice free */
    if (!is_right)
        free(block); /* line: twice fault */
}

static void *free_first(void *block)
{
    free(block); /* line: threads free */
    return NULL;
}

MODE(threads)
{
    void *block = malloc(28); /* line: threads allocation */
    pthread_t thread;
    pthread_create(&thread, NULL, free_first, block);
    pthread_join(thread, NULL);
    if (!is_right)
        free(block); /* line: threads fault */
}

MODE(regrown)
{
    void *block = malloc(36);                           /* line: regrown allocation */
    free(opaque(block));                                /* line: regrown free */
    void *grown = realloc(is_right ? NULL : block, 72); /* line: regrown fault */
    free(grown);
}

MODE(of_stack)
{
    _Alignas(16) char local[64] = "";
    free(opaque(is_right ? NULL : local + 32)); /* line: of_stack fault */
}

MODE(of_static)
{
    static char global[64];
    free(opaque(is_right ? NULL : global)); /* line: of_static fault */
}

MODE(of_middle)
{
    char *block = calloc(1, 64);                /* line: of_middle allocation */
    free(opaque(is_right ? NULL : block + 16)); /* line: of_middle fault */
    free(block);
}

/* Nothing can be read in front of it, where an allocator would keep the size. */
MODE(of_wild)
{
    char *pages = mmap(NULL, 8192, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    free(is_right ? NULL : pages + 4096); /* line: of_wild fault */
}

MODE(by_one)
{
    void *block = malloc(10);        /* line: by_one allocation */
    bytes(block)[10 - is_right] = 0; /* line: by_one fault */
    free(block);
}

MODE(overrun)
{
    double *block = malloc(4 * sizeof *block);            /* line: overrun allocation */
    ((volatile double *)opaque(block))[4 - is_right] = 1; /* line: overrun fault */
    free(block);
}

MODE(underrun)
{
    void *block = malloc(40);       /* line: underrun allocation */
    bytes(block)[is_right - 1] = 1; /* line: underrun fault */
    free(block);
}

MODE(never_freed)
{
    static void *volatile held;
    held = malloc(48);              /* line: never_freed allocation */
    bytes(held)[48 - is_right] = 1; /* line: never_freed fault */
}

MODE(stale)
{
    void *block = malloc(64); /* line: stale allocation */
    if (!is_right)
        free(opaque(block)); /* line: stale free */
    bytes(block)[20] = 1;    /* line: stale fault */
    if (is_right)
        free(block);
}

MODE(moved)
{
    void *block = malloc(80);                     /* line: moved allocation */
    void *grown = realloc(opaque(block), 100000); /* line: moved free */
    bytes(is_right ? grown : block)[8] = 1;       /* line: moved fault */
    free(grown);
}

MODE(read_past)
{
    void *block = calloc(1, 96);        /* line: read_past allocation */
    sink = bytes(block)[96 - is_right]; /* line: read_past fault */
    free(block);
}

MODE(read_stale)
{
    void *block = calloc(1, 112); /* line: read_stale allocation */
    if (!is_right)
        free(opaque(block)); /* line: read_stale free */
    sink = bytes(block)[30]; /* line: read_stale fault */
    if (is_right)
        free(block);
}

/* Pushes what was freed out of any quarantine. */
MODE(churns)
{
    for (int i = 0; i < 300000; i++)
        free(opaque(malloc(2000)));
}

/* More live blocks than the kernel allows mappings; then it needs some mappings itself. */
MODE(crowds)
{
    long limit = 0;
    FILE *file = fopen("/proc/sys/vm/max_map_count", "r");
    if (fscanf(file, "%ld", &limit) != 1 || fclose(file) != 0)
        abort();
    void **head = NULL;
    for (long i = 0; i < limit + 1000; i++) {
        void **block = malloc(32);
        *block = head;
        head = block;
    }
    for (int i = 0; i < 1000; i++)
        if (mmap(NULL, 4096, i % 2 ? PROT_READ : PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) ==
            MAP_FAILED)
            abort();
    for (void **next; head; head = next) {
        next = *head;
        free(head);
    }
}

MODE(crashes)
{
    *bytes(NULL) = 1; /* line: crash */
}

MODE(is_killed)
{
    raise(SIGKILL);
}

MODE(forks)
{
    if (fork() == 0)
        exit(0);
    wait(NULL);
}

MODE(execs)
{
    execlp("true", "true", NULL);
}

MODE(descriptors)
{
    static DIR *volatile folder;
    int ends[2];
    int file = open("/dev/null", O_RDONLY);        /* line: open */
    FILE *stream = fopen("/dev/zero", "r");        /* line: fopen */
    folder = opendir("/");                         /* line: opendir */
    int copy = dup(file);                          /* line: dup */
    int unbound = socket(AF_UNIX, SOCK_STREAM, 0); /* line: socket */
    if (pipe(ends) != 0)                           /* line: pipe */
        abort();
    close(ends[0]);
    /* Its number is used again, and must not bring this stack along. */
    close(open("/dev/null", O_RDONLY));
    int chosen = dup2(file, ends[0]); /* line: dup2 */
    if (!is_right)
        return;
    fclose(stream);
    closedir(folder);
    close(file), close(copy), close(unbound), close(ends[1]), close(chosen);
}

int main(int argc, char **argv)
{
    static const Mode modes[] = {
        ROW(twice),       ROW(threads),     ROW(regrown), ROW(of_stack),  ROW(of_static),
        ROW(of_middle),   ROW(of_wild),     ROW(by_one),  ROW(overrun),   ROW(underrun),
        ROW(never_freed), ROW(stale),       ROW(moved),   ROW(read_past), ROW(read_stale),
        ROW(churns),      ROW(crowds),      ROW(crashes), ROW(is_killed), ROW(forks),
        ROW(execs),       ROW(descriptors),
    };
    return RUN_MODES(modes, argv);
}

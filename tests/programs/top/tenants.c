/*
 * A job whose figures are known. It prints "NAME PID" for each part and then "ready", and all of it
 * ends when its input does. Usage: tenants family | tenants alias GIB | tenants phases
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#define MIB (1UL << 20)

static int ready[2];
static void *volatile kept;

static void await_end(void)
{
    for (char byte; read(STDIN_FILENO, &byte, 1) > 0;)
        continue;
}

static char *touched(size_t size)
{
    return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1,
                0);
}

static inline __attribute__((always_inline)) void burn(double seconds)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    for (double end = now.tv_sec + now.tv_nsec * 1e-9 + seconds;
         now.tv_sec + now.tv_nsec * 1e-9 < end; clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now))
        for (volatile int i = 0; i < 200000; i++)
            continue;
}

static void settle(const char *name)
{
    dprintf(STDOUT_FILENO, "%s %d\n", name, gettid());
    if (write(ready[1], "", 1) == 1)
        await_end();
    _exit(0);
}

static void *worker(void *unused)
{
    prctl(PR_SET_NAME, "a) \033[2J\n(b");
    burn(0.2);
    if (fork() == 0)
        settle("grandchild");
    settle("worker");
    return unused;
}

/* Four processes share 64 MiB. */
static void family(void)
{
    kept = touched(64 * MIB);
    if (fork() == 0) {
        munmap(touched(100 * MIB), 100 * MIB);
        setpriority(PRIO_PROCESS, 0, 19);
        settle("spike");
    }
    if (fork() == 0) {
        kept = touched(32 * MIB);
        settle("large");
    }
    pthread_t thread;
    pthread_create(&thread, NULL, worker, NULL);
    char byte;
    for (int parts = 0; parts < 4 && read(ready[0], &byte, 1) == 1;)
        parts++;
}

/* Much RSS for little memory: the same pages again and again. */
static void alias(unsigned long gib)
{
    const size_t size = 16 * MIB;
    int file = memfd_create("pages", 0);
    if (ftruncate(file, size) != 0)
        exit(1);
    for (size_t total = 0; total < gib << 30; total += size)
        kept = mmap(NULL, size, PROT_READ, MAP_SHARED | MAP_POPULATE, file, 0);
}

__attribute__((noinline)) static void first_phase(void)
{
    kept = malloc(24 * MIB); /* line: first */
    burn(0.1);
}

__attribute__((noinline)) static void second_phase(void)
{
    kept = malloc(48 * MIB); /* line: second */
    burn(0.3);
}

int main(int argc, char **argv)
{
    if (argc < 2 || pipe(ready) != 0)
        return 2;
    if (strcmp(argv[1], "family") == 0)
        family();
    else if (strcmp(argv[1], "alias") == 0)
        alias(strtoul(argv[2], NULL, 10));
    else if (strcmp(argv[1], "phases") == 0)
        first_phase();
    dprintf(STDOUT_FILENO, "main %d\nready\n", getpid());
    char byte;
    if (read(STDIN_FILENO, &byte, 1) == 1)
        second_phase();
    await_end();
    return 43;
}

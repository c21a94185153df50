/*
 * job STEP AMOUNT...: takes each step in turn, with an amount in MiB or in milliseconds.
 * The step `hold` says "holding" and waits for the end of its input.
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noinline))
#define MIB ((size_t)1 << 20)
#define PAGE 4096

static char chunk[1 << 16];

static void require(int condition, const char *what)
{
    if (!condition) {
        perror(what);
        exit(2);
    }
}

/* As fast as it can, which leaves a watcher the least time. */
static void fill(void *memory, size_t mebibytes)
{
    require(memory && memory != MAP_FAILED, "no memory");
    for (size_t at = 0; at < mebibytes * MIB; at += PAGE)
        ((volatile char *)memory)[at] = 1;
}

APART static void heap(size_t mebibytes)
{
    for (size_t i = 0; i < mebibytes; i++)
        fill(malloc(MIB), 1); /* line: heap */
}

APART static void block(size_t mebibytes)
{
    fill(malloc(mebibytes * MIB), mebibytes); /* line: block */
}

APART static void hugetlb(size_t mebibytes)
{
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_HUGETLB, access = PROT_READ | PROT_WRITE;
    fill(mmap(NULL, mebibytes * MIB, access, flags, -1, 0), mebibytes); /* line: hugetlb */
}

APART static void transparent(size_t mebibytes)
{
    void *memory = aligned_alloc(2 * MIB, mebibytes * MIB); /* line: transparent */
    require(madvise(memory, mebibytes * MIB, MADV_HUGEPAGE) == 0, "madvise");
    fill(memory, mebibytes);
}

static void write_to(int file, size_t mebibytes)
{
    for (size_t done = 0; done < mebibytes * MIB; done += sizeof chunk)
        require(write(file, chunk, sizeof chunk) == sizeof chunk, "write");
}

APART static void memfd(size_t mebibytes)
{
    write_to(memfd_create("scratch", 0), mebibytes);
}

APART static void tmpfs(size_t mebibytes)
{
    write_to(open("/dev/shm/scratch", O_WRONLY | O_CREAT, 0600), mebibytes);
}

APART static void shared(size_t mebibytes)
{
    int file = memfd_create("window", 0), access = PROT_READ | PROT_WRITE;
    require(ftruncate(file, mebibytes * MIB) == 0, "ftruncate");
    fill(mmap(NULL, mebibytes * MIB, access, MAP_SHARED, file, 0), mebibytes); /* line: shared */
}

APART static void mapped(size_t mebibytes)
{
    int file = open("../table", O_RDONLY);
    const volatile char *table = mmap(NULL, mebibytes * MIB, PROT_READ, MAP_SHARED, file, 0);
    require(table != MAP_FAILED, "../table");
    for (size_t at = 0; at < mebibytes * MIB; at += PAGE)
        (void)table[at];
}

APART static void compute(size_t milliseconds)
{
    for (clock_t end = clock() + milliseconds * (CLOCKS_PER_SEC / 1000); clock() < end;)
        for (volatile int i = 0; i < 100000; i++)
            continue;
}

APART static void rest(size_t milliseconds)
{
    usleep(milliseconds * 1000);
}

APART static void hold(size_t milliseconds)
{
    rest(milliseconds);
    puts("holding");
    fflush(stdout);
    getchar();
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*take)(size_t amount);
    } steps[] = {
        {"heap", heap},     {"block", block},   {"hugetlb", hugetlb},
        {"memfd", memfd},   {"tmpfs", tmpfs},   {"transparent", transparent},
        {"shared", shared}, {"mapped", mapped}, {"compute", compute},
        {"rest", rest},     {"hold", hold},
    };
    for (int word = 1; word + 1 < argc; word += 2)
        for (size_t i = 0; i < sizeof steps / sizeof *steps; i++)
            if (strcmp(argv[word], steps[i].name) == 0)
                steps[i].take(strtoul(argv[word + 1], NULL, 10));
    return 0;
}

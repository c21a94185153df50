/* Holds memory of every kind, each from a function of its own, until the test has seen it. */
#include "../run/planted.h"
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#define ANONYMOUS (MAP_PRIVATE | MAP_ANONYMOUS)
#define WRITABLE (PROT_READ | PROT_WRITE)

static void *volatile last;
static char static_array[14 * MIB];

static void read_pages(const volatile char *start, size_t size)
{
    for (size_t at = 0; at < size; at += 4096)
        (void)start[at];
}

NAMED static void whole_block(void)
{
    memset(last = malloc(30 * MIB), 1, 30 * MIB);
}

NAMED static void partly_touched(void)
{
    memset(last = malloc(1000 * MIB), 1, 100 * MIB);
}

NAMED static void only_read(void)
{
    read_pages(last = calloc(200, MIB), 200 * MIB);
}

NAMED static void small_blocks(void)
{
    for (int i = 0; i < 100000; i++)
        memset(last = malloc(2000), 1, 2000);
}

/* 40 MiB, less 4 at each end, 6 in the middle and 2 that another takes over. */
NAMED static char *trimmed(void)
{
    char *start = memset(mmap(NULL, 40 * MIB, WRITABLE, ANONYMOUS, -1, 0), 1, 40 * MIB);
    CHECK(munmap(start, 4 * MIB) == 0 && munmap(start + 36 * MIB, 4 * MIB) == 0);
    CHECK(munmap(start + 10 * MIB, 6 * MIB) == 0 && munmap(start, SIZE_MAX / 4) != 0);
    return start;
}

NAMED static void mapped_over(char *place)
{
    memset(last = mmap(place, 2 * MIB, WRITABLE, ANONYMOUS | MAP_FIXED, -1, 0), 1, 2 * MIB);
    last = NULL;
}

NAMED static void *before_remap(void)
{
    return last = mmap(NULL, 8 * MIB, WRITABLE, ANONYMOUS, -1, 0);
}

NAMED static void remapped(void *old)
{
    char *start = memset(mremap(old, 8 * MIB, 18 * MIB, MREMAP_MAYMOVE), 1, 18 * MIB);
    CHECK(mremap(start, 18 * MIB, SIZE_MAX / 2, MREMAP_MAYMOVE) == MAP_FAILED);
}

NAMED static void given_back(void)
{
    CHECK(munmap(memset(mmap(NULL, 5 * MIB, WRITABLE, ANONYMOUS, -1, 0), 1, 5 * MIB), 5 * MIB) ==
          0);
}

NAMED static void by_sbrk(void)
{
    memset(sbrk(12 * MIB), 1, 12 * MIB);
    CHECK(sbrk(-(intptr_t)(3 * MIB)) != (void *)-1);
}

NAMED static void committed_later(void)
{
    char *start = mmap(NULL, 64 * MIB, PROT_NONE, ANONYMOUS, -1, 0);
    CHECK(mprotect(start, 16 * MIB, WRITABLE) == 0);
    memset(last = start, 1, 16 * MIB);
    last = NULL;
}

NAMED static void mapped_file(void)
{
    FILE *file = tmpfile();
    CHECK(fwrite(static_array, MIB, 7, file) == 7 && fflush(file) == 0);
    read_pages(mmap(NULL, 7 * MIB, PROT_READ, MAP_SHARED, fileno(file), 0), 7 * MIB);
}

static void *use_stack(void *barrier)
{
    char frame[4 * MIB];
    memset(last = frame, 1, sizeof frame);
    pthread_barrier_wait(barrier);
    pause();
    last = NULL;
    return NULL;
}

static void every_kind(void)
{
    pthread_t thread;
    pthread_attr_t attributes;
    static pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 8 * MIB);
    CHECK(pthread_create(&thread, &attributes, use_stack, &barrier) == 0);
    pthread_barrier_wait(&barrier);
    memset(last = static_array, 1, sizeof static_array);
    whole_block();
    partly_touched();
    only_read();
    small_blocks();
    mapped_over(trimmed() + 20 * MIB);
    given_back();
    remapped(before_remap());
    by_sbrk();
    committed_later();
    mapped_file();
    ((void (*)(void))dlsym(dlopen("./mapper.so", RTLD_LAZY), "plugin_maps"))();
}

static void with_fork(void)
{
    whole_block();
    if (fork() == 0) {
        committed_later();
        meet_test("child");
        _exit(0);
    }
}

NAMED static void culprit(size_t size, int sharing)
{
    memset(mmap(NULL, size, WRITABLE, sharing | MAP_ANONYMOUS, -1, 0), 1, size);
    sleep(100);
}

/* The forks' summed RSS is far above what the parent is later killed at. */
static void after_forks(void)
{
    whole_block();
    for (int i = 0; i < 16; i++)
        if (fork() == 0)
            _exit(usleep(500000));
    while (wait(NULL) > 0)
        continue;
    culprit(200 * MIB, MAP_PRIVATE);
}

static void separate_shared(void)
{
    for (int i = 0; i < 3 && fork(); i++)
        continue;
    culprit(60 * MIB, MAP_SHARED);
}

static void undumpable(void)
{
    prctl(PR_SET_DUMPABLE, 0);
    whole_block();
    usleep(500000);
}

int main(int argc, char **argv)
{
    static const Scene scenes[] = {{"every-kind", every_kind},
                                   {"with-fork", with_fork},
                                   {"after-forks", after_forks},
                                   {"separate-shared", separate_shared},
                                   {"undumpable", undumpable}};
    RUN_SCENE(argc, argv, scenes);
    meet_test("ready");
    return 0;
}

/* CPU time with known shares. */
#include "planted.h"
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>

DEFINE_SPIN(major_part)
DEFINE_SPIN(minor_part)
DEFINE_SPIN(worker_part)

static void *work(void *unused)
{
    pthread_setname_np(pthread_self(), "planted worker");
    worker_part(0.4);
    return unused;
}

static void shares(void)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, work, NULL) == 0);
    major_part(0.4);
    minor_part(0.2);
    CHECK(pthread_join(thread, NULL) == 0);
}

NAMED static void long_calls(double seconds)
{
    char *buffer = touched(64 * MIB);
    int fd = open("/dev/urandom", O_RDONLY);
    for (double end = thread_seconds() + seconds; thread_seconds() < end;)
        CHECK(read(fd, buffer, 64 * MIB) > 0);
}

static void system_time(void)
{
    long_calls(0.3);
    printf("%f\n", thread_seconds());
    major_part(0.3);
}

NAMED static void touch_pages(size_t count)
{
    char *pages =
        mmap(NULL, count * 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(pages, count * 4096, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < count; i++)
        ((volatile char *)pages)[i * 4096] = 1;
}

static void faults(void)
{
    touch_pages(40000);
    major_part(0.1);
}

static void killed(void)
{
    major_part(0.3);
    raise(SIGKILL);
}

static void on_cue(void)
{
    major_part(1.5);
    meet_test("spun");
    minor_part(0.1);
    puts("done");
}

int main(int argc, char **argv)
{
    static const Scene scenes[] = {{"shares", shares},
                                   {"system-time", system_time},
                                   {"faults", faults},
                                   {"killed", killed},
                                   {"on-cue", on_cue}};
    RUN_SCENE(argc, argv, scenes);
    return 0;
}

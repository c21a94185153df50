/* Holds memory that RSS does not show, or shows too often, until the test has seen it. */
#include "../run/planted.h"
#include <fcntl.h>
#include <signal.h>
#include <sys/shm.h>
#include <sys/wait.h>

#define SIZE (64 * MIB)
#define WRITABLE (PROT_READ | PROT_WRITE)

static const char *path;

static int filled(int file)
{
    static char buffer[64 << 10];
    for (size_t done = 0; done < SIZE; done += sizeof buffer)
        CHECK(write(file, buffer, sizeof buffer) == sizeof buffer);
    return file;
}

NAMED static void *read_mapped(int file)
{
    volatile char *start = mmap(NULL, SIZE, PROT_READ, MAP_SHARED, file, 0);
    CHECK(start != MAP_FAILED);
    for (size_t at = 0; at < SIZE; at += 4096)
        (void)start[at];
    return (void *)start;
}

static void memfd_written(void)
{
    filled(memfd_create("scratch", 0));
}

static void memfd_mapped_twice(void)
{
    int file = filled(memfd_create("scratch", 0));
    read_mapped(file);
    read_mapped(file);
}

static void file_closed(void)
{
    close(filled(open(path, O_RDWR | O_CREAT, 0600)));
}

static void segment_detached(void)
{
    int segment = shmget(IPC_PRIVATE, SIZE, 0600);
    /* This one keeps it until the process ends, but maps no page. */
    CHECK(shmat(segment, NULL, 0) != (void *)-1 && shmctl(segment, IPC_RMID, NULL) == 0);
    CHECK(shmdt(memset(shmat(segment, NULL, 0), 1, SIZE)) == 0);
}

static void input_mapped(void)
{
    read_mapped(open(path, O_RDONLY));
}

/* Ranks that share a window. If the test says so, it loses its name before it has any page. */
static void window(void)
{
    int file = open(path, O_RDWR);
    char *start = mmap(NULL, SIZE, WRITABLE, MAP_SHARED, file, 0);
    CHECK(start != MAP_FAILED && close(file) == 0);
    meet_test("mapped");
    memset(start, 1, SIZE);
}

static void ignored_children(void)
{
    signal(SIGCHLD, SIG_IGN);
    for (int i = 0; i < 4; i++) {
        if (fork() == 0) {
            spin(0.03);
            exit(0);
        }
        wait(NULL);
    }
    exit(0);
}

int main(int argc, char **argv)
{
    static const Scene scenes[] = {
        {"memfd-written", memfd_written},      {"memfd-mapped-twice", memfd_mapped_twice},
        {"file-closed", file_closed},          {"segment-detached", segment_detached},
        {"input-mapped", input_mapped},        {"window", window},
        {"ignored-children", ignored_children}};
    path = argv[argc - 1];
    RUN_SCENE(argc, argv, scenes);
    meet_test("ready");
    return 0;
}

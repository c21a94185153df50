/* Does what each letter on its input says, and answers with a line: its pid and its children's. */
#include "../awkward/awkward.h"
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#define SIZE (48 << 20)
#define MOST_CHILDREN 8
#define BRIEF_CHILDREN 500
#define WRITTEN 1000

DEFINE_BURN(burn)

static char *own, *file;
static pid_t children[MOST_CHILDREN];
static int child_count;
static volatile unsigned sink;

static char *allocate(void)
{
    char *block = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(block != MAP_FAILED);
    madvise(block, SIZE, MADV_NOHUGEPAGE);
    return memset(block, 1, SIZE);
}

/* Every puppet in this folder maps the same pages. */
static void map_file(void)
{
    int fd = open("shared", O_RDWR | O_CREAT, 0600);
    CHECK(fd >= 0 && ftruncate(fd, SIZE) == 0);
    file = mmap(NULL, SIZE, PROT_READ, MAP_SHARED | MAP_POPULATE, fd, 0);
    CHECK(file != MAP_FAILED);
    close(fd);
}

static void write_some(void)
{
    static const char bytes[WRITTEN];
    int null = open("/dev/null", O_WRONLY);
    CHECK(write(null, bytes, WRITTEN) == WRITTEN);
    close(null);
}

static void fork_idler(void (*first)(void))
{
    int ready[2];
    CHECK(child_count < MOST_CHILDREN && pipe(ready) == 0);
    pid_t child = fork();
    if (child == 0) {
        if (first)
            first();
        CHECK(write(ready[1], "", 1) == 1);
        for (;;)
            pause();
    }
    close(ready[1]);
    CHECK(child > 0 && read(ready[0], &(char){0}, 1) == 1);
    close(ready[0]);
    children[child_count++] = child;
}

static void *fork_from_thread(void *barrier)
{
    fork_idler(NULL);
    pthread_barrier_wait(barrier);
    for (;;)
        pause();
}

static void start_forking_thread(void)
{
    static pthread_barrier_t forked;
    pthread_barrier_init(&forked, NULL, 2);
    CHECK(pthread_create(&(pthread_t){0}, NULL, fork_from_thread, &forked) == 0);
    pthread_barrier_wait(&forked);
}

static void fork_grandchild(void)
{
    prctl(PR_SET_NAME, "a) S 1 (\nb");
    fork_idler(write_some);
}

static void end_child(void)
{
    pid_t child = children[--child_count];
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
}

/* Every other one leaves its work to an orphan. The pipe closes when all are done. */
static void brief_children(void)
{
    int done[2];
    CHECK(pipe(done) == 0);
    for (int i = 0; i < BRIEF_CHILDREN; i++) {
        pid_t child = fork();
        if (child == 0) {
            if (i % 2 == 0 || fork() == 0) {
                sink = burn(0.5);
                write_some();
            }
            _exit(0);
        }
        CHECK(exit_code(child) == 0);
    }
    close(done[1]);
    CHECK(read(done[0], &(char){0}, 1) == 0);
}

static void answer(void)
{
    printf("%d", getpid());
    for (int i = 0; i < child_count; i++)
        printf(" %d", children[i]);
    puts("");
    fflush(stdout);
}

/* The child answers, and stays in our address space until the next letter. */
static void borrow_memory(void)
{
    /* NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
    if (vfork() == 0) {
        answer();
        _exit(read(STDIN_FILENO, &(char){0}, 1) != 1);
    }
    /* NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
    wait(NULL);
}

static void obey(char letter)
{
    switch (letter) {
    case 'a':
        own = allocate();
        break;
    case 'd':
        munmap(own, SIZE);
        break;
    case 'c':
        CHECK(own);
        memset(own, 2, SIZE);
        break;
    case 'm':
        map_file();
        break;
    case 'u':
        munmap(file, SIZE);
        break;
    case 'f':
        fork_idler(NULL);
        break;
    case 'M':
        fork_idler(map_file);
        break;
    case 'W':
        fork_idler(write_some);
        break;
    case 'G':
        fork_idler(fork_grandchild);
        break;
    case 't':
        start_forking_thread();
        break;
    case 'v':
        borrow_memory();
        break;
    case 'x':
        end_child();
        break;
    case 'b':
        brief_children();
        break;
    case 'w':
        write_some();
        break;
    case 'i':
        signal(SIGCHLD, SIG_IGN);
        break;
    case 'n':
        prctl(PR_SET_DUMPABLE, 0);
        break;
    default:
        break;
    }
}

int main(void)
{
    for (char letter; read(STDIN_FILENO, &letter, 1) == 1; answer())
        obey(letter);
    while (child_count)
        end_child();
    return 0;
}

/* Leaves a call of MPI in the way that its argument names. It is a program, or a plugin. */
#include "toy_mpi.h"

#include <alloca.h>
#include <cerrno>
#include <csetjmp>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <dlfcn.h>
#include <pthread.h>
#include <string>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define KEEP extern "C" __attribute__((noinline))

static jmp_buf rescue;
static pid_t child;

static void jump()
{
    longjmp(rescue, 1); // NOLINT(cert-err52-cpp)
}

static void fail()
{
    throw 1;
}

/* What the callback does to itself does not end the call around it. */
static void recover_within()
{
    if (!setjmp(rescue)) // NOLINT(cert-err52-cpp)
        MPI_Send(jump);
    try {
        MPI_Send(fail);
    } catch (int) {
        MPI_Send(nullptr);
    }
}

KEEP void first(Action *action)
{
    MPI_Send(action);
    __asm__ volatile("");
}

/* Far below the first call, and without writing over its frames. */
KEEP void second()
{
    void *room = alloca(1 << 16);
    MPI_Send(nullptr);
    __asm__ volatile("" : : "r"(room));
}

static void *send_once(void *)
{
    MPI_Send(nullptr);
    return nullptr;
}

/* Threads that cannot start use up the records quickly. Of the others, no memory is left. */
static void run_many_threads()
{
    const size_t size = 1 << 18;
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, size_t{1} << 60);
    for (int i = 0; i < 16384; i++)
        if (!pthread_create(&thread, &attributes, send_once, nullptr))
            abort();
    for (int i = 0; i < 10; i++) {
        void *stack = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
        pthread_attr_setstack(&attributes, stack, size);
        if (pthread_create(&thread, &attributes, send_once, nullptr))
            abort();
        pthread_join(thread, nullptr);
        mprotect(stack, size, PROT_NONE);
    }
}

static void leave(const std::string &way)
{
    if (way == "jump") {
        if (!setjmp(rescue)) // NOLINT(cert-err52-cpp)
            first(jump);
    } else if (way == "throw") {
        try {
            first(fail);
        } catch (int) {
            return;
        }
    } else if (way == "within") {
        first(recover_within);
    } else if (way == "fork") {
        first([] { child = fork(); });
        if (!child)
            _exit(MPI_Send(nullptr) + 7);
        int status = 0;
        if (waitpid(child, &status, 0) != child || status != 7 << 8)
            abort();
    } else if (way == "threads") {
        run_many_threads();
    } else if (way == "crash") {
        first([] { raise(SIGSEGV); });
    } else {
        first([] { errno = errno == EDOM ? ERANGE : 0; });
        if (errno != ERANGE)
            abort();
    }
}

extern "C" int run(const char *way)
{
    if (std::string(way) == "dlsym") {
        auto *barrier = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, "MPI_Barrier"));
        return barrier() + barrier() + barrier() + barrier();
    }
    errno = EDOM;
    MPI_Init();
    leave(way);
    second();
    printf("%d\n", MPI_Rget_accumulate(1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 2048, 4096));
    return MPI_Finalize();
}

int main(int, char **argv)
{
    return run(argv[1]);
}

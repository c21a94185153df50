/* Ways to crash, and to take a fault without crashing. */
#include "../run/planted.h"
#include <cassert>
#include <csetjmp>
#include <csignal>
#include <pthread.h>
#include <stdexcept>

static int *volatile nowhere;
static volatile int after_call;

extern "C" NAMED void store(int *cell, int value, double scale, bool twice)
{
    *cell = static_cast<int>(value * scale) << twice; /* line: store */
}

static void null_store()
{
    store(nowhere, after_call - 7, 2.5 + after_call, after_call == 0); /* line: call */
    after_call++;
}

static void null_call()
{
    auto callback = reinterpret_cast<void (*)()>(nowhere);
    callback(); /* line: null call */
    after_call++;
}

static void division()
{
    after_call = 100 / (after_call * 3); /* line: division */
}

extern "C" NAMED int descend(int depth)
{
    volatile char room[200];
    room[0] = 1;
    return depth < 0 ? 0 : descend(depth + 1) + room[0];
}

static void overflow()
{
    after_call = descend(after_call);
}

static void in_threads(int count, void (*routine)())
{
    static pthread_barrier_t together;
    pthread_barrier_init(&together, nullptr, count);
    pthread_t thread = 0;
    auto body = [](void *what) -> void * {
        pthread_setname_np(pthread_self(), "worker");
        pthread_barrier_wait(&together);
        reinterpret_cast<void (*)()>(what)();
        return nullptr;
    };
    for (int i = 0; i < count; i++)
        CHECK(pthread_create(&thread, nullptr, body, reinterpret_cast<void *>(routine)) == 0);
    pthread_join(thread, nullptr);
}

/* malloc finds this while it holds its lock. */
static void corrupt_heap()
{
    pthread_t thread;
    CHECK(pthread_create(
              &thread, nullptr, [](void *none) { return none; }, nullptr) == 0);
    char *volatile block = static_cast<char *>(malloc(50000));
    for (int i = 0; i < 64; i++)
        static_cast<volatile char *>(block)[50000 + i] = -1;
    block = static_cast<char *>(malloc(60000)); /* line: malloc */
}

static void uncaught()
{
    throw std::out_of_range("cell 12"); /* line: throw */
}

static void say()
{
    CHECK(write(STDOUT_FILENO, "handled\n", 8) == 8);
}

static void handled_by(void (*handler)(int))
{
    signal(SIGSEGV, handler);
    null_store();
}

static void raises_again(int number)
{
    say();
    signal(number, SIG_DFL);
    raise(number);
}

/* As a JVM does, for null checks and for its garbage collector. */
static void on_purpose()
{
    static sigjmp_buf resume;
    static char *page = touched(4096);
    struct sigaction action = {};
    action.sa_flags = SA_SIGINFO;
    action.sa_sigaction = [](int, siginfo_t *info, void *) {
        if (info->si_addr != page)
            siglongjmp(resume, 1);
        mprotect(page, 4096, PROT_READ | PROT_WRITE);
    };
    sigaction(SIGSEGV, &action, nullptr);
    for (volatile int i = 0; i < 500; i = i + 1) {
        mprotect(page, 4096, PROT_NONE);
        *static_cast<volatile char *>(page) = 1;
        if (!sigsetjmp(resume, 1))
            null_store();
    }
    say();
}

/* The handler's longjmp leaves the signal blocked, so the next fault kills unseen. */
static void recovers_then_dies()
{
    static jmp_buf resume;
    signal(SIGSEGV, [](int) { _longjmp(resume, 1); });
    if (!_setjmp(resume))
        null_store();
    spin(0.1);
    null_call();
}

static void aborts_after_an_assertion()
{
    static sigjmp_buf resume;
    signal(SIGABRT, [](int) { siglongjmp(resume, 1); });
    if (!sigsetjmp(resume, 1))
        assert(nowhere);
    signal(SIGABRT, SIG_DFL);
    abort();
}

static void blocked()
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, nullptr);
    null_store();
}

int main(int argc, char **argv)
{
    static const Scene scenes[] = {
        {"null_store", null_store},
        {"null_call", null_call},
        {"division", division},
        {"overflow", overflow},
        {"worker_overflow", [] { in_threads(1, overflow); }},
        {"two_threads", [] { in_threads(2, null_store); }},
        {"corrupt_heap", corrupt_heap},
        {"uncaught", uncaught},
        {"raises_again", [] { handled_by(raises_again); }},
        {"returns", [] { handled_by([](int number) { say(), signal(number, SIG_DFL); }); }},
        {"exits", [] { handled_by([](int number) { say(), exit(128 + number); }); }},
        {"aborts", [] { handled_by([](int) { say(), abort(); }); }},
        {"kills", [] { handled_by([](int) { say(), raise(SIGKILL); }); }},
        {"on_purpose", on_purpose},
        {"on_purpose_then_not", [] { on_purpose(), division(); }},
        {"blocked", blocked},
        {"recovers_then_dies", recovers_then_dies},
        {"aborts_after_an_assertion", aborts_after_an_assertion},
        {"assertion", [] { assert(nowhere); }},
    };
    RUN_SCENE(argc, argv, scenes);
    return 0;
}

// Allocations whose totals are known to the byte.
#include "../run/planted.h"
#include <malloc.h>
#include <new>
#include <pthread.h>

static void *volatile last;
static volatile size_t huge = SIZE_MAX / 2;

// Each makes blocks of 100 and 1000 bytes, frees the first at once and keeps the second.
#define ENTRY(name, allocate, release)                      \
    extern "C" NAMED void by_##name()                       \
    {                                                       \
        for (size_t size = 100; size <= 1000; size *= 10) { \
            void *block = last = (allocate);                \
            CHECK(block);                                   \
            if (size == 100)                                \
                (release);                                  \
        }                                                   \
    }                                                       \
    static const int run_##name = (by_##name(), 0);

static const std::align_val_t aligned{64};

__attribute__((always_inline)) static inline void *via_posix(size_t size)
{
    void *block;
    return posix_memalign(&block, 64, size) ? nullptr : block;
}

ENTRY(malloc, malloc(size), free(block))
ENTRY(calloc, calloc(size / 10, 10), free(block))
// NOLINTNEXTLINE(clang-analyzer-optin.portability.UnixAPI)
ENTRY(realloc, realloc(nullptr, size), last = realloc(block, 0))
ENTRY(reallocarray, reallocarray(nullptr, size / 4, 4), free(block))
ENTRY(posix_memalign, via_posix(size), free(block))
ENTRY(aligned_alloc, aligned_alloc(4, size), free(block))
ENTRY(memalign, memalign(256, size), free(block))
ENTRY(valloc, valloc(size), free(block))
ENTRY(new, operator new(size), operator delete(block))
ENTRY(new_array, operator new[](size), operator delete[](block))
ENTRY(new_sized, operator new(size), operator delete(block, size))
ENTRY(new_array_sized, operator new[](size), operator delete[](block, size))
ENTRY(nothrow, operator new(size, std::nothrow), operator delete(block, std::nothrow))
ENTRY(nothrow_array, operator new[](size, std::nothrow), operator delete[](block, std::nothrow))
ENTRY(aligned, operator new(size, aligned), operator delete(block, aligned))
ENTRY(aligned_array, operator new[](size, aligned), operator delete[](block, size, aligned))
ENTRY(aligned_nothrow, operator new(size, aligned, std::nothrow),
                       operator delete(block, size, aligned))
ENTRY(aligned_nothrow_array, operator new[](size, aligned, std::nothrow),
                             operator delete[](block, aligned))
#ifndef NO_PVALLOC
ENTRY(pvalloc, pvalloc(size), free(block))
#endif

extern "C" NAMED void failures()
{
    void *block = last = malloc(7);
    CHECK(!malloc(huge) && !calloc(huge, 4) && !realloc(block, huge) &&
          !reallocarray(last, huge, 4));
    CHECK((last = malloc(0))); // NOLINT(clang-analyzer-optin.portability.UnixAPI)
}

extern "C" NAMED void beyond_32_bits()
{
    free(last = malloc((size_t)5 << 30));
}

enum {
    THREADS = 8,
    SLOTS = 64,
    ROUNDS = 40000
};
static void *slots[SLOTS];
static pthread_barrier_t barrier;

// Blocks pass from thread to thread, so that addresses are reused across them at once.
extern "C" NAMED void reallocating(size_t number)
{
    for (size_t i = 0; i < ROUNDS; i++) {
        void **slot = &slots[(i * 7 + number) % SLOTS];
        void *block = realloc(__atomic_exchange_n(slot, nullptr, __ATOMIC_ACQ_REL), 1 + i % 500);
        free(__atomic_exchange_n(slot, block, __ATOMIC_ACQ_REL));
    }
}

extern "C" NAMED void together_at_peak()
{
    static thread_local void *volatile blocks[5000];
    for (auto &block : blocks)
        block = malloc(200);
    pthread_barrier_wait(&barrier);
    for (auto &block : blocks)
        free(block);
}

static void *work(void *number)
{
    reallocating((size_t)number);
    pthread_barrier_wait(&barrier);
    for (size_t i = (size_t)number; i < SLOTS; i += THREADS)
        free(slots[i]);
    pthread_barrier_wait(&barrier);
    together_at_peak();
    return nullptr;
}

static void threads()
{
    pthread_t handles[THREADS];
    pthread_barrier_init(&barrier, nullptr, THREADS);
    for (size_t i = 0; i < THREADS; i++)
        CHECK(pthread_create(&handles[i], nullptr, work, (void *)i) == 0);
    for (pthread_t handle : handles)
        pthread_join(handle, nullptr);
}

// Two paths that reach one allocation at the same stack pointer, past a frame of varying size.
extern "C" NAMED void shared_leaf(size_t room)
{
    last = __builtin_alloca(room);
    free(last = malloc(10));
    last = nullptr;
}

#define PATH(name)                          \
    extern "C" NAMED void name(size_t room) \
    {                                       \
        shared_leaf(room);                  \
        last = nullptr;                     \
    }
PATH(left_path)
PATH(right_path)

static void paths()
{
    for (size_t i = 0; i < 3000; i++)
        (i % 3 ? left_path : right_path)(16 + i % 5 * 16);
}

int main(int argc, char **argv)
{
    static const Scene scenes[] = {
        {"failures", failures}, {"huge", beyond_32_bits}, {"threads", threads}, {"paths", paths}};
    RUN_SCENE(argc, argv, scenes);
    return 0;
}

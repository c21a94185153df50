/* Each crash_* function faults under calls with known arguments. */
#include <stdbool.h>

#ifdef __clang__
#define APART __attribute__((noinline))
#else
#define APART __attribute__((noipa))
#endif
#define INLINED static inline __attribute__((always_inline))
#define CLOBBER_ARGUMENTS() __asm__ volatile("" ::: "rdi", "rsi", "rdx", "rcx", "xmm0")

typedef enum {
    DOWN = -1,
    UP = 200
} Direction;

typedef struct {
    long first, second;
} Pair;

int *volatile nowhere;
volatile long sink;
volatile double real_sink;

APART void integers(int negative, unsigned long large, short small, bool flag, char letter,
                    char newline, unsigned char high, const void *pointer)
{
    *nowhere = 0;
    sink = negative + large + small + flag + letter + newline + high + (long)pointer;
}

APART void others(float tenth, double third, double hundred, Direction named, Direction unnamed,
                  Pair pair)
{
    *nowhere = 0;
    real_sink = tenth + third + hundred + named + unnamed + pair.first;
}

void crash_integers(void)
{
    integers(-7, -1UL, -300, true, 'a', '\n', 200, (void *)0xabc0);
    sink = 0;
}

void crash_others(void)
{
    others(0.1F, 1.0 / 3, 100, DOWN, -5, (Pair){1, 2});
    sink = 0;
}

APART void fault(void)
{
    CLOBBER_ARGUMENTS();
    *nowhere = 0;
}

INLINED void inlined(long computed, int constant, double half)
{
    fault();
    sink = constant;
    real_sink = half;
    (void)computed;
}

APART void holder(long kept)
{
    inlined(kept * 3 + 1, -9, 0.5);
    sink = kept;
}

void crash_inlined(void)
{
    holder(14);
    sink = 0;
}

/* When optimised, only its caller knows `lost`. */
APART void forgetful(int lost)
{
    sink = lost;
    fault();
    sink = 0;
}

APART void relay(int passed)
{
    forgetful(passed + 1);
    sink = 0;
}

void crash_forgotten(void)
{
    relay(41);
    sink = 0;
}

APART void jumper(int before)
{
    forgetful(before * 2);
}

void crash_after_jump(void)
{
    jumper(5);
    sink = 0;
}

APART void ping(int left);

APART void pong(int left)
{
    ping(left - 1);
}

APART void ping(int left)
{
    if (left > 0) {
        pong(left);
        return;
    }
    fault();
    sink = 0;
}

void crash_after_round_trip(void)
{
    ping(1);
    sink = 0;
}

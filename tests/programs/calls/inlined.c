/* Functions that the compiler inlines, splits or inlines into themselves. */
#include "planted.h"

#include <stdio.h>

#define INLINED static inline __attribute__((always_inline))

static volatile int sink;

CALLED static void leaf(void)
{
    KEEP();
}

INLINED void inner(void)
{
    leaf();
}

INLINED void middle(void)
{
    inner();
    inner();
}

CALLED static void outer(void)
{
    middle();
}

static inline int descend(int n)
{
    return n ? descend(n - 1) * 3 + sink : 1;
}

#define FOUR(action) action, action, action, action

void guarded(int n)
{
    if (__builtin_expect(n % 2, 1))
        return;
    FOUR(FOUR(fprintf(stderr, "%.0d", sink)));
}

int main(void)
{
    int (*volatile down)(int) = descend;
    void (*volatile guard)(int) = guarded;
    for (int i = 0; i < 10; i++) {
        outer();
        down(9);
        guard(i);
    }
    guarded(sink + 1);
    guarded(sink + 3);
    return 0;
}

// For other profilers to measure. Usage: subject ROUNDS. A round calls solve::heavy twice and
// solve::light once, with three and one parts of work. 3 MiB stay allocated, and 20 MiB are freed.
#include <cstdlib>
#include <cstring>

#define NAMED __attribute__((noinline))

static volatile double sink;
static void *volatile kept;

namespace solve
{

static inline __attribute__((always_inline)) void spin(int parts)
{
    for (int i = 0; i < parts * 1000; i++)
        sink = sink + 1;
}

NAMED void heavy(int parts)
{
    spin(3 * parts); // line: heavy
}

NAMED void light(double parts)
{
    spin(static_cast<int>(parts));
}

NAMED int descend(int depth)
{
    if (depth == 0)
        light(1);
    else
        sink = descend(depth - 1);
    return static_cast<int>(sink);
}

} // namespace solve

struct Store {
    NAMED Store &operator<<(size_t size)
    {
        kept = new char[size]; // line: keep
        return *this;
    }
};

NAMED void churn(size_t size)
{
    kept = malloc(size);
    free(kept);
}

int main(int argc, char **argv)
{
    Store store;
    for (int i = 0; i < 3; i++)
        store << (1U << 20U);
    for (int i = 0; i < 10; i++)
        churn(2U << 20U);
    for (long round = argc > 1 ? strtol(argv[1], nullptr, 10) : 0; round > 0; round--) {
        solve::heavy(argc - 1);
        solve::heavy(argc - 1);
        solve::descend(argc + 1);
    }
    return 0;
}

// Reserves 3 GiB that it never touches, then grows by 20 MiB an event, up to 3 GB:
// 12 MiB through mmap and 8 MiB through a vector.
// g++ -O2 -g grow.cpp -o grow
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <sys/mman.h>
#include <unistd.h>
#include <vector>

static std::map<int, std::vector<double>> cache;
static void *volatile pool;

[[gnu::noinline]] void reserve_pool()
{
    pool = std::malloc(3UL << 30);
}

[[gnu::noinline]] void cache_hits(int event)
{
    cache[event] = std::vector<double>(1 << 20, event + 1.0);
}

[[gnu::noinline]] void map_conditions()
{
    void *block =
        mmap(nullptr, 12 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (block == MAP_FAILED)
        std::abort();
    std::memset(block, 1, 12 << 20);
}

int main()
{
    reserve_pool();
    for (int event = 0; event < 150; event++) {
        cache_hits(event);
        map_conditions();
        usleep(30000);
    }
    std::puts("done");
}

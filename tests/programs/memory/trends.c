/* Two seconds of an event loop, with memory that grows and memory that only seems to. */
#include "../run/planted.h"

enum {
    EVENTS = 400,
    TOOTH = 90
};
static void *volatile last;

NAMED static void constant(void)
{
    last = malloc(300 * MIB);
}

NAMED static void saw_tooth(int event)
{
    static void *blocks[TOOTH];
    for (int i = 0; event % TOOTH == 0 && i < TOOTH; i++)
        free(blocks[i]);
    blocks[event % TOOTH] = malloc(MIB);
}

NAMED static void set_up(int event)
{
    if (event < EVENTS / 8)
        last = malloc(MIB);
}

NAMED static void mapping_more(void)
{
    last = mmap(NULL, MIB / 4, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

NAMED static void resizing(int event)
{
    static void *volatile block;
    block = realloc(block, MIB + (size_t)event * MIB / 8);
}

int main(void)
{
    constant();
    for (int event = 0; event < EVENTS; event++) {
        set_up(event);
        saw_tooth(event);
        mapping_more();
        resizing(event);
        usleep(5000);
    }
    return 0;
}

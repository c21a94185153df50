#include "agent/core/lockstep.h"

/* Of the last 16 stretches. It then takes 64 whole ones in a row to trust the tick again. */
#define BROKEN_TO_DOUBT 6
/* Dozens of bursts in a tick lose step with it, and a perf event would tax each of them. */
#define SHORTEST_BURST_NS 50000
#define FEWEST_PREEMPTED 32

bool lockstep_left_core(Stretch stretch, uint64_t tick_ns)
{
    return stretch.wall_ns > stretch.cpu_ns + tick_ns / 4;
}

void lockstep_observe(Lockstep *lockstep, Stretch stretch, uint64_t tick_ns)
{
    uint64_t switches = stretch.sleeps + stretch.preemptions;
    bool is_broken = lockstep_left_core(stretch, tick_ns) && switches &&
                     stretch.cpu_ns / switches >= SHORTEST_BURST_NS;
    lockstep->broken = lockstep->broken << 1 | is_broken;
    lockstep->stretches++;
    lockstep->preempted += is_broken && stretch.preemptions;
    lockstep->is_likely = lockstep->is_likely
                              ? lockstep->broken != 0
                              : __builtin_popcount((uint16_t)lockstep->broken) >= BROKEN_TO_DOUBT;
}

bool lockstep_matters(const Lockstep *lockstep)
{
    return lockstep->preempted >= FEWEST_PREEMPTED &&
           lockstep->preempted >= lockstep->stretches / 4;
}

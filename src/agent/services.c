/* What libassay needs to keep its records in our segment. */
#include "agent/arena.h"
#include "agent/threads.h"

static void *allocate(size_t size, Ref *ref)
{
    Ref start = agent_is_active()
                    ? arena_allocate(((size + CACHE_LINE - 1) & -CACHE_LINE) + CACHE_LINE)
                    : 0;
    if (!start)
        return NULL;
    *ref = (start + CACHE_LINE / REF_UNIT - 1) & -(CACHE_LINE / REF_UNIT);
    return arena_at(*ref);
}

static void publish(RegionList list, Ref ref)
{
    arena_push(&segment()->region_lists[list], ref);
}

static uint32_t *meet_thread(Ref *thread)
{
    if (agent_enter()) {
        threads_adopt();
        agent_leave();
    }
    *thread = this_thread.record;
    return &this_thread.context;
}

EXPORTED const AgentServices *assay_agent_v1(void)
{
    static AgentServices services = {allocate, publish, meet_thread, false};
    agent_start();
    services.wants_trace = settings.trace;
    return agent_is_active() ? &services : NULL;
}

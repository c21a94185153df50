#include "agent/events.h"

#include "agent/arena.h"
#include "agent/system.h"

#include <errno.h>

void events_add(SharedEvent event, const char *path)
{
    if (!agent_is_active())
        return;
    int saved_errno = errno;
    if (!event.time_ns)
        event.time_ns = system_clock_ns(CLOCK_MONOTONIC);
    event.path = path ? arena_copy_string(path) : 0;
    Ref ref = arena_allocate(sizeof event);
    if (ref) {
        *(SharedEvent *)arena_at(ref) = event;
        arena_push(&segment()->events, ref);
    }
    errno = saved_errno;
}

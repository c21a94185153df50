/* Apart from dlopen.c, which the start needs, since this hook may be what starts the agent. */
#include "agent/core/modules.h"
#include "agent/core/tallies.h"
#include "agent/linking/next.h"

#include <errno.h>

/* Code may be gone. The order is the reverse of that in which calls/pairs.c reads these. */
static void mark_closing(int step)
{
    callers_forget();
    if (this_image) {
        this_image->closings += step;
        this_image->code_epoch = 0;
    }
}

EXPORTED int dlclose(void *handle)
{
    agent_start();
    modules_doubt(((const struct link_map *)handle)->l_addr);
    mark_closing(1);
    int result = next.dlclose(handle);
    mark_closing(-1);
    if (agent_enter()) {
        int saved_errno = errno;
        modules_notice_unloading();
        mappings_unmark_unloaded_plugins();
        errno = saved_errno;
        agent_leave();
    }
    return result;
}

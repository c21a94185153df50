/* A plugin for RTLD_DEEPBIND, which binds its malloc and free past any preloaded library. */
#include "awkward.h"

DEFINE_BURN(deep_plugin_burn)
DEFINE_ALLOC(deep_plugin_alloc)

int plugin_run(double units, int blocks)
{
    release(deep_plugin_alloc(blocks));
    deep_plugin_burn(units);
    return 0;
}

void *plugin_swap_blocks(void *hosts)
{
    release(hosts);
    return deep_plugin_alloc(2048);
}

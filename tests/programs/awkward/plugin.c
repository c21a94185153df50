/* A plugin, built twice with the same layout but different function names. */
#include "awkward.h"

#ifndef PLUGIN_ID
#define PLUGIN_ID 0
#define PLUGIN_BURN plugin_a_burn
#define PLUGIN_ALLOC plugin_a_alloc
#endif

static unsigned PLUGIN_BURN(double units);
static void *PLUGIN_ALLOC(int blocks);
DEFINE_BURN(PLUGIN_BURN)
DEFINE_ALLOC(PLUGIN_ALLOC)

int plugin_run(double units, int blocks)
{
    PLUGIN_ALLOC(blocks);
    PLUGIN_BURN(units);
    return PLUGIN_ID;
}

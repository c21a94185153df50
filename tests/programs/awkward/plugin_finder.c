/* A library that loads plugins by bare name. Only its own RUNPATH leads to them. */
#include "awkward.h"
#include <dlfcn.h>

void *find_plugin(const char *name)
{
    void *plugin = dlopen(name, RTLD_NOW);
    CHECK(plugin);
    return plugin;
}

/* A C program that works in a plugin: in C++, bound with RTLD_DEEPBIND, or found by RUNPATH. */
#include "awkward.h"
#include <dlfcn.h>

DEFINE_ALLOC(host_alloc)
void *find_plugin(const char *name);

static void *find(void *plugin, const char *name)
{
    CHECK(plugin);
    void *function = dlsym(plugin, name);
    CHECK(function);
    return function;
}

int main(int argc, char **argv)
{
    void *plugin;
    CHECK(argc == 2);
    if (mode_is(argv, "c++")) {
        CHECK(dlopen("libstdc++.so.6", RTLD_NOW | RTLD_NOLOAD) == NULL);
        plugin = dlopen("$ORIGIN/cxx_plugin.so", RTLD_NOW | RTLD_LOCAL);
    } else if (mode_is(argv, "deepbind")) {
        plugin = dlopen("$ORIGIN/deep_plugin.so", RTLD_NOW | RTLD_DEEPBIND);
        release(((void *(*)(void *))find(plugin, "plugin_swap_blocks"))(host_alloc(2048)));
    } else {
        CHECK(dlopen("hidden_plugin.so", RTLD_NOW) == NULL);
        plugin = find_plugin("hidden_plugin.so");
    }
    CHECK(((int (*)(double, int))find(plugin, "plugin_run"))(200, 2048) == 0);
    puts("ok");
    return 0;
}

/*
 * Runs a plugin whose MPI is not in the global scope, and whose calls are bound at their first use.
 * With an argument, the plugin's own libraries come before the global ones.
 */
#include <dlfcn.h>

int main(int argc, char **argv)
{
    (void)argv;
    void *plugin = dlopen("./plugin.so", RTLD_LAZY | (argc > 1 ? RTLD_DEEPBIND : 0));
    int (*run)(const char *) = (int (*)(const char *))dlsym(plugin, "run");
    return run("return");
}

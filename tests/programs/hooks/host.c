/* Runs a plugin whose MPI is not in the global scope, and whose calls are bound at their first use.
 */
#include <dlfcn.h>

int main(void)
{
    void *plugin = dlopen("./plugin.so", RTLD_LAZY | RTLD_LOCAL);
    int (*run)(const char *) = (int (*)(const char *))dlsym(plugin, "run");
    return run("return");
}

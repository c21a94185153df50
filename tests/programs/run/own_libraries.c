/* Prints the version of its glibc, and the file of each module that it has loaded. */
#include "../awkward/awkward.h"
#include <gnu/libc-version.h>
#include <link.h>

static int print_module(struct dl_phdr_info *module, size_t size, void *unused)
{
    (void)size, (void)unused;
    puts(module->dlpi_name);
    return 0;
}

int main(void)
{
    puts(gnu_get_libc_version());
    return dl_iterate_phdr(print_module, NULL);
}

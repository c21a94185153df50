/* binary_spins_at() on a stripped library, as OpenMP runtimes are. */
#include "symbols/binary.h"

#include <dlfcn.h>
#include <glib/gstdio.h>

static void *library;

static gboolean spins_at(const char *path, const void *function)
{
    Dl_info info;
    g_assert_true(dladdr(function, &info));
    g_autoptr(Binary) binary = binary_open(&(BinaryIdentity){.path = path}, NULL, NULL);
    g_assert_nonnull(binary);
    return binary_spins_at(binary, (char *)function - (char *)info.dli_fbase + 1);
}

static void test_by_symbol(void)
{
    g_assert_true(spins_at(SPINS, dlsym(library, "spinning")));
    g_assert_false(spins_at(SPINS, dlsym(library, "working")));
    g_assert_false(spins_at(SPINS, dlsym(library, "distant")));
}

static void test_by_unwind_entry(void)
{
    void *(*address_of_unexported)(void) = dlsym(library, "address_of_unexported");
    g_assert_true(spins_at(SPINS, address_of_unexported()));
}

static void test_only_debug_file(void)
{
    g_autofree char *folder = g_dir_make_tmp(NULL, NULL);
    g_autofree char *debug_file = g_build_filename(folder, "spins.debug", NULL);
    const char *command[] = {"objcopy", "--only-keep-debug", SPINS_UNSTRIPPED, debug_file, NULL};
    g_assert_true(g_spawn_sync(NULL, (char **)command, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, NULL,
                               NULL, NULL, NULL));
    g_assert_true(spins_at(SPINS_UNSTRIPPED, dlsym(library, "spinning")));
    g_assert_false(spins_at(debug_file, dlsym(library, "spinning")));
    g_unlink(debug_file);
    g_rmdir(folder);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    library = dlopen(SPINS, RTLD_NOW);
    g_test_add_func("/spins/by-symbol", test_by_symbol);
    g_test_add_func("/spins/by-unwind-entry", test_by_unwind_entry);
    g_test_add_func("/spins/only-debug-file", test_only_debug_file);
    return g_test_run();
}

/* The rules by which memory is charged, on fixed figures and on files that the test makes. */
#include "proc/charge.h"
#include "proc/claims.h"
#include "proc/strays.h"

#include <fcntl.h>
#include <glib/gstdio.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/vfs.h>
#include <unistd.h>

#define MIB ((guint64)1 << 20)

static guint64 faults_for(guint64 bytes)
{
    return bytes / getpagesize();
}

static void test_spike(void)
{
    Gauge then = {12 * MIB, 10 * MIB, 2 * MIB, 1000};
    Gauge now = {312 * MIB, 10 * MIB, 2 * MIB, 1000 + faults_for(300 * MIB)};
    g_assert_cmpuint(charge_spike(then, now, 0), ==, 310 * MIB);
    g_assert_cmpuint(charge_spike(now, now, 0), ==, 0);
    /* The pages are a file's, and still mapped. */
    now.mapped = 302 * MIB;
    g_assert_cmpuint(charge_spike(then, now, 0), ==, 10 * MIB);
    /* They have gone again, and were too many for the faults; unless those brought huge pages. */
    now = (Gauge){312 * MIB, 10 * MIB, 2 * MIB, 1000 + faults_for(MIB)};
    g_assert_cmpuint(charge_spike(then, now, 0), ==, 11 * MIB);
    g_assert_cmpuint(charge_spike(then, now, 1024 * MIB), ==, 310 * MIB);
}

static void test_forks(void)
{
    Watcher watcher;
    watcher_init(&watcher, SCOPE_NAMED, NULL);
    WatchedProcess *parent = watcher_add(&watcher, 10, NULL),
                   *fork = watcher_add(&watcher, 11, NULL);
    parent->memory = (ProcMemory){.vsize = 1, .rss = 900 * MIB, .anonymous = 100 * MIB};
    parent->inherited = 0;
    fork->memory = (ProcMemory){.vsize = 1, .rss = 120 * MIB, .anonymous = 120 * MIB};
    fork->inherited = 100 * MIB;
    g_assert_cmpuint(charge_anonymous(&watcher), ==, 120 * MIB);
    g_assert_cmpuint(charge_unshared(fork), ==, 20 * MIB);
    parent->memory = (ProcMemory){0};
    g_assert_cmpuint(charge_anonymous(&watcher), ==, 120 * MIB);
    watcher_clear(&watcher);
}

static void test_huge_pages(void)
{
    const char *smaps =
        "400000-401000 r-xp 00000000 08:01 77 /bin/program\n"
        "Rss:  4 kB\nPss:  4 kB\nAnonymous: 0 kB\nVmFlags: rd ex\n"
        "7f0000000000-7f0000800000 rw-s 00000000 00:0f 12   /anon_hugepage (deleted)\n"
        "Rss:  0 kB\nPss:  0 kB\nShared_Hugetlb: 4096 kB\nPrivate_Hugetlb: 2048 kB\n"
        "7f1000000000-7f1000100000 rw-p 00000000 00:00 0\n"
        "Rss:  1024 kB\nPss:  1024 kB\nAnonymous: 1024 kB\n";
    RamDevices *devices = ram_devices_new();
    g_autoptr(GArray) mappings = ram_mappings_parse(devices, getpid(), smaps);
    g_assert_cmpuint(mappings->len, ==, 1);
    const RamMapping *mapping = (const RamMapping *)mappings->data;
    g_assert_true(mapping->is_huge && !mapping->is_private && mapping->id.inode == 12);
    g_assert_cmpuint(mapping->rss, ==, 6 * MIB);
    g_assert_cmpuint(mapping->pss, ==, 2 * MIB);
    g_assert_cmpstr(mapping->path, ==, "/anon_hugepage (deleted)");
    ram_devices_free(devices);
}

static void test_locked_file(void)
{
    const char *smaps = "400000-500000 r--s 00000000 08:01 77 /data/locked\n"
                        "Rss:  1024 kB\nPss:  512 kB\nLocked: 512 kB\n"
                        "500000-600000 r--s 00000000 08:01 78 /data/free\n"
                        "Rss:  1024 kB\nPss:  1024 kB\nLocked: 0 kB\n"
                        "600000-700000 rw-p 00000000 00:00 0\n"
                        "Rss:  1024 kB\nPss:  1024 kB\nLocked: 1024 kB\n";
    RamDevices *devices = ram_devices_new();
    g_autoptr(GArray) mappings = ram_mappings_parse(devices, getpid(), smaps);
    g_assert_cmpuint(mappings->len, ==, 1);
    g_assert_cmpuint(g_array_index(mappings, RamMapping, 0).pss, ==, MIB / 2);
    ram_devices_free(devices);
}

static void test_claim(void)
{
    g_autofree char *job = g_uuid_string_random();
    RamFileId id = {1, 2};
    int claim = claim_take(job, id);
    g_assert_true(claim >= 0 && claim_is_taken(job, id));
    g_assert_cmpint(claim_take(job, id), ==, -1);
    g_assert_false(claim_is_taken(job, (RamFileId){1, 3}) || claim_is_taken(job + 1, id));
    close(claim);
    g_assert_false(claim_is_taken(job, id));
}

static void on_stray(G_GNUC_UNUSED const RamFile *file, const char *path, gpointer sought)
{
    if (g_strcmp0(path, *(const char **)sought) == 0)
        *(const char **)sought = NULL;
}

static gboolean is_stray(RamDevices *devices, const char *path, guint64 since_ns, guint64 written)
{
    g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) folders = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(folders, g_path_get_dirname(path));
    strays_find(devices, (StraySearch){known, folders, since_ns, written}, on_stray, &path);
    return path == NULL;
}

static void test_strays(void)
{
    char folder[] = "/dev/shm/assay-test-XXXXXX";
    g_autofree char *path = g_mkdtemp(folder) ? g_build_filename(folder, "data", NULL) : NULL;
    g_autofree char *bytes = g_malloc0(2 * MIB);
    RamDevices *devices = ram_devices_new();
    RamFile file;
    if (path && g_file_set_contents(path, bytes, 2 * MIB, NULL) &&
        ram_file_at(devices, getpid(), path, &file)) {
        g_assert_true(is_stray(devices, path, file.changed_ns, 2 * MIB));
        g_assert_false(is_stray(devices, path, file.changed_ns + 1, 2 * MIB));
        g_assert_false(is_stray(devices, path, file.changed_ns, MIB));
        g_assert_false(is_stray(devices, path, file.changed_ns, 4096 * MIB));
    } else {
        g_test_skip("there is no tmpfs at /dev/shm");
    }
    if (path)
        g_unlink(path);
    g_rmdir(folder);
    ram_devices_free(devices);
}

static guint64 wait_after(Budget *budget, guint64 cost_ns)
{
    budget_begin(budget);
    budget->cpu_at_start -= cost_ns;
    budget_end_within(budget, 200, 100 * SECOND);
    return excess_of(budget->next_ns, now_ns());
}

static guint64 counted_after_look(Census *census, Watcher *watcher)
{
    watcher_look(watcher);
    census_take(census, watcher, 0);
    return census_total(census).bytes;
}

/* Bytes that are written during a census show in the counters only at the next. */
static void test_neighbour(void)
{
    char folder[] = "/dev/shm/assay-test-XXXXXX";
    struct statfs system;
    if (statfs("/dev/shm", &system) != 0 || system.f_type != TMPFS_MAGIC ||
        access("/proc/self/io", R_OK) != 0 || !g_mkdtemp(folder)) {
        g_test_skip("no tmpfs, or no counters of I/O");
        return;
    }
    g_autofree char *before = g_get_current_dir(), *data = g_malloc0(8 * MIB);
    g_assert_cmpint(chdir(folder), ==, 0);
    Watcher watcher;
    ProcStat stat;
    watcher_init(&watcher, SCOPE_JOINED, NULL);
    g_assert_true(proc_stat(getpid(), &stat));
    watcher_add(&watcher, getpid(), &stat);
    Census *census = census_new(now_ns() - SECOND, NULL);
    guint64 base = counted_after_look(census, &watcher);

    int own = memfd_create("own", 0);
    g_assert_cmpint(write(own, data, 8 * MIB), ==, 8 * MIB);
    census_take(census, &watcher, 0);
    /* As good as another's: no counter of ours shows it. */
    int other = creat("other", 0600);
    g_assert_cmpint(posix_fallocate(other, 0, 8 * MIB), ==, 0);
    close(other);
    guint64 beside_other = counted_after_look(census, &watcher);
    unlink("other");

    g_usleep(G_USEC_PER_SEC / 20); /* files are stamped by a coarse clock */
    int stray = creat("stray", 0600);
    g_assert_cmpint(write(stray, data, 8 * MIB), ==, 8 * MIB);
    close(stray);
    guint64 with_stray = counted_after_look(census, &watcher);
    unlink("stray");
    g_assert_true(chdir(before) == 0 && rmdir(folder) == 0);
    g_assert_cmpuint((beside_other - base + MIB / 2) / MIB, ==, 8);
    g_assert_cmpuint((with_stray - base + MIB / 2) / MIB, ==, 16);
    close(own);
    census_free(census);
    watcher_clear(&watcher);
}

static void test_costly_turn(void)
{
    Budget budget = {0};
    g_assert_cmpuint(wait_after(&budget, 3600 * SECOND), ==, 0);
    guint64 wait_ns = wait_after(&budget, 3600 * SECOND);
    g_assert_true(wait_ns > 10 * SECOND && wait_ns <= 100 * SECOND);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/charge/spike", test_spike);
    g_test_add_func("/charge/forks", test_forks);
    g_test_add_func("/charge/huge-pages", test_huge_pages);
    g_test_add_func("/charge/locked-file", test_locked_file);
    g_test_add_func("/charge/claim", test_claim);
    g_test_add_func("/charge/strays", test_strays);
    g_test_add_func("/charge/neighbour", test_neighbour);
    g_test_add_func("/charge/costly-turn", test_costly_turn);
    return g_test_run();
}

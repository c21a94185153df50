/* cgroup trees are made up in the test's own temporary folder. */
#include "proc/resource_limits.h"

#include <ftw.h>
#include <stdio.h>

#define GIB ((guint64)1 << 30)

static char *folder_of_test;

static void put(const char *name, const char *text)
{
    g_autofree char *path = g_build_filename(folder_of_test, name, NULL);
    g_autofree char *folder = g_path_get_dirname(path);
    g_assert_cmpint(g_mkdir_with_parents(folder, 0700), ==, 0);
    g_assert_true(g_file_set_contents(path, text, -1, NULL));
}

static JobLimit find(const char *cgroups, const char *root, const char *kind, const char *variables)
{
    g_autofree char *mounts = g_strdup_printf(
        "1 0 8:1 / / rw - ext4 /dev/a rw\n2 1 0:9 %s %s/my\\040groups rw shared:4 - %s\n", root,
        folder_of_test, kind);
    g_auto(GStrv) environment = g_strsplit(variables, " ", -1);
    return job_limit_find(cgroups, mounts, environment);
}

static void test_version_2(void)
{
    put("my groups/slurm/memory.max", "17179869184\n");
    put("my groups/slurm/job/memory.max", "4294967296\n");
    put("my groups/slurm/job/step/memory.max", "max\n");
    put("my groups/slurm/job/step/memory.events", "low 0\noom 5\noom_kill 2\noom_group_kill 0\n");
    g_auto(JobLimit) found =
        find("0::/slurm/job/step/task\n", "/", "cgroup2 none rw", "SLURM_MEM_PER_NODE=1");
    g_assert_cmpuint(found.limit, ==, 4 * GIB);
    g_assert_cmpstr(found.source, ==, "cgroup");
    g_assert_cmpint(job_limit_kills(&found), ==, 2);
    g_assert_true(job_limit_omits_hugetlb(&found));
    g_auto(JobLimit) wider =
        find("0::/slurm/job\n", "/", "cgroup2 none rw,memory_hugetlb_accounting", "");
    g_assert_false(job_limit_omits_hugetlb(&wider));
}

static void test_version_1_in_a_container(void)
{
    put("my groups/memory.limit_in_bytes", "2147483648\n");
    put("my groups/inner/memory.limit_in_bytes", "9223372036854771712\n");
    put("my groups/inner/memory.oom_control", "oom_kill_disable 0\nunder_oom 0\n");
    g_auto(JobLimit) found = find("5:cpu:/\n4:hugetlb,memory:/box/inner\n0::/\n", "/box",
                                  "cgroup none rw,hugetlb,memory", "");
    g_assert_cmpuint(found.limit, ==, 2 * GIB);
    g_assert_cmpint(job_limit_kills(&found), ==, -1); /* a kernel too old to count */
    g_auto(JobLimit) elsewhere = find("4:memory:/boxes\n", "/box", "cgroup none rw,memory", "");
    g_assert_cmpuint(elsewhere.limit, ==, 0);
}

static void test_quota_of_version_2(void)
{
    put("my groups/pods/cpu.max", "400000 100000\n");
    put("my groups/pods/pod/cpu.max", "75000 50000\n");
    put("my groups/pods/pod/cpu.stat", "usage_usec 9\nnr_throttled 3\nthrottled_usec 2500\n");
    put("my groups/pods/pod/box/cpu.max", "max 100000\n");
    put("my groups/pods/pod/box/cpu.stat", "usage_usec 9\nnr_throttled 0\nthrottled_usec 0\n");
    g_auto(JobLimit) found = find("0::/pods/pod/box\n", "/", "cgroup2 none rw", "");
    g_assert_cmpuint(found.cpu_quota, ==, 1500000000);
    g_assert_cmpint(job_limit_throttled_ns(&found), ==, 2500000);

    put("my groups/broken/cpu.max", "50000\n");
    g_auto(JobLimit) none = find("0::/broken\n", "/", "cgroup2 none rw", "");
    g_assert_cmpuint(none.cpu_quota, ==, 0);
    g_assert_cmpint(job_limit_throttled_ns(&none), ==, -1);
}

static void test_quota_of_version_1(void)
{
    put("my groups/job/cpu.cfs_quota_us", "50000\n");
    put("my groups/job/cpu.cfs_period_us", "100000\n");
    put("my groups/job/cpu.stat", "nr_periods 9\nnr_throttled 3\nthrottled_time 2500\n");
    put("my groups/job/step/cpu.cfs_quota_us", "-1\n");
    put("my groups/job/step/cpu.cfs_period_us", "100000\n");
    g_auto(JobLimit) found =
        find("4:cpuset:/\n3:cpu,cpuacct:/job/step\n", "/", "cgroup none rw,cpu,cpuacct", "");
    g_assert_cmpuint(found.cpu_quota, ==, 500000000);
    g_assert_cmpint(job_limit_throttled_ns(&found), ==, 2500);
}

static void test_slurm(void)
{
    static const struct {
        const char *variables;
        guint64 limit;
    } cases[] = {{"SLURM_MEM_PER_NODE=2048", 2 * GIB},
                 {"SLURM_MEM_PER_CPU=512 SLURM_CPUS_ON_NODE=6", 3 * GIB},
                 {"SLURM_MEM_PER_CPU=512", 0},
                 {"SLURM_MEM_PER_NODE=0", 0},
                 {"SLURM_MEM_PER_NODE=plenty", 0}};
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(JobLimit) found = find("", "/", "cgroup2 none rw", cases[i].variables);
        g_assert_cmpuint(found.limit, ==, cases[i].limit);
        g_assert_cmpstr(found.source, ==, cases[i].limit ? "Slurm" : NULL);
    }
}

static int remove_entry(const char *path, G_GNUC_UNUSED const struct stat *status,
                        G_GNUC_UNUSED int kind, G_GNUC_UNUSED struct FTW *place)
{
    return remove(path);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/job-limit/v2", test_version_2);
    g_test_add_func("/job-limit/v1", test_version_1_in_a_container);
    g_test_add_func("/job-limit/quota-v2", test_quota_of_version_2);
    g_test_add_func("/job-limit/quota-v1", test_quota_of_version_1);
    g_test_add_func("/job-limit/slurm", test_slurm);
    folder_of_test = g_dir_make_tmp("assay-test-XXXXXX", NULL);
    int status = g_test_run();
    nftw(folder_of_test, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    return status;
}

#include "proc/resource_limits.h"

#include "proc/clock.h"
#include "proc/proc.h"

#include <string.h>
#include <unistd.h>

/* Version 1 spells "no limit" as a number near 2^63. */
#define NO_LIMIT ((guint64)1 << 60)

/* One controller in one version of cgroups. `read` takes in what a group's folder says. */
typedef struct Version {
    const char *file_system, *controller;
    void (*read)(JobLimit *job_limit, const struct Version *version, const char *folder);
    const char *limit_file, *counter_file;
    const char *period_file; /* NULL if the period follows the quota */
} Version;

static gboolean is_listed(const char *list, const char *word)
{
    g_auto(GStrv) words = g_strsplit(list, ",", -1);
    return g_strv_contains((const char *const *)words, word);
}

/* Lines are ID:CONTROLLERS:PATH. */
static char *own_group(const char *cgroups, const Version *version)
{
    g_auto(GStrv) lines = g_strsplit(cgroups, "\n", -1);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, ":", 3);
        if (g_strv_length(fields) == 3 &&
            (version->controller ? is_listed(fields[1], version->controller) : !*fields[1]))
            return g_strdup(fields[2]);
    }
    return NULL;
}

/* Gives the mount point, and shortens `*group` to the part below it: a container mounts a subtree.
 */
static char *find_mount(const char *mounts, const Version *version, const char **group,
                        gboolean *has_hugetlb)
{
    enum {
        ROOT = 3,
        MOUNT_POINT = 4,
        TYPE = 0,
        OPTIONS = 2
    };
    g_auto(GStrv) lines = g_strsplit(mounts, "\n", -1);
    for (char **line = lines; *line; line++) {
        const char *tail = strstr(*line, " - cgroup");
        if (!tail)
            continue;
        g_auto(GStrv) fields = g_strsplit(*line, " ", -1);
        g_auto(GStrv) kind = g_strsplit(tail + strlen(" - "), " ", -1);
        if (g_strv_length(fields) <= MOUNT_POINT || g_strv_length(kind) <= OPTIONS ||
            !g_str_equal(kind[TYPE], version->file_system) ||
            (version->controller && !is_listed(kind[OPTIONS], version->controller)))
            continue;
        g_autofree char *root = g_strcompress(fields[ROOT]);
        gsize length = g_str_equal(root, "/") ? 0 : strlen(root);
        if (strncmp(*group, root, length) == 0 && ((*group)[length] == '/' || !(*group)[length])) {
            *group += length;
            *has_hugetlb = is_listed(kind[OPTIONS], "memory_hugetlb_accounting");
            return g_strcompress(fields[MOUNT_POINT]);
        }
    }
    return NULL;
}

static char *read_in(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    char *text = NULL;
    g_file_get_contents(path, &text, NULL, NULL);
    return text;
}

static void read_memory(JobLimit *job_limit, const Version *version, const char *folder)
{
    g_autofree char *text = read_in(folder, version->limit_file);
    guint64 limit = text ? g_ascii_strtoull(text, NULL, 10) : 0;
    if (limit && limit < NO_LIMIT && (!job_limit->limit || limit < job_limit->limit)) {
        job_limit->limit = limit;
        job_limit->source = "cgroup";
    }
    if (text && !job_limit->kill_counter)
        job_limit->kill_counter = g_build_filename(folder, version->counter_file, NULL);
}

/* No quota reads -1 or "max". The group that has the quota is the one that counts its effect. */
static void read_quota(JobLimit *job_limit, const Version *version, const char *folder)
{
    g_autofree char *text = read_in(folder, version->limit_file);
    char *rest = NULL;
    gint64 quota = text ? g_ascii_strtoll(text, &rest, 10) : 0;
    if (quota <= 0)
        return;
    g_autofree char *period_text =
        version->period_file ? read_in(folder, version->period_file) : g_strdup(rest);
    gint64 period = period_text ? g_ascii_strtoll(period_text, NULL, 10) : 0;
    double per_second = period > 0 ? (double)quota * SECOND / period : NO_LIMIT;
    if (per_second >= (job_limit->cpu_quota ? job_limit->cpu_quota : NO_LIMIT))
        return;
    job_limit->cpu_quota = per_second;
    g_free(job_limit->throttle_counter);
    job_limit->throttle_counter = g_build_filename(folder, version->counter_file, NULL);
}

static const Version versions[] = {
    {"cgroup", "memory", read_memory, "memory.limit_in_bytes", "memory.oom_control", NULL},
    {"cgroup2", NULL, read_memory, "memory.max", "memory.events", NULL},
    {"cgroup", "cpu", read_quota, "cpu.cfs_quota_us", "cpu.stat", "cpu.cfs_period_us"},
    {"cgroup2", NULL, read_quota, "cpu.max", "cpu.stat", NULL},
};

/* Slurm puts its limit on the job's group, and the tasks into groups below that. */
static void read_hierarchy(JobLimit *job_limit, const Version *version, const char *cgroups,
                           const char *mounts)
{
    g_autofree char *whole_group = own_group(cgroups, version);
    const char *below = whole_group;
    gboolean has_hugetlb = FALSE;
    g_autofree char *mount = below ? find_mount(mounts, version, &below, &has_hugetlb) : NULL;
    if (!mount)
        return;
    guint64 limit_before = job_limit->limit;
    g_autofree char *group = g_strdup(below);
    for (char *cut = group + strlen(group); cut; cut = strrchr(group, '/')) {
        *cut = '\0';
        g_autofree char *folder = g_build_filename(mount, group, NULL);
        version->read(job_limit, version, folder);
    }
    if (job_limit->limit != limit_before)
        job_limit->has_hugetlb = has_hugetlb;
}

static guint64 number_in(char **environment, const char *name)
{
    const char *text = g_environ_getenv(environment, name);
    guint64 number = 0;
    if (text)
        g_ascii_string_to_unsigned(text, 10, 0, G_MAXINT32, &number, NULL);
    return number;
}

JobLimit job_limit_find(const char *cgroups, const char *mounts, char **environment)
{
    JobLimit job_limit = {0};
    for (gsize i = 0; cgroups && mounts && i < G_N_ELEMENTS(versions); i++)
        read_hierarchy(&job_limit, &versions[i], cgroups, mounts);
    if (job_limit.limit)
        return job_limit;
    guint64 mebibytes = number_in(environment, "SLURM_MEM_PER_NODE");
    if (!mebibytes)
        mebibytes = number_in(environment, "SLURM_MEM_PER_CPU") *
                    number_in(environment, "SLURM_CPUS_ON_NODE");
    job_limit.limit = mebibytes << 20;
    job_limit.source = mebibytes ? "Slurm" : NULL;
    return job_limit;
}

JobLimit job_limit_of(pid_t pid, char **environment)
{
    g_autofree char *cgroups = proc_read(pid, "cgroup", NULL),
                    *mounts = proc_read(getpid(), "mountinfo", NULL);
    return job_limit_find(cgroups, mounts, environment);
}

void job_limit_clear(JobLimit *job_limit)
{
    g_clear_pointer(&job_limit->kill_counter, g_free);
    g_clear_pointer(&job_limit->throttle_counter, g_free);
}

static gint64 read_counter(const char *path, const char *label)
{
    g_autofree char *text = NULL;
    if (!path || !g_file_get_contents(path, &text, NULL, NULL))
        return -1;
    g_auto(GStrv) halves = g_strsplit(text, label, 2);
    return halves[0] && halves[1] ? g_ascii_strtoll(halves[1], NULL, 10) : -1;
}

gint64 job_limit_kills(const JobLimit *job_limit)
{
    return read_counter(job_limit->kill_counter, "\noom_kill ");
}

gint64 job_limit_throttled_ns(const JobLimit *job_limit)
{
    gint64 microseconds = read_counter(job_limit->throttle_counter, "\nthrottled_usec ");
    return microseconds < 0 ? read_counter(job_limit->throttle_counter, "\nthrottled_time ")
                            : MIN(microseconds, G_MAXINT64 / 1000) * 1000;
}

/* What is kept for the end of the recording. */
#define SPARE_CPU_PARTS 4
#define SPARE_BYTES (2 << 20)
/* The kernel's id for our CPU time as its ticks found it, which is what it holds against us. */
#define CLOCK_PROCESS_TICKS (-8)

static rlim_t cpu_seconds = RLIM_INFINITY, address_space = RLIM_INFINITY, data = RLIM_INFINITY;

static rlim_t widen(int resource)
{
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(resource, &limit);
    if (limit.rlim_cur != limit.rlim_max)
        setrlimit(resource, &(struct rlimit){limit.rlim_max, limit.rlim_max});
    return limit.rlim_max;
}

void own_limits_raise(void)
{
    widen(RLIMIT_NOFILE);
    cpu_seconds = widen(RLIMIT_CPU);
    address_space = widen(RLIMIT_AS);
    data = widen(RLIMIT_DATA);
}

static char lacking_memory(guint64 mapping)
{
    if (address_space == RLIM_INFINITY && data == RLIM_INFINITY)
        return 0;
    enum {
        SIZE = 0,
        DATA = 5,
        FIELDS
    };
    g_autofree char *text = proc_read(getpid(), "statm", NULL);
    guint64 needed[FIELDS] = {0};
    char *next = text;
    for (int i = 0; text && i < FIELDS; i++)
        needed[i] = g_ascii_strtoull(next, &next, 10) * getpagesize() + SPARE_BYTES;
    return (char)(needed[SIZE] + mapping > address_space ? 'v' : needed[DATA] > data ? 'd' : 0);
}

static guint64 cpu_used_ns(void)
{
    guint64 exact = clock_ns(CLOCK_PROCESS_CPUTIME_ID), by_ticks = clock_ns(CLOCK_PROCESS_TICKS);
    return MAX(exact, by_ticks);
}

char own_limit_near(void)
{
    if (cpu_seconds < G_MAXUINT32 &&
        cpu_used_ns() > cpu_seconds * (SECOND - SECOND / SPARE_CPU_PARTS))
        return 't';
    return lacking_memory(0);
}

gboolean own_limits_allow(guint64 size)
{
    return !lacking_memory(size);
}

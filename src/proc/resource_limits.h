/* The limits on a job's memory and CPU time, and on ourselves. */
#pragma once

#include <glib.h>
#include <sys/types.h>

/* What the job is allowed, and where the kernel counts what it did to a job that took more. */
typedef struct {
    guint64 limit;          /* on memory; 0: none is known */
    const char *source;     /* "cgroup" or "Slurm" */
    gboolean has_hugetlb;   /* such pages count against it, which they seldom do */
    char *kill_counter;     /* the file that counts out-of-memory kills, or NULL */
    guint64 cpu_quota;      /* nanoseconds in each second; 0: none is known */
    char *throttle_counter; /* the file that counts how long that quota held it back, or NULL */
} JobLimit;

/* From the texts of /proc/self/cgroup and /proc/self/mountinfo; else from Slurm's variables. */
JobLimit job_limit_find(const char *cgroups, const char *mounts, char **environment);
JobLimit job_limit_of(pid_t pid, char **environment);
void job_limit_clear(JobLimit *job_limit);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(JobLimit, job_limit_clear)

static inline gboolean job_limit_omits_hugetlb(const JobLimit *job_limit)
{
    return job_limit->limit && !job_limit->has_hugetlb;
}

/* Each is -1 if the kernel does not say. */
gint64 job_limit_kills(const JobLimit *job_limit);
gint64 job_limit_throttled_ns(const JobLimit *job_limit);

/*
 * We have the program's resource limits, and our death at one would replace its status. This raises
 * our soft limits, once the program has its copy of them.
 */
void own_limits_raise(void);

/* The option of `ulimit` for a limit that we are about to reach, or 0. */
char own_limit_near(void);

/* Whether a mapping of this size leaves enough for the rest. */
gboolean own_limits_allow(guint64 size);

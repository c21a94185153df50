#include "collect/launcher.h"

#include "collect/proc.h"

#include <sys/socket.h>
#include <unistd.h>

#define MAX_ID_LENGTH 48
/* For the launcher to pass on what we have written. */
#define OUTPUT_DRAINS_US 200000
/* Slurm numbers the batch script and the shell of salloc from here up. */
#define FIRST_PSEUDO_STEP 0xfffffff0u

typedef struct {
    const char *rank, *count;
    const char *job;  /* may be NULL or unset: Hydra has none */
    const char *step; /* if not NULL, it must name a real step */
} Family;

/* Variables are inherited, so the outermost launchers come last. */
static const Family families[] = {
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "PMIX_NAMESPACE", NULL},
    {"PALS_RANKID", "PMI_SIZE", "PALS_APID", NULL},
    {"PMI_RANK", "PMI_SIZE", NULL, NULL},
    {"PMI_ID", "PMI_SIZE", NULL, NULL},
    {"FLUX_TASK_RANK", "FLUX_JOB_SIZE", "FLUX_JOB_ID", NULL},
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_JOB_ID", "SLURM_STEP_ID"},
    {"PMIX_RANK", NULL, "PMIX_NAMESPACE", NULL},
};

static const char *value_of(char **environment, const char *name)
{
    return name ? g_environ_getenv(environment, name) : NULL;
}

static gboolean number_of(char **environment, const char *name, guint64 max, guint *number)
{
    const char *text = value_of(environment, name);
    guint64 value;
    if (!text || !g_ascii_string_to_unsigned(text, 10, 0, max, &value, NULL))
        return FALSE;
    *number = value;
    return TRUE;
}

static gboolean read_family(char **environment, const Family *family, Rank *rank)
{
    guint step;
    *rank = (Rank){0};
    if (family->step && !number_of(environment, family->step, FIRST_PSEUDO_STEP - 1, &step))
        return FALSE;
    rank->known = number_of(environment, family->rank, G_MAXINT, &rank->rank);
    if (rank->known && !number_of(environment, family->count, G_MAXINT, &rank->count) &&
        family->step)
        number_of(environment, "SLURM_NTASKS", G_MAXINT, &rank->count);
    return rank->known;
}

Rank launcher_rank(char **environment)
{
    Rank rank = {0};
    for (gsize i = 0; i < G_N_ELEMENTS(families); i++)
        if (read_family(environment, &families[i], &rank))
            break;
    return rank;
}

/* Hydra starts each rank under a proxy, which is told where its mpirun listens. */
static char *hydra_control_port(void)
{
    ProcStat stat;
    for (pid_t pid = getppid(); pid > 1 && proc_stat(pid, &stat); pid = stat.parent) {
        g_auto(GStrv) words = proc_read_strings(pid, "cmdline");
        for (char **word = words; word && word[0] && word[1]; word++)
            if (g_str_equal(*word, "--control-port"))
                return g_strdup(word[1]);
    }
    return NULL;
}

static char *family_job(char **environment, const Family *family)
{
    const char *job = value_of(environment, family->job);
    if (job)
        return g_strjoin("-", job, value_of(environment, family->step), NULL);
    if (family->job)
        return NULL;
    job = value_of(environment, "I_MPI_HYDRA_UUID");
    return job ? g_strdup(job) : hydra_control_port();
}

/* srun and Flux speak PMI too, and only their own variables name the job. */
static char *find_job(char **environment, guint own_rank)
{
    for (gsize i = 0; i < G_N_ELEMENTS(families); i++) {
        Rank rank;
        char *job = read_family(environment, &families[i], &rank) && rank.rank == own_rank
                        ? family_job(environment, &families[i])
                        : NULL;
        if (job)
            return job;
    }
    /* Good for one node at least. */
    ProcStat parent = {0};
    proc_stat(getppid(), &parent);
    return g_strdup_printf("%d-%" G_GUINT64_FORMAT, getppid(), parent.start_ticks);
}

char *launcher_run_id(char **environment)
{
    Rank rank = launcher_rank(environment);
    if (!rank.known || rank.count == 1) {
        g_autoptr(GDateTime) now = g_date_time_new_now_local();
        g_autofree char *time = g_date_time_format(now, "%Y%m%d-%H%M%S");
        return g_strdup_printf("%s-%d", time, getpid());
    }
    g_autofree char *job = find_job(environment, rank.rank);
    if (strlen(job) <= MAX_ID_LENGTH)
        return g_strcanon(g_steal_pointer(&job), G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_", '-');
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, job, -1);
    return g_strndup(digest, 16);
}

void launcher_abort(int status)
{
    /* Others speak PMI too, but in other words. */
    guint fd;
    if (!g_getenv("MPI_LOCALRANKID") || !number_of(environ, "PMI_FD", G_MAXINT, &fd))
        return;
    g_usleep(OUTPUT_DRAINS_US);
    g_autofree char *request = g_strdup_printf("cmd=abort exitcode=%d\n", status);
    if (send((int)fd, request, strlen(request), MSG_NOSIGNAL | MSG_DONTWAIT) > 0)
        g_usleep(OUTPUT_DRAINS_US);
}

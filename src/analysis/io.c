/* Much of the time goes to reading and writing, be it on a core or blocked. */
#include "analysis/rules.h"
#include "profile/roles.h"

/* Below this, even free I/O would hardly be felt. */
#define LEAST_SHARE 0.2

#define SYSTEM_CALLS                                                                             \
    "^(?:__GI_)?_*(?:libc_)?(?:p?(?:read|write)v?|open(?:at)?|close|f(?:data)?sync|msync|lseek|" \
    "[fl]?stat(?:at)?|unlink|rename|ftruncate|sendfile)(?:64)?(?:_nocancel)?$"
#define IO_CALLS                                                                                  \
    SYSTEM_CALLS "|^(?:__GI_)?_*(?:IO_(?:new_)?|isoc\\d+_)?(?:v?f?(?:printf|scanf)|f?(?:put|get)" \
                 "[cs]|f(?:read|write|flush|open|close|seek)|get(?:line|delim))(?:64|_chk|"       \
                 "_unlocked)?$|^_gfortran_(?:st_|transfer_)|^for_(?:read|write)_|^std::(?:basic_" \
                 "filebuf|(?:basic_)?[io]stream|__ostream_insert|endl|getline)\\b"
/* What formats text in memory is built on the same functions. */
#define IN_MEMORY "^(?:__GI_)?_*(?:isoc\\d+_)?v?(?:a?sn?printf|sscanf)|^std::.*string(?:stream|buf)"
/* A program that waits for whatever comes next is idle by design. */
#define EVENT_LOOPS "^(?:__GI_)?_*(?:libc_)?(?:p?poll|p?select|epoll_p?wait|accept|recv)"

typedef struct {
    Sieve *calls, *system_calls, *in_memory, *event_loops;
    Profile *profile;
    Lineup *callers;
    guint64 formatting, in_kernel, blocked;
} Tally;

static gboolean is_mpi_io(Tally *tally, const Path *path)
{
    guint depth = depth_outside_mpi(path);
    const char *call =
        depth < path->depth ? mpi_call_name(tally->profile, path->frames[depth]) : NULL;
    return call && g_str_has_prefix(call, "MPI_File_");
}

static gboolean is_io_call(Tally *tally, const Path *path)
{
    return sieve_find(tally->calls, path) != NO_FRAME &&
           sieve_find(tally->in_memory, path) == NO_FRAME;
}

static void charge(Tally *tally, Path path, guint64 *sum, guint64 value)
{
    *sum += value;
    path.depth = MIN(path.depth, sieve_find(tally->calls, &path));
    lineup_add(tally->callers, own_frame(&path), value);
}

static void add_work(Tally *tally, const Path *path)
{
    if (is_mpi_io(tally, path))
        charge(tally, *path, &tally->blocked, path->weight.value);
    else if (is_io_call(tally, path))
        charge(tally, *path,
               sieve_find(tally->system_calls, path) == NO_FRAME ? &tally->formatting
                                                                 : &tally->in_kernel,
               path->weight.value);
}

static void add_waits(Tally *tally, Study *study)
{
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    foreach(const Sample, wait, study->waits) {
        if (!wait_is(study, wait, MARKER_IO))
            continue;
        Path path = path_of(study->query, study->work, wait->stack, frames);
        if (depth_outside_mpi(&path) < path.depth
                ? is_mpi_io(tally, &path)
                : sieve_find(tally->event_loops, &path) == NO_FRAME)
            charge(tally, path, &tally->blocked, wait->value);
    }
}

static const char *advise(const Tally *tally)
{
    if (tally->formatting >= MAX(tally->in_kernel, tally->blocked))
        return "Most of it is spent in the I/O library, on text or on small items. Use a binary "
               "format, move whole arrays at once, or write less often.";
    if (tally->in_kernel >= tally->blocked)
        return "Most of it is spent in system calls. Move fewer and larger pieces, and do not "
               "flush "
               "or reopen for each line (std::endl flushes).";
    return "Most of it is waiting. If for a disk, write less often, avoid fsync, or use a faster "
           "file system; if for a pipe or a terminal, the other end sets the pace.";
}

gboolean find_io(Study *study, Finding *finding)
{
    if (!study->work)
        return FALSE;
    g_autoptr(Sieve) calls = sieve_new(IO_CALLS), system_calls = sieve_new(SYSTEM_CALLS),
                     in_memory = sieve_new(IN_MEMORY), event_loops = sieve_new(EVENT_LOOPS);
    g_autoptr(Lineup) callers = lineup_new();
    Tally tally = {
        calls, system_calls, in_memory, event_loops, study->query->profile, callers, 0, 0, 0};
    for (guint i = 0; study_has_enough_work(study) && i < study->paths->len; i++)
        add_work(&tally, study_path(study, i));
    add_waits(&tally, study);
    guint64 spent = tally.formatting + tally.in_kernel + tally.blocked;
    if (!is_notable_loss(study, spent, LEAST_SHARE))
        return FALSE;

    double share = (double)spent / study->effort;
    finding->place = lineup_take(callers).frame;
    finding->title = say(study, "Much time goes to reading and writing%s.",
                         say_where(study, ", most of all in ", finding->place));
    finding->evidence =
        say(study, "That takes %s of the %s, %s%s.", say_share(study, share),
            study->waits->len ? "time" : say_work(study), say_amount(study, study->work, spent),
            tally.blocked ? say(study, ", of which %s is waiting", say_time(study, tally.blocked))
                          : "");
    finding->advice = advise(&tally);
    cost_share_of_run(study, finding, share);
    const Metric *off_cpu = study_metric(study, METRIC_OFF_CPU);
    if (tally.blocked <= spent / 2)
        point_at_code(study, finding, study->work);
    else if (!query_unmeasured(study->query, off_cpu))
        point_at_code(study, finding, off_cpu);
    else
        finding->view = "ranks";
    return TRUE;
}

/* Ranks wait in MPI for one that comes later, though their totals of work may be equal. */
#include "analysis/rules/rules.h"
#include "base/ranges.h"

#include <string.h>

/* Of the ranks' time. Equal work on equal cores leaves waits of up to half as much. */
#define LEAST_SHARE 0.15
/* Of the waiting: the ranks that cause so much are the late ones. */
#define MOST_OF_IT 0.8
#define RANK_LIST_WIDTH 24

typedef struct {
    gint64 rank;
    guint64 caused;
} LateRank;

/* The waiting that the ranks caused outside MPI. The rest is the messages' own doing. */
typedef struct {
    guint64 caused;
    guint64 by_activity[ACTIVITY_COUNT];
    LineCosts *lines;
    GArray *ranks; /* of LateRank, the most first */
} Causes;

static void causes_clear(Causes *causes)
{
    g_hash_table_unref(causes->lines);
    g_array_unref(causes->ranks);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Causes, causes_clear)

static int most_first(gconstpointer left, gconstpointer right)
{
    const LateRank *a = left, *b = right;
    return a->caused != b->caused ? COMPARE(b->caused, a->caused) : COMPARE(a->rank, b->rank);
}

static Causes find_causes(Study *study)
{
    Causes causes = {.lines = line_costs_new(),
                     .ranks = g_array_new(FALSE, FALSE, sizeof(LateRank))};
    const Metric *delay = study_metric(study, METRIC_MPI_DELAY);
    g_autofree StackState *states = profile_stack_states(study->query->profile);
    g_autoptr(GPtrArray) samples = query_samples(study->query, delay), frames = g_ptr_array_new();
    g_autoptr(GHashTable) indices = g_hash_table_new(NULL, NULL); /* by rank, plus 1 */
    foreach(const Sample, sample, samples) {
        Activity activity = states[sample->stack].activity;
        if (activity_is_mpi(activity) || activity == ACTIVITY_NO_CORE)
            continue;
        causes.caused += sample->value;
        causes.by_activity[activity] += sample->value;
        CallPath path = path_of(study->query, delay, sample->stack, frames);
        line_costs_add(causes.lines, own_frame(&path), sample->value);

        LateRank late = {profile_process_of(study->query->profile, sample)->rank, 0};
        guint index = lookup_uint(indices, GSIZE_TO_POINTER(late.rank));
        if (!index) {
            index = g_array_append_val(causes.ranks, late)->len;
            g_hash_table_insert(indices, GSIZE_TO_POINTER(late.rank), GUINT_TO_POINTER(index));
        }
        g_array_index(causes.ranks, LateRank, index - 1).caused += sample->value;
    }
    g_array_sort(causes.ranks, most_first);
    return causes;
}

/* A set; see base/ranges.h. */
static GArray *late_ranks(const Causes *causes)
{
    GArray *ranks = ranges_new();
    guint64 sum = 0;
    foreach_value(const LateRank, late, causes->ranks) {
        /* One that is as late as the last of them belongs with it. */
        if (late->rank == NO_RANK ||
            (sum >= MOST_OF_IT * causes->caused && late->caused < MOST_OF_IT * late[-1].caused))
            break;
        ranges_add(ranks, late->rank);
        sum += late->caused;
    }
    return ranks;
}

/* At worst, all the others waited whenever one had no core. Sleep and I/O need none. */
static guint64 caused_with_cores(const Study *study, const Causes *causes)
{
    if (study_no_core_share(study) <= MOST_NO_CORE && !study->balance->starved)
        return causes->caused;
    guint64 excused = 0;
    foreach(const Thread, thread, study->query->threads)
        if (study->loads[thread->index].works)
            excused += study->loads[thread->index].no_core * (study->balance->ranks->len - 1);
    return causes->caused - MIN(excused, causes->by_activity[ACTIVITY_COMPUTE] +
                                             causes->by_activity[ACTIVITY_OPENMP_WAIT]);
}

static gboolean is_notable(const Study *study, guint64 wait, guint64 whole)
{
    return wait >= LEAST_SHARE * whole && wait / study->balance->ranks->len >= LEAST_LOSS_NS;
}

static const char *say_who(Study *study, GArray *late, gboolean in_turns)
{
    guint64 count = ranges_count(late);
    g_autofree char *list = ranges_format(late);
    if (in_turns)
        return "they take turns at being late";
    if (count == 1)
        return say(study, "rank %s is late", list);
    return strlen(list) > RANK_LIST_WIDTH
               ? say(study, "%s are late", say_count(study, count, "rank"))
               : say(study, "ranks %s are late", list);
}

static const char *say_evidence(Study *study, guint64 wait, FunctionCost cause)
{
    const Metric *metric = study_metric(study, METRIC_MPI_WAIT);
    g_autoptr(LineCosts) lines = line_costs_of(study, METRIC_MPI_WAIT);
    const char *waiting = say(study, "Each waits for %s on average%s",
                              say_amount(study, metric, wait / study->balance->ranks->len),
                              say_where(study, ", most of all in ", line_costs_take(lines).frame));
    if (!cause.frame)
        return say(study, "%s. No sample shows what kept the late rank.", waiting);
    return say(study, "%s. For %s of that, the late rank is kept by %s.", waiting,
               say_share(study, MIN((double)cause.value / wait, 1)), say_place(study, cause.frame));
}

static const char *advise(const Causes *causes, gboolean in_turns)
{
    if (causes->by_activity[ACTIVITY_IO] > causes->caused / 2)
        return "That is I/O: let all ranks do theirs in the same step, or do it in the background.";
    if (causes->by_activity[ACTIVITY_SLEEP] > causes->caused / 2)
        return "The late rank is blocked there, and does not compute: shorten that pause, or let "
               "all ranks take theirs in the same step.";
    return in_turns ? "Balance each step, and not only the totals: share that work among the "
                      "ranks, or let all do theirs in the same step."
                    : "Share that work among the ranks, or send first and do it afterwards, so "
                      "that the others need not wait for it.";
}

/* The late rank's extra work accounts for most of the waiting, and has been reported. */
static gboolean is_said_already(const Study *study, const Causes *causes, guint64 whole)
{
    const Finding *imbalance = found_by(study, find_rank_imbalance);
    if (!imbalance)
        return FALSE;
    guint64 explained = imbalance->cost_ns * study->balance->ranks->len;
    return causes->caused < 2 * explained || !is_notable(study, causes->caused - explained, whole);
}

gboolean find_late_rank(Study *study, Finding *finding)
{
    const Balance *balance = study->balance;
    const Metric *metric = study_metric(study, METRIC_MPI_WAIT);
    if (!balance || balance->ranks->len < 2 || !balance->can_compare_ranks ||
        !study->has_all_stacks || !metric->samples->len || has_ended_badly(study))
        return FALSE;
    guint64 wait = query_total(study->query, metric).value, whole = 0;
    foreach_value(const RankTimes, rank, balance->ranks)
        whole += rank->in_mpi + rank->busy;
    g_auto(Causes) causes = find_causes(study);
    if (!is_notable(study, MIN(wait, causes.caused), whole) ||
        is_said_already(study, &causes, whole))
        return FALSE;
    double share = (double)wait / MAX(whole, wait);
    if (!is_notable(study, caused_with_cores(study, &causes), whole))
        return leave_unjudged(study,
                              say(study,
                                  "The ranks wait for each other for %s of their time, but the "
                                  "cause was not judged.",
                                  say_share(study, share)),
                              "Ranks may have waited for one that had no core.",
                              "Run it again on cores of its own.");

    g_autoptr(GArray) late = late_ranks(&causes);
    if (!late->len)
        return FALSE;
    gboolean in_turns = ranges_count(late) > balance->ranks->len / 2;
    FunctionCost cause = line_costs_take(causes.lines);
    finding->place = cause.frame;
    finding->title = say(study, "The ranks wait in MPI for %s of their time: %s.",
                         say_share(study, share), say_who(study, late, in_turns));
    finding->evidence = say_evidence(study, wait, cause);
    finding->advice = advise(&causes, in_turns);
    cost_share_of_run(study, finding, share);
    point_at_code(study, finding, study_metric(study, METRIC_MPI_DELAY));
    if (ranges_count(late) == 1)
        finding->rank = g_array_index(causes.ranks, LateRank, 0).rank;
    return TRUE;
}

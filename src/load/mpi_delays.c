/*
 * Charges the waiting to the threads that were late, and to the stacks in which they spent more
 * than the waiters did on their way to the same operations. One operation has too few sightings to
 * tell, so all that one thread held up at one line are compared together.
 */
#include "load/mpi_waits.h"

#include <math.h>
#include <stdlib.h>

/* A shorter wait is the jitter of the messages themselves, and stays with the late rank's call. */
#define JITTER_NS 10e3
/* Ranks through which a wait is followed back. */
#define LONGEST_CHAIN 64
#define NEARBY_PARTS 16
/* Where the waiter's work is not known, the common work looks extra: so that is a last resort. */
#define ONE_SIDED_WEIGHT 0.01
#define PERIODS 32

/* The time of the late thread, and of the waiters, on one stack. */
typedef struct {
    guint32 stack;
    double time[2];
    double excess; /* in the end its share of the debt */
    double owed;   /* what stays with it */
} Whereabouts;

enum {
    LATE,
    WAITER
};

/* All the waiting that one thread has caused at one stack. */
typedef struct {
    guint32 thread, call;      /* a call of its own, or 0 */
    GArray *stacks;            /* of Whereabouts */
    double way[2], sighted[2]; /* the time up to the operations, and the part that has sightings */
    double caused;
    double jitter, late_start; /* parts of that; in the second it left the operation before late */
    double unsettled, kept;    /* `kept` stays with `call` */
    float periods[PERIODS];
} Debt;

/* What one thread waited for one debt. */
typedef struct {
    guint32 thread;
    Debt *debt;
    double wait;
} Claim;

typedef struct {
    Profile *profile;
    GPtrArray *debts;
    IdTable debt_index, stack_index, claim_index;
    GArray *claims;
    GPtrArray *posts; /* the parties that have a poster, by that and by time */
    guint32 unknown;  /* a stack */
} Ledger;

static void free_debt(gpointer debt)
{
    g_array_unref(((Debt *)debt)->stacks);
    g_free(debt);
}

static int by_post(gconstpointer left, gconstpointer right)
{
    const MpiPart *a = (*(Party *const *)left)->part, *b = (*(Party *const *)right)->part;
    ORDER_BY(a, b, poster->index);
    return COMPARE(a->posted_ns, b->posted_ns);
}

static double way_of(const MpiPart *part)
{
    return part->since_ns < 0 ? 0 : part->posted_ns - part->since_ns;
}

/*
 * The part that shows the thread's work before this one's call, of those whose way began and ended
 * after the two times. It is another where a receive is posted ahead, or a reply follows at once.
 */
static const Party *way_to_call(const Ledger *ledger, const Party *own, double since, double posted)
{
    Party **posts = (Party **)ledger->posts->pdata;
    const Party *longest = own;
    if (!own->part->poster)
        return own;
    gsize place =
        (Party **)bsearch(&own, posts, ledger->posts->len, sizeof(Party *), by_post) - posts;
    gsize end = MIN(place + NEARBY_PARTS, ledger->posts->len);
    gboolean is_early = own->part->posted_ns < own->part->from_ns;
    for (gsize i = place - MIN(place, NEARBY_PARTS); i < end; i++) {
        const MpiPart *part = posts[i]->part;
        double margin = is_early && part->posted_ns > own->part->posted_ns ? 1 : 2;
        if (part->poster == own->part->poster && part->posted_ns <= own->part->from_ns &&
            common_time(posts[i], part->since_ns) > since &&
            common_time(posts[i], part->posted_ns) > posted &&
            way_of(part) > margin * way_of(longest->part))
            longest = posts[i];
    }
    return longest;
}

static Whereabouts *whereabouts(Ledger *ledger, guint32 debt_id, guint32 stack)
{
    GArray *stacks = ((Debt *)ledger->debts->pdata[debt_id - 1])->stacks;
    guint32 *index = id_table_at(&ledger->stack_index, id_pair(debt_id, stack));
    if (!*index)
        *index = g_array_append_vals(stacks, &(Whereabouts){.stack = stack}, 1)->len;
    return &g_array_index(stacks, Whereabouts, *index - 1);
}

static void add_way(Ledger *ledger, guint32 debt_id, int side, const Party *party, double weight)
{
    Debt *debt = ledger->debts->pdata[debt_id - 1];
    guint count = party->part->sightings;
    double time = weight * way_of(party->part);
    debt->way[side] += time;
    debt->sighted[side] += count ? time : 0;
    for (guint i = 0; i < count; i++)
        whereabouts(ledger, debt_id, party->sightings[i].stack)->time[side] += time / count;
}

/* The part of a thread's recording that the profile covers. */
static Interval span_of(const Profile *profile, guint32 thread)
{
    const Image *image = ((const Thread *)profile->threads->pdata[thread])->image;
    guint64 end_ns = MIN(image->process->collector->recording->duration_ns, profile->to_ns);
    return (Interval){profile->from_ns, MAX(end_ns, profile->from_ns + PERIODS)};
}

static void note_when(const Profile *profile, Debt *debt, const SampledCall *call)
{
    Interval span = span_of(profile, debt->thread);
    double period = (double)(span.to_ns - span.from_ns) / PERIODS;
    double from = (call->from - (double)span.from_ns) / period, to = from + call->wait / period;
    for (guint i = (guint)CLAMP(from, 0, PERIODS - 1); i < PERIODS && i < to; i++)
        debt->periods[i] +=
            (float)(call->stands_for * MAX(MIN(to, i + 1) - MAX(from, i), 0) * period / call->wait);
}

static void compare_ways(Ledger *ledger, guint32 debt_id, const SampledCall *call)
{
    Debt *debt = ledger->debts->pdata[debt_id - 1];
    double weight = call->stands_for / call->wait, midway = call->last.time - call->wait / 2;
    const Party *late = way_to_call(ledger, call->last.party, -INFINITY, midway);
    double start = common_time(late, late->part->posted_ns) - way_of(late->part);
    const Party *own = way_to_call(ledger, call->own, start - call->wait / 2, start);
    double behind = start - (common_time(own, own->part->posted_ns) - way_of(own->part));
    if (late->part->since_ns >= 0 && own->part->since_ns >= 0)
        debt->late_start += weight * CLAMP(behind, 0, call->wait);
    /* Nothing is recorded of what a thread did after its last post. */
    if (common_time(late, late->part->posted_ns) < midway)
        return;
    if (own->part->from_ns - own->part->posted_ns > call->wait / 10)
        weight *= ONE_SIDED_WEIGHT;
    add_way(ledger, debt_id, LATE, late, weight);
    add_way(ledger, debt_id, WAITER, own, weight);
}

static void enter_call(Ledger *ledger, const SampledCall *call)
{
    const Party *late = call->last.party, *own = call->own;
    guint32 thread = late->part->poster->index;
    guint32 *slot = id_table_at(&ledger->debt_index, id_pair(thread, own->part->stack));
    if (!*slot) {
        *APPEND_NEW(Debt, ledger->debts) =
            (Debt){.thread = thread, .stacks = g_array_new(FALSE, FALSE, sizeof(Whereabouts))};
        *slot = ledger->debts->len;
    }
    guint32 id = *slot;
    Debt *debt = ledger->debts->pdata[id - 1];
    debt->call = late->part->stack ? late->part->stack : debt->call;
    debt->caused += call->stands_for;
    note_when(ledger->profile, debt, call);
    if (call->wait < JITTER_NS) {
        debt->jitter += call->stands_for;
        return;
    }

    slot = id_table_at(&ledger->claim_index, id_pair(own->part->thread, id));
    if (!*slot)
        *slot = g_array_append_vals(ledger->claims, &(Claim){own->part->thread, debt, 0}, 1)->len;
    g_array_index(ledger->claims, Claim, *slot - 1).wait += call->stands_for;

    compare_ways(ledger, id, call);
}

static int by_function(gconstpointer left, gconstpointer right, gpointer profile)
{
    guint32 a = ((const Whereabouts *)left)->stack, b = ((const Whereabouts *)right)->stack;
    if (!a || !b)
        return COMPARE(a, b);
    int order = COMPARE(profile_node(profile, a).parent, profile_node(profile, b).parent);
    return order ? order
                 : g_strcmp0(profile_leaf(profile, a)->frames->name,
                             profile_leaf(profile, b)->frames->name);
}

/* By function first: two ranks that do the same are seldom seen at the same instruction. */
static void share_out(Ledger *ledger, Debt *debt)
{
    if (debt->sighted[LATE] <= 0)
        g_array_set_size(debt->stacks, 0);
    g_array_sort_with_data(debt->stacks, by_function, ledger->profile);
    Whereabouts *all = (Whereabouts *)debt->stacks->data;
    double total = 0;
    for (guint first = 0, end = 0; first < debt->stacks->len; first = end) {
        double net = 0, gross = 0;
        for (; end < debt->stacks->len && !by_function(all + first, all + end, ledger->profile);
             end++) {
            double more = all[end].time[LATE] * debt->way[LATE] / MAX(debt->sighted[LATE], 1) -
                          all[end].time[WAITER] * debt->way[WAITER] / MAX(debt->sighted[WAITER], 1);
            net += more;
            gross += all[end].excess = MAX(more, 0);
        }
        for (guint i = first; i < end; i++)
            total += all[i].excess *= net > 0 ? net / gross : 0;
    }
    if (total <= 0)
        g_array_append_vals(debt->stacks, &(Whereabouts){ledger->unknown, .excess = total = 1}, 1);
    foreach_value(Whereabouts, place, debt->stacks)
        place->excess /= total;
    debt->kept = debt->jitter;
    debt->unsettled = debt->caused - debt->jitter;
}

static gboolean *find_stacks_in_mpi(const Profile *profile)
{
    gboolean *in_mpi = g_new0(gboolean, profile->nodes->len);
    for (guint32 stack = 1; stack < profile->nodes->len; stack++)
        in_mpi[stack] = in_mpi[profile_node(profile, stack).parent] ||
                        outermost_frame(profile_leaf(profile, stack))->role == ROLE_MPI;
    return in_mpi;
}

/* Keeps what the thread did itself. Returns what it passes on: `onward` of that in MPI. */
static double settle(Debt *debt, const gboolean *in_mpi, double onward)
{
    double share = MIN(debt->late_start / MAX(debt->caused - debt->jitter, 1), 1);
    double late_start = debt->unsettled * share, passed = late_start * onward;
    debt->kept += late_start - passed;
    foreach_value(Whereabouts, place, debt->stacks) {
        double due = (debt->unsettled - late_start) * place->excess;
        double passes = in_mpi[place->stack] ? due * onward : 0;
        place->owed += due - passes;
        passed += passes;
    }
    debt->unsettled = 0;
    return passed;
}

/* A thread that was late because it waited passes the debt to those for whom it waited. */
static void follow_chains(const Ledger *ledger)
{
    const Profile *profile = ledger->profile;
    guint count = profile->threads->len;
    g_autofree gboolean *in_mpi = find_stacks_in_mpi(profile);
    g_autofree double *waited = g_new0(double, count), *spent = g_new0(double, count);
    foreach_value(const Claim, claim, ledger->claims)
        waited[claim->thread] += claim->wait;
    foreach_value(const Sample, time, metric_of(profile, METRIC_MPI_TIME)->samples)
        if (time->stack && !frame_is(profile_leaf(profile, time->stack)->frames, TRAIT_MPI_SETUP))
            spent[time->thread] += (double)time->value;
    gboolean is_open = TRUE;
    for (guint left = LONGEST_CHAIN; is_open && left--;) {
        is_open = FALSE;
        g_autofree double *passed = g_new0(double, count);
        foreach(Debt, debt, ledger->debts) {
            double onward = left ? MIN(waited[debt->thread] / MAX(spent[debt->thread], 1), 1) : 0;
            is_open |= debt->unsettled >= 1;
            if (debt->unsettled >= 1)
                passed[debt->thread] += settle(debt, in_mpi, onward);
        }
        foreach_value(const Claim, claim, ledger->claims)
            claim->debt->unsettled += passed[claim->thread] * claim->wait / waited[claim->thread];
    }
}

/* The index of the first of the periods of a thread's recording, in Profile.intervals. */
static guint32 periods_of(Profile *profile, guint32 thread, IdTable *known)
{
    Interval span = span_of(profile, thread);
    guint32 *end = id_table_at(known, span.to_ns);
    for (guint64 i = 0, period = (span.to_ns - span.from_ns) / PERIODS; !*end && i < PERIODS; i++) {
        Interval interval = {span.from_ns + i * period,
                             i + 1 < PERIODS ? span.from_ns + (i + 1) * period : span.to_ns};
        g_array_append_val(profile->intervals, interval);
    }
    *end = *end ? *end : profile->intervals->len;
    return *end - PERIODS;
}

static void charge(Profile *profile, const Debt *debt, guint32 stack, double time, IdTable *periods)
{
    Metric *metric = metric_of(profile, METRIC_MPI_DELAY);
    Sample sample = {.thread = debt->thread, .stack = stack, .value = whole_ns(time)};
    if (!sample.value)
        return;
    g_array_append_val(metric->samples, sample);
    if (!metric_of(profile, METRIC_MPI_TIME)->steps->len)
        return;
    guint32 first = periods_of(profile, debt->thread, periods);
    double total = 0, passed = 0;
    for (guint i = 0; i < PERIODS; i++)
        total += debt->periods[i];
    for (guint64 i = 0, shared = 0; total > 0 && i < PERIODS; i++) {
        passed += debt->periods[i];
        FlowStep step = {metric->samples->len - 1, first + i,
                         whole_ns(time * (passed / total)) - shared};
        shared += step.value;
        if (step.value)
            g_array_append_val(metric->steps, step);
    }
}

void delays_charge(Profile *profile, const GArray *calls, const GArray *parties)
{
    g_autoptr(GPtrArray) debts = g_ptr_array_new_with_free_func(free_debt);
    g_autoptr(GArray) claims = g_array_new(FALSE, FALSE, sizeof(Claim));
    g_autoptr(GPtrArray) posts = g_ptr_array_new();
    Location *unknown = profile_marker(profile, MARKER_UNKNOWN);
    location_assign_traits(profile, unknown);
    Ledger ledger = {profile, debts, .claims = claims, .posts = posts,
                     .unknown = profile_stack(profile, 0, unknown)};
    foreach_value(Party, party, parties)
        if (party->part->poster)
            g_ptr_array_add(posts, party);
    g_ptr_array_sort(posts, by_post);
    foreach_value(const SampledCall, call, calls)
        if (call->stands_for > 0 && call->last.party->part->poster)
            enter_call(&ledger, call);
    foreach(Debt, debt, debts)
        share_out(&ledger, debt);
    follow_chains(&ledger);

    IdTable periods = {0};
    foreach(const Debt, debt, debts) {
        charge(profile, debt, debt->call ? debt->call : ledger.unknown, debt->kept, &periods);
        foreach_value(const Whereabouts, place, debt->stacks)
            charge(profile, debt, place->stack, place->owed, &periods);
    }
    id_table_clear(&periods);
    id_table_clear(&ledger.debt_index);
    id_table_clear(&ledger.stack_index);
    id_table_clear(&ledger.claim_index);
}

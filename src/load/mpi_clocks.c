/*
 * Finds how the clocks of a world's hosts differ, from its operations alone. A call that lasted
 * long ends about when its partner's does, which gives an estimate; and nothing is received before
 * it is sent, which bounds that. The bounds' middle would not do: it halves a wait that is always
 * one way.
 */
#include "load/mpi_waits.h"

#include <math.h>

/* The moments at which each host's lead is worked out, so that it may drift and be slewed. */
#define KNOTS 32
#define FEWEST_CLUES 9
#define MOST_DRIFT 1e-3

/* What one operation tells of the lead of the second host's clock over the first's. */
typedef struct {
    guint32 hosts[2];
    double time; /* by the first's */
    double lead, weight;
    double least, most;
} Clue;

typedef struct {
    gboolean is_set;
    guint first_clue; /* of those that have it as their first host */
    double leads[KNOTS];
    double from, to; /* the times of its first and last clue, where the outer knots are */
} HostLeads;

/* When it had done what its partner needs. A later call that completes it may have found it done.
 */
static double done_at(const Party *party)
{
    const MpiPart *part = party->part;
    return common_time(party, part->from_ns > part->posted_ns ? part->posted_ns : part->to_ns);
}

static double length_of(const Party *party)
{
    return party->part->to_ns - party->part->from_ns;
}

/* How long it seems to have taken from the post of `cause` to the end of `party`, if that needs it.
 */
static double span_to(const Party *party, const Party *cause)
{
    const MpiPart *part = party->part;
    gboolean needs = part->kind == PART_RECEIVE || part->kind == PART_ALL ||
                     (part->kind != PART_SEND && part->is_root == (part->kind == PART_TO_ROOT));
    return needs && part->stack
               ? common_time(party, part->to_ns) - common_time(cause, cause->part->posted_ns)
               : INFINITY;
}

static void add_clues(GArray *clues, const Party *a, const Party *b)
{
    const Party *waiter = length_of(a) > length_of(b) ? a : b, *other = waiter == a ? b : a;
    const MpiPart *part = waiter->part;
    double lead = common_time(waiter, part->to_ns) - done_at(other);
    /* Of several partners, only the last tells by its end. */
    double partners = (double)part->operations * (part->is_root ? part->members : 1);
    double weight = (length_of(waiter) + 1) / partners;
    Clue both[] = {{{other->host, waiter->host},
                    done_at(other),
                    lead,
                    weight,
                    -span_to(other, waiter),
                    span_to(waiter, other)},
                   {{waiter->host, other->host},
                    common_time(waiter, part->to_ns),
                    -lead,
                    weight,
                    -span_to(waiter, other),
                    span_to(other, waiter)}};
    g_array_append_vals(clues, both, G_N_ELEMENTS(both));
}

static int by_hosts_and_time(gconstpointer left, gconstpointer right)
{
    const Clue *a = left, *b = right;
    ORDER_BY(a, b, hosts[0]);
    ORDER_BY(a, b, hosts[1]);
    return COMPARE(a->time, b->time);
}

static int by_lead(gconstpointer a, gconstpointer b)
{
    return COMPARE(((const Clue *)a)->lead, ((const Clue *)b)->lead);
}

/* The weighted median of what the clues say of `time`, within all their bounds if those agree. */
static Clue middle_clue(const Clue *clues, guint count, double drift, double time)
{
    g_autoptr(GArray) moved = g_array_sized_new(FALSE, FALSE, sizeof(Clue), count);
    g_array_append_vals(moved, clues, count);
    double weight = 0, least = -INFINITY, most = INFINITY;
    foreach_value(Clue, clue, moved) {
        double gain = drift * (time - clue->time);
        clue->lead += gain;
        least = MAX(least, clue->least + gain);
        most = MIN(most, clue->most + gain);
        weight += clue->weight / 2;
    }
    g_array_sort(moved, by_lead);
    Clue *middle = (Clue *)moved->data;
    while (--count && (weight -= middle->weight) > 0)
        middle++;
    if (least <= most)
        middle->lead = CLAMP(middle->lead, least, most);
    return *middle;
}

/* Each round takes out the drift so far, which would else hide in the bounds. */
static double drift_of(const Clue *clues, guint count)
{
    double drift = 0;
    guint half = count / 2;
    for (int round = 0; half >= FEWEST_CLUES && round < 3; round++) {
        double early = clues[half / 2].time, late = clues[half + half / 2].time;
        double gain = middle_clue(clues + half, count - half, drift, late).lead -
                      middle_clue(clues, half, drift, early).lead;
        drift = CLAMP(gain / MAX(late - early, 1), -MOST_DRIFT, MOST_DRIFT);
    }
    return drift;
}

static double lead_at(const HostLeads *host, double time)
{
    double place = (time - host->from) / MAX(host->to - host->from, 1) * (KNOTS - 1);
    place = CLAMP(place, 0, KNOTS - 1);
    guint knot = MIN((guint)place, KNOTS - 2);
    return host->leads[knot] + (place - knot) * (host->leads[knot + 1] - host->leads[knot]);
}

static void follow(HostLeads *host, const HostLeads *known, const Clue *clues, guint count)
{
    double drift = drift_of(clues, count), step = (host->to - host->from) / (KNOTS - 1);
    double overall = middle_clue(clues, count, drift, clues[count / 2].time).lead;
    guint width = MIN(MAX(count / (KNOTS / 2), FEWEST_CLUES), count), next = 0;
    for (guint knot = 0; knot < KNOTS; knot++) {
        double time = host->from + knot * step - overall;
        while (next < count && clues[next].time < time)
            next++;
        guint first = MIN(next - MIN(next, width / 2), count - width);
        host->leads[knot] =
            lead_at(known, time) + middle_clue(clues + first, width, drift, time).lead;
    }
    host->is_set = TRUE;
}

/* Breadth first, since errors add up along the way. */
static void spread_from(guint32 start, HostLeads *hosts, const GArray *clues)
{
    const Clue *all = (const Clue *)clues->data;
    GQueue queue = G_QUEUE_INIT;
    hosts[start].is_set = TRUE;
    g_queue_push_tail(&queue, GUINT_TO_POINTER(start));
    while (queue.length) {
        guint32 known = GPOINTER_TO_UINT(g_queue_pop_head(&queue));
        guint end = hosts[known].first_clue;
        for (guint first = end; first < clues->len && all[first].hosts[0] == known; first = end) {
            guint32 other = all[first].hosts[1];
            while (end < clues->len && all[end].hosts[0] == known && all[end].hosts[1] == other)
                end++;
            if (hosts[other].is_set)
                continue;
            follow(&hosts[other], &hosts[known], all + first, end - first);
            g_queue_push_tail(&queue, GUINT_TO_POINTER(other));
        }
    }
}

void mpi_clocks_align(const GArray *operations, guint host_count)
{
    g_autoptr(GArray) clues = g_array_new(FALSE, FALSE, sizeof(Clue));
    foreach_value(const JoinedOperation, operation, operations)
        for (guint i = 1; i < operation->count; i++)
            if (operation->parties[i]->host != operation->parties[0]->host)
                add_clues(clues, operation->parties[0], operation->parties[i]);
    g_array_sort(clues, by_hosts_and_time);

    g_autofree HostLeads *hosts = g_new0(HostLeads, host_count);
    foreach_value(const Clue, clue, clues) {
        HostLeads *host = &hosts[clue->hosts[0]];
        if (!clue_index || clue[-1].hosts[0] != clue->hosts[0])
            *host = (HostLeads){.first_clue = clue_index, .from = clue->time, .to = clue->time};
        host->from = MIN(host->from, clue->time);
        host->to = MAX(host->to, clue->time);
    }
    for (guint32 host = 0; host < host_count; host++)
        if (!hosts[host].is_set)
            spread_from(host, hosts, clues);
    foreach_value(const JoinedOperation, operation, operations) {
        for (guint i = 0; i < operation->count; i++) {
            Party *party = operation->parties[i];
            party->ahead += lead_at(&hosts[party->host], common_time(party, party->part->to_ns));
        }
    }
}

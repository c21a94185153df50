#include "analysis/hangs/message_counts.h"

#include "base/containers.h"

#define ANYONE G_MAXUINT32

/* By (receiver, sender). */
typedef struct {
    guint64 least_sent, most_sent, least_posted, most_posted;
    gboolean is_unsure; /* with ANYONE for one of the two: of all the other's counts */
} PairCounts;

typedef enum {
    CALL_SENDS = 1,
    CALL_NAMES_SENDER = 2,
    CALL_MAY_RECEIVE = 4,
    CALL_UPSETS_COUNT = 8,
} CallFacts;

static CallFacts facts_of(GHashTable *known, const char *call)
{
    static const char *const patterns[] = {
        "^MPI_I?[bsr]?send(recv(_replace)?)?$",
        "^MPI_I?recv$",
        "recv|^MPI_Start|^MPI_I?mprobe$",
        "^MPI_(Cancel|Startall)$",
    };
    if (!g_hash_table_contains(known, call)) {
        guint facts = 0;
        for (guint i = 0; i < G_N_ELEMENTS(patterns); i++)
            if (g_regex_match_simple(patterns[i], call, G_REGEX_CASELESS | G_REGEX_RAW, 0))
                facts |= 1U << i;
        g_hash_table_insert(known, (gpointer)call, GUINT_TO_POINTER(facts));
    }
    return lookup_uint(known, call);
}

static PairCounts *pair_in(MessageCounts *counts, guint32 receiver, guint32 sender)
{
    PairCounts *pair = g_hash_table_lookup(counts, pair_key(receiver, sender));
    if (!pair)
        g_hash_table_insert(counts, pair_key(receiver, sender), pair = g_new0(PairCounts, 1));
    return pair;
}

static void add_calls(MessageCounts *counts, guint32 rank, guint32 peer, CallFacts facts,
                      guint64 count)
{
    if (facts & CALL_UPSETS_COUNT)
        pair_in(counts, rank, ANYONE)->is_unsure = TRUE;
    if (facts & CALL_NAMES_SENDER && peer != ANYONE)
        pair_in(counts, rank, peer)->least_posted += count;
    if (facts & CALL_MAY_RECEIVE)
        pair_in(counts, rank, facts & CALL_NAMES_SENDER ? peer : ANYONE)->most_posted += count;
}

/* Those without a peer are of collectives, or else their partner is not known. */
static void add_messages(MessageCounts *counts, guint32 rank, guint32 peer, CallFacts facts,
                         guint64 count)
{
    if (peer == ANYONE) {
        pair_in(counts, ANYONE, rank)->is_unsure |= (facts & (CALL_SENDS | CALL_MAY_RECEIVE)) != 0;
        return;
    }
    pair_in(counts, peer, rank)->most_sent += count;
    pair_in(counts, peer, rank)->least_sent += facts & CALL_SENDS ? count : 0;
}

MessageCounts *message_counts(const Profile *profile, const World *world)
{
    MessageCounts *counts = g_hash_table_new_full(wide_hash, NULL, NULL, g_free);
    g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
    for (guint is_sent = 0; is_sent < 2 && profile_is_whole_time(profile); is_sent++) {
        const Metric *metric =
            profile->metrics->pdata[is_sent ? METRIC_MPI_MESSAGES : METRIC_MPI_CALLS];
        foreach_value(const Sample, sample, metric->samples) {
            const Image *image = ((const Thread *)profile->threads->pdata[sample->thread])->image;
            guint64 rank = image->mpi.rank;
            if (rank >= world->ranks->len || world_rank(world, rank)->image != image)
                continue;
            const char *call =
                sample->stack ? profile_leaf(profile, sample->stack)->frames->mpi_call : NULL;
            if (!call || !image->mpi_state ||
                image->mpi_state->later_calls > image->mpi_state->calls->len)
                pair_in(counts, rank, ANYONE)->is_unsure =
                    pair_in(counts, ANYONE, rank)->is_unsure = TRUE;
            else
                (is_sent ? add_messages : add_calls)(
                    counts, rank,
                    MIN(profile_label_number(profile, sample->labels, LABEL_PEER), ANYONE),
                    facts_of(known, call), sample->value);
        }
    }
    return counts;
}

static gboolean are_sure(MessageCounts *counts, guint32 receiver, guint32 sender)
{
    return !pair_in(counts, receiver, ANYONE)->is_unsure &&
           !pair_in(counts, ANYONE, sender)->is_unsure;
}

gint64 receives_unmet(MessageCounts *counts, guint32 receiver, guint32 sender)
{
    const PairCounts *pair = pair_in(counts, receiver, sender);
    return are_sure(counts, receiver, sender) ? (gint64)(pair->least_posted - pair->most_sent) : 0;
}

gint64 messages_unclaimed(MessageCounts *counts, guint32 receiver, guint32 sender)
{
    const PairCounts *pair = pair_in(counts, receiver, sender);
    guint64 posted = pair->most_posted + pair_in(counts, receiver, ANYONE)->most_posted;
    return are_sure(counts, receiver, sender) && pair->least_sent
               ? (gint64)(pair->least_sent - posted)
               : G_MININT32;
}

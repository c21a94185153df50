#include "agent/core/history.h"

#define WHOLE 1024
/* A shorter stretch may well lie in the running part of a time that was mostly blocked. */
#define SHORTEST_BLOCK_NS 200000

void history_add(History *history, ThreadUsage usage, Ref stack)
{
    /* Time off a core without a sleep was spent in the queue, and belongs to the work. */
    ThreadUsage before = history->usage;
    int64_t idle_ns = (int64_t)(usage.time_ns - before.time_ns - (usage.cpu_ns - before.cpu_ns));
    if (before.time_ns && usage.sleeps != before.sleeps && idle_ns > 0)
        history->blocked_ns += idle_ns;
    history->usage = usage;
    uint64_t number = history->count++;
    for (int level = 0; level < HISTORY_LEVELS; level++, number /= 4) {
        history->levels[level][number % HISTORY_WIDTH] =
            (PastMoment){usage.time_ns, history->blocked_ns, stack};
        if (number % 4)
            break;
    }
}

typedef struct {
    const PastMoment *before, *after;
    const PastMoment *sample; /* the nearest within the stretch */
} Surroundings;

static uint64_t distance(uint64_t a, uint64_t b)
{
    return a > b ? a - b : b - a;
}

static Surroundings surroundings_of(const History *history, uint64_t at, uint64_t from, uint64_t to)
{
    Surroundings found = {0};
    for (int level = 0; level < HISTORY_LEVELS; level++) {
        for (int i = 0; i < HISTORY_WIDTH && history->levels[level][i].time_ns; i++) {
            const PastMoment *moment = &history->levels[level][i];
            uint64_t time = moment->time_ns;
            if (time <= at && (!found.before || time > found.before->time_ns))
                found.before = moment;
            if (time > at && (!found.after || time < found.after->time_ns))
                found.after = moment;
            if (moment->stack && from <= time && time <= to &&
                (!found.sample || distance(time, at) < distance(found.sample->time_ns, at)))
                found.sample = moment;
        }
    }
    return found;
}

/* In parts of WHOLE. */
static int blocked_share(Surroundings around)
{
    if (!around.before || !around.after)
        return 0;
    return (int)((around.after->blocked_ns - around.before->blocked_ns) * WHOLE /
                 (around.after->time_ns - around.before->time_ns));
}

bool history_recall(const History *history, uint64_t from_ns, uint64_t to_ns, Ref *stacks,
                    unsigned count)
{
    uint64_t length = to_ns - from_ns;
    int owed = 0;
    bool is_sampled = false;
    for (unsigned i = 0; i < count; i++) {
        uint64_t at = from_ns + length * (2 * (uint64_t)i + 1) / (2 * (uint64_t)count);
        Surroundings around = surroundings_of(history, at, from_ns, to_ns);
        owed += blocked_share(around);
        is_sampled = around.sample;
        stacks[i] = is_sampled && owed <= WHOLE / 2 ? around.sample->stack : 0;
        owed -= stacks[i] ? 0 : WHOLE;
    }
    return is_sampled || (length >= SHORTEST_BLOCK_NS && -owed < (int)count * WHOLE / 2);
}

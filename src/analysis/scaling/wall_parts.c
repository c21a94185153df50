#include "analysis/scaling/wall_parts.h"

#include "analysis/scaling/workers.h"
#include "base/containers.h"

#include <math.h>
#include <string.h>

/* Time off a core is placed by polls, which come about this often at best. */
#define POLL_NS 1e7
/* Of the workers' time: a few moments outside MPI say little about their cores. */
#define LEAST_OUTSIDE 0.1

#define REST_LAUNCH "[start and exit]"
#define REST_UNSEEN "[idle or not seen]"

/* One part in one phase, over the members of a crew: a rank's threads, or the ranks. */
typedef struct {
    guint part;
    guint32 phase;
    gconstpointer latest; /* the member whose time `own` is */
    guint present;
    double own, least, most, sum, waited, samples;
    double spare, claim; /* of waiting: what it can pass on, and what it can have caused */
} Tally;

typedef struct {
    Query *query;
    Counterparts *counterparts;
    ThreadTimes times;
    GArray *parts;
    GHashTable *part_numbers;  /* by the text of their keys; the index plus 1 */
    guint32 *by_stack;         /* likewise */
    const char **keys;         /* by frame id */
    GHashTable *timed_calls;   /* the names of the MPI calls that were timed exactly */
    GHashTable *timed;         /* Thread -> array of its samples of those */
    guint8 *kinds;             /* of WorkerKind, by thread index */
    GHashTable *whoever_calls; /* the present rank's tallies, each also under its shorter parts */
    double outside_mpi, no_core;
} Divider;

static WallStep named_step(const char *name)
{
    return (WallStep){.key = g_intern_string(name), .name = g_intern_string(name)};
}

static WallStep step_of(Divider *divider, const Frame *frame, gboolean is_at_call)
{
    const char **key = &divider->keys[frame->id];
    if (!*key) {
        g_autofree char *text = counterparts_key(divider->counterparts, SIDE_BASE, frame);
        /* Whether a module follows depends on the pair of runs. */
        text[strcspn(text, "\n")] = 0;
        *key = g_intern_string(text);
    }
    const Module *module = frame->location->module;
    gboolean is_declared = !is_at_call && frame->declared_file;
    return (WallStep){
        .key = *key,
        .name =
            g_intern_string(divider->query->filter->full_names ? frame->full_name : frame->name),
        .file = g_intern_string(is_declared ? frame->declared_file : frame->file),
        .line = is_declared ? frame->declared_line : frame->line,
        .module = g_intern_string(module ? module->path : NULL),
        .traits = frame->traits,
    };
}

/* The program's frames from `user` outwards. Recursion counts once. */
static void add_steps(Divider *divider, WallPart *part, guint32 stack, const Frame *user)
{
    const Profile *profile = divider->query->profile;
    gboolean has_begun = FALSE;
    for (; stack && part->depth < WALL_DEPTH; stack = profile_node(profile, stack).parent) {
        const Location *location = profile_leaf(profile, stack);
        for (guint32 i = 0; i < location->frame_count && part->depth < WALL_DEPTH; i++) {
            const Frame *frame = &location->frames[i];
            has_begun |= frame == user;
            if (!has_begun || frame->role != ROLE_USER)
                continue;
            WallStep step = step_of(divider, frame, part->kind != WALL_FUNCTION);
            if (!part->depth || part->steps[part->depth - 1].key != step.key)
                part->steps[part->depth++] = step;
        }
    }
}

static guint part_index(Divider *divider, const WallPart *part)
{
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%d %u", part->kind,
                    part->kind == WALL_FUNCTION ? 0 : part->steps[1].line);
    for (guint i = 0; i < part->depth; i++)
        g_string_append_printf(text, " %p", (gconstpointer)part->steps[i].key);
    guint number = lookup_uint(divider->part_numbers, text->str);
    if (!number) {
        WallPart added = *part, shorter = *part;
        shorter.steps[--shorter.depth] = (WallStep){0};
        added.shorter =
            part->kind == WALL_FUNCTION && shorter.depth ? part_index(divider, &shorter) + 1 : 0;
        number = g_array_append_val(divider->parts, added)->len;
    }
    g_hash_table_insert(divider->part_numbers, g_string_free(text, FALSE),
                        GUINT_TO_POINTER(number));
    return number - 1;
}

static guint rest_index(Divider *divider, const char *name)
{
    return part_index(divider, &(WallPart){WALL_REST, 1, .steps = {named_step(name)}});
}

static guint part_of_stack(Divider *divider, guint32 stack)
{
    if (divider->by_stack[stack])
        return divider->by_stack[stack] - 1;
    const StackState *state = &divider->times.states[stack];
    WallPart part = {WALL_FUNCTION, .depth = 0};
    if (state->mpi_call)
        part = (WallPart){WALL_MPI, 1, .steps = {named_step(state->mpi_call)}};
    else if (state->activity == ACTIVITY_NO_CORE)
        part = (WallPart){WALL_REST, 1, .steps = {named_step(MARKER_NO_CORE)}};
    else if (state->activity == ACTIVITY_OPENMP_WAIT)
        part = (WallPart){WALL_WAIT, 1, .steps = {named_step(MARKER_OPENMP_WAIT)}};
    else if (waits_for_others(divider->query->profile, stack))
        part = (WallPart){WALL_WAIT, 1, .steps = {named_step(MARKER_LOCK)}};
    else if (!state->user)
        part = (WallPart){WALL_FUNCTION, 1,
                          .steps = {state->leaf ? step_of(divider, state->leaf, FALSE)
                                                : named_step(MARKER_UNKNOWN)}};
    part.steps[0].traits |= state->mpi_traits;
    if (state->user && part.kind != WALL_REST)
        add_steps(divider, &part, stack, state->user);
    divider->by_stack[stack] = part_index(divider, &part) + 1;
    return divider->by_stack[stack] - 1;
}

static WallPart *part_at(const Divider *divider, guint index)
{
    return &g_array_index(divider->parts, WallPart, index);
}

static GHashTable *tallies_new(void)
{
    return g_hash_table_new_full(wide_hash, NULL, NULL, g_free);
}

/* Members come one after another. */
static Tally *tally_add(GHashTable *tallies, guint32 phase, guint part, gconstpointer member,
                        double ns)
{
    Tally *tally = g_hash_table_lookup(tallies, pair_key(phase, part));
    if (!tally) {
        *(tally = g_new(Tally, 1)) = (Tally){part, phase, .least = INFINITY};
        g_hash_table_insert(tallies, pair_key(phase, part), tally);
    }
    if (tally->latest != member) {
        tally->least = tally->present++ ? MIN(tally->least, tally->own) : tally->least;
        tally->latest = member;
        tally->own = 0;
    }
    tally->own += ns;
    tally->sum += ns;
    tally->most = MAX(tally->most, tally->own);
    return tally;
}

/* How far the busiest member is above the mean, unless sampling could make that of equals. */
static double excess_of(const Tally *tally, guint members)
{
    double mean = tally->sum / members, excess = tally->most - mean;
    double deviation = sqrt(mean * tally->sum / MAX(tally->samples, 1));
    return excess > deviation * sqrt(2 * log(members)) ? excess : 0;
}

/* In each phase, moves up to `limit` from the spares to the claims. Each `sum` is a mean by now. */
static void pass_on_waiting(const GList *tallies, double limit)
{
    g_autoptr(GHashTable) phases = tallies_new();
    for (const GList *link = tallies; link; link = link->next) {
        const Tally *tally = link->data;
        Tally *phase = tally_add(phases, tally->phase, 0, NULL, 0);
        phase->spare += tally->spare;
        phase->claim += tally->claim;
    }
    for (const GList *link = tallies; link; link = link->next) {
        Tally *tally = link->data;
        const Tally *phase = g_hash_table_lookup(phases, pair_key(tally->phase, 0));
        double moved = MIN(limit, MIN(phase->spare, phase->claim));
        if (moved <= 0)
            continue;
        double gain = moved * tally->claim / phase->claim,
               loss = moved * tally->spare / phase->spare;
        tally->waited += gain - (loss > 0 ? tally->waited * loss / tally->sum : 0);
        tally->sum += gain - loss;
    }
}

static void tally_sample(Divider *divider, GHashTable *tallies, const Sample *sample, double count)
{
    const Location *region = divider->times.states[sample->stack].region;
    gconstpointer thread = divider->query->profile->threads->pdata[sample->thread];
    guint part = part_of_stack(divider, sample->stack);
    tally_add(tallies, region ? region->id + 1 : 0, part, thread, sample->value)->samples += count;
    for (guint number = part + 1; number && !region && divider->whoever_calls;
         number = part_at(divider, number - 1)->shorter)
        tally_add(divider->whoever_calls, 0, number - 1, thread, sample->value)->samples += count;
}

/* What main and the other threads all run is no serial part, though only main has it under main. */
static double claim_of(const Divider *divider, const Tally *tally, guint threads)
{
    double claim = excess_of(tally, threads);
    for (guint number = tally->part + 1;
         number && claim > 0 && !tally->phase && divider->whoever_calls;
         number = part_at(divider, number - 1)->shorter)
        claim = MIN(claim,
                    excess_of(g_hash_table_lookup(divider->whoever_calls, pair_key(0, number - 1)),
                              threads));
    return claim;
}

/* A thread that gives its core away inside MPI at once is never sampled, and has no stack. */
static gboolean is_in_timed_call(const Divider *divider, const StackState *state)
{
    return state->mpi_call ? g_hash_table_contains(divider->timed_calls, state->mpi_call) ||
                                 g_str_equal(state->mpi_call, MPI_UNNAMED)
                           : is_unplaced(state);
}

static void tally_thread(Divider *divider, GHashTable *tallies, const Thread *thread)
{
    const Profile *profile = divider->query->profile;
    const ThreadTimes *times = &divider->times;
    const GPtrArray *timed = g_hash_table_lookup(divider->timed, thread);
    gboolean is_starter = divider->kinds[thread->index] == WORKER_STARTER;
    for (guint i = times->starts[thread->index]; i < times->starts[thread->index + 1]; i++) {
        const Sample *sample = times->samples[i];
        const StackState *state = &times->states[sample->stack];

        gboolean is_idle = state->activity == ACTIVITY_OPENMP_WAIT
                               ? !state->region && !state->is_in_body
                               : is_starter && waits_for_others(profile, sample->stack);
        if (is_idle || (timed && is_in_timed_call(divider, state)))
            continue;
        tally_sample(divider, tallies, sample,
                     sample->count ? sample->count : sample->value / POLL_NS);
        /* A rank that only waits in MPI loses nothing by giving its core away. */
        divider->outside_mpi += state->mpi_call ? 0 : sample->value;
        divider->no_core += state->activity == ACTIVITY_NO_CORE ? sample->value : 0;
    }
    for (guint i = 0; timed && i < timed->len; i++)
        tally_sample(divider, tallies, timed->pdata[i], INFINITY);
}

/* Adds a rank's division of `wall_ns` to `ranks`. Returns how long it may have waited for others.
 */
static double divide_rank(Divider *divider, const GPtrArray *threads, Workers workers,
                          double wall_ns, GHashTable *ranks)
{
    g_autoptr(GHashTable) tallies = tallies_new();
    g_autoptr(GHashTable) whoever_calls = workers.count > 1 ? tallies_new() : NULL;
    divider->whoever_calls = whoever_calls;
    foreach(const Thread, thread, threads)
        if (divider->kinds[thread->index])
            tally_thread(divider, tallies, thread);
    guint unseen = rest_index(divider, REST_UNSEEN), launch = rest_index(divider, REST_LAUNCH);
    Tally *idle = tally_add(tallies, 0, unseen, threads, 0);
    g_autoptr(GList) all = g_hash_table_get_values(tallies);
    double life = MIN(workers.to_ns - workers.from_ns, wall_ns), seen = 0;
    for (GList *link = all; link; link = link->next) {
        Tally *tally = link->data;
        gboolean waits = part_at(divider, tally->part)->kind == WALL_WAIT;
        tally->claim = waits ? 0 : claim_of(divider, tally, workers.count);
        tally->sum /= workers.count;
        tally->spare = waits ? tally->sum : 0;
        seen += tally->sum;
    }
    divider->whoever_calls = NULL;
    idle->spare = idle->sum = MAX(life - seen, 0);
    pass_on_waiting(all, INFINITY);
    double scale = seen > life ? life / seen : 1, waiting = wall_ns - life;
    for (GList *link = all; link; link = link->next) {
        const Tally *tally = link->data;
        Tally *total = tally_add(ranks, 0, tally->part, threads, tally->sum * scale);
        total->waited += tally->waited * scale;
        total->samples += tally->samples;
        waiting += part_at(divider, tally->part)->kind == WALL_MPI ? tally->sum * scale : 0;
    }
    tally_add(ranks, 0, launch, threads, wall_ns - life)->samples = INFINITY;
    return waiting;
}

/* Lets the parts pass on, or claim, what the loader found of waits for late ranks. Returns the sum.
 */
static double add_lateness(Divider *divider, GHashTable *ranks, guint count, MetricId id)
{
    double sum = 0;
    foreach_value(const Sample, sample, query_metric(divider->query, id)->samples) {
        Tally *tally =
            g_hash_table_lookup(ranks, pair_key(0, part_of_stack(divider, sample->stack)));
        if (!tally)
            continue;
        *(id == METRIC_MPI_WAIT ? &tally->spare : &tally->claim) += (double)sample->value / count;
        sum += (double)sample->value / count;
    }
    return sum;
}

/*
 * Time in MPI is transfer too. A wait is what the least waiting rank does not have; or mpi-wait,
 * which also sees ranks that take turns at being late.
 */
static void join_ranks(Divider *divider, GHashTable *ranks, guint count, double surely_waited)
{
    g_autoptr(GList) all = g_hash_table_get_values(ranks);
    guint launch = rest_index(divider, REST_LAUNCH), no_core = rest_index(divider, MARKER_NO_CORE);
    double late = add_lateness(divider, ranks, count, METRIC_MPI_WAIT);
    add_lateness(divider, ranks, count, METRIC_MPI_DELAY);
    for (GList *link = all; link; link = link->next) {
        Tally *tally = link->data;
        WallKind kind = part_at(divider, tally->part)->kind;
        double least = tally->present < count ? 0 : MIN(tally->least, tally->own);
        tally->claim = kind == WALL_FUNCTION || tally->part == no_core
                           ? MAX(tally->claim, excess_of(tally, count))
                           : 0;
        tally->sum /= count;
        tally->waited /= count;
        tally->spare = kind == WALL_MPI || tally->part == launch
                           ? CLAMP(tally->spare, MAX(tally->sum - least, 0), tally->sum)
                           : 0;
    }
    pass_on_waiting(all, MAX(surely_waited, late));
    for (GList *link = all; link; link = link->next) {
        const Tally *tally = link->data;
        WallPart *part = part_at(divider, tally->part);
        part->ns = tally->sum;
        part->waited = tally->waited;
        part->samples = tally->samples;
    }
}

static void gather_timed_calls(Divider *divider)
{
    const Profile *profile = divider->query->profile;
    foreach_value(Sample, sample, query_metric(divider->query, METRIC_MPI_TIME)->samples) {
        gpointer thread = profile->threads->pdata[sample->thread];
        if (!g_hash_table_contains(divider->timed, thread))
            g_hash_table_insert(divider->timed, thread, g_ptr_array_new());
        g_ptr_array_add(g_hash_table_lookup(divider->timed, thread), sample);
        g_hash_table_add(divider->timed_calls,
                         (gpointer)divider->times.states[sample->stack].mpi_call);
    }
}

WallDivision divide_wall(Query *query, Query *reference, guint64 wall_ns)
{
    const Profile *profile = query->profile;
    g_autoptr(Counterparts) counterparts = counterparts_new((Query *[]){query, reference});
    g_autoptr(GHashTable) numbers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) calls = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) timed =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    g_autofree guint32 *by_stack = g_new0(guint32, profile->nodes->len);
    g_autofree const char **keys = g_new0(const char *, profile->frame_count);
    g_autofree guint8 *kinds = g_new0(guint8, profile->threads->len);
    g_autofree StackState *states = profile_stack_states(profile);
    static const MetricId sampled[] = {METRIC_CPU, METRIC_OFF_CPU, METRIC_WAITS};
    ThreadTimes times = sort_by_thread(query, sampled, G_N_ELEMENTS(sampled), states);
    WallDivision division = {.parts = g_array_new(FALSE, FALSE, sizeof(WallPart))};
    Divider divider = {query, counterparts, times, division.parts, numbers, by_stack, keys,
                       calls, timed,        kinds, NULL,           0,       0};
    gather_timed_calls(&divider);

    g_autoptr(GPtrArray) groups = group_by_rank(query, NULL);
    g_autoptr(GHashTable) ranks = tallies_new();
    double all_workers = 0, all_waiting = 0, least_waiting = INFINITY;
    foreach(const GPtrArray, threads, groups) {
        Workers workers = choose_workers(profile, &divider.times, threads, kinds);
        double waiting = divide_rank(&divider, threads, workers, wall_ns, ranks);
        division.image = division.image ? division.image : workers.lead->image;
        all_workers += workers.count;
        all_waiting += waiting;
        least_waiting = MIN(least_waiting, waiting);
    }
    division.ranks = MAX(groups->len, 1);
    division.threads = MAX(lround(all_workers / division.ranks), 1);
    division.no_core_share =
        divider.no_core / MAX(divider.outside_mpi, LEAST_OUTSIDE * MAX(all_workers, 1) * wall_ns);
    join_ranks(&divider, ranks, division.ranks, all_waiting / division.ranks - least_waiting);
    g_free(times.samples);
    g_free(times.starts);
    return division;
}

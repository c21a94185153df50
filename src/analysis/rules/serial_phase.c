/* In a program that has several threads, one computes alone for much of the run. */
#include "analysis/rules/rules.h"

/* Of the run. With this much, no number of threads makes it four times as fast. */
#define LEAST_SERIAL 0.25
/* Of the lone thread's CPU time: what another must have for the program to be a parallel one. */
#define LEAST_PARTNER 0.1
#define LEAST_TEAM_MEMBER 0.02
/* The idle threads of a BLAS library spin for about 100 ms after they start. */
#define LEAST_PARTNER_NS 15e7
/* Of the serial time: a function with less is no place to start. */
#define LEAST_PLACE 0.2

typedef struct {
    guint64 outside; /* CPU time that is no wait, and in no OpenMP region */
    gboolean is_in_team;
} ThreadWork;

typedef struct {
    Study *study;
    GPtrArray *samples;
    StackState *states;
    ThreadWork *work; /* by thread index */
} SerialSearch;

typedef struct {
    const Thread *thread;
    guint threads; /* with its partners; 0 if it has none */
    guint64 ns;
    guint64 solo_ns; /* the part inside OpenMP regions */
    const Solo *longest_solo;
} SerialTime;

static gboolean is_outside(const StackState *state)
{
    return state->activity == ACTIVITY_COMPUTE && !state->region && !state->is_in_body;
}

static gboolean is_partner(const SerialSearch *search, const Thread *thread, const Thread *lead)
{
    const ThreadLoad *loads = search->study->loads;
    const ThreadWork *own = &search->work[thread->index];
    return thread != lead &&
           (own->is_in_team
                ? loads[thread->index].cpu >= LEAST_TEAM_MEMBER * loads[lead->index].cpu
                : own->outside >= MAX(LEAST_PARTNER * loads[lead->index].cpu, LEAST_PARTNER_NS));
}

/* The part of the lead's life without a partner, less all that it may not have computed. */
static guint64 time_without_partners(const SerialSearch *search, const GPtrArray *threads,
                                     const Thread *lead)
{
    const Profile *profile = search->study->query->profile;
    const ThreadLoad *loads = search->study->loads;
    guint64 now = MAX(lead->start_ns, profile->from_ns), alone = 0,
            end = MIN(MIN(lead->end_ns, lead->image->process->collector->last_ns), profile->to_ns),
            doubtful = loads[lead->index].blocked - loads[lead->index].locked;
    foreach(const Thread, thread, threads) {
        if (is_partner(search, thread, lead)) {
            alone += MAX(MIN(thread->start_ns, end), now) - now;
            now = MAX(now, MIN(thread->end_ns, end));
        } else if (thread != lead) {
            doubtful += loads[thread->index].cpu;
        }
    }
    alone += MAX(end, now) - now;
    return alone - MIN(alone, doubtful);
}

/* From CPU time to wall time. */
static double stretch_of(const ThreadLoad *load)
{
    return (double)(load->cpu + load->no_core) / MAX(load->cpu, 1);
}

/* It was alone while no partner existed, and while it computed more than all the others. */
static SerialTime serial_time_of(const SerialSearch *search, const GPtrArray *threads,
                                 const Thread *lead)
{
    guint partners = 0;
    guint64 own = search->work[lead->index].outside, others = 0;
    foreach(const Thread, thread, threads) {
        partners += is_partner(search, thread, lead);
        others += thread == lead ? 0 : search->work[thread->index].outside;
    }
    const ThreadLoad *load = &search->study->loads[lead->index];
    if (!partners || !load->cpu)
        return (SerialTime){0};
    double stretch = stretch_of(load);
    double unmatched = stretch * (own - MIN(own, others));
    double lonely = MIN(stretch * own, time_without_partners(search, threads, lead));
    return (SerialTime){.thread = lead, .threads = partners + 1, .ns = MAX(unmatched, lonely)};
}

static int earliest_first(gconstpointer a, gconstpointer b)
{
    return COMPARE((*(Thread *const *)a)->start_ns, (*(Thread *const *)b)->start_ns);
}

static SerialTime longest_serial_time(const SerialSearch *search, GPtrArray *threads)
{
    g_ptr_array_sort(threads, earliest_first);
    const Thread *first = threads->pdata[0], *busiest = first;
    foreach(const Thread, thread, threads)
        if (search->work[thread->index].outside > search->work[busiest->index].outside)
            busiest = thread;
    SerialTime of_first = serial_time_of(search, threads, first),
               of_busiest = serial_time_of(search, threads, busiest);
    return of_first.threads && of_first.ns >= of_busiest.ns ? of_first : of_busiest;
}

static void add_solos(SerialTime *alone, const Balance *balance, const Image *image)
{
    foreach_value(const Solo, solo, balance->solos) {
        if (solo->thread->image != image)
            continue;
        alone->ns += solo->ns;
        alone->solo_ns += solo->ns;
        alone->threads = MAX(alone->threads, solo->threads);
        alone->thread = alone->thread ? alone->thread : solo->thread;
        if (!alone->longest_solo || solo->place_ns > alone->longest_solo->place_ns)
            alone->longest_solo = solo;
    }
}

/* An array of threads for each image that could run two at once. */
static GPtrArray *teams_of(const Study *study)
{
    g_autoptr(GHashTable) firsts = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
    GPtrArray *teams = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    foreach(Thread, thread, study->query->threads) {
        if (!study->loads[thread->index].cpu || thread->image->process->collector->cpus == 1)
            continue;
        Thread *first = g_hash_table_lookup(firsts, thread->image);
        if (!first) {
            g_hash_table_insert(firsts, thread->image, thread);
            continue;
        }
        GPtrArray *team = g_hash_table_lookup(known, first);
        if (!team) {
            g_hash_table_insert(known, first, team = ptr_array_append(teams, g_ptr_array_new()));
            g_ptr_array_add(team, first);
        }
        g_ptr_array_add(team, thread);
    }
    return teams;
}

/* The function in which it spent the most wall time beyond what a partner spent there. */
static FunctionCost place_of(const SerialSearch *search, SerialTime alone)
{
    Study *study = search->study;
    g_autoptr(LineCosts) lines = line_costs_new();
    g_autoptr(GHashTable) shared = g_hash_table_new(NULL, NULL); /* name -> the others' time */
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    foreach(const Sample, sample, search->samples) {
        const Thread *thread = study->query->profile->threads->pdata[sample->thread];
        if (thread->image != alone.thread->image || !is_outside(&search->states[sample->stack]))
            continue;
        CallPath path = path_of(study->query, study->work, sample->stack, frames);
        const Frame *frame = own_frame(&path);
        if (thread == alone.thread) {
            line_costs_add(lines, frame, sample->value);
        } else if (frame) {
            gsize sum = GPOINTER_TO_SIZE(g_hash_table_lookup(shared, frame->name)) + sample->value;
            g_hash_table_insert(shared, (gpointer)frame->name, GSIZE_TO_POINTER(sum));
        }
    }
    FunctionCost best = {0};
    for (FunctionCost own; (own = line_costs_take(lines)).value > best.value;) {
        guint64 others = GPOINTER_TO_SIZE(g_hash_table_lookup(shared, own.frame->name));
        own.value -= MIN(own.value, others / (alone.threads - 1));
        best = own.value > best.value ? own : best;
    }
    best.value *= stretch_of(&study->loads[alone.thread->index]);
    const Solo *solo = alone.longest_solo;
    return solo && solo->place_ns > best.value ? (FunctionCost){solo->place, solo->place_ns} : best;
}

/* Threads that take turns at a mutex compute one at a time too, but need another cure. */
static gboolean is_at_mutex(const CallPath *path)
{
    return find_trait(path, TRAIT_MUTEX) != NO_FRAME;
}

static gboolean judge(const SerialSearch *search, const GPtrArray *teams, Finding *finding)
{
    Study *study = search->study;
    SerialTime longest = {0};
    guint64 sum = 0, parallel_teams = 0;
    foreach(GPtrArray, team, teams) {
        SerialTime alone = longest_serial_time(search, team);
        if (study->balance)
            add_solos(&alone, study->balance, ((const Thread *)team->pdata[0])->image);
        longest = alone.ns > longest.ns ? alone : longest;
        sum += alone.ns;
        parallel_teams += alone.threads > 0;
    }
    guint64 serial = sum / MAX(parallel_teams, 1), wall_ns = study->totals.wall_ns;
    if (!longest.thread || serial < MAX(LEAST_SERIAL * wall_ns, LEAST_LOSS_NS) ||
        time_at_locks(study, is_at_mutex, NULL) > sum / 2)
        return FALSE;
    double share = MIN((double)serial / wall_ns, 1);
    FunctionCost place = place_of(search, longest);
    finding->place = place.value >= LEAST_PLACE * longest.ns ? place.frame : NULL;
    finding->title =
        say(study, "The other threads wait for one that computes alone%s.",
            !place.frame ? ""
            : !finding->place
                ? ", in many functions"
                : say_where(study, place.value > longest.ns / 2 ? ", mostly in " : ", partly in ",
                            finding->place));
    finding->evidence = say(study,
                            "That takes %s, %s of the run, so more threads can make the run at "
                            "most %.1f times as fast.",
                            say_time(study, serial), say_share(study, share), 1 / share);
    finding->advice =
        say(study,
            "%sShare that part among the threads too, or make it cheaper. Until then, fewer "
            "threads waste less.",
            longest.solo_ns > longest.ns / 2
                ? "It is inside an OpenMP region, as a single, master or critical block is. "
                : "");
    cost_share_of_run(study, finding, share * (1 - 1.0 / longest.threads));
    point_at_code(study, finding, study->work);
    finding->rank = longest.thread->image->process->rank;
    return TRUE;
}

gboolean find_serial_phase(Study *study, Finding *finding)
{
    if (!study->has_all_stacks || !study_has_enough_work(study) ||
        study->totals.wall_ns == NOT_MEASURED || !study->totals.wall_ns)
        return FALSE;
    g_autoptr(GPtrArray) teams = teams_of(study);
    if (!teams->len)
        return FALSE;
    const Profile *profile = study->query->profile;
    g_autoptr(GPtrArray) samples = query_samples(study->query, study->work);
    g_autofree StackState *states = profile_stack_states(profile);
    g_autofree ThreadWork *work = g_new0(ThreadWork, profile->threads->len);
    foreach(const Sample, sample, samples) {
        const StackState *state = &states[sample->stack];
        work[sample->thread].outside += is_outside(state) ? sample->value : 0;
        work[sample->thread].is_in_team |= is_in_team(state);
    }
    return judge(&(SerialSearch){study, samples, states, work}, teams, finding);
}

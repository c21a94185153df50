/* Where every thread was last seen, for `assay stacks` and for the summary. */
#include "analysis/hangs/awaited.h"
#include "analysis/hangs/hang.h"
#include "base/ranges.h"
#include "base/units.h"
#include "views/job/job.h"

/* A job takes a moment to die, and what dies with it was part of it. */
#define DYING_NS NS_PER_SECOND
#define BRIEF_OPERATIONS 4
#define MOST_OPERATIONS 12

/* In the order in which they are shown. */
typedef enum {
    KIND_CRASHED,
    KIND_WORKING,
    KIND_IDLE,   /* OpenMP workers between regions */
    KIND_HELPER, /* no code of the program's, or a launcher's */
} StackKind;

typedef struct {
    GPtrArray *frames, *threads;
    GPtrArray *calls; /* of those threads that are known to be in MPI */
    GArray *ranks;
    guint64 weight; /* its ranks, or else its threads */
    StackKind kind;
    StackState state;
    guint64 blocked_ns; /* the least among its threads; NOT_MEASURED if one of them runs */
} StackGroup;

typedef struct {
    const ViewRequest *request;
    StackState *states;
    GHashTable *crashes;             /* Thread -> Crash */
    GHashTable *by_stack, *by_place; /* (kind, stack) -> StackGroup; and by a text of its frames */
    GHashTable *parents;             /* the set of processes with a child that was there too */
    GPtrArray *groups;
    gboolean has_ranks;
} StackGrouper;

static void free_group(gpointer data)
{
    StackGroup *group = data;
    g_ptr_array_unref(group->frames);
    g_ptr_array_unref(group->threads);
    g_ptr_array_unref(group->calls);
    g_array_unref(group->ranks);
    g_free(group);
}

/* When the process's rank ended, was told to, or was last heard of. */
static guint64 moment_of(const Profile *profile, const Process *process)
{
    const Collector *collector = process->collector;
    /* A damaged file may have a process descend from itself. */
    for (guint steps = collector->processes->len;
         steps && process->parent && process->parent->rank == process->rank; steps--)
        process = process->parent;
    guint64 moment = MIN(MIN(process->account.end_ns, collector->last_ns), profile->to_ns);
    return collector->stop_reason ? MIN(moment, collector->stop_ns) : moment;
}

static gboolean was_there(const Thread *thread, guint64 moment)
{
    const Image *image = thread->image;
    const GPtrArray *images = image->process->images;
    gboolean has_left = thread->end_ns < MIN(image->end_ns, moment);
    gboolean was_replaced = image != images->pdata[images->len - 1] && image->end_ns <= moment;
    return (thread->last_stack_ns != NOT_MEASURED || mpi_call_of(thread)) && !has_left &&
           !was_replaced &&
           image->end_ns >= moment - MIN(moment, image->process->ending.kind == ENDING_EXITED &&
                                                         image->process->ending.code == 0
                                                     ? 0
                                                     : DYING_NS);
}

static gboolean is_blocked(const Profile *profile, guint32 stack)
{
    const Frame *leaf = stack ? profile_leaf(profile, stack)->frames : NULL;
    return leaf && frame_is(leaf, TRAIT_BLOCKED);
}

/* The call that a thread is in is exact, while its last sample may be from before that. */
static guint32 stack_of(const StackGrouper *grouper, const Thread *thread)
{
    const MpiCall *call = current_call(grouper->states, thread);
    guint32 last = thread->last_stack;
    gboolean says_more =
        last && ((grouper->request->all_frames && grouper->states[last].mpi_call) ||
                 frame_is_marker(profile_leaf(grouper->request->query->profile, last)->frames,
                                 MARKER_STOPPED));
    return call && call->stack && !says_more ? call->stack : last;
}

static StackKind kind_of(const StackGrouper *grouper, const Thread *thread)
{
    const StackState *state = &grouper->states[stack_of(grouper, thread)];
    const Process *process = thread->image->process;
    if ((grouper->has_ranks && process->rank == NO_RANK) ||
        (!state->user && thread->tid != process->pid && thread->last_stack))
        return KIND_HELPER;
    /* A script that waits for the program. */
    if (g_hash_table_contains(grouper->parents, process) && thread->last_stack &&
        thread->tid == process->pid &&
        frame_is_marker(profile_leaf(grouper->request->query->profile, thread->last_stack)->frames,
                        MARKER_SLEEP))
        return KIND_HELPER;
    return state->activity == ACTIVITY_OPENMP_WAIT && !state->region ? KIND_IDLE : KIND_WORKING;
}

static Trim trim_for(const ViewRequest *request)
{
    return request->all_frames ? 0 : TRIM_START | TRIM_MPI;
}

static StackGroup *group_for(StackGrouper *grouper, StackKind kind, guint32 stack)
{
    StackGroup *group = g_hash_table_lookup(grouper->by_stack, pair_key(kind, stack));
    if (group)
        return group;
    g_autoptr(GPtrArray) frames =
        backtrace_frames(grouper->request->query->profile, stack, trim_for(grouper->request));
    g_autoptr(GString) place = g_string_new(NULL);
    g_string_printf(place, "%d", kind);
    /* Equal strings are one pointer. */
    foreach(const Frame, frame, frames)
        g_string_append_printf(place, " %p:%u",
                               (const void *)(frame->mpi_call && trim_for(grouper->request)
                                                  ? frame->mpi_call
                                                  : frame->full_name),
                               frame->role == ROLE_USER ? frame->line : 0);
    group = g_hash_table_lookup(grouper->by_place, place->str);
    if (!group) {
        group = APPEND_NEW(StackGroup, grouper->groups);
        *group = (StackGroup){.frames = g_ptr_array_ref(frames),
                              .threads = g_ptr_array_new(),
                              .calls = g_ptr_array_new(),
                              .ranks = ranges_new(),
                              .kind = kind,
                              .state = grouper->states[stack]};
        g_hash_table_insert(grouper->by_place, g_strdup(place->str), group);
    }
    g_hash_table_insert(grouper->by_stack, pair_key(kind, stack), group);
    return group;
}

static void add_thread(StackGrouper *grouper, Thread *thread)
{
    const Profile *profile = grouper->request->query->profile;
    const Process *process = thread->image->process;
    const Crash *crash = g_hash_table_lookup(grouper->crashes, thread);
    guint64 moment = moment_of(profile, process);
    if (!crash && !was_there(thread, moment))
        return;
    StackGroup *group =
        crash ? group_for(grouper, KIND_CRASHED, crash->stack)
              : group_for(grouper, kind_of(grouper, thread), stack_of(grouper, thread));
    guint64 blocked_ns = !crash && is_blocked(profile, thread->last_stack)
                             ? moment - MIN(moment, thread->last_stack_ns)
                             : NOT_MEASURED;
    if (!group->threads->len || blocked_ns == NOT_MEASURED ||
        (group->blocked_ns != NOT_MEASURED && blocked_ns < group->blocked_ns))
        group->blocked_ns = blocked_ns;
    g_ptr_array_add(group->threads, thread);
    const MpiCall *call = crash ? NULL : current_call(grouper->states, thread);
    if (call)
        g_ptr_array_add(group->calls, (gpointer)call);
    if (process->rank != NO_RANK)
        ranges_add(group->ranks, process->rank);
}

/* Among equals, those that wait for everybody are the least likely to be the cause. */
static int innocence(const StackGroup *group)
{
    const StackState *state = &group->state;
    if (!state->mpi_call)
        return state->activity == ACTIVITY_OPENMP_WAIT ? 3 : 0;
    return state->mpi_traits & TRAIT_BIT(TRAIT_MPI_PAIRWISE) ? 1 : 2;
}

static int odd_first(gconstpointer left, gconstpointer right)
{
    const StackGroup *a = *(StackGroup *const *)left, *b = *(StackGroup *const *)right;
    return a->kind != b->kind       ? COMPARE(a->kind, b->kind)
           : a->weight != b->weight ? COMPARE(a->weight, b->weight)
                                    : COMPARE(innocence(a), innocence(b));
}

static void put_operation(json_t *object, const OperationRow *row)
{
    static const char *const kinds[] = {[OPERATION_SEND] = "send",
                                        [OPERATION_RECEIVE] = "receive",
                                        [OPERATION_COLLECTIVE] = "collective",
                                        [OPERATION_OTHER] = "other"};
    put_ranks(object, "ranks", row->ranks);
    put_text(object, "kind", kinds[row->first->kind]);
    put_text(object, "call", row->first->call);
    put_ranks(object, "peers", row->peers);
    put_integer(object, "peer_offset", row->has_offset, row->offset);
    put_ranks(object, "tags", row->tags);
    put_text(object, "communicator", row->communicator);
    put_nonzero(object, "number", row->least_number);
    put_nonzero(object, "last_number", row->most_number);
    put_new_text(object, "text", describe_operation_row(row));
}

static void put_calls(json_t *object, const GPtrArray *calls)
{
    guint64 least_ns = NOT_MEASURED;
    gboolean is_poll = TRUE, is_partial = FALSE;
    foreach(const MpiCall, call, calls) {
        least_ns = MIN(least_ns, mpi_call_age_ns(call));
        is_poll &= call->is_poll;
        is_partial |= call->is_partial;
    }
    put_figure(object, "waited_ns", least_ns);
    put_flag(object, "polls", is_poll);
    put_flag(object, "partial", is_partial);
    json_t *operations = put_array(object, "operations");
    g_autoptr(GPtrArray) rows = operation_rows(calls);
    foreach(const OperationRow, row, rows)
        put_operation(append_object(operations), row);
}

static void put_group(json_t *row, const ViewRequest *request, const StackGroup *group)
{
    static const char *const kinds[] = {[KIND_CRASHED] = "crashed",
                                        [KIND_WORKING] = "working",
                                        [KIND_IDLE] = "idle",
                                        [KIND_HELPER] = "helper"};
    put_ranks(row, "ranks", group->ranks);
    put_text(row, "kind", kinds[group->kind]);
    put_figure(row, "blocked_ns", group->blocked_ns);
    if (group->calls->len)
        put_calls(put_object(row, "mpi"), group->calls);
    json_t *threads = put_array(row, "threads"), *frames = put_array(row, "frames");
    foreach(const Thread, thread, group->threads) {
        json_t *member = append_object(threads);
        put_process(member, thread->image->process);
        put_nonzero(member, "tid", thread->tid);
        put_text(member, "thread_name", thread->name);
        put_figure(member, "time_ns", thread->last_stack_ns);
        if (request->medium == MEDIUM_WEB_PAGE && !thread_index)
            put_words(row, "command", thread->image->process->command);
    }
    foreach(const Frame, frame, group->frames)
        append_frame(frames, request->query, frame, trim_for(request));
}

guint put_stacks(json_t *document, const ViewRequest *request)
{
    const Query *query = request->query;
    g_autofree StackState *states = profile_stack_states(query->profile);
    g_autoptr(GHashTable) crashes = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) by_stack = g_hash_table_new(wide_hash, NULL);
    g_autoptr(GHashTable) by_place = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) groups = g_ptr_array_new_with_free_func(free_group);
    g_autoptr(GHashTable) parents = g_hash_table_new(NULL, NULL);
    StackGrouper grouper = {request, states, crashes, by_stack, by_place, parents, groups, FALSE};
    foreach(Crash, crash, query->profile->crashes)
        if (crash->stack && crash->time_ns <= query->profile->to_ns)
            g_hash_table_insert(crashes, (gpointer)crash->thread, crash);
    foreach(const Process, process, query->processes)
        grouper.has_ranks |= process->rank != NO_RANK;
    foreach(const Thread, thread, query->threads)
        if (was_there(thread, moment_of(query->profile, thread->image->process)))
            g_hash_table_add(parents, (gpointer)thread->image->process->parent);
    foreach(Thread, thread, query->threads)
        add_thread(&grouper, thread);

    foreach(StackGroup, group, groups)
        group->weight = group->ranks->len ? ranges_count(group->ranks) : group->threads->len;
    g_ptr_array_sort(groups, odd_first);
    json_t *rows = put_array(document, "stacks");
    foreach(const StackGroup, group, groups)
        put_group(append_object(rows), request, group);
    return groups->len;
}

static const char *describe_group(TextPrinter *out, const json_t *group)
{
    const json_t *threads = get_member(group, "threads"), *first = json_array_get(threads, 0);
    const char *ranks = show_ranks(out, group, "ranks"), *who = describe_thread(out, first);
    gsize count = json_array_size(threads);
    if (count > 1 && ranks)
        who = printer_format(out, "%s (%zu threads)", ranks, count);
    else if (count > 1)
        who = printer_format(out, "%zu threads, the first in %s", count, who);

    guint64 blocked_ns = get_figure(group, "blocked_ns");
    if (g_str_equal(get_text(group, "kind"), "crashed"))
        return printer_format(out, "%s: crashed", who);
    if (!get_length(group, "frames"))
        return printer_format(out, "%s: running; no stack was taken", who);
    const char *leaf = get_text(json_array_get(get_member(group, "frames"), 0), "function");
    const json_t *mpi = get_member(group, "mpi?");
    if (mpi && !g_str_equal(leaf, MARKER_STOPPED))
        return printer_format(out, "%s: %s for %s%s", who,
                              get_flag(mpi, "polls") ? "polling" : "in MPI",
                              count > 1 ? "at least " : "", show_duration(out, mpi, "waited_ns"));
    if (blocked_ns == NOT_MEASURED)
        return printer_format(out, "%s: %s", who,
                              g_str_equal(leaf, MARKER_STOPPED)       ? "stopped"
                              : g_str_equal(leaf, MARKER_OPENMP_WAIT) ? "waiting"
                                                                      : "running");
    return blocked_ns < NS_PER_SECOND ? printer_format(out, "%s: blocked", who)
                                      : printer_format(out, "%s: blocked for at least %s", who,
                                                       show_duration(out, group, "blocked_ns"));
}

static void print_operations(const json_t *group, gsize limit, TextPrinter *out)
{
    const json_t *mpi = get_member(group, "mpi?"), *rows = get_member(mpi, "operations");
    foreach_row(row, rows) {
        const char *ranks = get_text(row, "ranks");
        g_autoptr(GArray) some =
            ranks && g_strcmp0(ranks, get_text(group, "ranks")) ? ranges_parse(ranks) : NULL;
        if (row_index < limit)
            printer_printf(out, "  %s%s%s",
                           some ? printer_keep(out, describe_ranges("rank", some)) : "",
                           some ? ": " : "", get_text(row, "text"));
    }
    if (json_array_size(rows) > limit)
        printer_printf(out, "  ... and %zu more; 'assay stacks --json' has all",
                       json_array_size(rows) - limit);
    if (get_flag(mpi, "partial"))
        printer_line(out, "  ... and requests that are not known");
}

void print_stacks(const json_t *document, guint limit, gboolean is_brief, TextPrinter *out)
{
    const json_t *groups = get_member(document, "stacks");
    gsize count = json_array_size(groups), shown = 0;
    for (; shown < rows_within(limit, count); shown++) {
        const json_t *group = json_array_get(groups, shown);
        if (is_brief && shown && g_str_equal(get_text(group, "kind"), "helper"))
            return;
        if (is_brief) {
            printer_fact(out, "Last stack", describe_group(out, group));
        } else {
            printer_line(out, "");
            printer_line(out, describe_group(out, group));
        }
        print_operations(group, is_brief ? BRIEF_OPERATIONS : MOST_OPERATIONS, out);
        print_backtrace(get_member(group, "frames"), is_brief ? BRIEF_FRAMES : 0, FALSE, out);
    }
    if (shown < count)
        printer_printf(out, "... and %zu more stacks; '%s' shows all", count - shown,
                       is_brief ? "assay stacks" : "--limit 0");
}

static void put_hang(json_t *document, Query *query)
{
    g_autoptr(Study) study = has_mpi_states(query->profile) ? study_new(query) : NULL;
    Hang hang = study ? hang_of(study) : (Hang){.kind = HANG_NONE};
    if (hang.kind == HANG_NONE)
        return;
    json_t *object = put_object(document, "hang");
    put_flag(object, "deadlock", hang.kind == HANG_DEADLOCK);
    put_figure(object, "rank", hang.rank);
    put_new_text(object, "text",
                 g_strjoin(" ", hang.title ? hang.title : hang.evidence,
                           hang.title ? hang.evidence : NULL, NULL));
    put_text(object, "advice", hang.advice);
}

static void build_stacks_view(const ViewRequest *request, json_t *document)
{
    put_run(document, request->query);
    put_endings(document, request->query);
    put_stop(document, request->query);
    put_hang(document, request->query);
    put_stacks(document, request);
}

static void print_stacks_view(const ViewRequest *request, const json_t *document, TextPrinter *out)
{
    const char *command = show_command(out, document, "command");
    printer_fact(out, "Command", command ? command : "unknown");
    printer_fact(out, "State", printer_keep(out, describe_endings(request->query)));
    printer_fact(out, "Stopped", printer_keep(out, describe_stop(request->query)));
    const json_t *hang = get_member(document, "hang?");
    if (hang)
        printer_fact(
            out, get_flag(hang, "deadlock") ? "Deadlock" : "Waiting",
            printer_format(out, "%s %s", get_text(hang, "text"), get_text(hang, "advice")));
    if (!get_length(document, "stacks"))
        printer_fact(out, "Stacks", "none was stored: the first come within a second of the start");
    print_stacks(document, request->limit, FALSE, out);
}

const View stacks_view = {
    .name = "stacks",
    .build = build_stacks_view,
    .print = print_stacks_view,
    .needs = HOLDS_RUN,
};

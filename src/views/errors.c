#include "views/errors.h"

#include "base/containers.h"
#include "base/ranges.h"
#include "profile/suppressions.h"
#include "symbols/cxx_name.h"
#include "views/backtrace.h"
#include "views/crash.h"
#include "views/document.h"
#include "views/source_text.h"

static const struct {
    const char *key, *title;
    int order; /* the most serious first */
} kinds[DEFECT_KIND_COUNT] = {
    [DEFECT_WRITE_AFTER_FREE] = {"write_after_free", "Write after free", 0},
    [DEFECT_WRITE_OUTSIDE] = {"write_outside", "Write outside a block", 0},
    [DEFECT_DOUBLE_FREE] = {"double_free", "Double free", 1},
    [DEFECT_INVALID_FREE] = {"invalid_free", "Invalid free", 1},
    [DEFECT_INVALID_ACCESS] = {"invalid_access", "Invalid access", 1},
    [DEFECT_READ_AFTER_FREE] = {"read_after_free", "Read after free", 2},
    [DEFECT_READ_OUTSIDE] = {"read_outside", "Read outside a block", 2},
    [DEFECT_RACE] = {"race", "Data race", 3},
    [DEFECT_UNINITIALISED] = {"uninitialised", "Uninitialised value", 3},
    [DEFECT_LOCK_MISUSE] = {"lock_misuse", "Lock misuse", 4},
    [DEFECT_MISMATCHED_FREE] = {"mismatched_free", "Mismatched free", 4},
    [DEFECT_OTHER] = {"other", "Error", 4},
    [DEFECT_DEFINITE_LEAK] = {"definite_leak", "Definitely lost", 5},
    [DEFECT_POSSIBLE_LEAK] = {"possible_leak", "Possibly lost", 6},
    [DEFECT_OPEN_DESCRIPTOR] = {"open_descriptor", "Descriptor left open", 7},
    [DEFECT_INDIRECT_LEAK] = {"indirect_leak", "Indirectly lost", 8},
    [DEFECT_REACHABLE] = {"reachable", "Still reachable", 9},
};

/* Defects of one kind with the same stacks. */
typedef struct {
    Defect sum; /* the first, with the counts and bytes of all */
    const Process *first;
    GArray *ranks;
    GHashTable *processes;
} Group;

static void free_group(gpointer data)
{
    Group *group = data;
    g_array_unref(group->ranks);
    g_hash_table_unref(group->processes);
    g_free(group);
}

static gboolean is_error(DefectKind kind)
{
    return kind != DEFECT_INDIRECT_LEAK && kind != DEFECT_REACHABLE;
}

static guint hash_defect(gconstpointer key)
{
    const Defect *defect = key;
    return wide_hash(
        pair_key(defect->trails[TRAIL_FAULT].stack, defect->trails[TRAIL_ALLOCATION].stack));
}

static gboolean are_alike(gconstpointer left, gconstpointer right)
{
    const Defect *a = left, *b = right;
    for (TrailRole role = 0; role < TRAIL_COUNT; role++)
        if (a->trails[role].stack != b->trails[role].stack)
            return FALSE;
    return a->kind == b->kind && a->engine_kind == b->engine_kind &&
           a->suppressed_by == b->suppressed_by;
}

/* --focus may match in any of its stacks, and --ignore in none. */
static gboolean passes_patterns(const Query *query, const Defect *defect)
{
    const Filter *filter = query->filter;
    gboolean is_focused = !filter->focus;
    for (TrailRole role = 0; role < TRAIL_COUNT && (filter->focus || filter->ignore); role++) {
        g_autoptr(GPtrArray) frames =
            backtrace_frames(query->profile, defect->trails[role].stack, 0);
        foreach(const Frame, frame, frames) {
            g_autofree char *name = g_utf8_make_valid(frame->name, -1);
            if (filter->ignore && g_regex_match(filter->ignore, name, 0, NULL))
                return FALSE;
            is_focused = is_focused || g_regex_match(filter->focus, name, 0, NULL);
        }
    }
    return is_focused;
}

static int most_serious_first(gconstpointer left, gconstpointer right)
{
    const Defect *a = &(*(Group *const *)left)->sum, *b = &(*(Group *const *)right)->sum;
    int order = COMPARE(kinds[a->kind].order, kinds[b->kind].order);
    order = order ? order : COMPARE(b->bytes + b->indirect_bytes, a->bytes + a->indirect_bytes);
    return order ? order : COMPARE(b->count, a->count);
}

static GPtrArray *merge_defects(const Query *query)
{
    const Profile *profile = query->profile;
    GPtrArray *groups = g_ptr_array_new_with_free_func(free_group);
    g_autoptr(GHashTable) index = g_hash_table_new(hash_defect, are_alike);
    for (guint i = 0; i < profile->defects->len; i++) {
        const Defect *defect = &g_array_index(profile->defects, Defect, i);
        const Thread *thread = profile->threads->pdata[defect->thread];
        if (!query_has_thread(query, thread) || !passes_patterns(query, defect))
            continue;
        Process *process = thread->image->process;
        Group *group = g_hash_table_lookup(index, defect);
        if (group) {
            group->sum.count += defect->count;
            group->sum.bytes += defect->bytes;
            group->sum.indirect_bytes += defect->indirect_bytes;
        } else {
            group = APPEND_NEW(Group, groups);
            *group = (Group){*defect, process, ranges_new(), g_hash_table_new(NULL, NULL)};
            g_hash_table_insert(index, &group->sum, group);
        }
        g_hash_table_add(group->processes, process);
        if (process->rank != NO_RANK)
            ranges_add(group->ranks, process->rank);
    }
    g_ptr_array_sort(groups, most_serious_first);
    return groups;
}

gboolean has_errors(Query *query)
{
    g_autoptr(GPtrArray) groups = merge_defects(query);
    foreach(const Group, group, groups)
        if (is_error(group->sum.kind) && !group->sum.suppressed_by)
            return TRUE;
    return FALSE;
}

gboolean profile_is_check(const Profile *profile)
{
    foreach(const Process, process, profile->processes)
        if (process->collector->check.is_on)
            return TRUE;
    return profile->inspections->len || profile->defects->len;
}

/* The innermost frame of the user's, if possible one with a line. */
static const Frame *own_frame(const GPtrArray *frames)
{
    const Frame *found = NULL;
    foreach(const Frame, frame, frames) {
        if (frame->role != ROLE_USER || g_str_has_prefix(frame->name, "std::") ||
            g_str_has_prefix(frame->name, "__gnu_cxx::"))
            continue;
        if (frame->file)
            return frame;
        found = found ? found : frame;
    }
    return found;
}

static void put_trail(json_t *object, const Query *query, const Trail *trail, guint callers)
{
    g_autofree char *name = NULL, *full_name = NULL;
    if (trail->function)
        cxx_demangle(trail->function, &name, &full_name);
    put_text(object, "function", name ? name : trail->function);
    g_autoptr(GPtrArray) frames = backtrace_frames(query->profile, trail->stack, TRIM_START);
    if (callers && callers < frames->len)
        g_ptr_array_set_size(frames, callers);
    const Frame *own = own_frame(frames);
    json_t *rows = put_array(object, "frames");
    foreach(const Frame, frame, frames) {
        g_autofree char *source = frame == own ? source_line(query->profile, frame) : NULL;
        put_text(append_frame(rows, query, frame, TRIM_START), "source", source);
    }
}

static void put_group(json_t *row, const ViewRequest *request, const Group *group)
{
    const Query *query = request->query;
    static const char *const roles[TRAIL_COUNT] = {"fault", "allocation", "free", "origin",
                                                   "other"};
    const Defect *defect = &group->sum;
    gboolean is_leak = (DEFECT_BIT(defect->kind) & DEFECT_LEAKS) != 0;
    put_text(row, "kind", kinds[defect->kind].key);
    put_text(row, "title", kinds[defect->kind].title);
    put_flag(row, "is_error", is_error(defect->kind));
    put_figure(row, "count", defect->count);
    put_ranks(row, "ranks", group->ranks);
    put_figure(row, "processes", g_hash_table_size(group->processes));
    put_nonzero(row, "pid", group->first->pid);
    put_figure(row, "bytes", is_leak ? defect->bytes : NOT_MEASURED);
    put_figure(row, "indirect_bytes", is_leak ? defect->indirect_bytes : NOT_MEASURED);
    put_figure(row, "block_size", defect->block_size);
    json_object_set_new(row, "offset",
                        defect->block_size == NOT_MEASURED ? json_null()
                                                           : json_integer(defect->offset));
    put_nonzero(row, "access_size", defect->access_size);
    put_figure(row, "descriptor",
               defect->descriptor < 0 ? NOT_MEASURED : (guint64)defect->descriptor);
    put_text(row, "place", defect->place);
    put_text(row, "text", defect->text);
    put_flag(row, "found_later", defect->is_found_later);
    g_autoptr(GPtrArray) frames =
        backtrace_frames(query->profile, defect_main_trail(defect)->stack, TRIM_START);
    put_site(put_object(row, "site"), query, own_frame(frames));
    g_autofree char *suppression =
        request->shows_suppressions ? suppression_for(query->profile, defect) : NULL;
    put_text(row, "suppression", suppression);
    json_t *stacks = put_object(row, "stacks");
    for (TrailRole role = 0; role < TRAIL_COUNT; role++)
        if (defect->trails[role].stack)
            put_trail(put_object(stacks, roles[role]), query, &defect->trails[role],
                      group->first->collector->check.callers);
}

static void put_leaks(json_t *leaks, const GPtrArray *groups, DefectKinds checked)
{
    for (DefectKind kind = 0; kind <= DEFECT_REACHABLE; kind++) {
        guint64 bytes = 0, blocks = 0;
        foreach(const Group, group, groups) {
            if (group->sum.kind != kind || group->sum.suppressed_by)
                continue;
            bytes += group->sum.bytes;
            blocks += group->sum.count;
        }
        gboolean is_known = blocks || (checked & DEFECT_BIT(kind));
        json_t *row = put_object(leaks, kinds[kind].key);
        put_figure(row, "bytes", is_known ? bytes : NOT_MEASURED);
        put_figure(row, "blocks", is_known ? blocks : NOT_MEASURED);
    }
}

static void add_suppressed(json_t *rows, GHashTable *by_name, const char *name, guint64 count)
{
    json_t *row = g_hash_table_lookup(by_name, name);
    if (row) {
        count += get_figure(row, "count");
    } else {
        g_hash_table_insert(by_name, (gpointer)name, row = append_object(rows));
        put_text(row, "name", name);
    }
    put_figure(row, "count", count);
}

static void put_suppressed(json_t *rows, const Profile *profile, const GPtrArray *groups)
{
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    foreach(const Group, group, groups)
        if (group->sum.suppressed_by)
            add_suppressed(rows, by_name, group->sum.suppressed_by, group->sum.count);
    for (guint i = 0; i < profile->hidden_defects->len; i++) {
        HiddenDefects hidden = g_array_index(profile->hidden_defects, HiddenDefects, i);
        add_suppressed(rows, by_name, hidden.name, hidden.count);
    }
}

static void build_errors(const ViewRequest *request, json_t *document)
{
    Query *query = request->query;
    g_autoptr(GPtrArray) groups = merge_defects(query);
    json_t *rows = put_array(document, "errors");
    guint64 errors = 0, omitted = 0;
    foreach(const Group, group, groups) {
        if (group->sum.suppressed_by)
            continue;
        errors += is_error(group->sum.kind);
        if (!is_error(group->sum.kind) && !request->shows_reachable &&
            !group->first->collector->check.shows_reachable)
            continue;
        if (request->limit && json_array_size(rows) >= (gsize)request->limit)
            omitted++;
        else
            put_group(append_object(rows), request, group);
    }
    DefectKinds checked = put_coverage(document, query);
    put_figure(document, "error_count", errors || checked ? errors : NOT_MEASURED);
    put_figure(document, "omitted_rows", omitted);
    put_leaks(put_object(document, "leaks"), groups, checked);
    put_suppressed(put_array(document, "suppressed"), query->profile, groups);
    put_crashes(document, query);
}

const View errors_view = {
    .name = "errors",
    .summary = "what 'assay check' found: leaks, heap misuse and races, with their stacks",
    .build = build_errors,
    .print = print_errors,
    .text_rows = 20,
    .needs = NEEDS_STACKS,
    .prints_notes = TRUE,
};

#include "analysis/measures/function_costs.h"

#include "base/containers.h"
#include "profile/call_graph.h"

#include <string.h>

typedef struct {
    FunctionCosts *function;
    PlaceCost *place;
} FrameCosts;

typedef struct {
    Query *query;
    gboolean by_address;
    GPtrArray *functions;
    GHashTable *known_functions, *known_places; /* by Frame */
    FrameCosts *by_frame;                       /* by frame id */
} CostBuilder;

/* The declaration tells overloads apart, and keeps the instances of a template together. */
static guint hash_function(gconstpointer data)
{
    const Frame *frame = data;
    return wide_hash(frame->name) + frame->declared_line;
}

static gboolean same_function(gconstpointer left, gconstpointer right)
{
    const Frame *a = left, *b = right;
    return a->name == b->name && a->location->module == b->location->module &&
           a->declared_file == b->declared_file && a->declared_line == b->declared_line;
}

static gboolean same_instance(gconstpointer left, gconstpointer right)
{
    return same_function(left, right) &&
           ((const Frame *)left)->full_name == ((const Frame *)right)->full_name;
}

static guint hash_line(gconstpointer data)
{
    return hash_function(data) * 31 + ((const Frame *)data)->line;
}

static gboolean same_line(gconstpointer left, gconstpointer right)
{
    const Frame *a = left, *b = right;
    return a->file == b->file && a->line == b->line && same_function(a, b);
}

static gboolean same_line_of_instance(gconstpointer left, gconstpointer right)
{
    return same_line(left, right) && same_instance(left, right);
}

static const Frame *outermost(const Location *location)
{
    return &location->frames[location->frame_count - 1];
}

static FunctionCosts *known_function(const CostBuilder *builder, const Frame *frame)
{
    return g_hash_table_lookup(builder->known_functions,
                               builder->by_address ? outermost(frame->location) : frame);
}

/* The leaf of a counted call of MPI. It has no code, so its callers are listed in its place. */
static gboolean is_mpi_leaf(const Frame *frame)
{
    return frame->role == ROLE_MPI && !frame->location->module;
}

static FrameCosts costs_of(const CostBuilder *builder, const Frame *seen)
{
    FrameCosts *costs = &builder->by_frame[seen->id];
    if (costs->function)
        return *costs;
    const Frame *frame = builder->by_address ? outermost(seen->location) : seen;
    FunctionCosts *function = known_function(builder, frame);
    if (!function) {
        function = APPEND_NEW(FunctionCosts, builder->functions);
        function->whole = (PlaceCost){.frame = frame, .calls = NOT_MEASURED};
        function->places = g_ptr_array_new_with_free_func(g_free);
        g_hash_table_insert(builder->known_functions, (gpointer)frame, function);
    }
    function->is_focused |= !is_mpi_leaf(seen) && query_is_focused(builder->query, seen);
    PlaceCost *place = g_hash_table_lookup(builder->known_places, frame);
    if (!place) {
        place = APPEND_NEW(PlaceCost, function->places);
        *place = (PlaceCost){.frame = frame, .calls = NOT_MEASURED};
        g_hash_table_insert(builder->known_places, (gpointer)frame, place);
    }
    return *costs = (FrameCosts){function, place};
}

/* The system's libraries and headers may have lines too, but are not the user's to change. */
static gboolean is_own(const Frame *frame)
{
    return frame->role == ROLE_USER && frame->file && !frame_is(frame, TRAIT_INSTALLED);
}

static gboolean is_users(const Frame *frame)
{
    return frame->role == ROLE_USER;
}

static gboolean is_code(const Frame *frame)
{
    return frame->location->module != NULL;
}

static const Frame *innermost(const GPtrArray *frames, gboolean (*fits)(const Frame *))
{
    for (guint i = frames->len; i-- > 0;)
        if (fits(frames->pdata[i]))
            return frames->pdata[i];
    return NULL;
}

/* The frame at which a reader would look for a stack's cost, or NULL. */
static const Frame *charged_frame(const CostBuilder *builder, const GPtrArray *frames)
{
    if (builder->by_address)
        return innermost(frames, is_code);
    const Frame *own = innermost(frames, is_own);
    return own ? own : innermost(frames, is_users);
}

static void add_once(PlaceCost *place, guint32 stack, Weight weight)
{
    if (place->last_stack != stack)
        weight_add(&place->total, weight);
    place->last_stack = stack;
}

static void add_libraries(FrameCosts costs, guint64 value)
{
    costs.function->whole.libraries += value;
    costs.place->libraries += value;
}

/* A recursive call that is the leaf is in its stack twice: by its first and its last byte. */
static void note_twin(PlaceCost *leaf, const GPtrArray *frames, guint64 value)
{
    const Location *own = leaf->frame->location;
    guint64 twin = G_MAXUINT64;
    foreach(const Frame, frame, frames)
        if (frame->location->module == own->module && frame->location->address > own->address)
            twin = MIN(twin, frame->location->address);
    if (!leaf->twin || twin < leaf->twin) {
        leaf->twin = twin;
        leaf->twin_value = 0;
    }
    leaf->twin_value += twin == leaf->twin ? value : 0;
}

static void add_stack(guint32 stack, const GPtrArray *frames, Weight weight, gpointer data)
{
    const CostBuilder *builder = data;
    const Frame *charged = charged_frame(builder, frames), *leaf = frames->pdata[frames->len - 1];
    foreach(const Frame, frame, frames) {
        FrameCosts costs = costs_of(builder, frame);
        add_once(&costs.function->whole, stack, weight);
        add_once(costs.place, stack, weight);
    }
    weight_add(&costs_of(builder, leaf).function->whole.self, weight);
    weight_add(&costs_of(builder, leaf).place->self, weight);
    if (builder->by_address)
        note_twin(costs_of(builder, leaf).place, frames, weight.value);
    if (is_mpi_leaf(leaf) && query_is_focused(builder->query, leaf))
        costs_of(builder, charged ? charged : leaf).function->is_focused = TRUE;
    if (charged)
        costs_of(builder, charged).function->charged += weight.value;
    if (charged && charged != leaf)
        add_libraries(costs_of(builder, charged), weight.value);
}

static void add_call(const CostBuilder *builder, const Call *call)
{
    const GPtrArray *locations = builder->query->profile->locations;
    const Frame *from = outermost(locations->pdata[call->caller]),
                *to = outermost(locations->pdata[call->callee]);
    FrameCosts caller = costs_of(builder, from);
    FunctionCosts *callee = costs_of(builder, to).function;
    caller.place->calls = figure_sum(caller.place->calls, call->count);
    callee->whole.calls = figure_sum(callee->whole.calls, call->count);
    /* What a function costs in calls to itself is on its other lines already. */
    if (caller.function == callee)
        return;
    caller.place->total.value += call->value;
    caller.function->whole.total.value += call->value;
    if (!builder->by_address && is_own(from) && !is_own(to)) {
        add_libraries(caller, call->value);
        caller.function->charged += call->value;
    }
}

/* Also on lines that no sample met, but only in functions that one did. */
static void add_counts(const CostBuilder *builder)
{
    g_autoptr(GArray) counts = call_counts_new(builder->query);
    foreach_value(const CallCount, call, counts) {
        FunctionCosts *callee = known_function(builder, call->callee);
        if (callee)
            callee->whole.calls = figure_sum(callee->whole.calls, call->count);
        if (call->caller && known_function(builder, call->caller)) {
            PlaceCost *place = costs_of(builder, call->caller).place;
            place->calls = figure_sum(place->calls, call->count);
        }
    }
}

/* Calls in a cycle count the same cost on each round, and the call graph knows a bound for that. */
static void bound_totals(const CostBuilder *builder)
{
    const Query *chosen = builder->query;
    Filter filter = *chosen->filter;
    filter.by = BY_FUNCTION;
    filter.focus = NULL;
    g_autoptr(Query) query = query_new_beside(chosen, &filter, NULL);
    g_autoptr(CallGraph) graph = call_graph_new(query, chosen->metric);
    g_autoptr(GHashTable) nodes = g_hash_table_new(NULL, NULL);
    foreach(GraphNode, node, graph->nodes)
        g_hash_table_insert(nodes, (gpointer)node->group, node);
    foreach(FunctionCosts, function, builder->functions) {
        const GraphNode *node =
            g_hash_table_lookup(nodes, query_group(query, function->whole.frame));
        guint64 bound = node ? node->total.value : G_MAXUINT64;
        function->whole.total.value = MIN(function->whole.total.value, bound);
        function->whole.libraries = MIN(function->whole.libraries, bound);
        foreach(PlaceCost, place, function->places) {
            place->total.value = MIN(place->total.value, bound);
            place->libraries = MIN(place->libraries, bound);
        }
    }
}

static int by_address(gconstpointer left, gconstpointer right)
{
    return COMPARE((*(PlaceCost *const *)left)->frame->location->address,
                   (*(PlaceCost *const *)right)->frame->location->address);
}

static int by_line(gconstpointer left, gconstpointer right, gpointer own_file)
{
    const Frame *a = (*(PlaceCost *const *)left)->frame, *b = (*(PlaceCost *const *)right)->frame;
    int order = COMPARE(a->file != own_file, b->file != own_file);
    order = order ? order : g_strcmp0(a->file, b->file);
    return order ? order : COMPARE(a->line, b->line);
}

/* A function may be declared in a header only, or have lines in a file that it includes. */
static void find_home(FunctionCosts *function)
{
    const Frame *first = function->whole.frame;
    const PlaceCost *costliest = NULL;
    gboolean is_as_declared = FALSE;
    foreach(const PlaceCost, place, function->places) {
        is_as_declared |= place->frame->file && place->frame->file == first->declared_file;
        if (place->frame->file && (!costliest || place->total.value > costliest->total.value))
            costliest = place;
    }
    function->file = is_as_declared ? first->declared_file
                     : costliest    ? costliest->frame->file
                                    : NULL;
    function->line = is_as_declared ? first->declared_line : 0;
}

static int by_cost(gconstpointer left, gconstpointer right)
{
    const FunctionCosts *a = *(FunctionCosts *const *)left, *b = *(FunctionCosts *const *)right;
    int order = COMPARE(b->charged, a->charged);
    order = order ? order : COMPARE(b->whole.total.value, a->whole.total.value);
    return order ? order : strcmp(a->whole.frame->name, b->whole.frame->name);
}

static gboolean is_chosen(const CostBuilder *builder, const FunctionCosts *function)
{
    const Frame *frame = function->whole.frame;
    if (builder->query->filter->focus)
        return function->is_focused;
    return function->charged || (builder->by_address ? is_code(frame) : is_own(frame));
}

static void free_function(gpointer data)
{
    g_ptr_array_unref(((FunctionCosts *)data)->places);
    g_free(data);
}

static void add_costs(const CostBuilder *builder)
{
    Query *query = builder->query;
    query_each_stack(query, query->metric, add_stack, (gpointer)builder);
    foreach_value(const Call, call, query->metric->calls) {
        if (query->thread_chosen[call->thread])
            add_call(builder, call);
    }
    if (!profile_holds(query->profile, HOLDS_STACKS))
        bound_totals(builder);
    add_counts(builder);
}

static GPtrArray *find_functions(Query *query, gboolean addresses)
{
    gboolean full = query->filter->full_names;
    g_autoptr(GHashTable) known_functions =
        g_hash_table_new(hash_function, full ? same_instance : same_function);
    g_autoptr(GHashTable) known_places =
        addresses ? g_hash_table_new(NULL, NULL)
                  : g_hash_table_new(hash_line, full ? same_line_of_instance : same_line);
    g_autofree FrameCosts *by_frame = g_new0(FrameCosts, query->profile->frame_count);
    GPtrArray *functions = g_ptr_array_new_with_free_func(free_function);
    CostBuilder builder = {query, addresses, functions, known_functions, known_places, by_frame};
    add_costs(&builder);

    for (guint i = functions->len; i-- > 0;)
        if (!is_chosen(&builder, functions->pdata[i]))
            g_ptr_array_remove_index_fast(functions, i);
    foreach(FunctionCosts, function, functions) {
        find_home(function);
        if (addresses)
            g_ptr_array_sort(function->places, by_address);
        else
            g_ptr_array_sort_with_data(function->places, by_line, (gpointer)function->file);
    }
    g_ptr_array_sort(functions, by_cost);
    return functions;
}

GPtrArray *function_costs_by_line(Query *query)
{
    return find_functions(query, FALSE);
}

GPtrArray *function_costs_by_address(Query *query)
{
    return find_functions(query, TRUE);
}

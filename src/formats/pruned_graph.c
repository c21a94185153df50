#include "formats/pruned_graph.h"

#include "base/containers.h"

typedef enum {
    LEFT_OUT,
    LOOSE, /* shown, but not yet known to hang from a root */
    ATTACHED,
} State;

typedef struct {
    PrunedGraph *pruned;
    guint8 *states;    /* by node */
    GHashTable *edges; /* the set of those that are shown */
} Pruner;

/* The costliest node in focus is shown whatever it costs. */
static void choose_nodes(const Pruner *pruner, const CallGraph *graph, double least, guint most)
{
    guint all = most ? most : G_MAXUINT, room = all;
    for (int focused = TRUE; focused >= FALSE; focused--) {
        foreach(const GraphNode, node, graph->nodes) {
            gboolean is_worthy = node->total.value >= least || (focused && room == all);
            if (room && node->is_focused == focused && is_worthy) {
                pruner->states[node->index] = LOOSE;
                room--;
            }
        }
    }
    foreach(GraphNode, node, graph->nodes)
        if (pruner->states[node->index])
            g_ptr_array_add(pruner->pruned->nodes, node);
}

static void choose_callers(const Pruner *pruner, const GraphNode *node, double least, guint most)
{
    guint room = most ? most : G_MAXUINT;
    foreach(GraphEdge, edge, node->callers) {
        if (!pruner->states[edge->caller->index])
            continue;
        /* Bare pairs may give recursion a count and no cost. */
        if (edge->caller == node && (edge->weight.value >= least || edge->calls != NOT_MEASURED)) {
            g_hash_table_add(pruner->edges, edge);
        } else if (room && edge->weight.value >= least) {
            g_hash_table_add(pruner->edges, edge);
            room--;
        }
    }
}

static void attach_with_callees(const Pruner *pruner, const GraphNode *top)
{
    g_autoptr(GPtrArray) pending = g_ptr_array_new();
    g_ptr_array_add(pending, (gpointer)top);
    pruner->states[top->index] = ATTACHED;
    foreach(const GraphNode, node, pending) {
        foreach(const GraphEdge, edge, node->callees) {
            guint8 *state = &pruner->states[edge->callee->index];
            if (*state == LOOSE && g_hash_table_contains(pruner->edges, edge)) {
                *state = ATTACHED;
                g_ptr_array_add(pending, edge->callee);
            }
        }
    }
}

/* Joins a node to the nearest attached one above it, if only nodes that are left out lie between.
 */
static gboolean hang(const Pruner *pruner, const GraphNode *loose)
{
    g_autoptr(GHashTable) distances = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) pending = g_ptr_array_new();
    g_ptr_array_add(pending, (gpointer)loose);
    foreach(const GraphNode, node, pending) {
        guint distance = lookup_uint(distances, node);
        foreach(GraphEdge, edge, node->callers) {
            State state = pruner->states[edge->caller->index];
            if (state == LEFT_OUT && !g_hash_table_contains(distances, edge->caller)) {
                g_hash_table_insert(distances, edge->caller, GUINT_TO_POINTER(distance + 1));
                g_ptr_array_add(pending, edge->caller);
            }
            if (state != ATTACHED)
                continue;
            if (distance)
                *APPEND_NEW(Bridge, pruner->pruned->bridges) =
                    (Bridge){edge->caller, loose, distance};
            else
                g_hash_table_add(pruner->edges, edge);
            return TRUE;
        }
    }
    return FALSE;
}

/* With `shown`, only the edges in that set count. */
static gboolean has_caller(const GraphNode *node, GHashTable *shown)
{
    foreach(const GraphEdge, edge, node->callers)
        if (edge->caller != node && (!shown || g_hash_table_contains(shown, edge)))
            return TRUE;
    return FALSE;
}

static void hang_all_that_can(const Pruner *pruner)
{
    for (gboolean any = TRUE; any;) {
        any = FALSE;
        foreach(const GraphNode, node, pruner->pruned->nodes) {
            if (pruner->states[node->index] == LOOSE && hang(pruner, node)) {
                attach_with_callees(pruner, node);
                any = TRUE;
            }
        }
    }
}

static gboolean has_loose_caller(const Pruner *pruner, const GraphNode *node)
{
    foreach(const GraphEdge, edge, node->callers)
        if (edge->caller != node && pruner->states[edge->caller->index] == LOOSE)
            return TRUE;
    return FALSE;
}

/* In counts of calls, a callee may outweigh its caller: it can wait to hang from that. */
static void attach_the_rest(const Pruner *pruner, gboolean may_wait)
{
    foreach(GraphNode, node, pruner->pruned->nodes) {
        gboolean is_orphan = !has_caller(node, pruner->edges);
        if (pruner->states[node->index] != LOOSE ||
            (is_orphan && may_wait && has_loose_caller(pruner, node)))
            continue;
        if (is_orphan)
            g_ptr_array_add(pruner->pruned->orphans, node);
        attach_with_callees(pruner, node);
        hang_all_that_can(pruner);
    }
}

static void attach_all(const Pruner *pruner)
{
    foreach(const GraphNode, node, pruner->pruned->nodes)
        if (!has_caller(node, NULL))
            attach_with_callees(pruner, node);
    hang_all_that_can(pruner);
    attach_the_rest(pruner, TRUE);
    attach_the_rest(pruner, FALSE);
}

PrunedGraph *pruned_graph_new(const CallGraph *graph, const Pruning *pruning, guint64 whole)
{
    PrunedGraph *pruned = g_new(PrunedGraph, 1);
    *pruned = (PrunedGraph){g_ptr_array_new(), g_ptr_array_new(),
                            g_ptr_array_new_with_free_func(g_free), g_ptr_array_new()};
    g_autofree guint8 *states = g_new0(guint8, graph->nodes->len);
    g_autoptr(GHashTable) edges = g_hash_table_new(NULL, NULL);
    Pruner pruner = {pruned, states, edges};
    choose_nodes(&pruner, graph, pruning->node_fraction * whole, pruning->node_count);
    foreach(const GraphNode, node, pruned->nodes)
        choose_callers(&pruner, node, pruning->edge_fraction * whole, pruning->max_degree);
    attach_all(&pruner);
    foreach(GraphEdge, edge, graph->edges)
        if (g_hash_table_contains(edges, edge))
            g_ptr_array_add(pruned->edges, edge);
    return pruned;
}

void pruned_graph_free(PrunedGraph *pruned)
{
    g_ptr_array_unref(pruned->nodes);
    g_ptr_array_unref(pruned->edges);
    g_ptr_array_unref(pruned->bridges);
    g_ptr_array_unref(pruned->orphans);
    g_free(pruned);
}

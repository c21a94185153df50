/* The part of a call graph that is worth drawing. */
#pragma once

#include "formats/formats.h"
#include "profile/call_graph.h"

/* Stands for calls through nodes that are left out, where a node would else hang loose. */
typedef struct {
    const GraphNode *caller, *callee;
    guint skipped;
} Bridge;

/* It borrows from the call graph, and has its order. */
typedef struct {
    GPtrArray *nodes, *edges;
    GPtrArray *bridges;
    GPtrArray *orphans; /* the nodes that have callers, of which none is shown */
} PrunedGraph;

/* Nodes that --focus names are the last to go. Fractions are of `whole`. */
PrunedGraph *pruned_graph_new(const CallGraph *graph, const Pruning *pruning, guint64 whole);
void pruned_graph_free(PrunedGraph *pruned);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PrunedGraph, pruned_graph_free)

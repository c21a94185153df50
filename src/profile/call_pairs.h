/* What must be inferred for a call graph whose input has no stacks. For call_graph.c only. */
#pragma once

#include "profile/call_graph.h"

/* Gives the nodes their totals, and applies --focus. */
void call_pairs_settle(CallGraph *graph, Query *query);

/* Shares out a process's RSS among the stacks that allocated or mapped it. */
#pragma once

#include "collect/clock.h"
#include "collect/tree.h"

typedef struct {
    guint64 stored_rss;  /* of the latest scan */
    guint64 highest_rss; /* of any */
    Budget budget;
} Scanner;

/* Whether the tree's RSS has changed enough to be worth a scan, when the budget allows one. */
gboolean scanner_is_behind(const Scanner *scanner, const Tree *tree);

/* Scans every process that has an agent, and adds the result to the journal. */
void scanner_scan(Scanner *scanner, Tree *tree);

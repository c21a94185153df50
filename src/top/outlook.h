/* How the user wants to see the scenes. Keys change it, and the layout follows it. */
#pragma once

#include "top/panes.h"

#define LONGEST_FILTER 127

typedef struct {
    guint sort; /* a field */
    gboolean is_reversed;
    int first_row, indent; /* scrolled past, and columns of the last field likewise */
    /* Left by the latest layout. */
    int page_rows;
    gboolean is_present;
    guint hidden_fields;
} PaneOutlook;

typedef struct {
    PaneOutlook panes[PANE_COUNT];
    PaneId focus;
    gboolean is_zoomed; /* on the pane in focus */
    gboolean is_tree, shows_threads;
    gboolean shows_help;
    int first_help_line;
    gboolean is_typing; /* the filter */
    char filter[LONGEST_FILTER + 1];
} Outlook;

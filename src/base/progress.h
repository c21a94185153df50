/*
 * One line on stderr that says how far a long task is. It appears after half a second, and erases
 * itself. Every function takes NULL for a task that shows nothing.
 */
#pragma once

#include <glib.h>

typedef struct Progress Progress;

/* NULL unless stderr is a terminal. Nothing else may be printed until it is freed. */
Progress *progress_new(void);
void progress_free(Progress *progress);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Progress, progress_free)

/* Borrows `stage`. With 0 `steps`, no count is shown. */
void progress_begin(Progress *progress, const char *stage, guint steps);
/* Any thread may call this. */
void progress_step(Progress *progress);

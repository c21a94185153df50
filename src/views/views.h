/* The views of `assay report`. */
#pragma once

#include "views/text/view.h"

/* Each is NAME_view, in a file of its own. The first is the default. */
/* clang-format off */
#define VIEWS(X) \
    X(summary) X(flat) X(tree) X(callers) X(source) X(asm) X(processes) X(threads) X(ranks) \
    X(mpi) X(resources) X(timers) X(marks) X(syscalls) X(crash) X(errors)
/* clang-format on */

#define DECLARE_VIEW(name) extern const View name##_view;
VIEWS(DECLARE_VIEW)
/* Of `assay stacks`, and not among `views`. */
extern const View stacks_view;

/* The last is NULL. */
extern const View *const views[];
/* NULL if there is none. */
const View *view_named(const char *name);

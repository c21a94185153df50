#pragma once

#include "regions/names.h"
#include "regions/shared.h"

/* In life.marks, in order of first use, and under life.lock. */
typedef struct Mark {
    struct Mark *next;
    const Name *name;
    SharedMark *shared;
    uint32_t birth;
} Mark;

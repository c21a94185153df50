/* What messages of each size cost, on the stacks that sent them. Times are summed over the ranks.
 */
#pragma once

#include "analysis/measures/study.h"

typedef enum {
    MESSAGES_SMALL, /* under 4 KiB: their number sets the time */
    MESSAGES_MEDIUM,
    MESSAGES_LARGE, /* from 128 KiB: their bytes set the time */
    MESSAGE_SIZE_COUNT,
} MessageSize;

typedef enum {
    PATTERN_POINT_TO_POINT,
    PATTERN_COLLECTIVE,
    PATTERN_ONE_SIDED,
} MessagePattern;

typedef struct {
    double count; /* of messages; for a collective, of the ranks' parts in it */
    double bytes;
    double time;         /* in the calls that start, receive and complete them */
    double transfer;     /* of that, not waiting for a later rank */
    double unsure;       /* of that again, in calls whose waiting cannot be told apart */
    gboolean is_rounded; /* some of the bytes are those of gets, rounded down to a power of two */
} MessageCost;

/* The messages of one size that one stack hands to MPI. */
typedef struct {
    guint32 stack;
    MessageSize size;
    MessagePattern pattern;
    MessageCost cost;
    guint32 slowest_stack; /* the call that has most of their time, such as a Waitall */
    double slowest_time;
} MessageSource;

typedef struct MessageCosts {
    GArray *sources; /* of MessageSource */
    gboolean knows_waits;
    /* Of all calls but MPI_Init and MPI_Finalize. */
    guint64 time, wait, polling, polls;
} MessageCosts;

/* NULL if calls were not counted. */
MessageCosts *message_costs_new(Query *query);
void message_costs_free(MessageCosts *costs);

void message_cost_add(MessageCost *sum, MessageCost more);

/* What the rules on the time in MPI share. Times are those of a mean rank. */
#pragma once

#include "analysis/measures/message_costs.h"
#include "analysis/rules/rules.h"

typedef struct {
    double in_mpi, busy;
    double work;    /* the part of `busy` with a core */
    double no_core; /* of all ranks together: at worst each waited whenever any one had none */
} MeanRank;

/* FALSE unless the study has all the time of ranks that can be compared. */
gboolean mean_rank_of(const Study *study, MeanRank *mean);

/* The most that these messages can have cost, from their number and bytes. */
double most_time_for(const MessageSource *source);

/* Whether an earlier rule has said whom the ranks wait for. */
gboolean are_waits_explained(const Study *study);

/* The rules, one to a file, and what they share. docs/reference/findings.md has their reasons. */
#pragma once

#include "analysis/measures/places.h"
#include "analysis/measures/words.h"
#include "analysis/rules/findings.h"
#include "base/containers.h"
#include "base/units.h"

#define MIB (G_GUINT64_CONSTANT(1) << 20)
/* Less is not worth anybody's work, and is what starting a program may take. */
#define LEAST_LOSS_NS (NS_PER_SECOND / 4)

/* Fills in the finding and returns TRUE, if there is one. */
typedef gboolean Rule(Study *study, Finding *finding);

/* Each has its code and topic. It may give way to one above it that explains the same loss. */
#define RULES(ROW)                                                           \
    ROW(find_crash, "crash", "Crash", KIND_CRASH)                            \
    ROW(find_errors, "errors", "Errors", KIND_MEMORY)                        \
    ROW(find_not_checked, "not-checked", "Check", KIND_MEASUREMENT)          \
    ROW(find_missing_ranks, "missing-ranks", "Ranks", KIND_MEASUREMENT)      \
    ROW(find_unmeasured_ranks, "launcher-inside", "Ranks", KIND_MEASUREMENT) \
    ROW(find_cut_stacks, "cut-stacks", "Stacks", KIND_MEASUREMENT)           \
    ROW(find_runaway, "runaway", "Runaway", KIND_MEMORY)                     \
    ROW(find_growth, "growth", "Growth", KIND_MEMORY)                        \
    ROW(find_memory_limit, "memory-limit", "Limit", KIND_MEMORY)             \
    ROW(find_timed_out, "timed-out", "Timeout", KIND_CRASH)                  \
    ROW(find_failure, "failure", "Failure", KIND_CRASH)                      \
    ROW(find_stopped, "stopped", "Stopped", KIND_CRASH)                      \
    ROW(find_untouched, "untouched", "Reserved", KIND_MEMORY)                \
    ROW(find_tracing, "tracing", "Tracing", KIND_MEASUREMENT)                \
    ROW(find_too_many_threads, "too-many-threads", "Threads", KIND_TIME)     \
    ROW(find_cpu_quota, "cpu-quota", "Quota", KIND_TIME)                     \
    ROW(find_no_core, "no-core", "No core", KIND_TIME)                       \
    ROW(find_rank_imbalance, "rank-imbalance", "Balance", KIND_TIME)         \
    ROW(find_late_rank, "late-rank", "Late", KIND_TIME)                      \
    ROW(find_serial_phase, "serial-phase", "Serial", KIND_TIME)              \
    ROW(find_openmp_imbalance, "openmp-imbalance", "OpenMP", KIND_TIME)      \
    ROW(find_idle_cores, "idle-cores", "Cores", KIND_TIME)                   \
    ROW(find_io, "io", "I/O", KIND_TIME)                                     \
    ROW(find_communication, "communication", "MPI", KIND_TIME)               \
    ROW(find_allocation, "allocation", "Malloc", KIND_TIME)                  \
    ROW(find_hot_spot, "hot-spot", "Hot spot", KIND_TIME)                    \
    ROW(find_no_debug_info, "no-debug-info", "Names", KIND_MEASUREMENT)      \
    ROW(find_few_samples, "few-samples", "Samples", KIND_MEASUREMENT)        \
    ROW(find_not_judged, "not-judged", "Unclear", KIND_MEASUREMENT)

#define DECLARE_RULE(rule, code, topic, kind) Rule rule;
RULES(DECLARE_RULE)

/* What a rule that is earlier in the table has found, or NULL. */
const Finding *found_by(const Study *study, Rule *rule);

/* Whether an earlier rule has said why the run ended. */
gboolean has_ended_badly(const Study *study);
/* The same, or its end is outside --time. */
gboolean is_end_explained(const Study *study);
/* Whether the job is seen to end by itself, so that it has done all it was going to. */
gboolean has_run_to_its_end(const Study *study);

/*
 * For a rule that sees a large loss but cannot tell whose fault it is. It takes three sentences, of
 * which `not-judged` says the first set. Returns FALSE, for the rule to pass on.
 */
gboolean leave_unjudged(Study *study, const char *what, const char *why, const char *advice);

/* Whether the job's work was done by ranks that were not measured. */
gboolean is_work_elsewhere(const Study *study);

/* Whether so much of the study's effort is worth a finding. */
gboolean is_notable_loss(const Study *study, guint64 value, double least_share);
/* Sets the cost to a share of the run's wall time. */
void cost_share_of_run(const Study *study, Finding *finding, double share);
/* Leads to the lines of the finding's place, or failing these to the calls. */
void point_at_code(const Study *study, Finding *finding, const Metric *metric);

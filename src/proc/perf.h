/* Perf events, and why they may be refused. */
#pragma once

#include <glib.h>
#include <linux/perf_event.h>
#include <sys/types.h>

/* A descriptor for the event in thread `tid` (0: this one), or -1 with errno set. */
int perf_open(struct perf_event_attr *attributes, pid_t tid);
/* The reason behind such an errno, for the caller to free. */
char *perf_explain(int error);

/* An event of one thread, and the ring in which the kernel leaves its records. */
typedef struct PerfRing PerfRing;

/* NULL with errno set on failure. The ring is as large as the limit on locked memory allows. */
PerfRing *perf_ring_open(struct perf_event_attr *attributes, pid_t tid);
void perf_ring_free(PerfRing *ring);

int perf_ring_fd(const PerfRing *ring);

/* The event's count so far. */
guint64 perf_ring_count(const PerfRing *ring);

/*
 * Looks ahead, and consumes nothing: the next record that is no sample, or NULL. It lives until the
 * next call of this function for any ring.
 */
const struct perf_event_header *perf_ring_preview(PerfRing *ring);

/* The next of the records that the preview has passed, or NULL. It lives until the next call for
 * any ring. */
const struct perf_event_header *perf_ring_next(PerfRing *ring);

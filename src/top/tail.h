/*
 * The latest state of one collector's file. Each read goes on where the one before stopped, so it
 * costs what the job has added. Figures are NAN where they are not known.
 */
#pragma once

#include "top/history.h"
#include "top/meter.h"

typedef struct {
    guint32 id, pid, parent; /* the parent is an id, or 0 */
    char *command;
    char *ending; /* NULL while it runs */
    double rank;
    double vsize, rss, peak_rss, pss;
    gboolean pss_is_estimate;
    double cpu_ns;
    Meter meter;
} TailProcess;

typedef struct {
    guint32 tid, process;
    char *name;
    double cpu_ns; /* by its samples */
    Meter meter;
} TailThread;

typedef struct {
    char *path;
    guint64 position; /* of its reader */
    gint64 modified_unix_ns;
    /* From its first record. */
    char *host, *command;
    gint64 start_unix_ns; /* 0 until that is read */
    guint32 collector_pid;
    guint64 collector_start_ticks;
    double rank, host_memory;
    gboolean samples_cpu;

    guint64 last_ns; /* up to which there is data, from its own start */
    char *ending;    /* NULL until the end is recorded */
    double memory, cpu_ns, process_count, thread_count;
    Meter meter;
    GHashTable *processes, *running; /* id -> TailProcess: all, and those without an ending */
    GHashTable *threads;             /* id -> TailThread, of those that have not ended */
    GHashTable *images;              /* id -> id of the process, likewise */
} Tail;

/* Reads only the first record. Fails as reader_open() does. */
Tail *tail_new(const char *path, GError **error);
void tail_free(Tail *tail);

/* Reads what is new, and adds its memory to `history`, whose time 0 is `origin_unix_ns`. */
void tail_read(Tail *tail, History *history, gint64 origin_unix_ns);

/* Its collector is gone without a word. Takes its memory out of the history. */
void tail_abandon(Tail *tail, History *history, gint64 origin_unix_ns);

/* Its `last_ns`, counted from the origin. */
guint64 tail_reach(const Tail *tail, gint64 origin_unix_ns);

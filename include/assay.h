/*
 * Timers, memory marks and traces for C and C++. Link with -lassay; there is nothing to set up.
 *
 *     void step(void)
 *     {
 *         ASSAY_SCOPE("step");
 *         ...
 *     }
 *
 * At exit the library prints a table on stderr and writes assay-timers.json. With -DASSAY_DISABLE
 * all of this compiles away, and nothing need be linked.
 *
 * Any thread may call any function, but no signal handler may. None ends the program or changes
 * errno, except where it says so: a mistake costs one warning on stderr. Names are copied, may hold
 * any bytes, and are equal if their bytes are.
 */
#ifndef ASSAY_H
#define ASSAY_H

#include <stddef.h>
#include <stdint.h>

/* Rises when something is added. Nothing is ever taken away. */
#define ASSAY_API_VERSION 1

#ifdef ASSAY_DISABLE
#define ASSAY_FUNCTION_(declaration, body) __attribute__((unused)) static inline declaration body
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"
#else
#define ASSAY_FUNCTION_(declaration, body) declaration;
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* clang-format off */

/* ---- Regions: a tree of timers, in which each is known by its path. ---- */

/*
 * ASSAY_SCOPE(name);  times the rest of the enclosing block, however that is left. The name is a
 * C string or, in C++, anything with c_str(). A literal is the fastest. Do not jump into the block
 * past it: in C, gcc does not refuse that.
 */

/* For a region that is no block. It must end on the same thread, before those around it. */
ASSAY_FUNCTION_(void assay_begin(const char *name), {})
/* With a name it also ends any region that was left open inside that one. NULL: the innermost. */
ASSAY_FUNCTION_(void assay_end(const char *name), {})

/* ---- Free timers, which may overlap each other and regions in any way. ---- */

typedef struct assay_timer assay_timer;

/*
 * The timer of that name under the thread's present region. It is valid for ever and on any thread,
 * and asking again gives the same one. NULL, which the next two ignore, if there is no room.
 */
ASSAY_FUNCTION_(assay_timer *assay_timer_get(const char *name), { return NULL; })
/* It runs for as long as it has had more starts than stops. */
ASSAY_FUNCTION_(void assay_timer_start(assay_timer *timer), {})
ASSAY_FUNCTION_(void assay_timer_stop(assay_timer *timer), {})

/* For work whose name is known only at its end: puts the time from `since` into the trace alone. */
ASSAY_FUNCTION_(uint64_t assay_moment(void), { return 0; })
ASSAY_FUNCTION_(void assay_span(const char *name, uint64_t since), {})

/* ---- Memory marks. ---- */

/* Reads the process's RSS, VSIZE and peak RSS. ASSAY_MARK(); takes "FILE:LINE" as its label. */
ASSAY_FUNCTION_(void assay_mark(const char *label), {})

/* ---- Output. ---- */

typedef enum {
    ASSAY_TABLE = 0,   /* print the table; on at first */
    ASSAY_FILE = 1,    /* write the file; on at first */
    ASSAY_VERBOSE = 2, /* log each entry into a region on stderr */
    ASSAY_TRACE = 3    /* keep a trace; see assay_write_trace() */
} assay_option;

/* The environment variable of the option's name, if it is set, overrules this. */
ASSAY_FUNCTION_(void assay_set(assay_option option, int on), {})

/* Makes this process's report now, and not at exit. */
ASSAY_FUNCTION_(void assay_report(void), {})

/*
 * Write this process's timers and marks as JSON; and its trace, as Chrome's JSON if the path ends in
 * ".json", else as Paje. They talk to no other rank. A trace that the program does not write
 * itself is written with the report, if ASSAY_FILE is on. They return 0, or -1 with errno set.
 */
ASSAY_FUNCTION_(int assay_write(const char *path), { return 0; })
ASSAY_FUNCTION_(int assay_write_trace(const char *path), { return 0; })

/* ---- Queries. A row lives as long as its table. NULL is an empty table, and a row of nothing. ---- */

typedef struct assay_table assay_table;
typedef struct assay_row assay_row;

/* Over several ranks, times are the mean of those that have the row, and calls are their sum. */
typedef enum {
    ASSAY_CALLS = 0,
    ASSAY_SECONDS = 1,        /* of the thread that spent longest in it */
    ASSAY_SELF_SECONDS = 2,   /* the same, less that thread's regions inside it */
    ASSAY_THREAD_SECONDS = 3, /* summed over threads */
    ASSAY_THREADS = 4,
    ASSAY_DEPTH = 5,          /* 0 for the first row, which is the whole run */
    ASSAY_IS_FREE = 6,        /* 1 for a free timer */
    ASSAY_IS_OPEN = 7,        /* 1 if it has not ended, and counts until now */
    ASSAY_RANKS = 8,
    ASSAY_MIN_SECONDS = 9,
    ASSAY_MAX_SECONDS = 10,
    ASSAY_MIN_RANK = 11,
    ASSAY_MAX_RANK = 12
} assay_figure;

/* All threads' timers as they are now, for assay_table_free(). NULL if there is no memory. */
ASSAY_FUNCTION_(assay_table *assay_table_now(void), { return NULL; })
ASSAY_FUNCTION_(void assay_table_free(assay_table *table), {})
/* Each row is followed by those inside it, the longest first. NULL past the last. */
ASSAY_FUNCTION_(const assay_row *assay_table_row(const assay_table *table, size_t index), { return NULL; })
/* By a path such as "step/solve"; NULL if there is none. */
ASSAY_FUNCTION_(const assay_row *assay_table_find(const assay_table *table, const char *path), { return NULL; })
/* UTF-8 on one line, in which other bytes read \xNN. */
ASSAY_FUNCTION_(const char *assay_row_name(const assay_row *row), { return ""; })
/* 0 for a figure that this version does not know. */
ASSAY_FUNCTION_(double assay_row_figure(const assay_row *row, assay_figure figure), { return 0; })

/* clang-format on */

/* ---- The rest serves the macros. ---- */

#ifdef ASSAY_DISABLE

#pragma GCC diagnostic pop
#define ASSAY_SCOPE(name) ((void)sizeof(name))
#define ASSAY_MARK() ((void)0)

#else

#ifdef __has_attribute
#if __has_attribute(noplt)
#define ASSAY_DIRECT_ __attribute__((noplt))
#endif
#endif
#ifndef ASSAY_DIRECT_
#define ASSAY_DIRECT_
#endif

typedef struct assay_scope assay_scope;

/* `site` is a static pointer, NULL at first, that always comes with the same name. */
ASSAY_DIRECT_ assay_scope *assay_scope_enter_at(const void **site, const void *frame,
                                                const char *name);
ASSAY_DIRECT_ assay_scope *assay_scope_enter(const void *frame, const char *name);
ASSAY_DIRECT_ void assay_scope_leave(assay_scope *scope);

__attribute__((unused, always_inline)) static inline void assay_leave_(assay_scope *const *scope)
{
    assay_scope_leave(*scope);
}

#define ASSAY_PASTE_(a, b) a##b
#define ASSAY_SCOPE_(name, id)                                                                   \
    static const void *ASSAY_PASTE_(assay_site_, id);                                            \
    __attribute__((unused, cleanup(assay_leave_))) assay_scope *const ASSAY_PASTE_(assay_scope_, \
                                                                                   id) =         \
        __builtin_constant_p(name)                                                               \
            ? assay_scope_enter_at(&ASSAY_PASTE_(assay_site_, id), __builtin_frame_address(0),   \
                                   ASSAY_TEXT_(name))                                            \
            : assay_scope_enter(__builtin_frame_address(0), ASSAY_TEXT_(name))
#define ASSAY_SCOPE(name) ASSAY_SCOPE_(name, __COUNTER__)

#define ASSAY_QUOTE_(line) #line
#define ASSAY_MARK_(line) assay_mark(__FILE__ ":" ASSAY_QUOTE_(line))
#define ASSAY_MARK() ASSAY_MARK_(__LINE__)

#endif

#ifdef __cplusplus
}

inline const char *assay_text_(const char *text)
{
    return text;
}

template <class Text> auto assay_text_(const Text &text) -> decltype(text.c_str())
{
    return text.c_str();
}

#define ASSAY_TEXT_(name) assay_text_(name)
#else
#define ASSAY_TEXT_(name) (name)
#endif

#endif

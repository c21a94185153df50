#include "symbols/crew.h"

#include "base/containers.h"

#define MOST_THREADS 8
/* A few milliseconds of work; for less, a thread and its libdw handle do not pay. */
#define LEAST_BYTES_A_THREAD ((guint64)2 << 20)
/* A skeleton does not tell the size of its unit. */
#define BYTES_A_UNIT ((guint64)4 << 10)

struct Crew {
    const BinaryFiles *files;
    const SymbolTable *symbols;
    GPtrArray *members; /* DebugInfo, one for each thread; the first is the caller's */
};

typedef struct {
    GPtrArray *shares;
    gint next;
    GAsyncQueue *resolved; /* Share */
} Job;

typedef struct {
    Job *job;
    DebugInfo *info;
    GThread *thread;
} Helper;

static DebugInfo *member(Crew *crew, guint index, GError **error)
{
    if (index < crew->members->len)
        return crew->members->pdata[index];
    DebugInfo *info = debug_info_new(crew->files, crew->symbols, DIE_FOR_NAMES, error);
    return info ? ptr_array_append(crew->members, info) : NULL;
}

Crew *crew_new(const BinaryFiles *files, const SymbolTable *symbols, GError **error)
{
    Crew *crew = g_new(Crew, 1);
    *crew = (Crew){files, symbols, g_ptr_array_new_with_free_func((GDestroyNotify)debug_info_free)};
    if (!member(crew, 0, error))
        g_clear_pointer(&crew, crew_free);
    return crew;
}

void crew_free(Crew *crew)
{
    g_ptr_array_unref(crew->members);
    g_free(crew);
}

/* FALSE if all shares are taken. */
static gboolean resolve_next(Job *job, DebugInfo *info)
{
    guint index = g_atomic_int_add(&job->next, 1);
    if (index >= job->shares->len)
        return FALSE;
    debug_info_resolve(info, job->shares->pdata[index]);
    g_async_queue_push(job->resolved, job->shares->pdata[index]);
    return TRUE;
}

static gpointer help(gpointer data)
{
    Helper *helper = data;
    while (resolve_next(helper->job, helper->info))
        continue;
    return NULL;
}

static guint threads_for(const GPtrArray *shares)
{
    guint64 bytes = 0;
    foreach(const Share, share, shares)
        bytes += share->unit_size + BYTES_A_UNIT;
    guint64 worthwhile = MIN(bytes / LEAST_BYTES_A_THREAD, shares->len);
    return worthwhile > 1 ? MIN(worthwhile, MIN(g_get_num_processors(), MOST_THREADS)) : 1;
}

/* Returns how many it set up. Where threads are forbidden, the caller's does all the work. */
static guint start_helpers(Crew *crew, Job *job, Helper *helpers)
{
    guint count = 0, wanted = threads_for(job->shares) - 1;
    while (count < wanted && (helpers[count].info = member(crew, count + 1, NULL)))
        helpers[count++].job = job;
    for (guint i = 0; i < count; i++)
        helpers[i].thread = g_thread_try_new("names", help, &helpers[i], NULL);
    return count;
}

static void deliver(Share *share, DebugFramesFound found, gpointer data)
{
    SourceFrame *frames = (SourceFrame *)share->frames->data;
    for (guint i = 0; i < share->indexes->len; i++) {
        guint count = g_array_index(share->frame_counts, guint, i);
        found(g_array_index(share->indexes, gsize, i), frames, count, data);
        frames += count;
    }
    g_clear_pointer(&share->frames, g_array_unref);
}

static int larger_first(gconstpointer left, gconstpointer right)
{
    return COMPARE((*(Share *const *)right)->unit_size, (*(Share *const *)left)->unit_size);
}

void crew_resolve(Crew *crew, const guint64 *addresses, gsize count, DebugFramesFound found,
                  gpointer data)
{
    DebugInfo *own = crew->members->pdata[0];
    g_autofree Share **owners = g_new0(Share *, count);
    g_autoptr(GPtrArray) shares =
        shares_find(debug_info_reader(own)->own, addresses, count, owners);
    g_ptr_array_sort(shares, larger_first); /* so that the threads end together */
    g_autoptr(GAsyncQueue) resolved = g_async_queue_new();
    Job job = {shares, 0, resolved};
    Helper helpers[MOST_THREADS];
    guint helper_count = start_helpers(crew, &job, helpers);

    for (gsize i = 0; i < count; i++)
        if (!owners[i])
            found(i, &(SourceFrame){0}, 1, data);
    for (guint left = shares->len; left; left--) {
        if (g_async_queue_length(resolved) <= 0)
            resolve_next(&job, own);
        deliver(g_async_queue_pop(resolved), found, data);
    }
    for (guint i = 0; i < helper_count; i++)
        if (helpers[i].thread)
            g_thread_join(helpers[i].thread);
}

const char *crew_warning(const Crew *crew)
{
    const char *first = NULL;
    foreach(const DebugInfo, info, crew->members) {
        const char *warning = debug_info_warning(info);
        if (warning && (!first || strcmp(warning, first) < 0))
            first = warning;
    }
    return first;
}

#include "proc/census_parts.h"
#include "proc/claims.h"

#include <unistd.h>

#define BUDGET_PARTS 100
#define MILD_SLOWDOWN 4
#define LONGEST_WAIT (5 * SECOND)
/* While no cheap counter shows a change. Two changes can cancel out. */
#define SETTLED_BUDGET_PARTS 2000
#define SHORTEST_SETTLED_WAIT SECOND

/* Other ranks change our share of a file unseen, so one of this size is read again and again. */
#define LEAST_EXPOSED ((guint64)16 << 20)
#define LEAST_URGENT ((guint64)4 << 20)
#define MOST_CLAIMS 64
/* The clock that stamps files is up to a tick behind. */
#define STAMP_LAG (10 * MILLISECOND)

static guint hash_id(gconstpointer id)
{
    return g_int64_hash(&((const RamFileId *)id)->inode);
}

static void free_file(gpointer data)
{
    HeldFile *file = data;
    if (file->claim >= 0)
        close(file->claim);
    g_free(file->path);
    g_free(file);
}

static void free_share(gpointer share)
{
    g_array_unref(((CensusShare *)share)->ranges);
    g_free(share);
}

Census *census_new(guint64 start_ns, const char *job)
{
    Census *census = g_new(Census, 1);
    guint64 start = start_ns ? clock_ns(CLOCK_REALTIME) - (now_ns() - start_ns) - STAMP_LAG : 0;
    *census =
        (Census){.start_unix_ns = start,
                 .job = g_strdup(job),
                 .devices = ram_devices_new(),
                 .files = g_hash_table_new_full(hash_id, ids_equal, NULL, free_file),
                 .shares = g_hash_table_new_full(NULL, NULL, NULL, free_share),
                 .mappings = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref),
                 .marks = {{.unix_ns = start}, {.unix_ns = start}}};
    return census;
}

void census_free(Census *census)
{
    ram_devices_free(census->devices);
    g_hash_table_unref(census->files);
    g_hash_table_unref(census->shares);
    g_hash_table_unref(census->mappings);
    g_free(census->job);
    g_free(census);
}

static CensusShare *share_of(Census *census, pid_t pid)
{
    CensusShare *share = g_hash_table_lookup(census->shares, GINT_TO_POINTER(pid));
    if (!share) {
        share = g_new0(CensusShare, 1);
        share->ranges = g_array_new(FALSE, FALSE, sizeof(CensusRange));
        g_hash_table_insert(census->shares, GINT_TO_POINTER(pid), share);
    }
    return share;
}

static gboolean set_claim(Census *census, HeldFile *held, gboolean is_wanted)
{
    census->claims -= held->claim >= 0;
    if (is_wanted && held->claim < 0 && census->claims < MOST_CLAIMS) {
        held->claim = claim_take(census->job, held->id);
    } else if (!is_wanted && held->claim >= 0) {
        close(held->claim);
        held->claim = -1;
    }
    census->claims += held->claim >= 0;
    return held->claim >= 0;
}

/* One rank counts the whole of a file whose size is known. Any other file is divided as PSS is. */
static guint64 part_among_ranks(Census *census, HeldFile *held, guint64 whole, guint64 written)
{
    guint64 pss = held->now.pss, last_pss = held->last_pss;
    held->last_pss = pss;
    gboolean is_known = held->now.is_reached || held->now.most_shared_huge;
    if (set_claim(census, held, is_known && whole >= LEAST_CHANGE)) {
        if (held->now.is_mapped)
            census->total.lent += excess_of(whole, MAX(held->now.most_rss, written));
        return whole;
    }
    guint64 used = MAX(whole, held->now.most_rss), part = held->now.is_mapped ? pss : whole;
    if (used >= LEAST_CHANGE && claim_is_taken(census->job, held->id))
        part = held->now.most_shared_huge && !held->now.is_reached ? pss : 0;
    census->total.ceded += excess_of(used, part);
    census->exposed += used >= LEAST_EXPOSED ? used : 0;
    /* The others need a turn to see that their parts have shrunk. */
    if (used >= LEAST_EXPOSED && pss < held->now.most_rss)
        part = MIN(part, last_pss);
    return MIN(part, whole);
}

static void count_file(Census *census, HeldFile *held, const Watcher *watcher, guint64 written)
{
    guint64 mapped = held->now.pss + held->now.most_shared_huge;
    /* A file that is out of reach keeps its pages for as long as it is mapped. */
    guint64 bytes = held->now.is_reached ? held->bytes : MAX(held->bytes, mapped);
    bytes = excess_of(bytes, held->before);
    if (census->job)
        bytes = part_among_ranks(census, held, bytes, written);
    census->total.bytes += bytes;
    held->now.counted = held->now.weight ? MIN(bytes, MAX(mapped, held->now.most_rss)) : 0;
    const WatchedProcess *holder = watcher_find(watcher, held->holder);
    if (!holder || !watched_runs(holder))
        holder = watcher->root;
    if (holder && bytes > held->now.counted)
        share_of(census, holder->pid)->bytes += bytes - held->now.counted;
}

static void share_mappings(Census *census, pid_t pid, const GArray *mappings)
{
    foreach_value(const RamMapping, mapping, mappings) {
        RamFileId id = owner_of(mapping);
        const HeldFile *held = g_hash_table_lookup(census->files, &id);
        if (!held || !held->now.weight || !weight_of(mapping))
            continue;
        guint64 bytes = (double)held->now.counted * weight_of(mapping) / held->now.weight;
        CensusShare *share = share_of(census, pid);
        share->bytes += bytes;
        share->private_huge += mapping->is_huge && mapping->is_private ? bytes : 0;
        CensusRange range = {mapping->start, mapping->end, (double)bytes / mapping->rss,
                             mapping->is_huge};
        g_array_append_val(share->ranges, range);
    }
}

static Signs read_signs(const Watcher *watcher)
{
    Signs signs = {.host = ram_files_of_host()};
    foreach(const WatchedProcess, process, watcher->processes) {
        signs.faults += process->stat.faults;
        signs.mapped += mapped_by(process);
        signs.most_mapped = MAX(signs.most_mapped, mapped_by(process));
        signs.huge += process->memory.huge;
        signs.most_huge = MAX(signs.most_huge, process->memory.huge);
    }
    return signs;
}

static guint64 least_change(guint64 memory)
{
    return MAX(LEAST_CHANGE, memory / 200);
}

static gboolean is_gone(G_GNUC_UNUSED gpointer id, gpointer file, gpointer census)
{
    HeldFile *held = file;
    if (held->now.is_reached || held->now.is_mapped)
        return FALSE;
    set_claim(census, held, FALSE);
    return TRUE;
}

/* Less what went to storage. */
static guint64 written_by(Watcher *watcher)
{
    ProcIo io = watcher_usage(watcher).io;
    return excess_of(io.written_chars, io.written_bytes);
}

/* Files are looked at after the counters, so what they have gained may show in those only later. */
static guint64 grown_ahead(const Census *census, guint64 written, Signs signs)
{
    Mark last = census->marks[0];
    guint64 counted =
        excess_of(excess_of(written, last.written), last.ahead) +
        excess_of(signs.mapped + signs.huge, census->signs.mapped + census->signs.huge);
    return excess_of(census->grown - last.grown, counted);
}

static void take(Census *census, Watcher *watcher, guint64 memory, gboolean lists_mappings)
{
    budget_begin(&census->budget);
    budget_begin(&census->settled_budget);
    guint64 begun_unix_ns = clock_ns(CLOCK_REALTIME) - STAMP_LAG;
    Signs signs = read_signs(watcher);
    if (lists_mappings) {
        g_hash_table_remove_all(census->mappings);
        if (signs.mapped + signs.huge >= least_change(memory))
            census_list_mappings(census, watcher);
        census->listed = signs;
    }
    guint64 written = written_by(watcher);
    census_search(census, watcher, written, signs.mapped + signs.huge);
    g_hash_table_foreach_remove(census->files, is_gone, census);

    GHashTableIter all;
    gpointer key, value;
    g_hash_table_remove_all(census->shares);
    census->total = (CensusTotal){0};
    census->exposed = 0;
    for (g_hash_table_iter_init(&all, census->files); g_hash_table_iter_next(&all, NULL, &value);)
        count_file(census, value, watcher, written);
    for (g_hash_table_iter_init(&all, census->mappings);
         g_hash_table_iter_next(&all, &key, &value);)
        share_mappings(census, GPOINTER_TO_INT(key), value);
    census->carried = census->total.bytes;
    Mark mark = {begun_unix_ns, census->grown, written, grown_ahead(census, written, signs)};
    census->signs = signs;
    census->marks[1] = census->marks[0];
    census->marks[0] = mark;
    budget_end_within(&census->budget, BUDGET_PARTS, LONGEST_WAIT);
    census->mild_ns =
        now_ns() + MIN(excess_of(census->budget.next_ns, now_ns()) * MILD_SLOWDOWN, LONGEST_WAIT);
    if (!lists_mappings)
        return;
    budget_end(&census->settled_budget, SETTLED_BUDGET_PARTS);
    census->settled_budget.next_ns =
        MAX(census->settled_budget.next_ns, now_ns() + SHORTEST_SETTLED_WAIT);
}

void census_take(Census *census, Watcher *watcher, guint64 memory)
{
    take(census, watcher, memory, TRUE);
}

static gboolean has_lost_holder(const Census *census, const Watcher *watcher, guint64 least)
{
    GHashTableIter all;
    gpointer pid, share;
    for (g_hash_table_iter_init(&all, census->shares);
         g_hash_table_iter_next(&all, &pid, &share);) {
        const WatchedProcess *process = watcher_find(watcher, GPOINTER_TO_INT(pid));
        if (((CensusShare *)share)->bytes >= least && (!process || !watched_runs(process)))
            return TRUE;
    }
    return FALSE;
}

static gboolean have_mappings_changed(const Census *census, const Watcher *watcher, Signs now,
                                      guint64 memory)
{
    guint64 least = least_change(memory);
    return distance_between(now.mapped, census->listed.mapped) >= least ||
           distance_between(now.huge, census->listed.huge) >= least ||
           census->exposed > memory / 10 || has_lost_holder(census, watcher, least);
}

/* Pages are new only if the host has gained as many, and any that it has lost may be ours. */
static void carry(Census *census, Signs now)
{
    Signs then = census->signs;
    guint64 gained =
        MIN(excess_of(now.most_mapped, then.most_mapped), excess_of(now.host, then.host)) +
        excess_of(now.most_huge, then.most_huge);
    guint64 lost = excess_of(then.host, now.host) + excess_of(then.most_huge, now.most_huge);
    /* Another job may have gained them at the same time, so a census that is near is awaited. */
    gboolean must_guess = !census->job && census->budget.next_ns > now_ns() + SECOND;
    census->carried = excess_of(census->total.bytes + (must_guess ? gained : 0), lost);
    census->total.awaited = must_guess ? 0 : gained;
}

void census_update(Census *census, Watcher *watcher, guint64 memory)
{
    Signs signs = read_signs(watcher), then = census->signs;
    guint64 now = now_ns(), least = least_change(memory);
    gboolean is_remapped = have_mappings_changed(census, watcher, signs, memory);
    gboolean has_risen = signs.host >= then.host + least;
    /* On a busy host most changes are of other jobs, so one that only wrote little can wait. */
    gboolean is_stale = is_remapped ||
                        (has_risen && written_by(watcher) >= census->marks[0].written + least) ||
                        (signs.host + least <= then.host && census->total.bytes >= least);
    gboolean is_old = now >= census->settled_budget.next_ns;
    gboolean has_faulted =
        distance_between(signs.faults, census->listed.faults) * getpagesize() >= least;
    /* What is written to files is not carried forward, and a kill may come before the budget. */
    gboolean is_urgent = MIN(excess_of(signs.host, then.host),
                             excess_of(written_by(watcher), census->marks[0].written)) >=
                         MAX(LEAST_URGENT, memory / 25);
    if (is_old || is_urgent || (is_stale && now >= census->budget.next_ns) ||
        (has_risen && now >= census->mild_ns))
        take(census, watcher, memory, is_old || is_remapped || has_faulted);
    else if (is_stale)
        carry(census, signs);
    else
        census->carried = census->total.bytes;
}

CensusTotal census_total(const Census *census)
{
    return (CensusTotal){census->carried, census->total.ceded,
                         MIN(census->total.lent, census->carried), census->total.awaited};
}

const CensusShare *census_share(const Census *census, pid_t pid)
{
    static const CensusShare none = {0};
    const CensusShare *share = g_hash_table_lookup(census->shares, GINT_TO_POINTER(pid));
    return share ? share : &none;
}

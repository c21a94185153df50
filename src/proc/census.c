#include "proc/census.h"

#include "proc/claims.h"

#include <unistd.h>

#define BUDGET_PARTS 100
#define LONGEST_WAIT (5 * SECOND)
/* While no cheap counter shows a change. Two changes can cancel out. */
#define SETTLED_BUDGET_PARTS 2000
#define SHORTEST_SETTLED_WAIT SECOND

#define LEAST_CHANGE ((guint64)1 << 20)
/* Other ranks change our share of a file unseen, so one of this size is read again and again. */
#define LEAST_EXPOSED ((guint64)16 << 20)
#define MOST_CLAIMS 64
/* The clock that stamps files is up to a tick behind. */
#define STAMP_LAG (10 * MILLISECOND)
#define AGENT_SEGMENT "/memfd:assay (deleted)"

typedef struct {
    RamFileId id;
    char *path;     /* by which it can be found once it is closed; or NULL */
    pid_t holder;   /* answers for the pages that nobody maps */
    guint64 bytes;  /* when it was last reached */
    guint64 before; /* the part of that which was there before the tree */
    guint64 last_pss;
    int claim; /* or -1 */
    gboolean was_reached;
    /* What this census has found. */
    struct {
        gboolean is_reached, is_mapped;
        guint64 pss, most_rss, most_shared_huge; /* the latter two: in any one process */
        guint64 weight;                          /* of all its mappings */
        guint64 counted;                         /* of the mapped pages */
    } now;
    pid_t mapper; /* whose mappings are being added up in the next two */
    guint64 mapper_rss, mapper_shared_huge;
} HeldFile;

/* The counters that tell of a change. */
typedef struct {
    guint64 host;
    guint64 mapped, most_mapped, huge, most_huge; /* of the tree, and of its largest process */
} Signs;

struct Census {
    guint64 start_unix_ns;
    char *job;
    RamDevices *devices;
    GHashTable *files;  /* of HeldFile, by id */
    GHashTable *shares; /* of CensusShare, by pid */
    guint claims;
    CensusTotal total;
    guint64 carried; /* total.bytes, as of the latest look */
    guint64 exposed;
    Signs signs;
    guint64 taken_unix_ns, written; /* what the tree had written by then, and not to storage */
    guint64 grown;                  /* the files that were reached, since the census before */
    Budget budget, settled_budget;
};

typedef struct {
    Census *census;
    pid_t pid;
    guint64 added; /* the most that the tree can have put into files */
} Finder;

static guint hash_id(gconstpointer id)
{
    return g_int64_hash(&((const RamFileId *)id)->inode);
}

static gboolean ids_equal(gconstpointer a, gconstpointer b)
{
    return memcmp(a, b, sizeof(RamFileId)) == 0;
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
    *census = (Census){.start_unix_ns = start,
                       .job = g_strdup(job),
                       .devices = ram_devices_new(),
                       .files = g_hash_table_new_full(hash_id, ids_equal, NULL, free_file),
                       .shares = g_hash_table_new_full(NULL, NULL, NULL, free_share),
                       .taken_unix_ns = start};
    return census;
}

void census_free(Census *census)
{
    ram_devices_free(census->devices);
    g_hash_table_unref(census->files);
    g_hash_table_unref(census->shares);
    g_free(census->job);
    g_free(census);
}

static HeldFile *hold(Census *census, RamFileId id)
{
    HeldFile *held = g_hash_table_lookup(census->files, &id);
    if (!held) {
        held = g_new(HeldFile, 1);
        *held = (HeldFile){.id = id, .claim = -1};
        g_hash_table_insert(census->files, &held->id, held);
    }
    return held;
}

/* `path` may be NULL, and the finder's pid 0. */
static void reach(const Finder *finder, const RamFile *file, const char *path)
{
    Census *census = finder->census;
    HeldFile *held = hold(census, file->id);
    if (held->now.is_reached)
        return;
    if (!held->was_reached && file->born_ns < census->start_unix_ns)
        held->bytes = held->before =
            excess_of(file->bytes, file->changed_ns < census->start_unix_ns ? 0 : finder->added);
    census->grown += excess_of(file->bytes, held->bytes);
    held->bytes = file->bytes;
    held->before = MIN(held->before, file->bytes);
    held->was_reached = held->now.is_reached = TRUE;
    held->holder = finder->pid ? finder->pid : held->holder;
    if (path && file->is_linked && path != held->path) {
        g_free(held->path);
        held->path = g_strdup(path);
    }
}

static void on_open_file(const RamFile *file, const char *descriptor, gpointer finder)
{
    g_autofree char *path = file->is_linked ? g_file_read_link(descriptor, NULL) : NULL;
    reach(finder, file, path);
}

static gboolean reach_at(const Finder *finder, RamFileId id, const char *path, gboolean is_lasting)
{
    RamFile file;
    if (!ram_file_at(finder->census->devices, finder->pid ? finder->pid : getpid(), path, &file) ||
        !ids_equal(&file.id, &id))
        return FALSE;
    reach(finder, &file, is_lasting ? path : NULL);
    return TRUE;
}

/* Private huge pages are anonymous, and no part of the file that they were mapped from. */
static RamFileId owner_of(const RamMapping *mapping)
{
    gboolean is_apart = mapping->is_huge && mapping->is_private;
    return (RamFileId){is_apart ? ~mapping->id.device : mapping->id.device, mapping->id.inode};
}

static guint64 weight_of(const RamMapping *mapping)
{
    return mapping->is_huge ? mapping->rss : mapping->pss;
}

static void add_mapping(const Finder *finder, const RamMapping *mapping)
{
    HeldFile *held = hold(finder->census, owner_of(mapping));
    gboolean is_first = !held->now.is_mapped;
    if (is_first || held->mapper != finder->pid)
        held->mapper_rss = held->mapper_shared_huge = 0;
    held->mapper = finder->pid;
    held->mapper_rss += mapping->rss;
    held->mapper_shared_huge += mapping->is_huge ? mapping->rss - mapping->pss : 0;
    held->now.is_mapped = TRUE;
    held->now.pss += mapping->pss;
    held->now.weight += weight_of(mapping);
    held->now.most_rss = MAX(held->now.most_rss, held->mapper_rss);
    held->now.most_shared_huge = MAX(held->now.most_shared_huge, held->mapper_shared_huge);
    if (!is_first || held->now.is_reached)
        return;
    held->holder = finder->pid;
    /* The link is for the privileged. Ranks do without, and so divide their windows evenly. */
    g_autofree char *link =
        g_strdup_printf("/proc/%d/map_files/%" G_GINT64_MODIFIER "x-%" G_GINT64_MODIFIER "x",
                        finder->pid, mapping->start, mapping->end);
    if (!reach_at(finder, held->id, mapping->path, TRUE) && !finder->census->job)
        reach_at(finder, held->id, link, FALSE);
}

/* NULL if they cannot be read. */
static GArray *read_mappings(const Finder *finder, pid_t thread)
{
    g_autofree char *smaps = proc_read(thread, "smaps", NULL);
    GArray *mappings = smaps ? ram_mappings_parse(finder->census->devices, thread, smaps) : NULL;
    for (guint i = mappings ? mappings->len : 0; i-- > 0;) {
        const RamMapping *mapping = &g_array_index(mappings, RamMapping, i);
        if (g_str_equal(mapping->path, AGENT_SEGMENT))
            g_array_remove_index_fast(mappings, i);
        else
            add_mapping(finder, mapping);
    }
    return mappings;
}

static void find_segments(Finder finder, const Watcher *watcher)
{
    g_autoptr(GArray) segments = ram_sysv_segments();
    foreach_value(const SysvSegment, segment, segments) {
        finder.pid = watcher_find(watcher, segment->creator) ? segment->creator : 0;
        if (finder.pid || g_hash_table_contains(finder.census->files, &segment->file.id))
            reach(&finder, &segment->file, NULL);
    }
}

typedef struct {
    const Census *census;
    GHashTable *files; /* of RamFile, by path */
    guint64 length;
} Strays;

static void on_stray(const RamFile *file, const char *path, gpointer data)
{
    Strays *strays = data;
    if (file->user != geteuid() || file->changed_ns < strays->census->taken_unix_ns ||
        g_hash_table_contains(strays->census->files, &file->id) ||
        g_hash_table_contains(strays->files, path))
        return;
    RamFile *copy = g_new(RamFile, 1);
    *copy = *file;
    g_hash_table_insert(strays->files, g_strdup(path), copy);
    strays->length += MIN(file->length, file->bytes);
}

/*
 * Files that were written and closed between two censuses. The kernel does not say by whom, so they
 * are the tree's only if together they are about as long as what it wrote to no known place.
 */
static void find_strays(const Finder *finder, guint64 written)
{
    Census *census = finder->census;
    g_autoptr(GHashTable) folders = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_hash_table_add(folders, g_strdup("/dev/shm"));
    g_hash_table_add(folders, g_strdup(g_get_tmp_dir()));
    g_hash_table_add(folders, g_get_current_dir());
    GHashTableIter all;
    gpointer key, value;
    for (g_hash_table_iter_init(&all, census->files); g_hash_table_iter_next(&all, NULL, &value);)
        if (((HeldFile *)value)->path)
            g_hash_table_add(folders, g_path_get_dirname(((HeldFile *)value)->path));
    g_autoptr(GHashTable) files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    Strays strays = {census, files, 0};
    for (g_hash_table_iter_init(&all, folders); g_hash_table_iter_next(&all, &key, NULL);)
        ram_files_under(census->devices, key, on_stray, &strays);
    if (strays.length < written / 4 * 3 || strays.length > written / 4 * 5)
        return;
    for (g_hash_table_iter_init(&all, files); g_hash_table_iter_next(&all, &key, &value);)
        reach(finder, value, key);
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
    else if (used >= LEAST_EXPOSED && pss < held->now.most_rss)
        part = MIN(pss, last_pss); /* the others need a turn to see that their parts have shrunk */
    census->exposed += used >= LEAST_EXPOSED ? used : 0;
    census->total.ceded += excess_of(used, part);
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
        const HeldFile *held = hold(census, owner_of(mapping));
        if (!weight_of(mapping))
            continue;
        guint64 bytes = (double)held->now.counted * weight_of(mapping) / held->now.weight;
        CensusShare *share = share_of(census, pid);
        share->bytes += bytes;
        share->private_huge += mapping->is_huge && mapping->is_private ? bytes : 0;
        CensusRange range = {mapping->start, mapping->end, (double)bytes / mapping->rss};
        g_array_append_val(share->ranges, range);
    }
}

static guint64 mapped_by(const WatchedProcess *process)
{
    return excess_of(process->memory.shared, process->agent_bytes);
}

static Signs read_signs(const Watcher *watcher)
{
    Signs signs = {.host = ram_files_of_host()};
    foreach(const WatchedProcess, process, watcher->processes) {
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

/* Returns the mappings that it has read, by pid. */
static GHashTable *search_processes(Finder finder, const Watcher *watcher, gboolean with_mappings)
{
    GHashTable *mappings = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    foreach(const WatchedProcess, process, watcher->processes) {
        if (!process->memory.vsize)
            continue;
        pid_t thread = proc_live_thread(process->pid, &process->stat);
        finder.pid = process->pid;
        ram_files_open_in(finder.census->devices, thread, on_open_file, &finder);
        guint64 mapped = mapped_by(process) + process->memory.huge;
        if (!with_mappings || !mapped)
            continue;
        GArray *own = read_mappings(&finder, thread);
        if (own) {
            g_hash_table_insert(mappings, GINT_TO_POINTER(process->pid), own);
        } else if (proc_is_closed(&process->stat)) {
            /* For all we can tell, those that are closed to us map the same pages. */
            HeldFile *held = hold(finder.census, (RamFileId){0, 0});
            held->now.is_mapped = TRUE;
            held->now.pss = MAX(held->now.pss, mapped);
            held->holder = process->pid;
        }
    }
    return mappings;
}

void census_take(Census *census, Watcher *watcher, guint64 memory)
{
    budget_begin(&census->budget);
    budget_begin(&census->settled_budget);
    guint64 begun_unix_ns = clock_ns(CLOCK_REALTIME) - STAMP_LAG;
    Signs signs = read_signs(watcher);
    ProcIo io = watcher_usage(watcher).io;
    guint64 written = excess_of(io.written_chars, io.written_bytes);
    Finder finder = {census, 0, written + signs.mapped + signs.huge};
    GHashTableIter all;
    gpointer key, value;
    for (g_hash_table_iter_init(&all, census->files); g_hash_table_iter_next(&all, NULL, &value);)
        memset(&((HeldFile *)value)->now, 0, sizeof((HeldFile *)value)->now);
    census->grown = 0;

    g_autoptr(GHashTable) mappings =
        search_processes(finder, watcher, signs.mapped + signs.huge >= least_change(memory));
    for (g_hash_table_iter_init(&all, census->files); g_hash_table_iter_next(&all, NULL, &value);) {
        HeldFile *held = value;
        if (!held->now.is_reached && held->path && !reach_at(&finder, held->id, held->path, TRUE))
            g_clear_pointer(&held->path, g_free);
    }
    find_segments(finder, watcher);
    guint64 unplaced = excess_of(written, census->written + census->grown);
    if (census->start_unix_ns && unplaced >= LEAST_CHANGE)
        find_strays(&finder, unplaced);
    g_hash_table_foreach_remove(census->files, is_gone, census);

    g_hash_table_remove_all(census->shares);
    census->total = (CensusTotal){0};
    census->exposed = 0;
    for (g_hash_table_iter_init(&all, census->files); g_hash_table_iter_next(&all, NULL, &value);)
        count_file(census, value, watcher, written);
    for (g_hash_table_iter_init(&all, mappings); g_hash_table_iter_next(&all, &key, &value);)
        share_mappings(census, GPOINTER_TO_INT(key), value);
    census->carried = census->total.bytes;
    census->signs = signs;
    census->written = written;
    census->taken_unix_ns = begun_unix_ns;
    budget_end_within(&census->budget, BUDGET_PARTS, LONGEST_WAIT);
    budget_end(&census->settled_budget, SETTLED_BUDGET_PARTS);
    census->settled_budget.next_ns =
        MAX(census->settled_budget.next_ns, now_ns() + SHORTEST_SETTLED_WAIT);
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

gboolean census_is_stale(const Census *census, const Watcher *watcher, guint64 memory)
{
    Signs now = read_signs(watcher), then = census->signs;
    guint64 least = least_change(memory);
    return distance_between(now.host, then.host) >= least ||
           distance_between(now.mapped, then.mapped) >= least ||
           distance_between(now.huge, then.huge) >= least || census->exposed > memory / 10 ||
           has_lost_holder(census, watcher, least);
}

/* Pages are new only if the host has gained as many, and any that it has lost may be ours. */
static guint64 carry(const Census *census, Signs now)
{
    Signs then = census->signs;
    guint64 gained =
        MIN(excess_of(now.most_mapped, then.most_mapped), excess_of(now.host, then.host)) +
        excess_of(now.most_huge, then.most_huge);
    guint64 lost = excess_of(then.host, now.host) + excess_of(then.most_huge, now.most_huge);
    return excess_of(census->total.bytes + (census->job ? 0 : gained), lost);
}

void census_update(Census *census, Watcher *watcher, guint64 memory)
{
    gboolean is_stale = census_is_stale(census, watcher, memory);
    if (now_ns() >= (is_stale ? census->budget : census->settled_budget).next_ns)
        census_take(census, watcher, memory);
    else
        census->carried = is_stale ? carry(census, read_signs(watcher)) : census->total.bytes;
}

CensusTotal census_total(const Census *census)
{
    return (CensusTotal){census->carried, census->total.ceded,
                         MIN(census->total.lent, census->carried)};
}

const CensusShare *census_share(const Census *census, pid_t pid)
{
    static const CensusShare none = {0};
    const CensusShare *share = g_hash_table_lookup(census->shares, GINT_TO_POINTER(pid));
    return share ? share : &none;
}

/* Shares out a tree's memory among the stacks that allocated or mapped it. */
#include "collect/tree/tree.h"

#include "proc/remote.h"

#include <errno.h>
#include <unistd.h>

#define SCAN_BUDGET_PARTS 100
#define LONGEST_SCAN_WAIT (5 * SECOND)
/* A scan of so much less could name the wrong holder. Such steps are few and need no budget. */
#define OUTGROWN 1.5
#define LEAST_OUTGROWN (16 << 20)
/* For one process: at most so many small blocks, and about so many probes into large ones. */
#define MOST_SMALL_BLOCKS 2048
#define PROBES 1024
#define FEWEST_PROBES 4

typedef struct {
    const LiveBlock *block;
    Residency residency;
    double absent;
} MeasuredBlock;

typedef struct {
    TreeProcess *process;
    GArray *measured_blocks;
    Residency total;
    const CensusShare *share;
    double estimated;        /* the part of total.own that was scaled up from small blocks */
    guint64 anonymous, file; /* not yet given to a stack */
    double scale;            /* takes back what the process has gained since the look */
    guint64 given;
} ProcessScan;

static gboolean is_scanned(const TreeProcess *process)
{
    return process->image && process->image->drain && process->watched.memory.rss &&
           process->settings->heap_mode != HEAP_MODE_OFF;
}

static gboolean is_small(const LiveBlock *block)
{
    return !(block->flags & BLOCK_MARKED) && block->size < HEAP_GAP;
}

static const CensusRange *range_of(const ProcessScan *scan, const LiveBlock *block)
{
    const GArray *ranges = block->flags & BLOCK_MARKED ? NULL : scan->share->ranges;
    for (guint i = 0; ranges && i < ranges->len; i++) {
        const CensusRange *range = &g_array_index(ranges, CensusRange, i);
        if (range->start < block->address + block->size && block->address < range->end)
            return range;
    }
    return NULL;
}

/* Of the file pages in a block. Those of a file on a disk can be dropped, so none count. */
static double counted_part(const ProcessScan *scan, const LiveBlock *block)
{
    const CensusRange *range = range_of(scan, block);
    return range ? range->counted : 0;
}

/* Hugetlb pages are told apart, since most limits leave them out. */
static guint32 stack_of(const ProcessScan *scan, const LiveBlock *block)
{
    const CensusRange *range = scan->process->watched.memory.huge ? range_of(scan, block) : NULL;
    return range && range->is_huge ? journal_stack(scan->process->journal, block->stack, 0,
                                                   ASSAY__MARKER__MARKER_HUGETLB)
                                   : block->stack;
}

static void measure(ProcessScan *scan, const GArray *blocks, int pagemap)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(now_ns());
    const LiveBlock *first = (const LiveBlock *)blocks->data, *end = first + blocks->len;
    guint small_count = 0, large_count = 0;
    double large_bytes = 0;
    for (const LiveBlock *block = first; block < end; block++) {
        small_count += is_small(block);
        large_count += block->size >= HEAP_GAP;
        large_bytes += block->size >= HEAP_GAP ? block->size : 0;
    }
    guint stride = small_count / MOST_SMALL_BLOCKS + 1, turn = g_rand_int(random) % stride;
    for (const LiveBlock *block = first; block < end; block++) {
        if (!block->size || (is_small(block) && turn++ % stride))
            continue;
        /* Half of the probes go by count and half by size, lest a vast reservation take all. */
        double part =
            block->size >= HEAP_GAP ? 0.5 / large_count + 0.5 * block->size / large_bytes : 0;
        Residency found =
            pagemap_measure(pagemap, block->address, block->size, block->flags & BLOCK_PRIVATE,
                            MAX(FEWEST_PROBES, part * PROBES), random);
        double scale = is_small(block)
                           ? stride * (block->is_sample ? (double)block->weight / block->size : 1)
                           : 1;
        MeasuredBlock entry = {
            block,
            {found.own * scale, found.file > 0 ? found.file * scale * counted_part(scan, block) : 0,
             found.doubtful * scale},
            (block->weight ? block->size - found.own - found.file - found.doubtful : 0) * scale};
        g_array_append_val(scan->measured_blocks, entry);
        scan->total.own += entry.residency.own;
        scan->total.file += entry.residency.file;
        scan->total.doubtful += entry.residency.doubtful;
        scan->estimated += is_small(block) ? entry.residency.own : 0;
    }
}

/* The factor that makes `wanted` fit into `room`. */
static double fit(double wanted, double room)
{
    return wanted > MAX(room, 0) ? MAX(room, 0) / wanted : 1;
}

static guint64 take(guint64 *left, double wanted)
{
    guint64 taken = MIN(*left, (guint64)(wanted + 0.5));
    *left -= taken;
    return taken;
}

static void add(ProcessScan *scan, MetricId metric, const LiveBlock *owner, guint64 bytes)
{
    if (metric == METRIC_RESIDENT) {
        bytes = bytes * scan->scale;
        scan->given += bytes;
    }
    if (bytes)
        journal_add_to_moment(scan->process->journal,
                              (JournalValue){metric, owner->thread, owner->region,
                                             stack_of(scan, owner), .value = bytes});
}

/* What was measured is cut to the kernel's totals, and the least certain parts first. */
static void share_out(ProcessScan *scan, gboolean may_share_pages)
{
    double measured = scan->total.own - scan->estimated;
    double measured_fit = fit(measured, scan->anonymous);
    double estimated_fit = fit(scan->estimated, scan->anonymous - measured);
    double doubtful_fit =
        may_share_pages ? fit(scan->total.doubtful, scan->anonymous - scan->total.own) : 0;
    double file_fit = fit(scan->total.file, scan->file);
    for (guint i = 0; i < scan->measured_blocks->len; i++) {
        const MeasuredBlock *entry = &g_array_index(scan->measured_blocks, MeasuredBlock, i);
        const LiveBlock *block = entry->block;
        double anonymous = entry->residency.own * (is_small(block) ? estimated_fit : measured_fit) +
                           entry->residency.doubtful * doubtful_fit;
        add(scan, METRIC_RESIDENT, block,
            take(&scan->anonymous, anonymous) +
                take(&scan->file, entry->residency.file * file_fit));
        double only_read = may_share_pages ? 0 : entry->residency.doubtful;
        if (block->weight)
            add(scan, METRIC_UNTOUCHED, block, MAX(entry->absent + only_read, 0));
    }
}

static void add_marker(ProcessScan *scan, Assay__Marker marker, guint64 bytes)
{
    LiveBlock owner = {.thread = drain_first_thread(scan->process->image->drain),
                       .stack = journal_stack(scan->process->journal, 0, 0, marker)};
    add(scan, METRIC_RESIDENT, &owner, bytes);
}

static gboolean has_live_fork(const ProcessTree *tree, const TreeProcess *process)
{
    foreach(const TreeProcess, other, tree->watcher.processes)
        if (other != process && other->image && other->watched.stat.never_execed &&
            g_str_equal(other->image->executable, process->image->executable))
            return TRUE;
    return FALSE;
}

/* Pages that a parent and its forks share count in the parent, whose blocks they are in. */
typedef struct {
    double fit;      /* for what each fork has to itself */
    guint64 spare;   /* for each: of the pages that only forks still share */
    double file_fit; /* for the shares of the last census, if memory has fallen since */
} Division;

static Division divide(const ProcessTree *tree)
{
    guint64 left = charge_anonymous(&tree->watcher), unshared = 0, forks = 0, files = 0;
    foreach(const WatchedProcess, row, tree->watcher.processes) {
        if (!row->memory.vsize)
            continue;
        files += census_share(tree->census, row->pid)->bytes;
        forks += row->stat.never_execed;
        if (row->stat.never_execed)
            unshared += charge_unshared(row);
        else
            left = excess_of(left, row->memory.anonymous);
    }
    return (Division){fit(unshared, left), excess_of(left, unshared) / MAX(forks, 1),
                      fit(files, census_total(tree->census).bytes)};
}

/* Returns how much it has shared out: no more than the process's part of the latest look. */
static guint64 scan_process(const ProcessTree *tree, TreeProcess *process, Division division)
{
    pid_t thread = proc_live_thread(process->watched.pid, &process->watched.stat);
    int pagemap = proc_open(thread, "pagemap");
    /* The file is closed to us, too, in a process that is on its way out. */
    if (pagemap < 0 && errno == EACCES && proc_memory(thread, &(ProcMemory){0})) {
        g_autofree char *name = g_path_get_basename(process->image->executable);
        journal_note(process->journal, "scan-denied",
                     "%s has made itself undumpable, so what it has in RAM could not be scanned "
                     "from then on.",
                     name);
    }
    if (pagemap < 0)
        return 0;
    g_autoptr(GArray) blocks = drain_live_blocks(process->image->drain);
    g_autoptr(GArray) measured_blocks = g_array_new(FALSE, FALSE, sizeof(MeasuredBlock));
    ProcessScan scan = {.process = process,
                        .measured_blocks = measured_blocks,
                        .share = census_share(tree->census, process->watched.pid)};
    measure(&scan, blocks, pagemap);
    close(pagemap);
    /* Read afterwards, which also shows that it did not end or exec meanwhile. */
    ProcMemory memory;
    ProcStat stat;
    if (!proc_memory(thread, &memory) || !proc_stat(process->watched.pid, &stat) ||
        stat.start_stack != process->watched.stat.start_stack ||
        !drain_first_thread(process->image->drain))
        return 0;
    const WatchedProcess *row = &process->watched;
    guint64 anonymous = stat.never_execed ? division.fit * charge_unshared(row) + division.spare
                                          : row->memory.anonymous;
    guint64 huge = division.file_fit * scan.share->private_huge;
    scan.file = division.file_fit * (scan.share->bytes - scan.share->private_huge);
    scan.anonymous = excess_of(anonymous + memory.anonymous, row->memory.anonymous) + huge;
    /* One that is on its way out may have let go of its shared memory. */
    scan.file = excess_of(scan.file, excess_of(row->memory.shared, memory.shared));
    scan.scale = fit(scan.anonymous + scan.file, anonymous + huge + scan.file);
    share_out(&scan, scan.total.doubtful && has_live_fork(tree, process));
    add_marker(&scan, ASSAY__MARKER__MARKER_FROM_PARENT,
               take(&scan.anonymous, stat.never_execed ? row->inherited : 0));
    add_marker(&scan, ASSAY__MARKER__MARKER_SHARED, scan.file);
    guint64 other = scan.anonymous * scan.scale;
    scan.scale = 1;
    add_marker(&scan, ASSAY__MARKER__MARKER_ASSAY, charge_of_agent(row));
    add_marker(&scan, ASSAY__MARKER__MARKER_OTHER, other + row->memory.page_tables);
    return scan.given;
}

/* A new peak matters most. Other changes are for --time, and would swell a long recording. */
gboolean tree_wants_scan(const ProcessTree *tree, guint64 now)
{
    double memory = tree_memory(tree);
    if (memory > LEAST_OUTGROWN && memory > OUTGROWN * tree->most_tried)
        return TRUE;
    return now >= tree->scan_budget.next_ns &&
           (memory > 1.01 * tree->most_scanned || memory > 1.1 * tree->last_scanned ||
            memory < 0.9 * tree->last_scanned ||
            distance_between(census_total(tree->census).ceded, tree->last_ceded) > 0.1 * memory);
}

void tree_scan(ProcessTree *tree)
{
    /* No scan may hold more than the peak of the readings. */
    if (tree->stored.memory != tree_memory(tree))
        tree_store_reading(tree, now_ns());
    budget_begin(&tree->scan_budget);
    guint64 now = now_ns(), memory = tree_memory(tree), given = 0, lost = 0;
    Division division = divide(tree);
    foreach(TreeProcess, process, tree->watcher.processes) {
        if (!is_scanned(process))
            continue;
        guint64 bytes = scan_process(tree, process, division);
        given += bytes;
        if (!bytes && !proc_is_closed(&process->watched.stat))
            lost += charge_of(&process->watched, tree->census);
    }
    tree->last_ceded = census_total(tree->census).ceded;
    journal_end_scan(tree->journal, now, given, tree->last_ceded);
    tree->most_tried = MAX(tree->most_tried, memory);
    if (given) {
        tree->last_scanned = memory;
        tree->most_scanned = MAX(tree->most_scanned, excess_of(memory, lost));
    }
    budget_end_within(&tree->scan_budget, SCAN_BUDGET_PARTS, LONGEST_SCAN_WAIT);
}

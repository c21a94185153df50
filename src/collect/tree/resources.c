/* Turns the tree's latest look into readings. */
#include "collect/tree/tree.h"

#include "proc/pss.h"

/* Parts of a core, for the walks that give PSS. */
#define PSS_BUDGET_PARTS 200
/* While the tree's own doings cannot have moved it. A process outside the tree still can. */
#define SETTLED_PSS_BUDGET_PARTS 2000
/* While forks may be copying their pages, which only a walk shows. */
#define LONGEST_PSS_WAIT (10 * SECOND)
#define LIMIT_BUDGET_PARTS 20
#define LONGEST_LIMIT_WAIT (2 * SECOND)
#define LONGEST_STEADY (900 * MILLISECOND)

guint64 tree_memory(const ProcessTree *tree)
{
    return charge_total(&tree->watcher, tree->census);
}

guint64 tree_hugetlb(const ProcessTree *tree)
{
    guint64 hugetlb = 0;
    foreach(const WatchedProcess, process, tree->watcher.processes)
        hugetlb += process->memory.huge;
    return MIN(hugetlb, census_total(tree->census).bytes);
}

static guint64 own_memory(const ProcessTree *tree)
{
    return tree_memory(tree) - census_total(tree->census).lent;
}

guint64 tree_memory_against(ProcessTree *tree, guint64 limit, gboolean kills)
{
    guint64 memory = own_memory(tree), doubt = charge_doubt(&tree->watcher);
    gboolean is_fatal = kills && memory > limit;
    if (!is_fatal && (memory + doubt <= limit || now_ns() < tree->limit_budget.next_ns))
        return memory;
    budget_begin(&tree->limit_budget);
    if (doubt || (is_fatal && tree->watcher.processes->len > 1))
        pss_walk_all(&tree->watcher, NULL);
    if (is_fatal)
        census_take(tree->census, &tree->watcher, memory);
    budget_end_within(&tree->limit_budget, LIMIT_BUDGET_PARTS, LONGEST_LIMIT_WAIT);
    return own_memory(tree);
}

static void set_io(Assay__Reading *reading, ProcIo io)
{
    PB_SET(reading, read_chars, io.read_chars);
    PB_SET(reading, written_chars, io.written_chars);
    PB_SET(reading, read_bytes, io.read_bytes);
    PB_SET(reading, written_bytes, io.written_bytes);
}

static void add_levels(Assay__Reading *reading, const WatchedProcess *row, gboolean with_pss)
{
    PB_SET(reading, vsize, reading->vsize + row->memory.vsize);
    PB_SET(reading, rss, reading->rss + row->memory.rss);
    PB_SET(reading, swap, reading->swap + row->memory.swap);
    PB_SET(reading, threads, reading->threads + row->stat.threads);
    if (with_pss)
        PB_SET(reading, pss, reading->pss + pss_of(row));
}

/* Returns whether it differs from the one stored last. */
static gboolean update_reading(TreeProcess *process, const Census *census, gboolean with_pss)
{
    Assay__Reading reading = ASSAY__READING__INIT, *stored = &process->stored;
    PB_SET(&reading, process, process->id);
    add_levels(&reading, &process->watched, with_pss);
    PB_SET(&reading, memory, charge_of(&process->watched, census));
    if (!with_pss)
        PB_SET(&reading, carried_pss, pss_of(&process->watched));
    PB_SET(&reading, peak_memory, process->peak_anonymous);
    PB_SET(&reading, peak_rss, process->peak_rss);
    PB_SET(&reading, user_ns, process->user_ns);
    PB_SET(&reading, system_ns, process->system_ns);
    if (process->watched.has_io)
        set_io(&reading, proc_usage_since(process->before, watched_usage(&process->watched)).io);
    gboolean changed =
        !stored->has_process || stored->vsize != reading.vsize || stored->rss != reading.rss ||
        stored->memory != reading.memory || stored->swap != reading.swap ||
        stored->threads != reading.threads || stored->user_ns != reading.user_ns ||
        stored->system_ns != reading.system_ns || stored->read_chars != reading.read_chars ||
        stored->written_chars != reading.written_chars;
    *stored = reading;
    return changed;
}

static Assay__Reading read_tree(ProcessTree *tree, gboolean with_pss)
{
    Assay__Reading total = ASSAY__READING__INIT;
    add_levels(&total, &(WatchedProcess){0}, with_pss);
    PB_SET(&total, memory, tree_memory(tree));
    if (tree->outside_limit)
        PB_SET(&total, outside_limit, tree->outside_limit);
    PB_SET(&total, peak_rss, tree->peak_rss);
    PB_SET(&total, peak_memory, tree->peak_anonymous);
    PB_SET(&total, process_count, 0);
    ProcUsage own = tree->gone;
    foreach(const TreeProcess, process, tree->watcher.processes) {
        if (!process->watched.gone_ns)
            proc_usage_add(&own, process_own_time(process));
        if (watched_runs(&process->watched)) {
            add_levels(&total, &process->watched, with_pss);
            total.process_count++;
        }
    }
    /* The RSS that we store lags a little behind a walk, and must not seem the smaller. */
    if (!with_pss)
        PB_SET(&total, carried_pss, MIN(pss_estimate(&tree->watcher).pss, total.rss));
    ProcUsage all = proc_usage_since(tree->before, watcher_usage(&tree->watcher));
    /* We cannot reap for a joined tree, so an orphan may take its counters along unnoticed. */
    PB_SET(&total, user_ns, MAX(all.user_ns, tree->is_joined ? own.user_ns : 0));
    PB_SET(&total, system_ns, MAX(all.system_ns, tree->is_joined ? own.system_ns : 0));
    if (tree->watcher.has_io)
        set_io(&total, all.io);
    return total;
}

static gboolean is_near(guint64 value, guint64 before)
{
    return distance_between(value, before) <= before / 100;
}

gboolean tree_is_steady(ProcessTree *tree, guint64 now)
{
    Assay__Reading total = read_tree(tree, FALSE);
    const Assay__Reading *stored = &tree->stored;
    return now < tree->stored_ns + LONGEST_STEADY && is_near(total.rss, stored->rss) &&
           is_near(total.memory, stored->memory) && is_near(total.vsize, stored->vsize) &&
           total.threads == stored->threads;
}

static void write_readings(ProcessTree *tree, Assay__Reading total, GPtrArray *changed, guint64 now)
{
    tree->stored = total;
    tree->stored_ns = now;
    Assay__Resources record = ASSAY__RESOURCES__INIT;
    PB_SET(&record, time_ns, journal_time(tree->journal, now));
    record.tree = &total;
    record.n_processes = changed->len;
    record.processes = (Assay__Reading **)changed->pdata;
    WRITER_ADD(journal_writer(tree->journal), RESOURCES, resources, &record);
}

void tree_store_reading(ProcessTree *tree, guint64 now)
{
    if (!proc_is_usable())
        return;
    gboolean with_pss = FALSE;
    gboolean is_settled = pss_holds(pss_estimate(&tree->watcher));
    gboolean has_forks_in_doubt = charge_doubt(&tree->watcher) > tree_memory(tree) / 10;
    if (now >= (is_settled ? tree->settled_pss_budget : tree->pss_budget).next_ns) {
        budget_begin(&tree->pss_budget);
        tree->settled_pss_budget = tree->pss_budget;
        with_pss = pss_walk_all(&tree->watcher, NULL);
        budget_end_within(&tree->pss_budget, PSS_BUDGET_PARTS,
                          has_forks_in_doubt ? LONGEST_PSS_WAIT : G_MAXINT64);
        budget_end(&tree->settled_pss_budget, SETTLED_PSS_BUDGET_PARTS);
    }
    g_autoptr(GPtrArray) changed = g_ptr_array_new();
    foreach(TreeProcess, process, tree->watcher.processes) {
        if (watched_runs(&process->watched) && update_reading(process, tree->census, with_pss)) {
            process_write(process);
            g_ptr_array_add(changed, &process->stored);
        }
    }
    write_readings(tree, read_tree(tree, with_pss), changed, now);
}

/* A file that it filled through a mapping has raised its RSS too. */
void tree_store_last_gain(ProcessTree *tree, guint64 now)
{
    if (!tree->stored_ns || !tree->living_memory)
        return;
    census_take(tree->census, &tree->watcher, tree->living_memory);
    guint64 in_files = excess_of(census_total(tree->census).bytes, tree->living_files);
    Assay__Reading total = tree->stored;
    PB_SET(&total, memory, tree->living_memory + MAX(tree->unseen_gain, in_files));
    g_autoptr(GPtrArray) none = g_ptr_array_new();
    write_readings(tree, total, none, MAX(now - 1, tree->stored_ns));
}

/* Scenes of what runs on this host. */
#include "top/scene.h"

#include "base/containers.h"
#include "base/error.h"
#include "base/units.h"
#include "proc/charge.h"
#include "top/probe.h"

#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    SceneSource source;
    pid_t root;
    char *subject;
    guint64 job_start_ns, first_look_ns;
    Probes *probes;
    PssCredit credit;
    Census *census;
    GHashTable *user_names;
    Meter meter;
    double memory;
    History history;
    PaneTable *last_table;
    gboolean has_ended;
} Live;

static char *user_name(Live *live, uid_t user)
{
    char *name = g_hash_table_lookup(live->user_names, GUINT_TO_POINTER(user));
    if (!name && user != (uid_t)-1) {
        const struct passwd *entry = getpwuid(user);
        name = entry ? g_strdup(entry->pw_name) : g_strdup_printf("%u", user);
        g_hash_table_insert(live->user_names, GUINT_TO_POINTER(user), name);
    }
    return g_strdup(name);
}

static PaneTable *tabulate(Live *live, const GPtrArray *found, guint64 now, gboolean with_threads)
{
    PaneTable *table = table_new(panes[PANE_PROCESSES].fields);
    g_autoptr(GHashTable) rows = g_hash_table_new(NULL, NULL);
    foreach(const Probe, probe, found) {
        PaneRow *row = table_add_row(table);
        probe_fill_row(probe, row);
        row->cells[TASK_PSS] = probe_pss(probe, now);
        row->cells[TASK_USER].text = live->root ? NULL : user_name(live, probe->user);
        g_hash_table_insert(rows, GINT_TO_POINTER(probe->watched.pid), row);
    }
    foreach(const Probe, probe, found) {
        PaneRow *row = table->rows->pdata[probe_index];
        row->parent = g_hash_table_lookup(rows, GINT_TO_POINTER(probe->watched.stat.parent));
        if (with_threads)
            probes_add_threads(live->probes, probe, table, row);
    }
    table_hide_if_unknown(table, TASK_USER);
    table_hide_if_unknown(table, TASK_NODE);
    table_hide_if_unknown(table, TASK_RANK);
    return table;
}

static void sum_job(Live *live, const GPtrArray *found, Scene *scene, guint64 now)
{
    Watcher *watcher = &live->probes->watcher;
    gboolean lacks_pss = FALSE;
    foreach(const Probe, probe, found) {
        scene->cpu = known_sum(scene->cpu, probe->meter.cores);
        if (!probe->watched.memory.vsize)
            continue;
        PaneCell pss = probe_pss(probe, now);
        lacks_pss |= !cell_is_known(&pss);
        if (pss.is_estimate)
            scene->memory_caveat = "~";
        scene->memory = known_sum(scene->memory, fmin(pss.number, probe->watched.memory.rss));
    }
    /* A census would stall a large process as much as the walk that it is waiting for. */
    if (lacks_pss) {
        scene->memory_caveat = "at most ";
    } else if (!isnan(scene->memory)) {
        census_update(live->census, watcher, charge_total(watcher, live->census));
        scene->memory = charge_total(watcher, live->census);
    }
    /* The total has the children that came and went between two looks. */
    ProcUsage usage = watcher_usage(watcher);
    meter_read(&live->meter, usage.user_ns + usage.system_ns, now);
    scene->cpu = fmax(scene->cpu, live->meter.cores);
    g_autofree char *age = format_duration((now - live->job_start_ns) / SECOND * SECOND);
    scene->status = now - live->job_start_ns < SECOND ? g_strdup("just started")
                                                      : g_strconcat("running for ", age, NULL);
}

/* The number after the first `label` in a file, or NAN. `rest` takes those that follow it. */
static double read_figures(const char *path, const char *label, double *rest, guint count)
{
    g_autofree char *text = NULL;
    char *next = g_file_get_contents(path, &text, NULL, NULL) ? strstr(text, label) : NULL;
    if (!next)
        return NAN;
    double first = g_ascii_strtod(next + strlen(label), &next);
    for (guint i = 0; i < count; i++)
        rest[i] = g_ascii_strtod(next, &next);
    return first;
}

static void sum_host(Live *live, Scene *scene, guint64 now)
{
    enum {
        NICE,
        SYSTEM,
        IDLE,
        IO_WAIT,
        INTERRUPTS,
        SOFT_INTERRUPTS,
        COUNT
    };
    double ticks[COUNT] = {0};
    double busy = read_figures("/proc/stat", "cpu ", ticks, COUNT);
    busy += ticks[NICE] + ticks[SYSTEM] + ticks[INTERRUPTS] + ticks[SOFT_INTERRUPTS];
    meter_read(&live->meter, busy * SECOND / sysconf(_SC_CLK_TCK), now);
    scene->cpu = live->meter.cores;
    scene->memory = host_memory() - 1024 * read_figures("/proc/meminfo", "MemAvailable:", NULL, 0);

    double load[3];
    long cores = sysconf(_SC_NPROCESSORS_ONLN);
    GString *status = g_string_new(NULL);
    g_string_printf(status, "%ld core%s", cores, cores == 1 ? "" : "s");
    if (getloadavg(load, 3) == 3)
        g_string_append_printf(status, ", load %.2f %.2f %.2f", load[0], load[1], load[2]);
    scene->status = g_string_free(status, FALSE);
}

/* What is still true of the processes that were seen last. */
static PaneTable *remains_of(const PaneTable *last)
{
    static const guint lasting[] = {TASK_PID, TASK_RANK, TASK_TIME, TASK_PEAK};
    PaneTable *table = table_new(last->fields);
    table->caption = g_strdup("as last seen");
    foreach(const PaneRow, old, last->rows) {
        if (old->is_thread)
            continue;
        PaneRow *row = table_add_row(table);
        row->has_ended = TRUE;
        for (gsize i = 0; i < G_N_ELEMENTS(lasting); i++)
            row->cells[lasting[i]].number = old->cells[lasting[i]].number;
        row->cells[TASK_STATE].text = g_strdup("ended");
        row->cells[TASK_COMMAND].text = g_strdup(old->cells[TASK_COMMAND].text);
    }
    /* Processes come before all threads, so they have kept their indices. */
    foreach(PaneRow, row, table->rows) {
        const PaneRow *parent = ((const PaneRow *)last->rows->pdata[row_index])->parent;
        row->parent = parent ? table->rows->pdata[parent->index] : NULL;
    }
    table_hide_all_unknown(table);
    return table;
}

static void describe_running(Live *live, const GPtrArray *found, Scene *scene, guint64 now,
                             gboolean with_threads)
{
    pss_walk_in_turns(&live->probes->watcher, &live->credit, now);
    g_clear_pointer(&live->last_table, table_unref);
    live->last_table = tabulate(live, found, now, with_threads);
    scene->tables[PANE_PROCESSES] = table_ref(live->last_table);
    scene->processes = found->len;
    foreach(const Probe, probe, found) {
        scene->threads = known_sum(scene->threads, probe->watched.stat.threads);
        if (probe->watched.pid == live->root && probe->watched.memory.vsize) {
            g_free(live->subject);
            live->subject = g_strdup(probe->command);
        }
    }
    if (live->root)
        sum_job(live, found, scene, now);
    else
        sum_host(live, scene, now);
    scene->capacity = host_memory();
    if (!isnan(scene->memory)) {
        history_add(&live->history, now - live->first_look_ns, live->memory, scene->memory);
        live->memory = scene->memory;
    }
}

static Scene *look(SceneSource *source, gboolean with_threads)
{
    Live *live = (Live *)source;
    if (live->has_ended)
        return NULL;
    guint64 now = probes_begin(live->probes);
    if (!live->first_look_ns)
        live->first_look_ns = now;
    g_autoptr(GPtrArray) found = probes_look(live->probes);
    live->has_ended = live->root != 0;
    foreach(const Probe, probe, found)
        live->has_ended &= !watched_runs(&probe->watched);

    Scene *scene = scene_new();
    scene->has_ended = live->has_ended;
    if (live->has_ended) {
        scene->status = g_strdup("the job has ended");
        scene->tables[PANE_PROCESSES] =
            live->last_table ? remains_of(live->last_table) : tabulate(live, found, now, FALSE);
    } else {
        describe_running(live, found, scene, now, with_threads);
    }
    scene->subject = g_strdup(live->subject);
    scene->history = live->history;
    return scene;
}

static void free_live(SceneSource *source)
{
    Live *live = (Live *)source;
    probes_free(live->probes);
    census_free(live->census);
    g_hash_table_unref(live->user_names);
    g_clear_pointer(&live->last_table, table_unref);
    g_free(live->subject);
    g_free(live);
}

static gboolean check_root(pid_t root, ProcStat *stat, GError **error)
{
    if (!proc_stat(root, stat))
        return fail(error, ERROR_INPUT, "there is no process %d; 'assay top' lists them all", root);
    pid_t process = (pid_t)proc_status_number(root, "\nTgid:");
    return !process || process == root ||
           fail(error, ERROR_INPUT, "%d is a thread: name its process, %d", root, process);
}

SceneSource *live_source_new(pid_t root, GError **error)
{
    ProcStat stat = {0};
    if (!proc_is_usable()) {
        fail(error, ERROR_INPUT, "/proc is missing, or is of another PID namespace: mount it");
        return NULL;
    }
    if (root && !check_root(root, &stat, error))
        return NULL;
    Live *live = g_new0(Live, 1);
    live->source = (SceneSource){.look = look, .free = free_live};
    live->root = root;
    live->subject = root ? g_strdup_printf("process %d", root) : g_strdup(g_get_host_name());
    live->job_start_ns = proc_start_ns(&stat);
    live->probes = probes_new(root ? SCOPE_JOINED : SCOPE_HOST);
    live->census = census_new(0, NULL);
    if (root)
        watcher_add(&live->probes->watcher, root, &stat);
    live->user_names = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    live->meter = METER_UNREAD;
    return &live->source;
}

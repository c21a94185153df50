#include "top/live.h"

#include "base/containers.h"
#include "base/error.h"
#include "base/units.h"
#include "top/probe.h"

#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A pid alone may come to mean another process. */
typedef struct {
    pid_t pid;
    guint64 start_ticks;
} Member;

typedef struct {
    Feed feed;
    pid_t root;
    char *subject;
    guint64 job_start_ns, first_look_ns;
    GArray *members; /* of the look before, so that orphans stay in the job */
    Probes *probes;
    PssBudget budget;
    GHashTable *user_names;
    Meter meter;
    double memory;
    History history;
    Table *last_table;
    gboolean has_ended;
} Live;

/* The processes of one look. */
typedef struct {
    GPtrArray *probes;
    GHashTable *indices; /* pid -> index in probes and in the table, plus 1 */
} Census;

static void enrol(Census *census, Probe *probe)
{
    if (probe && !g_hash_table_contains(census->indices, GINT_TO_POINTER(probe->pid))) {
        g_ptr_array_add(census->probes, probe);
        g_hash_table_insert(census->indices, GINT_TO_POINTER(probe->pid),
                            GUINT_TO_POINTER(census->probes->len));
    }
}

static void find_all(Live *live, Census *census)
{
    g_autoptr(GDir) folder = g_dir_open("/proc", 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));)
        if (g_ascii_isdigit(*name))
            enrol(census, probes_read(live->probes, atoi(name)));
}

static void find_job(Live *live, Census *census)
{
    for (guint i = 0; i < live->members->len; i++) {
        Member member = g_array_index(live->members, Member, i);
        Probe *probe = probes_read(live->probes, member.pid);
        if (probe && probe->stat.start_ticks == member.start_ticks)
            enrol(census, probe);
    }
    g_array_set_size(live->members, 0);
    live->has_ended = TRUE;
    /* The array grows meanwhile. */
    foreach(const Probe, probe, census->probes) {
        g_array_append_vals(live->members, &(Member){probe->pid, probe->stat.start_ticks}, 1);
        live->has_ended &= proc_has_ended(&probe->stat);
        g_autoptr(GArray) children = proc_children(probe->pid);
        for (guint i = 0; i < children->len; i++)
            enrol(census, probes_read(live->probes, g_array_index(children, pid_t, i)));
    }
}

static void refresh_pss(Live *live, const Census *census, guint64 now)
{
    g_autoptr(GPtrArray) readings = g_ptr_array_new();
    foreach(Probe, probe, census->probes)
        g_ptr_array_add(readings, &probe->pss);
    pss_refresh(&live->budget, readings, now);
}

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

static Table *tabulate(Live *live, const Census *census, guint64 now, gboolean with_threads)
{
    Table *table = table_new(panes[PANE_PROCESSES].fields);
    foreach(const Probe, probe, census->probes) {
        Row *row = table_add_row(table);
        probe_fill_row(probe, row);
        row->cells[TASK_PSS] = pss_cell(&probe->pss, now);
        row->cells[TASK_USER].text = live->root ? NULL : user_name(live, probe->user);
    }
    foreach(const Probe, probe, census->probes) {
        Row *row = table->rows->pdata[probe_index];
        guint parent = lookup_uint(census->indices, GINT_TO_POINTER(probe->stat.parent));
        row->parent = parent ? table->rows->pdata[parent - 1] : NULL;
        if (with_threads)
            probes_add_threads(live->probes, probe, table, row);
    }
    table_hide_if_unknown(table, TASK_USER);
    table_hide_if_unknown(table, TASK_NODE);
    table_hide_if_unknown(table, TASK_RANK);
    return table;
}

static void sum_job(Live *live, const Census *census, Scene *scene, guint64 now)
{
    double cpu_ns = 0;
    gboolean lacks_pss = FALSE;
    foreach(const Probe, probe, census->probes) {
        const ProcStat *stat = &probe->stat;
        cpu_ns +=
            stat->user_ns + stat->system_ns + stat->children_user_ns + stat->children_system_ns;
        scene->cpu = known_sum(scene->cpu, probe->meter.cores);
        if (!probe->has_memory || (probe_index && proc_borrows_memory(probe->pid, &probe->stat)))
            continue;
        Cell pss = pss_cell(&probe->pss, now);
        lacks_pss |= !cell_is_known(&pss);
        if (pss.is_estimate)
            scene->memory_caveat = "~";
        scene->memory = known_sum(scene->memory, fmin(pss.number, probe->memory.rss));
    }
    if (lacks_pss)
        scene->memory_caveat = "at most ";
    /* The total has the children that came and went between two looks, but loses ended orphans. */
    meter_read(&live->meter, cpu_ns, now);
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
static Table *remains_of(const Table *last)
{
    static const guint lasting[] = {TASK_PID, TASK_RANK, TASK_TIME, TASK_PEAK};
    Table *table = table_new(last->fields);
    table->caption = g_strdup("as last seen");
    foreach(const Row, old, last->rows) {
        if (old->is_thread)
            continue;
        Row *row = table_add_row(table);
        row->has_ended = TRUE;
        for (gsize i = 0; i < G_N_ELEMENTS(lasting); i++)
            row->cells[lasting[i]].number = old->cells[lasting[i]].number;
        row->cells[TASK_STATE].text = g_strdup("ended");
        row->cells[TASK_COMMAND].text = g_strdup(old->cells[TASK_COMMAND].text);
    }
    /* Processes come before all threads, so they have kept their indices. */
    foreach(Row, row, table->rows) {
        const Row *parent = ((const Row *)last->rows->pdata[row_index])->parent;
        row->parent = parent ? table->rows->pdata[parent->index] : NULL;
    }
    table_hide_all_unknown(table);
    return table;
}

static void describe_running(Live *live, const Census *census, Scene *scene, guint64 now,
                             gboolean with_threads)
{
    refresh_pss(live, census, now);
    g_clear_pointer(&live->last_table, table_unref);
    live->last_table = tabulate(live, census, now, with_threads);
    scene->tables[PANE_PROCESSES] = table_ref(live->last_table);
    scene->processes = census->probes->len;
    foreach(const Probe, probe, census->probes) {
        scene->threads = known_sum(scene->threads, probe->stat.threads);
        if (probe->pid == live->root && probe->has_memory) {
            g_free(live->subject);
            live->subject = g_strdup(probe->command);
        }
    }
    if (live->root)
        sum_job(live, census, scene, now);
    else
        sum_host(live, scene, now);
    scene->capacity = host_memory();
    if (!isnan(scene->memory)) {
        history_add(&live->history, now - live->first_look_ns, live->memory, scene->memory);
        live->memory = scene->memory;
    }
}

static Scene *look(Feed *feed, gboolean with_threads)
{
    Live *live = (Live *)feed;
    if (live->has_ended)
        return NULL;
    guint64 now = probes_begin(live->probes);
    if (!live->first_look_ns)
        live->first_look_ns = now;
    g_autoptr(GPtrArray) probes = g_ptr_array_new();
    g_autoptr(GHashTable) indices = g_hash_table_new(NULL, NULL);
    Census census = {probes, indices};
    (live->root ? find_job : find_all)(live, &census);

    Scene *scene = scene_new();
    scene->has_ended = live->has_ended;
    if (live->has_ended) {
        scene->status = g_strdup("the job has ended");
        scene->tables[PANE_PROCESSES] =
            live->last_table ? remains_of(live->last_table) : tabulate(live, &census, now, FALSE);
    } else {
        describe_running(live, &census, scene, now, with_threads);
    }
    scene->subject = g_strdup(live->subject);
    scene->history = live->history;
    return scene;
}

static void free_live(Feed *feed)
{
    Live *live = (Live *)feed;
    g_array_unref(live->members);
    probes_free(live->probes);
    g_hash_table_unref(live->user_names);
    g_clear_pointer(&live->last_table, table_unref);
    g_free(live->subject);
    g_free(live);
}

static gboolean check_root(pid_t root, ProcStat *stat, GError **error)
{
    if (!proc_stat(root, stat))
        return fail(error, ERROR_INPUT, "there is no process %d; 'assay top' lists them all", root);
    g_autofree char *status = g_strdup_printf("/proc/%d/status", root);
    double process = read_figures(status, "\nTgid:", NULL, 0);
    return isnan(process) || process == root ||
           fail(error, ERROR_INPUT, "%d is a thread: name its process, %.0f", root, process);
}

Feed *live_feed_new(pid_t root, GError **error)
{
    ProcStat stat = {0};
    if (!proc_is_usable()) {
        fail(error, ERROR_INPUT, "/proc is missing, or is of another PID namespace: mount it");
        return NULL;
    }
    if (root && !check_root(root, &stat, error))
        return NULL;
    Live *live = g_new0(Live, 1);
    live->feed = (Feed){.look = look, .free = free_live};
    live->root = root;
    live->subject = root ? g_strdup_printf("process %d", root) : g_strdup(g_get_host_name());
    live->job_start_ns = proc_start_ns(&stat);
    live->members = g_array_new(FALSE, FALSE, sizeof(Member));
    g_array_append_vals(live->members, &(Member){root, stat.start_ticks}, 1);
    live->probes = probes_new();
    live->user_names = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    live->meter = METER_UNREAD;
    return &live->feed;
}

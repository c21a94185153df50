#include "top/follow.h"

#include "base/containers.h"
#include "base/ranges.h"
#include "base/units.h"
#include "top/followed.h"
#include "top/probe.h"

/* Beyond this, and 1% of its age, a file's latest figures are not taken for the present. */
#define LONGEST_SILENCE (120 * SECOND)

typedef enum {
    RUNS_HERE,
    RUNS_ELSEWHERE,
    IS_SILENT, /* killed, or out of our sight */
    HAS_ENDED,
} CollectorState;

typedef struct {
    SceneSource source;
    char *path;
    FollowedRecording recording;
    Probes *probes;
    guint64 bytes;       /* at the latest scene */
    gboolean is_at_rest; /* in the latest scene, nothing ran */
} Follower;

/* The sum of one host's collectors. */
typedef struct {
    PaneRow *row;
    GArray *ranks;
    guint counts[HAS_ENDED + 1]; /* by CollectorState */
    double capacity;
} NodeSum;

static CollectorState presence_of(const FollowedFile *file)
{
    const Collector *collector = file->collector;
    if (collector->account.end_ns != NOT_MEASURED)
        return HAS_ENDED;
    if (collector_runs_here(collector))
        return RUNS_HERE;
    /* One that is not in our /proc may be in a container, but is far more likely to be dead. */
    gboolean is_here = g_strcmp0(collector->host, g_get_host_name()) == 0;
    guint64 age_ns = file->reached_ns - collector->account.start_ns;
    gint64 longest_silence = (is_here ? 5 * SECOND : LONGEST_SILENCE) + age_ns / 100;
    return g_get_real_time() * 1000 - file->modified_unix_ns > longest_silence ? IS_SILENT
                                                                               : RUNS_ELSEWHERE;
}

static char *describe_ending(Ending ending)
{
    if (ending.kind == ENDING_EXITED || ending.kind == ENDING_SIGNALLED)
        return g_strdup_printf("%s %d", ending.kind == ENDING_EXITED ? "exit" : "signal",
                               ending.code);
    return g_strdup(ending.kind == ENDING_UNKNOWN        ? "silent"
                    : ending.kind == ENDING_LEFT_RUNNING ? "left running"
                                                         : "ended");
}

static char *describe_command(char **words)
{
    return *words ? command_line(words, g_strv_length(words)) : NULL;
}

static double capacity_of(const Collector *collector)
{
    return collector->host_memory ? (double)collector->host_memory : NAN;
}

/* `meter` is NULL if it does not run. */
static PaneRow *add_process(PaneTable *table, const Process *process, const Meter *meter)
{
    const guint64 *latest = process->account.latest;
    PaneRow *row = table_add_row(table);
    PaneCell *cells = row->cells;
    cells[TASK_PID].number = process->pid ? process->pid : NAN;
    cells[TASK_NODE].text = g_strdup(process->collector->host);
    cells[TASK_RANK].number = process->rank == NO_RANK ? NAN : (double)process->rank;
    cells[TASK_TIME].number = cpu_of(&process->account);
    cells[TASK_PEAK].number = known(process->account.usage[USAGE_PEAK_RSS]);
    cells[TASK_COMMAND].text = describe_command(process->command);
    row->has_ended = !meter;
    if (!meter) {
        cells[TASK_STATE].text = describe_ending(process->ending);
        return row;
    }
    cells[TASK_VIRT].number = known(latest[SERIES_VSIZE]);
    cells[TASK_RES].number = known(latest[SERIES_RSS]);
    cells[TASK_PSS] = (PaneCell){.number = known(process->account.latest_pss),
                                 .is_estimate = latest[SERIES_PSS] == NOT_MEASURED};
    cells[TASK_CPU].number = meter->cores;
    cells[TASK_MEM].number = cells[TASK_RES].number / capacity_of(process->collector);
    return row;
}

/* /proc is fresher than the file, and knows more. Its PSS is left to the collector, which pays. */
static void look_closer(Follower *follower, PaneTable *table, PaneRow *row, gboolean with_threads)
{
    PaneCell *cells = row->cells, recorded_cpu = cells[TASK_CPU];
    double recorded_rss = cells[TASK_RES].number;
    const Probe *probe = isnan(cells[TASK_PID].number)
                             ? NULL
                             : probes_read(follower->probes, (guint32)cells[TASK_PID].number);
    if (!probe)
        return;
    probe_fill_row(probe, row);
    if (!cell_is_known(&cells[TASK_CPU]))
        cells[TASK_CPU] = recorded_cpu;
    if (recorded_rss > 0 && cell_is_known(&cells[TASK_PSS]) &&
        cells[TASK_RES].number != recorded_rss)
        cells[TASK_PSS] = probe_recorded_pss(probe, cells[TASK_PSS].number, recorded_rss);
    if (with_threads)
        probes_add_threads(follower->probes, probe, table, row);
}

static void add_recorded_threads(PaneTable *table, const FollowedFile *file, GHashTable *rows)
{
    g_autoptr(GList) threads = g_hash_table_get_keys(file->threads);
    g_autoptr(GHashTable) counts = g_hash_table_new(NULL, NULL);
    for (GList *link = threads; link; link = link->next) {
        Process *process = ((Thread *)link->data)->image->process;
        g_hash_table_insert(
            counts, process,
            GUINT_TO_POINTER(lookup_uint(counts, process) + thread_runs(link->data)));
    }
    for (GList *link = threads; link; link = link->next) {
        const Thread *thread = link->data;
        const PaneRow *parent = g_hash_table_lookup(rows, thread->image->process);
        if (!parent || !thread_runs(thread) || lookup_uint(counts, thread->image->process) == 1)
            continue;
        const Meter *meter = g_hash_table_lookup(file->threads, thread);
        PaneRow *row = table_add_row(table);
        row->parent = parent;
        row->is_thread = TRUE;
        row->cells[TASK_PID].number = thread->tid;
        row->cells[TASK_CPU] = (PaneCell){.number = meter->cores, .is_estimate = TRUE};
        row->cells[TASK_TIME] =
            (PaneCell){.number = known(thread->sampled_ns), .is_estimate = TRUE};
        row->cells[TASK_COMMAND].text = g_strdup_printf("{%s}", thread->name ? thread->name : "");
    }
}

/* While a collector runs, the processes that run; afterwards, all that there were. */
static void add_processes(Follower *follower, PaneTable *table, const FollowedFile *file,
                          CollectorState presence, gboolean with_threads)
{
    gboolean runs = presence <= RUNS_ELSEWHERE;
    g_autoptr(GHashTable) rows = g_hash_table_new(NULL, NULL);
    foreach(Process, process, file->collector->processes) {
        gboolean is_lost = !process->pid && !*process->command;
        if (is_lost || (runs && process->ending.kind != ENDING_UNKNOWN))
            continue;
        PaneRow *row = add_process(table, process,
                                   runs ? g_hash_table_lookup(file->processes, process) : NULL);
        g_hash_table_insert(rows, process, row);
        if (presence == RUNS_HERE)
            look_closer(follower, table, row, with_threads);
    }
    g_autoptr(GList) shown = g_hash_table_get_keys(rows);
    for (GList *link = shown; link; link = link->next) {
        PaneRow *row = g_hash_table_lookup(rows, link->data);
        row->parent = g_hash_table_lookup(rows, ((Process *)link->data)->parent);
    }
    if (with_threads && presence == RUNS_ELSEWHERE)
        add_recorded_threads(table, file, rows);
}

static void free_node(gpointer data)
{
    g_array_unref(((NodeSum *)data)->ranks);
    g_free(data);
}

static void add_to(PaneCell *cell, double figure)
{
    cell->number = known_sum(cell->number, figure);
}

static void add_to_node(GHashTable *nodes, PaneTable *table, const FollowedFile *file,
                        CollectorState presence)
{
    const Collector *collector = file->collector;
    const char *host = collector->host ? collector->host : "";
    NodeSum *node = g_hash_table_lookup(nodes, host);
    if (!node) {
        node = g_new(NodeSum, 1);
        *node = (NodeSum){table_add_row(table), ranges_new(), .capacity = capacity_of(collector)};
        node->row->cells[NODE_NAME].text = g_strdup(collector->host);
        g_hash_table_insert(nodes, (gpointer)host, node);
    }
    node->counts[presence]++;
    if (collector->rank != NO_RANK)
        ranges_add(node->ranks, collector->rank);
    else
        foreach(const Process, process, collector->processes)
            if (process->rank != NO_RANK)
                ranges_add(node->ranks, process->rank);

    PaneCell *cells = node->row->cells;
    const guint64 *latest = collector->account.latest;
    /* The final figure lacks the processes that were left running. */
    add_to(&cells[NODE_TIME], fmax(cpu_of(&collector->account),
                                   known(latest[SERIES_USER]) + known(latest[SERIES_SYSTEM])));
    if (presence > RUNS_ELSEWHERE)
        return;
    add_to(&cells[NODE_PROCESSES], known(latest[SERIES_PROCESSES]));
    add_to(&cells[NODE_THREADS], known(latest[SERIES_THREADS]));
    add_to(&cells[NODE_CPU], file->meter.cores);
    add_to(&cells[NODE_MEMORY], file->memory);
}

/* "running", or "2 running, 1 ended" */
static char *describe_counts(const guint *counts)
{
    static const char *const words[] = {"running", "silent", "ended"};
    guint parts[] = {counts[RUNS_HERE] + counts[RUNS_ELSEWHERE], counts[IS_SILENT],
                     counts[HAS_ENDED]};
    GString *text = g_string_new(NULL);
    for (gsize i = 0; i < G_N_ELEMENTS(parts); i++) {
        if (parts[i] == parts[0] + parts[1] + parts[2])
            g_string_assign(text, words[i]);
        else if (parts[i])
            g_string_append_printf(text, "%s%u %s", text->len ? ", " : "", parts[i], words[i]);
    }
    return g_string_free(text, FALSE);
}

static void finish_node(G_GNUC_UNUSED gpointer host, gpointer data, gpointer whole)
{
    NodeSum *node = data;
    Scene *scene = whole;
    PaneCell *cells = node->row->cells;
    node->row->has_ended = !node->counts[RUNS_HERE] && !node->counts[RUNS_ELSEWHERE];
    cells[NODE_MEM].number = cells[NODE_MEMORY].number / node->capacity;
    cells[NODE_STATE].text = describe_counts(node->counts);
    cells[NODE_RANKS].text = node->ranks->len ? ranges_format(node->ranks) : NULL;
    scene->processes = known_sum(scene->processes, cells[NODE_PROCESSES].number);
    scene->threads = known_sum(scene->threads, cells[NODE_THREADS].number);
    scene->cpu = known_sum(scene->cpu, cells[NODE_CPU].number);
    scene->memory = known_sum(scene->memory, cells[NODE_MEMORY].number);
    scene->capacity += node->row->has_ended ? 0 : node->capacity;
}

static char *describe_progress(const guint *counts, guint64 recorded_ns)
{
    g_autofree char *state = describe_counts(counts), *length = format_duration(recorded_ns);
    if (!counts[RUNS_HERE] && !counts[RUNS_ELSEWHERE] && !counts[IS_SILENT])
        return g_strconcat("the job has ended after ", length, NULL);
    return g_strdup_printf("%s; recorded up to %s", state, length);
}

static Scene *describe(Follower *follower, gboolean with_threads)
{
    Scene *scene = scene_new();
    PaneTable *processes = scene->tables[PANE_PROCESSES] = table_new(panes[PANE_PROCESSES].fields);
    scene->tables[PANE_NODES] = table_new(panes[PANE_NODES].fields);
    g_autoptr(GHashTable) nodes = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_node);
    guint counts[HAS_ENDED + 1] = {0};
    probes_begin(follower->probes);
    foreach(FollowedFile, file, follower->recording.files) {
        CollectorState presence = presence_of(file);
        counts[presence]++;
        if (presence > RUNS_ELSEWHERE)
            followed_drop_memory(file);
        add_processes(follower, processes, file, presence, with_threads);
        add_to_node(nodes, scene->tables[PANE_NODES], file, presence);
        scene->recorded_ns = MAX(scene->recorded_ns, file->reached_ns);
        if (!scene->subject)
            scene->subject = describe_command(file->collector->command);
    }
    scene->capacity = 0;
    g_hash_table_foreach(nodes, finish_node, scene);
    processes->hidden_fields = 1U << TASK_USER | (g_hash_table_size(nodes) <= 1) << TASK_NODE;
    table_hide_if_unknown(processes, TASK_RANK);
    if (!scene->subject)
        scene->subject = g_strdup(follower->path);
    scene->has_ended = !counts[RUNS_HERE] && !counts[RUNS_ELSEWHERE];
    if (scene->has_ended) {
        table_hide_all_unknown(processes);
        table_hide_all_unknown(scene->tables[PANE_NODES]);
    }
    scene->status = describe_progress(counts, scene->recorded_ns);
    scene->history = follower->recording.history;
    return scene;
}

static Scene *look(SceneSource *source, gboolean with_threads)
{
    Follower *follower = (Follower *)source;
    g_autoptr(GError) problem = NULL;
    followed_find_files(&follower->recording, &problem);
    /* A run that has taken the place of the last may be of the same size. */
    follower->is_at_rest &= follower->recording.bytes == follower->bytes;
    followed_read(&follower->recording);
    if (follower->is_at_rest && follower->recording.bytes == follower->bytes)
        return NULL;
    Scene *scene = describe(follower, with_threads);
    if (problem)
        scene_note(scene, problem->message);
    scene->recorded_bytes = follower->bytes = follower->recording.bytes;
    follower->is_at_rest = scene->has_ended;
    return scene;
}

static void free_follower(SceneSource *source)
{
    Follower *follower = (Follower *)source;
    followed_clear(&follower->recording);
    probes_free(follower->probes);
    g_free(follower->path);
    g_free(follower);
}

SceneSource *follow_source_new(const char *recording, GError **error)
{
    Follower *follower = g_new0(Follower, 1);
    follower->path = g_strdup(recording);
    follower->source =
        (SceneSource){.look = look, .free = free_follower, .recording = follower->path};
    followed_init(&follower->recording, follower->path);
    follower->probes = probes_new(SCOPE_NAMED);
    g_autoptr(SceneSource) source = &follower->source;
    return followed_find_files(&follower->recording, error) ? g_steal_pointer(&source) : NULL;
}

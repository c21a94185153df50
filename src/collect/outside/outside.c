#include "collect/outside/outside.h"

#include "collect/outside/code_map.h"
#include "proc/clock.h"
#include "proc/perf.h"
#include "proc/proc.h"

#include <errno.h>
#include <glib-unix.h>

/* A deeper stack is cut. The smallest ring still holds one sample. */
#define STACK_COPY_SIZE (32 << 10)

typedef struct {
    struct SampledThread *thread;
    PerfRing *ring; /* NULL if this metric is not sampled */
    guint watch;
    guint32 metric;
    guint64 period, samples;
} SampledEvent;

typedef struct SampledThread {
    Outside *outside;
    ThreadRecord record;
    SampledEvent events[2]; /* of CPU time, and of the event */
    gboolean ended;
    guint32 last_stack;
    guint64 last_stack_ns;
} SampledThread;

struct Outside {
    pid_t pid;
    Journal *journal;
    const AgentSettings *settings;
    guint32 image;
    CodeMap *code;
    Remaps remaps;
    gboolean has_execed; /* so /proc shows another image, though samples of ours may still wait */
    gboolean replaced;   /* by an exec: later samples are not this image's */
    GHashTable *threads; /* tid -> SampledThread */
};

static gboolean add_thread(Outside *outside, pid_t tid);

static void count(SampledEvent *event, guint32 stack, guint64 samples)
{
    event->samples += samples;
    journal_add(event->thread->outside->journal,
                (JournalValue){event->metric, event->thread->record.id, 0, stack, samples,
                               .total = samples * event->period});
}

static void count_marker(SampledEvent *event, FrameMarker marker, guint64 samples)
{
    count(event, journal_stack(event->thread->outside->journal, 0, 0, marker), samples);
}

static gboolean is_exec(const struct perf_event_header *header)
{
    return header->type == PERF_RECORD_COMM && header->misc & PERF_RECORD_MISC_COMM_EXEC;
}

static void preview_ring(Outside *outside, PerfRing *ring)
{
    for (const struct perf_event_header *header; (header = perf_ring_preview(ring));) {
        /* A mapping's words are: ids, address and length. Each record ends with its time. */
        const guint64 *words = (const guint64 *)(header + 1);
        Remap remap = {.time = words[header->size / sizeof *words - 2]};
        outside->has_execed |= is_exec(header);
        if (header->type == PERF_RECORD_MMAP) {
            remap.start = words[1];
            remap.end = words[1] + words[2];
        }
        /* What was lost may have told of a mapping. */
        if (!outside->has_execed && (remap.end || header->type == PERF_RECORD_LOST))
            g_array_append_val(outside->remaps.all, remap);
    }
}

/* Any thread may have mapped the code that another runs. */
static void preview_rings(Outside *outside)
{
    GHashTableIter all;
    g_hash_table_iter_init(&all, outside->threads);
    for (gpointer value; g_hash_table_iter_next(&all, NULL, &value);) {
        const SampledThread *thread = value;
        for (gsize i = 0; i < G_N_ELEMENTS(thread->events); i++)
            if (thread->events[i].ring)
                preview_ring(outside, thread->events[i].ring);
    }
}

static void refresh_code(Outside *outside)
{
    Remaps *remaps = &outside->remaps;
    guint known = remaps->all->len;
    if (outside->has_execed || !code_map_refresh(outside->code))
        return;
    preview_rings(outside);
    remaps->shown = known;
    remaps->maybe_shown = remaps->all->len;
}

/* The words are: time, ABI, registers, size of the copy, the copy, how much of it is filled. */
static void take_sample(SampledEvent *event, const guint64 *words)
{
    Outside *outside = event->thread->outside;
    guint64 time = *words++;
    if (*words++ != PERF_SAMPLE_REGS_ABI_64) {
        count_marker(event, FRAME_UNKNOWN, 1);
        return;
    }
    Registers registers;
    arch_registers_from_perf(&registers, words);
    words += __builtin_popcountll(ARCH_PERF_REGISTERS);
    guint64 size = *words++;
    Memory stack = {.start = registers.value[ARCH_SP],
                    .size = size ? words[size / sizeof *words] : 0,
                    .bytes = (const guint8 *)words};
    preview_rings(outside);
    if (remaps_outdate(&outside->remaps, time))
        refresh_code(outside);
    g_autoptr(GArray) doubts = remaps_in_doubt(&outside->remaps, time);
    code_map_unwind(outside->code, &registers, &stack, doubts);
    SampledThread *thread = event->thread;
    thread->last_stack = code_map_store(outside->code, 0);
    thread->last_stack_ns = now_ns();
    count(event, thread->last_stack, 1);
}

static void read_ring(SampledEvent *event)
{
    Outside *outside = event->thread->outside;
    preview_ring(outside, event->ring);
    for (const struct perf_event_header *header; (header = perf_ring_next(event->ring));) {
        const guint64 *words = (const guint64 *)(header + 1);
        const struct {
            guint32 pid, parent_pid, tid;
        } *fork = (const void *)words;
        if (outside->replaced)
            continue;
        if (header->type == PERF_RECORD_SAMPLE)
            take_sample(event, words);
        else if (header->type == PERF_RECORD_LOST)
            count_marker(event, FRAME_DROPPED, words[1]);
        else if (is_exec(header))
            outside->replaced = TRUE;
        else if (header->type == PERF_RECORD_FORK && (pid_t)fork->pid == outside->pid)
            add_thread(outside, fork->tid);
    }
}

/* Returns the CPU time since we attached. What the samples do not cover was spent in the kernel. */
static guint64 settle(SampledThread *thread)
{
    SampledEvent *cpu = &thread->events[0];
    guint64 cpu_ns = cpu->ring ? perf_ring_count(cpu->ring) : 0;
    for (gsize i = 0; i < G_N_ELEMENTS(thread->events); i++)
        if (thread->events[i].ring)
            read_ring(&thread->events[i]);
    if (cpu->ring && !thread->outside->replaced && cpu_ns / cpu->period > cpu->samples + 1)
        count_marker(cpu, FRAME_KERNEL, cpu_ns / cpu->period - cpu->samples - 1);
    return cpu_ns;
}

static void end_thread(SampledThread *thread, guint64 end_ns)
{
    if (thread->ended)
        return;
    thread->ended = TRUE;
    thread_record_write(&thread->record, thread->outside->journal, end_ns, settle(thread));
    for (gsize i = 0; i < G_N_ELEMENTS(thread->events); i++) {
        g_clear_handle_id(&thread->events[i].watch, g_source_remove);
        g_clear_pointer(&thread->events[i].ring, perf_ring_free);
    }
}

static gboolean on_ring_ready(int fd, GIOCondition condition, gpointer data)
{
    (void)fd;
    SampledEvent *event = data;
    if (condition & (G_IO_HUP | G_IO_ERR))
        end_thread(event->thread, now_ns());
    else
        read_ring(event);
    return G_SOURCE_CONTINUE;
}

static gboolean open_event(SampledThread *thread, guint32 metric, struct perf_event_attr attributes)
{
    attributes.sample_type = PERF_SAMPLE_TIME | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    attributes.sample_regs_user = ARCH_PERF_REGISTERS;
    attributes.sample_stack_user = STACK_COPY_SIZE;
    attributes.task = attributes.mmap = attributes.comm = attributes.watermark = 1;
    attributes.sample_id_all = 1;
    attributes.wakeup_watermark = 1;
    PerfRing *ring =
        attributes.sample_period ? perf_ring_open(&attributes, thread->record.tid) : NULL;
    if (!ring)
        return FALSE;
    SampledEvent *event = &thread->events[metric == METRIC_EVENT];
    *event = (SampledEvent){
        .thread = thread, .ring = ring, .metric = metric, .period = attributes.sample_period};
    event->watch = g_unix_fd_add(perf_ring_fd(ring), G_IO_IN, on_ring_ready, event);
    return TRUE;
}

static gboolean add_thread(Outside *outside, pid_t tid)
{
    if (g_hash_table_contains(outside->threads, GINT_TO_POINTER(tid)))
        return TRUE;
    const AgentSettings *settings = outside->settings;
    g_autofree SampledThread *thread = g_new0(SampledThread, 1);
    thread->outside = outside;
    thread->record = (ThreadRecord){.image = outside->image, .tid = tid, .start_ns = now_ns()};
    gboolean opened = open_event(
        thread, METRIC_CPU,
        user_perf_event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK, settings->cpu_period_ns));
    opened |= open_event(
        thread, METRIC_EVENT,
        user_perf_event(settings->event_type, settings->event_config, settings->event_period));
    if (!opened && errno != ESRCH && g_hash_table_size(outside->threads))
        journal_note(outside->journal, "perf-limit",
                     "Some threads have no samples: sampling from outside needs a descriptor and "
                     "locked memory for each (raise ulimit -n and ulimit -l).");
    if (!opened)
        return FALSE;
    thread_record_begin(&thread->record, outside->journal);
    thread_record_check_name(&thread->record, outside->journal, outside->pid);
    g_hash_table_insert(outside->threads, GINT_TO_POINTER(tid), g_steal_pointer(&thread));
    return TRUE;
}

static void add_all_threads(Outside *outside)
{
    g_autoptr(GArray) tids = proc_threads(outside->pid);
    for (guint i = 0; i < tids->len; i++)
        add_thread(outside, g_array_index(tids, pid_t, i));
}

Outside *outside_start(pid_t pid, guint64 initial_sp, Journal *journal,
                       const AgentSettings *settings, guint32 image)
{
    Outside *outside = g_new(Outside, 1);
    *outside = (Outside){.pid = pid,
                         .journal = journal,
                         .settings = settings,
                         .image = image,
                         .threads = g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    if (!add_thread(outside, pid)) {
        int error = errno;
        g_hash_table_unref(outside->threads);
        g_free(outside);
        errno = error;
        return NULL;
    }
    outside->remaps.all = g_array_new(FALSE, FALSE, sizeof(Remap));
    outside->code = code_map_new(pid, journal, initial_sp, 0);
    refresh_code(outside);
    add_all_threads(outside);
    return outside;
}

void outside_drain(Outside *outside)
{
    guint settled = outside->remaps.shown;
    /* A copy, since reading a ring can add threads. */
    g_autoptr(GList) threads = g_hash_table_get_values(outside->threads);
    for (GList *link = threads; link; link = link->next) {
        SampledThread *thread = link->data;
        if (thread->ended) {
            g_hash_table_remove(outside->threads, GINT_TO_POINTER(thread->record.tid));
        } else {
            settle(thread);
            thread_record_check_name(&thread->record, outside->journal, outside->pid);
        }
    }
    remaps_forget(&outside->remaps, settled);
    /* Catches the threads of a thread that we had not yet joined. */
    if (!outside->replaced)
        add_all_threads(outside);
}

void outside_list_threads(Outside *outside, GArray *live_threads)
{
    g_autoptr(GList) threads = g_hash_table_get_values(outside->threads);
    for (GList *link = threads; link; link = link->next) {
        const SampledThread *thread = link->data;
        LiveThread live = {&thread->record, 0, thread->last_stack, thread->last_stack_ns, NULL};
        if (!thread->ended)
            g_array_append_val(live_threads, live);
    }
}

void outside_finish(Outside *outside, guint64 end_ns)
{
    while (g_hash_table_size(outside->threads)) {
        g_autoptr(GList) threads = g_hash_table_get_values(outside->threads);
        for (GList *link = threads; link; link = link->next)
            end_thread(link->data, end_ns);
        for (GList *link = threads; link; link = link->next)
            g_hash_table_remove(outside->threads,
                                GINT_TO_POINTER(((SampledThread *)link->data)->record.tid));
    }
    g_hash_table_unref(outside->threads);
    code_map_free(outside->code);
    g_array_unref(outside->remaps.all);
    g_free(outside);
}

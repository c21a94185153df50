#include "collect/tree/image.h"

#include "base/secrets.h"
#include "proc/perf.h"

#include <errno.h>

typedef struct {
    const char *code, *text;
} NoteText;

/* In the order of Trouble's bits. Each text follows the program's name. */
static const NoteText trouble_wordings[] = {
    {"tables-full", "had more stacks than the agent had room for; the rest count as [dropped]."},
    {"no-timer", "has threads without CPU samples: there was no timer to spare (raise ulimit -i)."},
    {"no-perf-event", "has threads that got no perf event, and were sampled by the kernel's tick "
                      "alone (raise ulimit -l and ulimit -n)."},
    {"own-allocator", "has its allocator linked in, so its heap was not measured."},
    {"deepbind", "loaded a library with RTLD_DEEPBIND, whose own allocations were not measured."},
    {"signal-denied", "lost samples: signal 33 could not be handled or queued (because of a "
                      "seccomp filter, or a low ulimit -i)."},
    {"many-threads",
     "started over " G_STRINGIFY(SEGMENT_MAX_THREADS) " threads; the later ones are shown as one."},
    {"many-modules", "loaded too many libraries; the later ones read [unknown]."},
    {"no-memory", "has threads that were not measured: there was no memory to spare for them"},
    {"ledger-full", "has blocks that are missing from its live heap: there was no memory to list "
                    "them"},
    {"signal-blocked",
     "blocked Assay's signal by a way that it cannot see; that time reads [unknown]."},
    {"own-hooks", "defines mcount or __cyg_profile_func_enter itself, so the calls that go there "
                  "were not counted."},
    {"uncounted-plugin", "loaded a library with RTLD_DEEPBIND, whose calls were not counted."},
    {"sanitizer-heap", "runs on a sanitizer's allocator, so its heap was not measured."},
    {"sanitizer-openmp", "has a sanitizer, so the stacks of its OpenMP workers were not joined to "
                         "the code that opened their region."},
    {"tick-bias", "has threads that often had to wait for a core, and got no perf event to sample "
                  "them between the kernel's ticks. If they wait for each other, the shares of "
                  "their functions are uncertain."},
    {"sanitizer-mpi", "has a sanitizer, so its calls of MPI were not counted."},
};

static const NoteText absence_wordings[] = {
    [ABSENCE_UNKNOWN] = {"no-agent", "ran without Assay's agent"},
    [ABSENCE_STATIC] = {"static-executable", "is linked statically"},
    [ABSENCE_ENVIRONMENT] = {"environment-cleared",
                             "was started without LD_PRELOAD or " AGENT_VARIABLE},
    [ABSENCE_NESTED] = {"nested-run", "gave its stacks to another Assay inside this run"},
    [ABSENCE_PRIVILEGED] = {"privileged-executable", "is setuid or otherwise closed to us"},
    [ABSENCE_NO_SEGMENT] = {"no-shared-memory",
                            "could not make shared memory (see ulimit -f, -n and -v)"},
    [ABSENCE_JOINED] = {"not-sampled", "was joined as it ran"},
    [ABSENCE_HIDDEN] = {"agent-not-visible", "ran where the path of Assay's agent is not visible "
                                             "(in a container, or as another user), or a seccomp "
                                             "filter forbids the agent's calls"},
    [ABSENCE_MUSL] = {"other-libc", "is linked with musl, not glibc"},
    [ABSENCE_OTHER_LIBC] = {"other-libc", "is linked with another libc than glibc"},
    [ABSENCE_OLD_GLIBC] = {"old-glibc", "runs on a glibc older than " AGENT_OLDEST_GLIBC},
    [ABSENCE_PARTIAL_GLIBC] = {"partial-glibc", "runs on a glibc that would not find its own "
                                                "libdl.so.2 and libpthread.so.0 for Assay's agent"},
    [ABSENCE_32_BIT] = {"other-word-size", "is a 32-bit program"},
    [ABSENCE_OTHER_CPU] = {"other-cpu", "is built for another kind of CPU"},
    [ABSENCE_NOT_HANDED_ON] = {"agent-not-handed-on",
                               "descends from a program that cannot hand Assay's agent on"},
};

#define OF_CHILD "started a program that "

AgentAbsence absence_by(AgentFate fate)
{
    static const AgentAbsence absences[AGENT_FATES] = {
        [AGENT_DROPPED] = ABSENCE_ENVIRONMENT,
        [AGENT_TAKEN] = ABSENCE_NESTED,
        [AGENT_HIDDEN] = ABSENCE_HIDDEN,
        [AGENT_MUSL] = ABSENCE_MUSL,
        [AGENT_OTHER_LIBC] = ABSENCE_OTHER_LIBC,
        [AGENT_OLD_GLIBC] = ABSENCE_OLD_GLIBC,
        [AGENT_PARTIAL_GLIBC] = ABSENCE_PARTIAL_GLIBC,
        [AGENT_32_BIT] = ABSENCE_32_BIT,
        [AGENT_OTHER_CPU] = ABSENCE_OTHER_CPU,
        [AGENT_PRIVILEGED] = ABSENCE_PRIVILEGED,
        [AGENT_STATIC_LAUNCHER] = ABSENCE_STATIC,
        [AGENT_NOT_HANDED_ON] = ABSENCE_NOT_HANDED_ON,
    };
    return fate < AGENT_FATES ? absences[fate] : ABSENCE_UNKNOWN;
}

static gboolean samples_are_wanted(const AgentSettings *settings)
{
    return settings->cpu_period_ns || settings->event_period;
}

static void write_image(const TreeImage *image, guint64 end_ns)
{
    Assay__Image record = ASSAY__IMAGE__INIT;
    PB_SET(&record, id, image->id);
    PB_SET(&record, process, image->process);
    PB_SET(&record, start_ns, journal_time(image->journal, image->start_ns));
    if (end_ns)
        PB_SET(&record, end_ns, journal_time(image->journal, end_ns));
    record.executable = image->executable;
    PB_SET(&record, watch, ASSAY__IMAGE__WATCH__AGENT);
    if (!image->segment)
        record.watch =
            image->outside ? ASSAY__IMAGE__WATCH__OUTSIDE : ASSAY__IMAGE__WATCH__NOT_WATCHED;
    PB_SET(&record, heap_measured,
           image->segment && image->settings->heap_mode != HEAP_MODE_OFF &&
               !(image->troubles & (TROUBLE_OWN_ALLOCATOR | TROUBLE_SANITIZED_HEAP)));
    if (image->absence >= ABSENCE_HIDDEN)
        record.refusal = (char *)absence_wordings[image->absence].text;
    g_autofree char *child_refusal =
        image->child_absence
            ? g_strconcat(OF_CHILD, absence_wordings[image->child_absence].text, NULL)
            : NULL;
    record.child_refusal = child_refusal;
    record.environment = image->environment;
    record.n_environment = image->environment ? g_strv_length(image->environment) : 0;
    if (image->heap_peak_ns)
        PB_SET(&record, heap_peak_ns, journal_time(image->journal, image->heap_peak_ns));
    WRITER_ADD(journal_writer(image->journal), IMAGE, image, &record);
}

/* Such as the shell of system, or what a sandbox runs. Returns whether there is news. */
static gboolean read_unseen_child(TreeImage *image)
{
    AgentAbsence absence = absence_by(segment_view_header(image->segment)->unseen_fate);
    if (absence == image->child_absence || absence == ABSENCE_UNKNOWN)
        return FALSE;
    image->child_absence = absence;
    g_autofree char *name = g_path_get_basename(image->executable);
    journal_note(image->journal, absence_wordings[absence].code,
                 "%s " OF_CHILD "%s, so that one had no agent.", name,
                 absence_wordings[absence].text);
    return TRUE;
}

/* The end of a wording that has no full stop, as those about a lack of memory do. */
static const char *ending_of(const char *wording, guint32 troubles)
{
    if (g_str_has_suffix(wording, "."))
        return "";
    return troubles & TROUBLE_FILTERED_MEMORY ? " (its seccomp filter forbids mmap)."
                                              : " (raise ulimit -v and -d).";
}

/* Returns whether the image's record is out of date. */
static gboolean read_header(TreeImage *image)
{
    const SegmentHeader *header = segment_view_header(image->segment);
    guint32 news = header->troubles & ~image->troubles;
    image->troubles |= news;
    for (gsize bit = 0; bit < G_N_ELEMENTS(trouble_wordings); bit++) {
        if (!(news >> bit & 1))
            continue;
        g_autofree char *name = g_path_get_basename(image->executable);
        journal_note(image->journal, trouble_wordings[bit].code, "%s %s%s", name,
                     trouble_wordings[bit].text,
                     ending_of(trouble_wordings[bit].text, image->troubles));
    }
    guint64 before = image->heap_peak_ns;
    image->heap_peak_ns = header->heap_peak_ns;
    return read_unseen_child(image) || image->heap_peak_ns != before;
}

static char *why_not_sampled(const TreeImage *image)
{
    if (image->outside_error == ESRCH)
        return g_strdup("it ended before it could be sampled from outside");
    if (image->absence == ABSENCE_JOINED && !image->start_stack)
        return g_strdup("it is another user's, or setuid");
    return perf_explain(image->outside_error);
}

static void explain_absence(const TreeImage *image)
{
    gboolean lacks_heap = image->settings->heap_mode != HEAP_MODE_OFF;
    gboolean lacks_cpu = samples_are_wanted(image->settings) && !image->outside;
    if (image->absence == ABSENCE_INHERITED || (!lacks_heap && !lacks_cpu))
        return;
    NoteText wording = absence_wordings[image->absence];
    g_autofree char *name = g_path_get_basename(image->executable);
    g_autofree char *reason = why_not_sampled(image);
    if (lacks_cpu)
        journal_note(image->journal, wording.code,
                     "%s %s, so its CPU stacks%s were not measured: %s.", name, wording.text,
                     lacks_heap ? " and heap" : "", reason);
    else
        journal_note(image->journal, wording.code, "%s %s, so its heap was not measured.", name,
                     wording.text);
}

static TreeImage *new_image(Journal *journal, const AgentSettings *settings, guint32 process)
{
    TreeImage *image = g_new(TreeImage, 1);
    *image = (TreeImage){.journal = journal,
                         .settings = settings,
                         .id = journal_new_image_id(journal),
                         .process = process};
    return image;
}

void image_learn_secrets(TreeImage *image)
{
    SegmentView *view = image->segment;
    g_autoptr(GArray) refs =
        segment_view_news(view, segment_view_header(view)->credentials, &image->seen_credential);
    for (guint i = 0; i < refs->len; i++) {
        const SharedCredential *shared =
            segment_view_at(view, g_array_index(refs, Ref, i), sizeof *shared);
        g_autofree char *entry = segment_view_string(view, shared ? shared->entry : 0);
        secrets_learn(entry);
    }
}

TreeImage *image_new_with_agent(Journal *journal, const AgentSettings *settings, guint32 process,
                                pid_t pid, SegmentView *segment)
{
    TreeImage *image = new_image(journal, settings, process);
    image->segment = segment;
    journal_begin_image(journal, image->id, pid, segment_view_header(segment)->pid);
    image->start_ns = segment_view_header(segment)->start_ns;
    image->start_stack = segment_view_header(segment)->initial_sp;
    image->executable = segment_view_string(segment, segment_view_header(segment)->executable);
    image->environment = segment_view_strings(segment, segment_view_header(segment)->environment);
    image_learn_secrets(image);
    read_header(image);
    write_image(image, 0);
    image->drain = drain_new(segment, journal, settings, image->id, image->executable);
    return image;
}

TreeImage *image_new_without_agent(Journal *journal, const AgentSettings *settings, guint32 process,
                                   const char *executable, guint64 start_ns, AgentAbsence absence,
                                   pid_t pid, guint64 start_stack)
{
    TreeImage *image = new_image(journal, settings, process);
    image->executable = g_strdup(executable);
    image->start_ns = start_ns;
    image->start_stack = start_stack;
    image->absence = absence;
    if (pid)
        journal_begin_image(journal, image->id, pid, 0);
    /* First, since the threads that come with the samples refer to it. */
    write_image(image, 0);
    errno = ESRCH;
    if (pid && samples_are_wanted(settings))
        image->outside = outside_start(pid, start_stack, journal, settings, image->id);
    image->outside_error = errno;
    if (image->outside)
        write_image(image, 0);
    if (absence != ABSENCE_UNKNOWN)
        explain_absence(image);
    return image;
}

/* `pid` is 0 if the image is gone. */
static GArray *list_threads(TreeImage *image, pid_t pid)
{
    guint64 link_map = image->segment ? segment_view_header(image->segment)->link_map : 0;
    if (pid && !journal_viewpoint(image->journal, image->id))
        journal_begin_image(image->journal, image->id, pid, 0);
    if (!image->thread_states)
        image->thread_states =
            thread_states_new(image->journal, image->id, pid, image->start_stack, link_map);
    GArray *live_threads = g_array_new(FALSE, FALSE, sizeof(LiveThread));
    if (image->drain)
        drain_list_threads(image->drain, live_threads);
    else if (image->outside)
        outside_list_threads(image->outside, live_threads);
    else if (pid)
        thread_states_list(image->thread_states, live_threads);
    return live_threads;
}

ThreadLook image_look_at_threads(TreeImage *image, pid_t pid, ThreadLookMode mode)
{
    /* In a PID namespace of its own, its threads' ids mean nothing to us. */
    if (image->segment && segment_view_header(image->segment)->pid != pid)
        return (ThreadLook){0};
    g_autoptr(GArray) live_threads = list_threads(image, pid);
    return thread_states_look(image->thread_states, live_threads, mode);
}

void image_drain(TreeImage *image, pid_t pid)
{
    if (image->thread_states)
        thread_states_drain(image->thread_states);
    if (image->outside)
        outside_drain(image->outside);
    if (image->segment && read_header(image))
        write_image(image, 0);
    if (image->drain)
        drain_changes(image->drain, pid);
    journal_name_jit_code(image->journal, image->id, image->start_ns, FALSE);
}

void image_finish(TreeImage *image, guint64 end_ns, gboolean agent_was_late)
{
    if (image->segment)
        read_header(image);
    else if (image->absence == ABSENCE_UNKNOWN && !agent_was_late)
        explain_absence(image);
    write_image(image, end_ns);
    g_autoptr(GArray) live_threads = list_threads(image, 0);
    thread_states_finish(image->thread_states, live_threads, end_ns);
    if (image->outside)
        outside_finish(image->outside, end_ns);
    if (image->segment) {
        drain_finish(image->drain, end_ns);
        segment_view_free(image->segment);
    }
    journal_name_jit_code(image->journal, image->id, image->start_ns, TRUE);
    journal_end_image(image->journal, image->id);
    g_free(image->executable);
    g_strfreev(image->environment);
    g_free(image);
}

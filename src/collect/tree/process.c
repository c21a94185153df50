#include "collect/tree/process.h"

#include "agent/exec/admission.h"
#include "base/secrets.h"
#include "collect/outside/code_map.h"
#include "proc/child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* How long an agent may take to register: after a fork, and after an exec with a slow loader. */
#define FORK_GRACE (50 * MILLISECOND)
#define EXEC_GRACE (250 * MILLISECOND)
#define PROC_TICK (10 * MILLISECOND)

/* Why the programs that this one starts would lack the agent, if that is our doing. */
static AgentAbsence absence_in_children(const TreeProcess *process)
{
    if (process->image && process->image->segment && !process->exec.is_refused)
        return absence_by(segment_view_header(process->image->segment)->children_fate);
    AgentAbsence own = process->exec.is_refused ? process->exec.absence : process->dropped_for;
    return own == ABSENCE_UNKNOWN || own == ABSENCE_HIDDEN ? own : ABSENCE_NOT_HANDED_ON;
}

void process_init(TreeProcess *process, Journal *journal, const AgentSettings *settings, guint32 id,
                  const TreeProcess *parent, guint64 start_ns)
{
    *process = (TreeProcess){.watched = process->watched,
                             .journal = journal,
                             .settings = settings,
                             .id = id,
                             .start_ns = start_ns,
                             .changed = TRUE,
                             .ending = ASSAY__ENDING__INIT};
    if (parent) {
        process->parent_id = parent->id;
        process->command = g_strdupv(parent->command);
        process->rank = parent->rank;
        process->dropped_for = absence_in_children(parent);
        if (parent->image && !parent->image->segment)
            process->fork_absence = ABSENCE_INHERITED;
    }
}

static void forget_exec(TreeProcess *process)
{
    g_free(process->exec.path);
    g_strfreev(process->exec.command);
    process->exec = (PendingExec){0};
}

void process_clear(gpointer data)
{
    TreeProcess *process = data;
    forget_exec(process);
    g_clear_pointer(&process->exit_watch, exit_watch_free);
    g_strfreev(process->command);
}

void process_write(TreeProcess *process)
{
    if (!process->changed)
        return;
    process->changed = FALSE;
    Assay__Process record = ASSAY__PROCESS__INIT;
    PB_SET(&record, id, process->id);
    PB_SET(&record, pid, process->watched.pid);
    if (process->parent_id)
        PB_SET(&record, parent, process->parent_id);
    g_auto(GStrv) command = secrets_mask_command(process->command);
    record.command = command;
    record.n_command = process->command ? g_strv_length(process->command) : 0;
    if (process->rank.known)
        PB_SET(&record, rank, process->rank.rank);
    if (process->rank.count)
        PB_SET(&record, rank_count, process->rank.count);
    PB_SET(&record, start_ns, journal_time(process->journal, process->start_ns));
    if (process->is_fork)
        PB_SET(&record, is_fork, TRUE);
    if (process->had_reported)
        PB_SET(&record, had_reported, TRUE);
    Assay__Usage usage = ASSAY__USAGE__INIT;
    if (process->usage.max_rss) {
        PB_SET(&usage, user_ns, process->usage.user_ns);
        PB_SET(&usage, system_ns, process->usage.system_ns);
        PB_SET(&usage, max_rss, process->usage.max_rss);
        record.usage = &usage;
    }
    if (process->usage.reaper_max_rss)
        PB_SET(&record, inherited_rss, process->usage.reaper_max_rss);
    if (process->end_ns) {
        PB_SET(&record, end_ns, journal_time(process->journal, process->end_ns));
        record.ending = &process->ending;

        record.has_user_ns = record.has_system_ns =
            process->watched.seen_ns || process->user_ns || process->system_ns;
        record.user_ns = process->user_ns;
        record.system_ns = process->system_ns;
        if (process->peak_rss)
            PB_SET(&record, peak_rss, process->peak_rss);
    }
    PB_SET(&record, peak_memory, process->peak_anonymous);
    WRITER_ADD(journal_writer(process->journal), PROCESS, process, &record);
}

/* Takes over `command`. */
static void begin_image(TreeProcess *process, TreeImage *image, char **command, char **environment)
{
    process->image = image;
    process->had_image = process->watched.owns_memory = TRUE;
    process->watched.borrows_memory = FALSE;
    secrets_learn_all(environment);
    if (command && command[0]) {
        g_strfreev(process->command);
        process->command = command;
    } else {
        g_strfreev(command);
    }
    Rank rank = environment ? launcher_rank(environment) : (Rank){0};
    if (rank.known)
        process->rank = rank;
    process->changed = TRUE;
}

static void end_image(TreeProcess *process, guint64 end_ns, gboolean agent_was_late)
{
    if (process->image)
        image_finish(g_steal_pointer(&process->image), end_ns, agent_was_late);
}

static void begin_image_without_agent(TreeProcess *process, const char *executable,
                                      AgentAbsence absence, pid_t pid)
{
    g_auto(GStrv) environment = pid ? proc_read_strings(pid, "environ") : NULL;
    /* It is empty in a process that is on its way out. */
    char **command = pid ? proc_read_strings(pid, "cmdline") : NULL;
    process->is_fork = pid && process->watched.stat.never_execed;
    process->command_is_guess = FALSE;
    if ((!command || !command[0]) && !process->is_fork) {
        char **announced = process->exec.command;
        process->command_is_guess = !announced || !announced[0];
        g_strfreev(command);
        command =
            g_strdupv(process->command_is_guess ? (char *[]){(char *)executable, NULL} : announced);
    }
    guint64 start_ns = process->exec.time_ns ? process->exec.time_ns : process->start_ns;
    process_write(process);
    begin_image(process,
                image_new_without_agent(process->journal, process->settings, process->id,
                                        executable, start_ns, absence, pid,
                                        process->watched.stat.start_stack),
                command, environment);
    process->dropped_for = absence_in_children(process);
    forget_exec(process);
}

/* An image that came and went unseen is named, unless it may be the one that now registers. */
static void name_missed_image(TreeProcess *process, guint64 end_ns, gboolean is_last)
{
    const char *path = process->exec.path;
    g_autofree char *found = path ? g_find_program_in_path(path) : NULL;
    AgentAbsence absence = process->exec.absence;
    if (!process->exec.is_refused && found && executable_is_static(found))
        absence = ABSENCE_STATIC;
    if (!path || (absence == ABSENCE_UNKNOWN && !is_last))
        return;
    g_autofree char *executable = g_strdup(found ? found : path);
    end_image(process, process->exec.time_ns, FALSE);
    begin_image_without_agent(process, executable, absence, 0);
    end_image(process, end_ns, FALSE);
}

/* An agent has shown that the process was there at that time. */
static void refine_start(TreeProcess *process, guint64 time_ns)
{
    guint64 latest = process->start_ns + (process->start_is_coarse ? PROC_TICK : 0);
    process->start_ns = MIN(time_ns, latest);
    process->start_is_coarse = FALSE;
    process->changed = TRUE;
}

void process_agent_registered(TreeProcess *process, SegmentView *segment)
{
    if (!segment) {
        process->fork_absence = process->exec.absence = ABSENCE_NO_SEGMENT;
        return;
    }
    guint64 start_ns = segment_view_header(segment)->start_ns;
    gboolean forked = segment_view_header(segment)->forked;
    if (!process->had_image)
        refine_start(process, start_ns);
    /* After a vfork or a spawn, the exec's announcement may be older or newer than this. */
    gboolean is_announced = process->exec.time_ns && process->exec.time_ns <= start_ns;
    if (is_announced && process->exec.absence != ABSENCE_ENVIRONMENT)
        name_missed_image(process, start_ns, FALSE);
    end_image(process, is_announced ? process->exec.time_ns : start_ns, TRUE);
    if (process->exec.time_ns <= start_ns)
        forget_exec(process);
    if (forked)
        process->watched.inherited =
            MIN(process->watched.inherited, segment_view_header(segment)->inherited_rss);
    process->is_fork = forked;
    process->command_is_guess = FALSE;
    process_write(process);
    TreeImage *image =
        image_new_with_agent(process->journal, process->settings, process->id, segment);
    begin_image(process, image,
                segment_view_strings(segment, segment_view_header(segment)->command),
                image->environment);
}

void process_exec_announced(TreeProcess *process, guint64 time_ns, const char *path, char **command,
                            AgentFate fate)
{
    if (!process->had_image || time_ns < process->start_ns)
        refine_start(process, time_ns);
    /* The news may come after the image that it announces. */
    gboolean is_stale = process->image
                            ? process->image->start_ns >= time_ns ||
                                  (!process->image->segment && !process->watched.stat.never_execed)
                            : process->had_image && process->end_ns;
    if (is_stale && process->command_is_guess && command[0]) {
        g_strfreev(process->command);
        process->command = g_strdupv(command);
        process->command_is_guess = FALSE;
        process->changed = TRUE;
    }
    if (is_stale)
        return;
    forget_exec(process);
    process->exec = (PendingExec){time_ns, *path ? g_strdup(path) : NULL, g_strdupv(command),
                                  absence_by(fate), agent_is_withheld(fate)};
    if (process->end_ns)
        name_missed_image(process, process->end_ns, TRUE);
}

void process_exec_failed(TreeProcess *process)
{
    forget_exec(process);
}

gboolean process_seen(TreeProcess *process)
{
    const ProcStat *stat = &process->watched.stat;
    process->user_ns = MAX(process->user_ns, excess_of(stat->user_ns, process->before.user_ns));
    process->system_ns =
        MAX(process->system_ns, excess_of(stat->system_ns, process->before.system_ns));
    TreeImage *image = process->image;
    if (!image || stat->state == 'Z' || !stat->start_code ||
        stat->start_stack == image->start_stack)
        return FALSE;
    if (!image->segment)
        return TRUE;
    /* An emulator moves the stack, and a process may close its /proc entries to us. */
    if (!segment_view_is_mapped_by(image->segment, process->watched.pid,
                                   stat->start_stack || !process->exec.time_ns))
        return TRUE;
    image->start_stack = stat->start_stack;
    return FALSE;
}

void process_replace_image(TreeProcess *process, guint64 now)
{
    process->peak_before = 0;
    process->dropped_for = absence_in_children(process);
    if (!process->exec.time_ns)
        process->exec.time_ns = now;
    end_image(process, process->exec.time_ns, FALSE);
}

/* What its executable shows, in whatever root it runs. */
static AgentAbsence absence_by_file(const TreeProcess *process)
{
    g_autofree char *link = g_strdup_printf("/proc/%d/exe", process->watched.pid);
    AgentFate fate = admission_of_file((ExecTarget){AT_FDCWD, link, false});
    return fate == AGENT_MUSL || fate == AGENT_32_BIT ? absence_by(fate) : ABSENCE_UNKNOWN;
}

static gboolean agent_is_out_of_sight(const TreeProcess *process)
{
    g_autofree char *path = self_library_path(AGENT_FILE_NAME);
    g_autofree char *root = g_strdup_printf("/proc/%d/root", process->watched.pid);
    g_autofree char *agent = g_build_filename(root, path, NULL);
    /* The root is gone too once the process has ended. */
    return access(agent, F_OK) != 0 && errno == ENOENT && access(root, F_OK) == 0;
}

/* For an image that no agent told of. */
static AgentAbsence absence_by_environment(const TreeProcess *process, AgentFate fate)
{
    if (fate != AGENT_DROPPED)
        return absence_by(fate);
    return process->dropped_for             ? process->dropped_for
           : agent_is_out_of_sight(process) ? ABSENCE_HIDDEN
                                            : ABSENCE_ENVIRONMENT;
}

/* A wrapper without an agent may have become another program before we look. If so, TRUE. */
static gboolean name_refused_wrapper(TreeProcess *process, guint64 now)
{
    AgentAbsence told = process->exec.absence;
    if (!process->exec.is_refused || !process->exec.path ||
        (told != ABSENCE_STATIC && told != ABSENCE_MUSL && told != ABSENCE_32_BIT))
        return FALSE;
    g_autofree char *link = g_strdup_printf("/proc/%d/exe", process->watched.pid);
    gboolean is_same =
        told == ABSENCE_STATIC ? executable_is_static(link) : absence_by_file(process) == told;
    if (is_same || access(link, R_OK) != 0)
        return FALSE;
    name_missed_image(process, now, TRUE);
    process->exec.time_ns = now;
    return TRUE;
}

static AgentAbsence absence_after_exec(const TreeProcess *process)
{
    g_autofree char *link = g_strdup_printf("/proc/%d/exe", process->watched.pid);
    if (process->exec.absence == ABSENCE_NO_SEGMENT || process->exec.is_refused)
        return process->exec.absence;
    if (executable_is_static(link))
        return ABSENCE_STATIC;
    if (!process->watched.stat.start_stack)
        return ABSENCE_PRIVILEGED;
    if (process->exec.absence != ABSENCE_UNKNOWN)
        return process->exec.absence;
    g_auto(GStrv) environment = proc_read_strings(process->watched.pid, "environ");
    /* The file is also empty for a process that is on its way out. */
    ProcStat again;
    AgentFate fate = environment ? agent_fate(environment, process->settings->channel) : AGENT_KEPT;
    if (fate != AGENT_KEPT && proc_stat(process->watched.pid, &again) &&
        again.start_stack == process->watched.stat.start_stack)
        return absence_by_environment(process, fate);
    return ABSENCE_UNKNOWN;
}

/* No agent will come. If the main thread has exited, another one stands in for it. */
static void begin_joined_image(TreeProcess *process)
{
    pid_t thread = proc_live_thread(process->watched.pid, &process->watched.stat);
    ProcStat stat;
    if (process->watched.borrows_memory || !proc_stat(thread, &stat) || !stat.start_code)
        return;
    process->watched.stat.start_stack = stat.start_stack;
    g_autofree char *name = proc_executable(thread);
    begin_image_without_agent(process, name ? name : process->watched.stat.name, ABSENCE_JOINED,
                              thread);
}

void process_decide_image(TreeProcess *process, guint64 now)
{
    if (process->exit_watch) {
        if (!process->image && !process->end_ns)
            begin_joined_image(process);
        return;
    }
    gboolean forked = process->watched.stat.never_execed;
    if (process->image || process->end_ns || !process->watched.stat.start_code ||
        (forked && (process->exec.time_ns || process->watched.borrows_memory)))
        return;
    /* Read first, or the name could be of a later program than the cause. */
    g_autofree char *executable =
        process->exec.is_refused ? proc_executable(process->watched.pid) : NULL;
    if (!forked && name_refused_wrapper(process, now))
        g_clear_pointer(&executable, g_free);
    AgentAbsence absence = forked ? process->fork_absence : absence_after_exec(process);
    if (absence == ABSENCE_UNKNOWN &&
        now < process_doubtful_since(process) + (forked ? FORK_GRACE : EXEC_GRACE))
        return;
    gboolean is_vague = absence == ABSENCE_UNKNOWN || absence == ABSENCE_NOT_HANDED_ON;
    AgentAbsence shown = is_vague && !forked ? absence_by_file(process) : ABSENCE_UNKNOWN;
    absence = shown ? shown : absence;
    if (!executable)
        executable = proc_executable(process->watched.pid);
    const char *name = executable ? executable : process->exec.path;
    if (!name && process->command)
        name = process->command[0];
    begin_image_without_agent(process, name ? name : "", absence, process->watched.pid);
}

guint64 process_doubtful_since(const TreeProcess *process)
{
    if (process->end_ns)
        return 0;
    if (process->exec.time_ns)
        return process->exec.time_ns;
    return process->image ? 0 : process->start_ns;
}

void process_set_wait_status(TreeProcess *process, int status)
{
    ending_from_wait_status(&process->ending, status);
    process->changed = TRUE;
}

void process_end(TreeProcess *process, guint64 now)
{
    if (process->end_ns)
        return;
    const SharedExit *exit = process->image && process->image->segment
                                 ? &segment_view_header(process->image->segment)->exit
                                 : NULL;
    if (exit && exit->time_ns) {
        now = exit->time_ns;
        process->had_reported = TRUE;
        process->user_ns = MAX(process->user_ns, exit->user_ns);
        process->system_ns = MAX(process->system_ns, exit->system_ns);
        process->peak_rss = MAX(process->peak_rss, exit->peak_rss);
        process->last_gauge = (Gauge){exit->peak_rss, 0, exit->file_rss, exit->faults};
        if (!process->ending.has_kind)
            process_set_wait_status(process, W_EXITCODE(exit->status, 0));
    } else {
        name_missed_image(process, now, TRUE);
    }
    int status;
    if (process->exit_watch && !process->ending.has_kind &&
        exit_watch_status(process->exit_watch, &status))
        process_set_wait_status(process, status);
    /* Its parent may reap it, and be killed too before it can tell us. */
    if (!process->ending.has_kind && process->was_killed)
        process_set_wait_status(process, W_EXITCODE(0, SIGKILL));
    if (!process->ending.has_kind)
        PB_SET(&process->ending, kind, ASSAY__ENDING__KIND__LAST_SEEN);
    process->end_ns = now;
    process->changed = TRUE;
    end_image(process, now, FALSE);
}

#include "proc/proc.h"

#include "base/secrets.h"
#include "proc/clock.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/kcmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define FLAG_FORKED_WITHOUT_EXEC 0x40

/* Fields of stat, numbered as in proc(5). */
enum {
    STAT_PARENT = 4,
    STAT_FLAGS = 9,
    STAT_MINOR_FAULTS,
    STAT_CHILDREN_FAULTS,
    STAT_MAJOR_FAULTS,
    STAT_USER = 14,
    STAT_SYSTEM,
    STAT_CHILDREN_USER,
    STAT_CHILDREN_SYSTEM,
    STAT_PRIORITY,
    STAT_NICE,
    STAT_THREADS = 20,
    STAT_START = 22,
    STAT_START_CODE = 26,
    STAT_START_STACK = 28,
    STAT_IGNORED_SIGNALS = 33,
    STAT_WAITS = 35,
    STAT_EXIT_CODE = 52,
};

gboolean proc_is_usable(void)
{
    static int usable = -1;
    if (usable < 0) {
        g_autofree char *self = g_file_read_link("/proc/self", NULL);
        usable = self && atoi(self) == getpid();
    }
    return usable;
}

char *proc_read(pid_t pid, const char *name, gsize *length)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name);
    char *text = NULL;
    if (proc_is_usable())
        g_file_get_contents(path, &text, length, NULL);
    return text;
}

int proc_open(pid_t pid, const char *name)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name);
    return open(path, O_RDONLY | O_CLOEXEC);
}

char **split_strings(const char *bytes, gsize size)
{
    GPtrArray *strings = g_ptr_array_new();
    for (gsize at = 0; at < size;) {
        gsize length = strnlen(bytes + at, size - at);
        g_ptr_array_add(strings, g_strndup(bytes + at, length));
        at += length + 1;
    }
    g_ptr_array_add(strings, NULL);
    return (char **)g_ptr_array_free(strings, FALSE);
}

char **proc_read_strings(pid_t pid, const char *name)
{
    gsize size;
    g_autofree char *bytes = proc_read(pid, name, &size);
    return bytes ? split_strings(bytes, size) : NULL;
}

char **proc_masked_command(pid_t pid)
{
    g_auto(GStrv) command = proc_read_strings(pid, "cmdline");
    g_auto(GStrv) environment = command ? proc_read_strings(pid, "environ") : NULL;
    secrets_learn_all(environment);
    return secrets_mask_command(command);
}

static guint64 ticks_to_ns(guint64 ticks)
{
    return ticks * (SECOND / sysconf(_SC_CLK_TCK));
}

void proc_close_others(const int *kept, gsize count)
{
    DIR *listing = opendir("/proc/self/fd");
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        int fd = atoi(entry->d_name);
        gboolean is_kept = *entry->d_name == '.' || fd == dirfd(listing);
        for (gsize i = 0; i < count; i++)
            is_kept |= fd == kept[i];
        if (!is_kept)
            close(fd);
    }
    closedir(listing);
}

gboolean proc_parse_stat(const char *text, ProcStat *stat)
{
    /* The name before it may hold anything, brackets too. */
    char *name = strchr(text, '('), *next = name ? strrchr(name, ')') : NULL;
    if (!next || !next[1] || !next[2])
        return FALSE;
    gsize name_size = MIN((gsize)(next - name), sizeof stat->name);
    char state = next[2];
    next += 3;
    guint64 field[STAT_EXIT_CODE + 1] = {0};
    for (int i = STAT_PARENT; i <= STAT_EXIT_CODE; i++) {
        const char *start = next;
        field[i] = g_ascii_strtoull(start, &next, 10);
        if (next == start && i <= STAT_START_STACK)
            return FALSE;
    }
    *stat = (ProcStat){
        .state = state,
        .parent = field[STAT_PARENT],
        .never_execed = (field[STAT_FLAGS] & FLAG_FORKED_WITHOUT_EXEC) != 0,
        .user_ns = ticks_to_ns(field[STAT_USER]),
        .system_ns = ticks_to_ns(field[STAT_SYSTEM]),
        .children_user_ns = ticks_to_ns(field[STAT_CHILDREN_USER]),
        .children_system_ns = ticks_to_ns(field[STAT_CHILDREN_SYSTEM]),
        .children_faults = field[STAT_CHILDREN_FAULTS],
        .ignores_children = (field[STAT_IGNORED_SIGNALS] >> (SIGCHLD - 1) & 1) != 0,
        .faults = field[STAT_MINOR_FAULTS] + field[STAT_MAJOR_FAULTS],
        .priority = (int)field[STAT_PRIORITY],
        .nice = (int)field[STAT_NICE],
        .threads = field[STAT_THREADS],
        .start_ticks = field[STAT_START],
        .start_code = field[STAT_START_CODE],
        .start_stack = field[STAT_START_STACK],
        /* Both fields read 0 to those who may not know. */
        .wait_status = field[STAT_WAITS] || field[STAT_EXIT_CODE] ? (int)field[STAT_EXIT_CODE] : -1,
    };
    g_strlcpy(stat->name, name + 1, name_size);
    return TRUE;
}

gboolean proc_stat(pid_t pid, ProcStat *stat)
{
    g_autofree char *text = proc_read(pid, "stat", NULL);
    return text && proc_parse_stat(text, stat);
}

gboolean proc_still_runs(pid_t pid, guint64 start_ticks)
{
    ProcStat stat;
    return proc_stat(pid, &stat) && stat.start_ticks == start_ticks && !proc_has_ended(&stat);
}

/* Inlined, it makes gcc 12 see a dangling pointer. */
__attribute__((noinline)) guint64 proc_number_after(const char *text, const char *label)
{
    const char *found = strstr(text, label);
    return found ? g_ascii_strtoull(found + strlen(label), NULL, 10) : 0;
}

guint64 proc_status_number(pid_t tid, const char *label)
{
    g_autofree char *text = proc_read(tid, "status", NULL);
    return text ? proc_number_after(text, label) : 0;
}

gboolean proc_memory(pid_t pid, ProcMemory *memory)
{
    g_autofree char *text = proc_read(pid, "status", NULL);
    if (!text || !strstr(text, "\nVmRSS:"))
        return FALSE;
    *memory = (ProcMemory){
        .vsize = proc_number_after(text, "\nVmSize:") << 10,
        .rss = proc_number_after(text, "\nVmRSS:") << 10,
        .peak_rss = proc_number_after(text, "\nVmHWM:") << 10,
        .swap = proc_number_after(text, "\nVmSwap:") << 10,
        .anonymous = proc_number_after(text, "\nRssAnon:") << 10,
        .shared = proc_number_after(text, "\nRssShmem:") << 10,
        .huge = proc_number_after(text, "\nHugetlbPages:") << 10,
        .page_tables = proc_number_after(text, "\nVmPTE:") << 10,
    };
    return TRUE;
}

static guint64 anonymous_ceded(const char *text, const ProcRollup *rollup)
{
    guint64 anonymous = proc_number_after(text, "\nAnonymous:") << 10;
    if (strstr(text, "\nPss_Anon:"))
        return excess_of(anonymous, proc_number_after(text, "\nPss_Anon:") << 10);
    /* Before Linux 5.3: of the shared pages, those that cannot be a file's. */
    guint64 shared = excess_of(rollup->shared, excess_of(rollup->rss, anonymous));
    return shared ? (double)excess_of(rollup->rss, rollup->pss) * shared / rollup->shared : 0;
}

gboolean proc_rollup(pid_t pid, ProcRollup *rollup)
{
    g_autofree char *text = proc_read(pid, "smaps_rollup", NULL);
    if (!text)
        return FALSE;
    *rollup = (ProcRollup){
        .pss = proc_number_after(text, "\nPss:") << 10,
        .rss = proc_number_after(text, "\nRss:") << 10,
        .swap = proc_number_after(text, "\nSwap:") << 10,
        .shared = (proc_number_after(text, "\nShared_Clean:") +
                   proc_number_after(text, "\nShared_Dirty:"))
                  << 10,
        .has_huge_pages = proc_number_after(text, "\nAnonHugePages:") ||
                          proc_number_after(text, "\nShmemPmdMapped:") ||
                          proc_number_after(text, "\nFilePmdMapped:"),
    };
    rollup->anonymous_ceded = anonymous_ceded(text, rollup);
    return rollup->pss != 0;
}

static gboolean parse_io(const char *text, ProcIo *io)
{
    if (!text || !*text)
        return FALSE;
    *io = (ProcIo){
        .read_chars = proc_number_after(text, "rchar:"),
        .written_chars = proc_number_after(text, "\nwchar:"),
        .read_bytes = proc_number_after(text, "\nread_bytes:"),
        .written_bytes = proc_number_after(text, "\nwrite_bytes:"),
    };
    return TRUE;
}

gboolean proc_io(pid_t pid, ProcIo *io, gsize *cost)
{
    g_autofree char *text = proc_read(pid, "io", cost);
    return parse_io(text, io);
}

gboolean proc_reread_io(int fd, ProcIo *io)
{
    char text[512] = "";
    return pread(fd, text, sizeof text - 1, 0) > 0 && parse_io(text, io);
}

void proc_usage_add(ProcUsage *sum, ProcUsage more)
{
    sum->user_ns += more.user_ns;
    sum->system_ns += more.system_ns;
    sum->io.read_chars += more.io.read_chars;
    sum->io.written_chars += more.io.written_chars;
    sum->io.read_bytes += more.io.read_bytes;
    sum->io.written_bytes += more.io.written_bytes;
}

ProcUsage proc_usage_since(ProcUsage before, ProcUsage now)
{
    return (ProcUsage){excess_of(now.user_ns, before.user_ns),
                       excess_of(now.system_ns, before.system_ns),
                       {excess_of(now.io.read_chars, before.io.read_chars),
                        excess_of(now.io.written_chars, before.io.written_chars),
                        excess_of(now.io.read_bytes, before.io.read_bytes),
                        excess_of(now.io.written_bytes, before.io.written_bytes)}};
}

gboolean proc_borrows_memory(pid_t pid, const ProcStat *stat)
{
    if (!stat->never_execed)
        return FALSE;
    long order = syscall(SYS_kcmp, pid, stat->parent, KCMP_VM, 0, 0);
    ProcStat parent;
    /* Where kcmp is denied: vfork suspends the parent. */
    return order >= 0 ? order == 0 : proc_stat(stat->parent, &parent) && parent.state == 'D';
}

GArray *proc_threads(pid_t pid)
{
    GArray *threads = g_array_new(FALSE, FALSE, sizeof(pid_t));
    g_autofree char *path = g_strdup_printf("/proc/%d/task", pid);
    g_autoptr(GDir) folder = proc_is_usable() ? g_dir_open(path, 0, NULL) : NULL;
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        pid_t tid = atoi(name);
        g_array_append_val(threads, tid);
    }
    return threads;
}

GArray *proc_children(pid_t pid)
{
    GArray *children = g_array_new(FALSE, FALSE, sizeof(pid_t));
    g_autoptr(GArray) threads = proc_threads(pid);
    for (guint i = 0; i < threads->len; i++) {
        g_autofree char *name =
            g_strdup_printf("task/%d/children", g_array_index(threads, pid_t, i));
        g_autofree char *list = proc_read(pid, name, NULL);
        pid_t child;
        for (char *next = list; next && (child = strtol(next, &next, 10)) > 0;)
            g_array_append_val(children, child);
    }
    return children;
}

char *proc_executable(pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/exe", pid);
    return g_file_read_link(path, NULL);
}

guint64 proc_start_ns(const ProcStat *stat)
{
    return now_ns() - (clock_ns(CLOCK_BOOTTIME) - ticks_to_ns(stat->start_ticks));
}

pid_t proc_live_thread(pid_t pid, const ProcStat *stat)
{
    if (stat->state != 'Z')
        return pid;
    g_autoptr(GArray) threads = proc_threads(pid);
    return threads->len > 1 ? g_array_index(threads, pid_t, 1) : pid;
}

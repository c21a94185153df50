#include "collect/outside/pool.h"

#include "base/containers.h"
#include "proc/proc.h"

#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

/* A worker that reads from the network waits for its input, like any other process. */
static gboolean is_local_socket(const char *path)
{
    char protocol[64] = "";
    return getxattr(path, "system.sockprotoname", protocol, sizeof protocol - 1) < 0 ||
           g_str_has_prefix(protocol, "UNIX");
}

/* The descriptor that the thread is reading, or -1. */
static int descriptor_in_read(pid_t pid, pid_t tid)
{
    g_autofree char *name = g_strdup_printf("task/%d/syscall", tid);
    g_autofree char *line = proc_read(pid, name, NULL);
    char *next = line;
    gint64 call = line ? g_ascii_strtoll(line, &next, 10) : 0;
    if (next == line || (call != SYS_read && call != SYS_readv))
        return -1;
    return (int)g_ascii_strtoull(next, NULL, 16);
}

/* The set of the pipes that a process has open with this access, S_IRUSR or S_IWUSR. */
static GHashTable *pipes_of(pid_t pid, mode_t access)
{
    GHashTable *pipes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autofree char *folder = g_strdup_printf("/proc/%d/fd", pid);
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        g_autofree char *target = g_file_read_link(path, NULL);
        struct stat link;
        if (target && g_str_has_prefix(target, "pipe:") && lstat(path, &link) == 0 &&
            link.st_mode & access)
            g_hash_table_add(pipes, g_steal_pointer(&target));
    }
    return pipes;
}

static gboolean writes_to(pid_t pid, const char *pipe)
{
    g_autoptr(GHashTable) written = pipes_of(pid, S_IWUSR);
    return g_hash_table_contains(written, pipe);
}

static gboolean is_among(gpointer pipe, G_GNUC_UNUSED gpointer same, gpointer pipes)
{
    return g_hash_table_contains(pipes, pipe);
}

/* Whether `peer` reads what `pid` writes, to a pipe other than this one. */
static gboolean answers(pid_t pid, pid_t peer, const char *pipe)
{
    g_autoptr(GHashTable) written = pipes_of(pid, S_IWUSR), heard = pipes_of(peer, S_IRUSR);
    g_hash_table_remove(written, pipe);
    return g_hash_table_find(written, is_among, heard) != NULL;
}

static gboolean runs(pid_t pid, const char *executable)
{
    g_autofree char *own = proc_executable(pid);
    return own && g_str_equal(own, executable);
}

static gboolean has_child_that_runs(pid_t parent, const char *executable, pid_t except)
{
    g_autoptr(GArray) children = proc_children(parent);
    foreach_value(const pid_t, child, children)
        if (*child != except && runs(*child, executable))
            return TRUE;
    return FALSE;
}

/* One process that only feeds another, as in a pipeline, makes no pool. */
static gboolean awaits_partner(pid_t pid, pid_t parent, const char *executable, const char *pipe)
{
    if (writes_to(parent, pipe) && (runs(parent, executable) || answers(pid, parent, pipe) ||
                                    has_child_that_runs(parent, executable, pid)))
        return TRUE;
    g_autoptr(GArray) children = proc_children(pid);
    foreach_value(const pid_t, child, children)
        if (writes_to(*child, pipe))
            return answers(pid, *child, pipe);
    return FALSE;
}

gboolean pool_member_is_idle(pid_t pid, pid_t tid)
{
    int descriptor = descriptor_in_read(pid, tid);
    if (descriptor < 0)
        return FALSE;
    /* Only the link: stat() would hang with the file's server. */
    g_autofree char *path = g_strdup_printf("/proc/%d/task/%d/fd/%d", pid, tid, descriptor);
    g_autofree char *target = g_file_read_link(path, NULL);
    gboolean is_pipe = target && g_str_has_prefix(target, "pipe:");
    if (!is_pipe && !(target && g_str_has_prefix(target, "socket:") && is_local_socket(path)))
        return FALSE;
    g_autofree char *executable = proc_executable(pid);
    ProcStat stat;
    if (!executable || !proc_stat(pid, &stat))
        return FALSE;
    /* Standard input may come from outside the job, whoever shares it. */
    if (descriptor != STDIN_FILENO &&
        (runs(stat.parent, executable) || has_child_that_runs(pid, executable, pid)))
        return TRUE;
    return is_pipe && awaits_partner(pid, stat.parent, executable, target);
}

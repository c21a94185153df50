#include "collect/journal/viewpoint.h"

#include "proc/proc.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define DELETED_MARK " (deleted)"
#define ONLY_A_PLACE (O_PATH | O_CLOEXEC)
/* From <linux/openat2.h>, which older systems lack. */
#define OPENAT2 437
#define IN_ROOT 0x10

static int open_in_proc(pid_t pid, const char *name)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name);
    return open(path, ONLY_A_PLACE);
}

static gboolean differs_from_ours(pid_t pid, const char *name)
{
    g_autofree char *their_path = g_strdup_printf("/proc/%d/%s", pid, name);
    g_autofree char *our_path = g_strconcat("/proc/self/", name, NULL);
    struct stat theirs, ours;
    return stat(their_path, &theirs) == 0 && stat(our_path, &ours) == 0 &&
           (theirs.st_dev != ours.st_dev || theirs.st_ino != ours.st_ino);
}

/* Before Linux 5.6, an absolute link leads out of the root. Callers check what they get. */
static int open_below(int root, const char *path)
{
    const guint64 how[] = {ONLY_A_PLACE, 0, IN_ROOT};
    int fd = syscall(OPENAT2, root, path, how, sizeof how);
    return fd >= 0 || errno == ENOENT ? fd : openat(root, path + strspn(path, "/"), ONLY_A_PLACE);
}

static pid_t innermost_pid(pid_t pid)
{
    g_autofree char *status = proc_read(pid, "status", NULL);
    char *line = status ? strstr(status, "\nNSpid:\t") : NULL;
    if (!line)
        return pid;
    *strchrnul(line + 1, '\n') = '\0';
    return (pid_t)g_ascii_strtoll(strrchr(line, '\t'), NULL, 10);
}

Viewpoint *viewpoint_new(pid_t pid, pid_t own_pid)
{
    Viewpoint *view = g_new(Viewpoint, 1);
    *view = (Viewpoint){.pid = pid, .own_pid = own_pid ? own_pid : innermost_pid(pid), .root = -1};
    if (differs_from_ours(pid, "ns/mnt")) {
        view->root = open_in_proc(pid, "root");
    } else if (differs_from_ours(pid, "root")) {
        /* A descriptor would keep the job from unmounting it. */
        g_autofree char *link = g_strdup_printf("/proc/%d/root", pid);
        view->root_path = g_file_read_link(link, NULL);
    }
    view->is_foreign = view->root >= 0 || view->root_path;
    return view;
}

void viewpoint_free(Viewpoint *view)
{
    if (!view)
        return;
    if (view->root >= 0)
        close(view->root);
    g_free(view->root_path);
    g_free(view);
}

/* Opening a FIFO or a device can block, or have effects. */
int regular_file_reopen(int path_fd)
{
    if (path_fd < 0)
        return -1;
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", path_fd);
    struct stat status;
    int fd = fstat(path_fd, &status) == 0 && S_ISREG(status.st_mode)
                 ? open(link, O_RDONLY | O_CLOEXEC | O_NONBLOCK)
                 : -1;
    close(path_fd);
    return fd;
}

static int find(const Viewpoint *view, const char *path)
{
    if (view && g_str_has_prefix(path, "/proc/self/"))
        return open_in_proc(view->pid, path + strlen("/proc/self/"));
    if (view && g_str_has_prefix(path, "/dev/fd/"))
        return open_in_proc(view->pid, path + strlen("/dev/"));
    if (!view || !view->is_foreign)
        return open(path, ONLY_A_PLACE);
    if (!view->root_path)
        return open_below(view->root, path);
    int root = open(view->root_path, ONLY_A_PLACE);
    if (root < 0)
        return -1;
    int fd = open_below(root, path);
    close(root);
    return fd;
}

int viewpoint_open_folder(const Viewpoint *view, const char *path)
{
    return find(view, path);
}

int viewpoint_open(const Viewpoint *view, const char *path)
{
    return regular_file_reopen(find(view, path));
}

gboolean strip_deleted_mark(char *text)
{
    gboolean has_mark = g_str_has_suffix(text, DELETED_MARK);
    if (has_mark)
        text[strlen(text) - strlen(DELETED_MARK)] = '\0';
    return has_mark;
}

gboolean code_mapping_parse(char *line, CodeMapping *mapping)
{
    char access[5];
    int path_at = 0;
    if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %" SCNu64 " %n", &mapping->start,
               &mapping->end, access, &mapping->offset, &mapping->inode, &path_at) < 5 ||
        access[2] != 'x' || !path_at || !line[path_at])
        return FALSE;
    mapping->path = line + path_at;
    mapping->is_deleted = strip_deleted_mark(line);
    return TRUE;
}

/* Overlays put their layer's number into the high bits, and they and btrfs show other devices. */
gboolean code_mapping_has_inode(const CodeMapping *mapping, guint64 inode)
{
    return (guint32)inode == (guint32)mapping->inode;
}

static int reopen_if_mapped(int path_fd, const CodeMapping *mapping)
{
    struct stat status;
    if (path_fd < 0 ||
        (fstat(path_fd, &status) == 0 && code_mapping_has_inode(mapping, status.st_ino)))
        return regular_file_reopen(path_fd);
    close(path_fd);
    return -1;
}

/* By a link in /proc/TID. Its text comes first, since that asks no file server. */
static int open_by_link(pid_t tid, const char *name, const CodeMapping *mapping)
{
    g_autofree char *link = g_strdup_printf("/proc/%d/%s", tid, name);
    g_autofree char *target = g_file_read_link(link, NULL);
    if (target)
        strip_deleted_mark(target);
    return g_strcmp0(target, mapping->path) == 0
               ? reopen_if_mapped(open(link, ONLY_A_PLACE), mapping)
               : -1;
}

static int open_by_descriptor(pid_t tid, const CodeMapping *mapping)
{
    g_autofree char *folder = g_strdup_printf("/proc/%d/fd", tid);
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    int fd = -1;
    for (const char *number; fd < 0 && listing && (number = g_dir_read_name(listing));) {
        g_autofree char *name = g_strconcat("fd/", number, NULL);
        fd = open_by_link(tid, name, mapping);
    }
    return fd;
}

int viewpoint_open_mapped(const Viewpoint *view, pid_t tid, const CodeMapping *mapping)
{
    if (!g_path_is_absolute(mapping->path))
        return -1;
    int fd = open_by_link(tid, "exe", mapping);
    if (fd < 0 && !mapping->is_deleted && view->is_foreign)
        fd = reopen_if_mapped(find(view, mapping->path), mapping);
    /* Below a chroot, the kernel shows us our own paths. */
    if (fd < 0 && !mapping->is_deleted)
        fd = reopen_if_mapped(find(NULL, mapping->path), mapping);
    if (fd >= 0)
        return fd;
    g_autofree char *name =
        g_strdup_printf("map_files/%" PRIx64 "-%" PRIx64, mapping->start, mapping->end);
    /* That takes a capability. */
    if ((fd = open_by_link(tid, name, mapping)) >= 0)
        return fd;
    if (mapping->is_deleted)
        return open_by_descriptor(tid, mapping);
    /* Some file systems show other numbers to stat. Without the mark, the path still holds. */
    g_autofree char *theirs = g_strdup_printf("/proc/%d/root", tid);
    return !view->is_foreign && g_file_test(theirs, G_FILE_TEST_EXISTS)
               ? viewpoint_open(NULL, mapping->path)
               : -1;
}

#include "proc/ram_files.h"

#include "proc/clock.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#define DEEPEST_FOLDER 4
#define MOST_ENTRIES 20000
#define STAT_BLOCK 512

struct RamDevices {
    GHashTable *is_ram; /* by device */
};

static void learn_device(RamDevices *devices, dev_t device, gboolean is_ram)
{
    g_hash_table_insert(devices->is_ram, GSIZE_TO_POINTER(device), GINT_TO_POINTER(is_ram));
}

RamDevices *ram_devices_new(void)
{
    RamDevices *devices = g_new(RamDevices, 1);
    devices->is_ram = g_hash_table_new(NULL, NULL);
    /* The kernel's own tmpfs is in no table of mounts. */
    int probe = memfd_create("probe", MFD_CLOEXEC);
    struct stat status;
    if (probe >= 0 && fstat(probe, &status) == 0)
        learn_device(devices, status.st_dev, TRUE);
    if (probe >= 0)
        close(probe);
    return devices;
}

void ram_devices_free(RamDevices *devices)
{
    g_hash_table_unref(devices->is_ram);
    g_free(devices);
}

static gboolean learn_mounts(RamDevices *devices, pid_t pid)
{
    g_autofree char *text = proc_read(pid, "mountinfo", NULL);
    g_auto(GStrv) lines = g_strsplit(text ? text : "", "\n", -1);
    for (char **line = lines; *line; line++) {
        guint high, low;
        const char *type = strstr(*line, " - ");
        if (type && sscanf(*line, "%*u %*u %u:%u", &high, &low) == 2)
            learn_device(devices, makedev(high, low),
                         g_str_has_prefix(type, " - tmpfs ") ||
                             g_str_has_prefix(type, " - ramfs ") ||
                             g_str_has_prefix(type, " - hugetlbfs "));
    }
    return lines[0] != NULL;
}

static gboolean is_ram_device(RamDevices *devices, pid_t pid, dev_t device)
{
    if (major(device) || !device)
        return FALSE;
    gpointer key = GSIZE_TO_POINTER(device);
    if (!g_hash_table_contains(devices->is_ram, key) && learn_mounts(devices, pid) &&
        !g_hash_table_contains(devices->is_ram, key))
        learn_device(devices, device, FALSE);
    return g_hash_table_lookup(devices->is_ram, key) != NULL;
}

static guint64 unix_ns(struct statx_timestamp time)
{
    return (guint64)time.tv_sec * SECOND + time.tv_nsec;
}

/* Returns its type, as in st_mode; 0 unless it is in RAM. */
static mode_t examine(RamDevices *devices, pid_t pid, const char *path, int flags, RamFile *file)
{
    struct statx status;
    flags |= AT_STATX_DONT_SYNC | AT_NO_AUTOMOUNT;
    /* The type alone at first, which every file system has at hand. */
    if (statx(AT_FDCWD, path, flags, STATX_TYPE, &status) != 0 ||
        !(S_ISREG(status.stx_mode) || S_ISDIR(status.stx_mode)))
        return 0;
    dev_t device = makedev(status.stx_dev_major, status.stx_dev_minor);
    if (!is_ram_device(devices, pid, device) ||
        statx(AT_FDCWD, path, flags, STATX_BASIC_STATS | STATX_BTIME, &status) != 0 ||
        device != makedev(status.stx_dev_major, status.stx_dev_minor))
        return 0;
    *file = (RamFile){
        .id = {device, status.stx_ino},
        .bytes = status.stx_blocks * STAT_BLOCK,
        .length = status.stx_size,
        .born_ns = unix_ns(status.stx_mask & STATX_BTIME ? status.stx_btime : status.stx_ctime),
        .changed_ns = unix_ns(status.stx_ctime),
        .is_linked = status.stx_nlink > 0,
        .user = status.stx_uid,
    };
    return status.stx_mode & S_IFMT;
}

gboolean ram_file_at(RamDevices *devices, pid_t pid, const char *path, RamFile *file)
{
    return examine(devices, pid, path, 0, file) == S_IFREG;
}

void ram_files_open_in(RamDevices *devices, pid_t pid, RamFileFound found, gpointer data)
{
    g_autofree char *folder = g_strdup_printf("/proc/%d/fd", pid);
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_strconcat(folder, "/", name, NULL);
        RamFile file;
        if (ram_file_at(devices, pid, path, &file))
            found(&file, path, data);
    }
}

void ram_files_under(RamDevices *devices, const char *folder, RamFileFound found, gpointer data)
{
    RamFile top, file;
    if (examine(devices, getpid(), folder, 0, &top) != S_IFDIR)
        return;
    g_autoptr(GPtrArray) folders = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(folders, g_strdup(folder));
    guint next = 0, entries = 0;
    for (guint depth = 0; depth < DEEPEST_FOLDER; depth++) {
        for (guint level_end = folders->len; next < level_end; next++) {
            g_autoptr(GDir) listing = g_dir_open(folders->pdata[next], 0, NULL);
            for (const char *name;
                 listing && entries++ < MOST_ENTRIES && (name = g_dir_read_name(listing));) {
                g_autofree char *path = g_build_filename(folders->pdata[next], name, NULL);
                mode_t type = examine(devices, getpid(), path, AT_SYMLINK_NOFOLLOW, &file);
                if (type == S_IFREG)
                    found(&file, path, data);
                else if (type == S_IFDIR && file.id.device == top.id.device)
                    g_ptr_array_add(folders, g_steal_pointer(&path));
            }
        }
    }
}

static void clear_mapping(gpointer mapping)
{
    g_free(((RamMapping *)mapping)->path);
}

/* Where the next mapping's lines begin. Those of figures begin with a capital. */
static const char *end_of_entry(const char *entry)
{
    const char *line = strchr(entry, '\n');
    while (line && g_ascii_isupper(line[1]))
        line = strchr(line + 1, '\n');
    return line ? line + 1 : entry + strlen(entry);
}

static void add_mapping(RamDevices *devices, pid_t pid, const char *entry, GArray *mappings)
{
    RamMapping mapping = {0};
    char access[5];
    guint high, low;
    int length = 0;
    if (sscanf(
            entry,
            "%" G_GINT64_MODIFIER "x-%" G_GINT64_MODIFIER "x %4s %*x %x:%x %" G_GUINT64_FORMAT "%n",
            &mapping.start, &mapping.end, access, &high, &low, &mapping.id.inode, &length) != 6 ||
        high || !low)
        return;
    mapping.id.device = makedev(high, low);
    mapping.is_private = access[3] == 'p';
    guint64 own_huge = proc_number_after(entry, "\nPrivate_Hugetlb:") << 10,
            huge = own_huge + (proc_number_after(entry, "\nShared_Hugetlb:") << 10),
            copies = proc_number_after(entry, "\nAnonymous:") << 10;
    if (!huge && !is_ram_device(devices, pid, mapping.id.device))
        return;
    mapping.is_huge = huge > 0;
    mapping.rss = huge + excess_of(proc_number_after(entry, "\nRss:") << 10, copies);
    mapping.pss = own_huge + excess_of(proc_number_after(entry, "\nPss:") << 10, copies);
    mapping.path = g_strchug(g_strndup(entry + length, strcspn(entry + length, "\n")));
    if (g_str_has_prefix(mapping.path, "/SYSV"))
        mapping.id.device = SYSV_DEVICE;
    g_array_append_val(mappings, mapping);
}

GArray *ram_mappings_parse(RamDevices *devices, pid_t pid, const char *smaps)
{
    GArray *mappings = g_array_new(FALSE, FALSE, sizeof(RamMapping));
    g_array_set_clear_func(mappings, clear_mapping);
    for (const char *next; *smaps; smaps = next) {
        next = end_of_entry(smaps);
        g_autofree char *entry = g_strndup(smaps, next - smaps);
        add_mapping(devices, pid, entry, mappings);
    }
    return mappings;
}

GArray *ram_sysv_segments(void)
{
    enum {
        ID = 1,
        CREATOR = 4,
        CHANGED = 13,
        RSS,
        COLUMNS
    };
    GArray *segments = g_array_new(FALSE, FALSE, sizeof(SysvSegment));
    g_autofree char *text = NULL;
    g_file_get_contents("/proc/sysvipc/shm", &text, NULL, NULL);
    for (char *at = text; at && (at = strchr(at, '\n')) && *++at;) {
        guint64 column[COLUMNS];
        for (int i = 0; i < COLUMNS; i++)
            column[i] = g_ascii_strtoull(at, &at, 10);
        /* The end of that second: it may be as late as that. */
        guint64 time_ns = (column[CHANGED] + 1) * SECOND;
        SysvSegment segment = {
            {{SYSV_DEVICE, column[ID]}, column[RSS], .born_ns = time_ns, .changed_ns = time_ns},
            (pid_t)column[CREATOR]};
        g_array_append_val(segments, segment);
    }
    return segments;
}

guint64 ram_files_of_host(void)
{
    struct sysinfo host;
    return sysinfo(&host) == 0 ? (guint64)host.sharedram * host.mem_unit : 0;
}

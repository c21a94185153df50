#include "collect/journal/holdings.h"

#include "agent/shared/offers.h"
#include "base/containers.h"
#include "collect/journal/extracts.h"
#include "collect/journal/held_file.h"
#include "proc/clock.h"
#include "proc/proc.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#define MOST_HELD 256
/* Small files are copied to memory: they may be written over, and their folder removed. */
#define LARGEST_SNAPSHOT (1 << 20)
#define MOST_SNAPSHOT_BYTES (8 << 20)
/* A short run needs no extracts. Copying takes about a fiftieth of the time that it waits. */
#define LEAST_AGE (500 * MILLISECOND)
#define AGE_PER_BYTE_NS 25
/* Enough for OpenMP's runtimes, whose spin loops are told by their instructions. */
#define MOST_INSTALLED_CODE (1 << 20)
#define SYSTEM_DEBUG_DIR "/usr/lib/debug"

typedef struct {
    BinaryIdentity identity;
    gboolean is_debug_file;
    gboolean is_at_path;        /* as we see it, when we last looked */
    gboolean is_stored;         /* or that was tried */
    const ExtractTask *extract; /* until it is written */
    HeldFile *file;             /* NULL until it is found, and once its extract has to do */
} WantedFile;

struct Holdings {
    GPtrArray *files; /* the oldest first */
    GPtrArray *wanted;
    guint64 snapshot_bytes;
    Extracts *extracts; /* or NULL */
};

static void free_wanted(gpointer data)
{
    WantedFile *wanted = data;
    g_free((char *)wanted->identity.path);
    g_free((char *)wanted->identity.build_id);
    g_free(wanted);
}

Holdings *holdings_new(void)
{
    Holdings *holdings = g_new0(Holdings, 1);
    holdings->files = g_ptr_array_new_with_free_func((GDestroyNotify)held_file_free);
    holdings->wanted = g_ptr_array_new_with_free_func(free_wanted);
    return holdings;
}

void holdings_free(Holdings *holdings)
{
    g_clear_pointer(&holdings->extracts, extracts_free);
    g_ptr_array_unref(holdings->files);
    g_ptr_array_unref(holdings->wanted);
    g_free(holdings);
}

/* An archive's files may have one size and time. Without a build ID, only a path tells which. */
static gboolean has_twin(const Holdings *holdings, const HeldFile *file)
{
    foreach(const HeldFile, other, holdings->files)
        if (other != file && !file->outline.build_id && held_file_looks_like(other, &file->status))
            return TRUE;
    return FALSE;
}

static void bind_file(WantedFile *wanted, HeldFile *file)
{
    wanted->file = file;
    file->needs++;
}

static void release(Holdings *holdings, HeldFile *file)
{
    foreach(WantedFile, wanted, holdings->wanted)
        if (wanted->file == file)
            wanted->file = NULL;
    holdings->snapshot_bytes -= file->is_snapshot ? file->status.st_size : 0;
    close(file->fd);
    g_ptr_array_remove(holdings->files, file);
}

static guint most_held(void)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    return MIN(MOST_HELD, limit.rlim_cur / 4);
}

static gboolean make_room(Holdings *holdings)
{
    if (holdings->files->len < most_held())
        return TRUE;
    foreach(HeldFile, file, holdings->files) {
        if (!file->needs) {
            release(holdings, file);
            return TRUE;
        }
    }
    return FALSE;
}

static HeldFile *find_by_status(const Holdings *holdings, const struct stat *status)
{
    foreach(HeldFile, file, holdings->files)
        if (held_file_is(file, status))
            return file;
    return NULL;
}

static HeldFile *add_file(Holdings *holdings, int fd, const struct stat *status)
{
    if (!make_room(holdings)) {
        close(fd);
        return NULL;
    }
    HeldFile *file = held_file_new(fd, status);
    if (!file)
        return NULL;
    g_ptr_array_add(holdings->files, file);
    /* The copy is ours, and a binary of ours vouches for private source. */
    gboolean is_trusted = status->st_uid == geteuid() || status->st_uid == 0;
    if (file->may_change && is_trusted && status->st_size <= LARGEST_SNAPSHOT &&
        holdings->snapshot_bytes + status->st_size <= MOST_SNAPSHOT_BYTES)
        held_file_take_snapshot(file);
    holdings->snapshot_bytes += file->is_snapshot ? status->st_size : 0;
    return file;
}

/* Takes over `fd`. NULL if that is -1, is no binary, or finds no room. */
static HeldFile *hold(Holdings *holdings, int fd)
{
    if (fd < 0)
        return NULL;
    struct stat status = {0};
    HeldFile *known = fstat(fd, &status) == 0 ? find_by_status(holdings, &status) : NULL;
    if (known) {
        close(fd);
        return known;
    }
    if (fcntl(fd, F_GETFL) & O_PATH && (fd = regular_file_reopen(fd)) < 0)
        return NULL;
    return add_file(holdings, fd, &status);
}

void holdings_offer(Holdings *holdings, int fd)
{
    HeldFile *file = hold(holdings, fd);
    /* A stack may have come before the offer. */
    foreach(WantedFile, wanted, holdings->wanted)
        if (file && !wanted->file && !wanted->is_stored &&
            held_file_matches(file, &wanted->identity) && !has_twin(holdings, file))
            bind_file(wanted, file);
}

int holdings_open_mapped(Holdings *holdings, const Viewpoint *view, pid_t tid,
                         const CodeMapping *mapping)
{
    int fd = viewpoint_open_mapped(view, tid, mapping);
    if (fd >= 0) {
        if (mapping->is_deleted || !offers_skip_path(mapping->path))
            holdings_offer(holdings, fcntl(fd, F_DUPFD_CLOEXEC, 0));
        return fd;
    }
    /* The newest, since an inode's number is used again. */
    for (guint i = holdings->files->len; i-- > 0;) {
        const HeldFile *file = holdings->files->pdata[i];
        if (code_mapping_has_inode(mapping, file->status.st_ino) &&
            g_str_equal(file->path, mapping->path))
            return fcntl(file->fd, F_DUPFD_CLOEXEC, 0);
    }
    return -1;
}

/* All that a process has mapped and that we might not find by its path. */
static void offer_mapped(Holdings *holdings, const Viewpoint *view)
{
    g_autofree char *maps = proc_read(view->pid, "maps", NULL);
    g_auto(GStrv) lines = g_strsplit(maps ? maps : "", "\n", -1);
    CodeMapping mapping;
    for (char **line = lines; *line; line++)
        if (code_mapping_parse(*line, &mapping) &&
            (mapping.is_deleted || !offers_skip_path(mapping.path)))
            holdings_offer(holdings, viewpoint_open_mapped(view, view->pid, &mapping));
}

static HeldFile *find_at_path(Holdings *holdings, const BinaryIdentity *identity,
                              const Viewpoint *view, const char *path)
{
    HeldFile *file = hold(holdings, viewpoint_open(view, path));
    return file && held_file_matches(file, identity) ? file : NULL;
}

static HeldFile *find_held(const Holdings *holdings, const BinaryIdentity *identity)
{
    foreach(HeldFile, file, holdings->files)
        if (held_file_matches(file, identity) && !has_twin(holdings, file) &&
            held_file_is_intact(file))
            return file;
    return NULL;
}

static WantedFile *add_wanted(Holdings *holdings, const BinaryIdentity *identity, HeldFile *file)
{
    WantedFile *wanted = APPEND_NEW(WantedFile, holdings->wanted);
    wanted->identity = *identity;
    wanted->identity.path = g_strdup(identity->path);
    wanted->identity.build_id = g_strdup(identity->build_id);
    if (file)
        bind_file(wanted, file);
    return wanted;
}

/* In the places of symbols/elf/locate.c, which a report could not reach or would find rebuilt. */
static void want_debug_file(Holdings *holdings, const WantedFile *binary, const Viewpoint *view)
{
    const char *id = binary->identity.build_id, *link = binary->file->outline.debug_link;
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    if (view && view->is_foreign)
        g_ptr_array_add(paths,
                        g_strdup_printf(SYSTEM_DEBUG_DIR "/.build-id/%.2s/%s.debug", id, id + 2));
    g_autofree char *folder = g_path_get_dirname(binary->identity.path);
    if (link) {
        g_ptr_array_add(paths, g_build_filename(folder, link, NULL));
        g_ptr_array_add(paths, g_build_filename(folder, ".debug", link, NULL));
        g_ptr_array_add(paths, g_build_filename(SYSTEM_DEBUG_DIR, folder, link, NULL));
    }
    foreach(const char, path, paths) {
        HeldFile *file = find_at_path(holdings, &binary->identity, view, path);
        if (file && file->outline.has_dwarf) {
            WantedFile *wanted = add_wanted(holdings, &binary->identity, file);
            wanted->is_debug_file = TRUE;
            wanted->is_at_path = held_file_is_at(file, path);
            return;
        }
    }
}

static HeldFile *find(Holdings *holdings, const BinaryIdentity *identity, const Viewpoint *view)
{
    HeldFile *file = find_at_path(holdings, identity, view, identity->path);
    if (!file)
        file = find_held(holdings, identity);
    if (!file && view) {
        offer_mapped(holdings, view);
        file = find_held(holdings, identity);
    }
    if (!file && view && view->is_foreign)
        file = find_at_path(holdings, identity, NULL, identity->path);
    return file;
}

char *holdings_path_behind_link(Holdings *holdings, const BinaryIdentity *identity,
                                const Viewpoint *view)
{
    if (!g_str_has_prefix(identity->path, "/proc/") &&
        !g_str_has_prefix(identity->path, "/dev/fd/"))
        return NULL;
    const HeldFile *file = find(holdings, identity, view);
    return file && *file->path ? g_strdup(file->path) : NULL;
}

gboolean holdings_want(Holdings *holdings, const BinaryIdentity *identity, const Viewpoint *view,
                       gboolean is_retry)
{
    HeldFile *file = find(holdings, identity, view);
    if (!file && is_retry)
        return FALSE;
    WantedFile *wanted = add_wanted(holdings, identity, file);
    wanted->is_at_path = file && held_file_is_at(file, identity->path);
    if (file && identity->build_id && !file->outline.has_dwarf &&
        (file->may_change || (view && view->is_foreign)))
        want_debug_file(holdings, wanted, view);
    return file != NULL;
}

char **holdings_paths(const Holdings *holdings)
{
    char **paths = g_new0(char *, holdings->files->len + 1), **next = paths;
    foreach(const HeldFile, file, holdings->files)
        if (!has_twin(holdings, file))
            *next++ = g_strdup_printf("/proc/self/fd/%d", file->fd);
    return paths;
}

void holdings_store_in(Holdings *holdings, const char *folder)
{
    holdings->extracts = extracts_new(folder);
}

static gboolean is_installed(const WantedFile *wanted)
{
    return !wanted->file->may_change || offers_skip_path(wanted->identity.path);
}

/* Returns FALSE if it has to wait. */
static gboolean store(Holdings *holdings, WantedFile *wanted)
{
    if (extracts_are_busy(holdings->extracts))
        return FALSE;
    g_autofree char *name = extract_name(&wanted->identity, wanted->is_debug_file);
    if (held_file_is_intact(wanted->file))
        wanted->extract = extracts_add(holdings->extracts, wanted->file->fd, name,
                                       is_installed(wanted) ? MOST_INSTALLED_CODE : G_MAXUINT64);
    wanted->is_stored = TRUE;
    return TRUE;
}

static gboolean is_due(const Holdings *holdings, const WantedFile *wanted, guint64 age_ns)
{
    const HeldFile *file = wanted->file;
    if (wanted->is_at_path && is_installed(wanted))
        return FALSE;
    /* A container's file system may stop serving open files when the container ends. */
    if (!wanted->is_at_path && !file->is_snapshot)
        return TRUE;
    return age_ns >= LEAST_AGE + (guint64)file->status.st_size * AGE_PER_BYTE_NS ||
           holdings->files->len > most_held() / 2;
}

/* An open file keeps its mount busy. The user's own also gives the arguments of a crash. */
static void let_go_if_written(Holdings *holdings, WantedFile *wanted)
{
    if (!wanted->file || !wanted->extract || !extract_is_written(wanted->extract))
        return;
    wanted->extract = NULL;
    if (--wanted->file->needs == 0 && is_installed(wanted))
        release(holdings, wanted->file);
}

void holdings_store_due(Holdings *holdings, guint64 age_ns)
{
    foreach(WantedFile, wanted, holdings->wanted) {
        let_go_if_written(holdings, wanted);
        if (holdings->extracts && wanted->file && !wanted->is_stored &&
            is_due(holdings, wanted, age_ns))
            store(holdings, wanted);
    }
}

/* The closing report has the files that its own collector holds, and those at their paths. */
static gboolean needs_extract(const Holdings *holdings, const WantedFile *wanted,
                              gboolean has_peers)
{
    const HeldFile *file = wanted->file;
    if (!file || !(has_peers || has_twin(holdings, file)))
        return FALSE;
    return !wanted->is_at_path || (!is_installed(wanted) && !held_file_is_at(file, file->path));
}

gboolean holdings_finish(Holdings *holdings, gboolean has_peers)
{
    if (!holdings->extracts)
        return TRUE;
    gboolean relies_on_extracts = has_peers;
    foreach(WantedFile, wanted, holdings->wanted) {
        if (!wanted->is_stored && needs_extract(holdings, wanted, has_peers) &&
            !store(holdings, wanted))
            return FALSE;
        relies_on_extracts |= wanted->is_stored && !wanted->is_at_path;
    }
    return !relies_on_extracts || extracts_are_done(holdings->extracts);
}

void holdings_stop_storing(Holdings *holdings)
{
    foreach(WantedFile, wanted, holdings->wanted)
        wanted->extract = NULL;
    g_clear_pointer(&holdings->extracts, extracts_free);
}

#include "collect/journal/held_file.h"

#include "agent/shared/offers.h"
#include "collect/journal/journal.h"
#include "proc/clock.h"

#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

HeldFile *held_file_new(int fd, const struct stat *status)
{
    ElfOutline outline;
    if (!elf_outline_read(fd, &outline)) {
        close(fd);
        return NULL;
    }
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", fd);
    char *path = g_file_read_link(link, NULL);
    HeldFile *file = g_new(HeldFile, 1);
    *file = (HeldFile){
        .fd = fd, .status = *status, .path = path ? path : g_strdup(""), .outline = outline};
    strip_deleted_mark(file->path);
    file->may_change = !offers_skip_path(file->path) &&
                       offers_want_file(status, geteuid(), time(NULL)) &&
                       !prefix_is_managed(file->path);
    return file;
}

void held_file_free(HeldFile *file)
{
    elf_outline_clear(&file->outline);
    g_free(file->path);
    g_free(file);
}

void held_file_take_snapshot(HeldFile *file)
{
    int copy = memfd_create("assay-binary", MFD_CLOEXEC);
    if (copy < 0)
        return;
    off_t size = file->status.st_size;
    file->is_snapshot =
        sendfile(copy, file->fd, &(off_t){0}, size) == size && held_file_is_intact(file) &&
        futimens(copy, (struct timespec[]){{0, UTIME_OMIT}, file->status.st_mtim}) == 0;
    close(file->is_snapshot ? file->fd : copy);
    if (file->is_snapshot)
        file->fd = copy;
}

static gint64 modified_ns(const struct stat *status)
{
    return (gint64)(status->st_mtim.tv_sec * SECOND + status->st_mtim.tv_nsec);
}

gboolean held_file_matches(const HeldFile *file, const BinaryIdentity *identity)
{
    if (identity->build_id || file->outline.build_id)
        return g_strcmp0(identity->build_id, file->outline.build_id) == 0;
    return identity->size == (guint64)file->status.st_size &&
           identity->modified_unix_ns == modified_ns(&file->status);
}

gboolean held_file_looks_like(const HeldFile *file, const struct stat *status)
{
    return file->status.st_size == status->st_size &&
           modified_ns(&file->status) == modified_ns(status);
}

gboolean held_file_is(const HeldFile *file, const struct stat *status)
{
    return file->status.st_dev == status->st_dev && file->status.st_ino == status->st_ino &&
           held_file_looks_like(file, status);
}

gboolean held_file_is_at(const HeldFile *file, const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && held_file_is(file, &status);
}

gboolean held_file_is_intact(const HeldFile *file)
{
    struct stat status;
    return fstat(file->fd, &status) == 0 && held_file_looks_like(file, &status);
}

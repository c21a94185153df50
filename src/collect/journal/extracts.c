#include "collect/journal/extracts.h"

#include "base/containers.h"
#include "collect/journal/file_queue.h"
#include "proc/clock.h"
#include "symbols/elf/extract.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define MOST_BYTES ((guint64)1 << 30)
#define MOST_FILES 1024
#define MOST_WAITING 64
#define COPY_STEP ((guint64)1 << 20)
/* The disk is the program's first: so many times an extract's size must be free, and some more. */
#define SPARE_TIMES 20
#define SPARE_BYTES (16 << 20)
/* As for the recording's own thread. */
#define LEAST_TASKS 100
#define LONGEST_CANCELLING (200 * MILLISECOND)

struct Extracts {
    char *folder;
    FileQueue *queue; /* NULL until it is needed */
    GPtrArray *tasks;
    guint64 bytes;
    atomic_uint waiting;
    atomic_bool is_cancelled;
};

/* The thread neither allocates nor frees: see file_queue.c. */
struct ExtractTask {
    Extracts *extracts;
    int source;
    struct stat status;
    char *path;
    GArray *ranges;
    guint64 bytes;
    atomic_bool is_written;
};

static void free_task(gpointer data)
{
    ExtractTask *task = data;
    g_array_unref(task->ranges);
    g_free(task->path);
    g_free(task);
}

Extracts *extracts_new(const char *folder)
{
    Extracts *extracts = g_new0(Extracts, 1);
    extracts->folder = g_strdup(folder);
    extracts->tasks = g_ptr_array_new_with_free_func(free_task);
    return extracts;
}

static gboolean copy_range(const ExtractTask *task, int copy, FileRange range)
{
    off_t at = (off_t)range.offset, end = (off_t)(range.offset + range.size);
    if (lseek(copy, at, SEEK_SET) < 0)
        return FALSE;
    while (at < end)
        if (task->extracts->is_cancelled ||
            sendfile(copy, task->source, &at, MIN((guint64)(end - at), COPY_STEP)) <= 0)
            return FALSE;
    return TRUE;
}

static gboolean is_unchanged(const ExtractTask *task)
{
    struct stat now;
    return fstat(task->source, &now) == 0 && now.st_size == task->status.st_size &&
           now.st_mtim.tv_sec == task->status.st_mtim.tv_sec &&
           now.st_mtim.tv_nsec == task->status.st_mtim.tv_nsec;
}

/* The header comes last, so that an extract that a kill has cut short is no ELF file. */
static gboolean fill(const ExtractTask *task, int copy)
{
    struct statvfs disk;
    if (fstatvfs(copy, &disk) == 0 && disk.f_blocks &&
        (guint64)disk.f_bavail * disk.f_frsize < SPARE_TIMES * task->bytes + SPARE_BYTES)
        return FALSE;
    if (ftruncate(copy, task->status.st_size) != 0)
        return FALSE;
    foreach_value(const FileRange, range, task->ranges)
        if ((range->offset == 0 && !is_unchanged(task)) || !copy_range(task, copy, *range))
            return FALSE;
    return futimens(copy, (struct timespec[]){{0, UTIME_OMIT}, task->status.st_mtim}) == 0;
}

static void write_extract(gpointer data)
{
    ExtractTask *task = data;
    int copy = task->extracts->is_cancelled
                   ? -1
                   : open(task->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (copy >= 0) {
        gboolean is_whole = fill(task, copy);
        task->is_written = close(copy) == 0 && is_whole;
        if (!task->is_written)
            unlink(task->path);
    } else if (!task->extracts->is_cancelled) {
        task->is_written = errno == EEXIST;
    }
    close(task->source);
    task->extracts->waiting--;
}

gboolean extract_is_written(const ExtractTask *task)
{
    return task->is_written;
}

gboolean extracts_are_busy(const Extracts *extracts)
{
    struct rlimit descriptors = {0};
    getrlimit(RLIMIT_NOFILE, &descriptors);
    return extracts->waiting > MIN(MOST_WAITING, descriptors.rlim_cur / 16);
}

const ExtractTask *extracts_add(Extracts *extracts, int fd, const char *name, guint64 most_code)
{
    struct rlimit tasks = {0};
    getrlimit(RLIMIT_NPROC, &tasks);
    GArray *ranges = tasks.rlim_cur >= LEAST_TASKS && extracts->tasks->len < MOST_FILES
                         ? extract_ranges(fd, most_code)
                         : NULL;
    if (!ranges)
        return NULL;
    ExtractTask *task = APPEND_NEW(ExtractTask, extracts->tasks);
    *task = (ExtractTask){.extracts = extracts,
                          .path = g_build_filename(extracts->folder, name, NULL),
                          .ranges = ranges};
    foreach_value(const FileRange, range, ranges)
        task->bytes += MIN(range->size, MOST_BYTES);
    if (extracts->bytes + task->bytes > MOST_BYTES || fstat(fd, &task->status) != 0 ||
        (task->source = fcntl(fd, F_DUPFD_CLOEXEC, 0)) < 0)
        return NULL;
    extracts->bytes += task->bytes;
    extracts->waiting++;
    if (!extracts->queue)
        extracts->queue = file_queue_new(-1);
    file_queue_add_call(extracts->queue, write_extract, task);
    return task;
}

gboolean extracts_are_done(const Extracts *extracts)
{
    return !extracts->waiting;
}

void extracts_free(Extracts *extracts)
{
    extracts->is_cancelled = TRUE;
    if (extracts->queue) {
        guint64 deadline_ns = now_ns() + LONGEST_CANCELLING;
        file_queue_close(extracts->queue);
        /* A thread that hangs keeps all this. */
        while (!file_queue_has_closed(extracts->queue))
            if (now_ns() > deadline_ns)
                return;
        file_queue_free(extracts->queue);
    }
    g_ptr_array_unref(extracts->tasks);
    g_free(extracts->folder);
    g_free(extracts);
}

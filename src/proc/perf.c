#include "proc/perf.h"

#include "proc/resource_limits.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LARGEST_RING (512 << 10)
#define SMALLEST_RING (64 << 10)

struct PerfRing {
    int fd;
    struct perf_event_mmap_page *control; /* one page, which the data follows */
    gsize data_size;
    guint64 previewed; /* between the tail and the head */
};

int perf_open(struct perf_event_attr *attributes, pid_t tid)
{
    return syscall(SYS_perf_event_open, attributes, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

char *perf_explain(int error)
{
    if (error == ENOENT || error == EOPNOTSUPP || error == ENODEV)
        return g_strdup("this machine has no such counter, as is usual in a virtual machine");
    if (error != EACCES && error != EPERM && error != ENOSYS)
        return g_strdup_printf("perf events failed (%s)", g_strerror(error));
    g_autofree char *level = NULL;
    if (g_file_get_contents("/proc/sys/kernel/perf_event_paranoid", &level, NULL, NULL) &&
        atoi(level) > 2)
        return g_strdup_printf("perf events are denied (kernel.perf_event_paranoid is %d; an "
                               "administrator can lower it to 2)",
                               atoi(level));
    return g_strdup(
        "perf events are denied (a container or a security policy must allow perf_event_open)");
}

PerfRing *perf_ring_open(struct perf_event_attr *attributes, pid_t tid)
{
    int fd = perf_open(attributes, tid);
    if (fd < 0)
        return NULL;
    for (gsize size = LARGEST_RING; size >= SMALLEST_RING && own_limits_allow(size); size /= 2) {
        void *pages = mmap(NULL, getpagesize() + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
        if (pages != MAP_FAILED) {
            PerfRing *ring = g_new(PerfRing, 1);
            *ring = (PerfRing){fd, pages, size, 0};
            return ring;
        }
    }
    close(fd);
    errno = ENOMEM;
    return NULL;
}

void perf_ring_free(PerfRing *ring)
{
    munmap(ring->control, getpagesize() + ring->data_size);
    close(ring->fd);
    g_free(ring);
}

int perf_ring_fd(const PerfRing *ring)
{
    return ring->fd;
}

guint64 perf_ring_count(const PerfRing *ring)
{
    guint64 count;
    return read(ring->fd, &count, sizeof count) == sizeof count ? count : 0;
}

typedef guint64 RecordSpace[(G_MAXUINT16 + 1) / sizeof(guint64)];

static const char *data_of(const PerfRing *ring)
{
    return (const char *)ring->control + getpagesize();
}

static const struct perf_event_header *header_at(const PerfRing *ring, guint64 position)
{
    return (const struct perf_event_header *)(data_of(ring) + position % ring->data_size);
}

static const struct perf_event_header *copy_record(const PerfRing *ring, guint64 position,
                                                   RecordSpace record)
{
    const struct perf_event_header *header = header_at(ring, position);
    gsize before_wrap = MIN(header->size, ring->data_size - position % ring->data_size);
    memcpy(record, header, before_wrap);
    memcpy((char *)record + before_wrap, data_of(ring), header->size - before_wrap);
    return (const struct perf_event_header *)record;
}

const struct perf_event_header *perf_ring_preview(PerfRing *ring)
{
    static RecordSpace record;
    while (ring->previewed != __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE)) {
        guint64 position = ring->previewed;
        ring->previewed += header_at(ring, position)->size;
        if (header_at(ring, position)->type != PERF_RECORD_SAMPLE)
            return copy_record(ring, position, record);
    }
    return NULL;
}

const struct perf_event_header *perf_ring_next(PerfRing *ring)
{
    static RecordSpace record;
    guint64 tail = ring->control->data_tail;
    if (tail == ring->previewed)
        return NULL;
    const struct perf_event_header *header = copy_record(ring, tail, record);
    __atomic_store_n(&ring->control->data_tail, tail + header->size, __ATOMIC_RELEASE);
    return header;
}

#include "agent/core/offers.h"

#include "agent/core/system.h"

#include <fcntl.h>

#define OFFERED_SLOTS 64
#define EXPECTED_SLOTS 8
#define HASH_START 0xcbf29ce484222325
#define HASH_FACTOR 0x100000001b3

enum {
    NO_NAME,
    CHANGING_NAME
};

typedef struct {
    _Atomic uint64_t name; /* its hash, or one of the above */
    FileStamp stamp;
} ExpectedFile;

static ExpectedFile expected[EXPECTED_SLOTS];
static _Atomic uint64_t offered[OFFERED_SLOTS];

static uint64_t hash_bytes(const void *bytes, size_t size)
{
    uint64_t hash = HASH_START;
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const uint8_t *)bytes)[i]) * HASH_FACTOR;
    return hash;
}

static FileStamp stamp_of(const struct stat *status)
{
    return (FileStamp){status->st_size,
                       status->st_mtim.tv_sec * NS_PER_SECOND + status->st_mtim.tv_nsec};
}

static bool is_news(const struct stat *status)
{
    const uint64_t facts[] = {status->st_dev, status->st_ino, status->st_size,
                              stamp_of(status).modified_unix_ns};
    uint64_t hash = hash_bytes(facts, sizeof facts);
    return atomic_exchange(&offered[hash % OFFERED_SLOTS], hash) != hash;
}

/* -1 if it is not to be offered. O_PATH waits for no FIFO, and its close releases no lock. */
static int open_to_offer(const char *path, FileStamp *stamp)
{
    int fd =
        offers_skip_path(path) ? -1 : system_call(SYS_openat, AT_FDCWD, path, O_PATH | O_CLOEXEC);
    if (fd < 0)
        return -1;
    struct stat status;
    if (system_call(SYS_fstat, fd, &status) == 0) {
        *stamp = stamp_of(&status);
        if (offers_want_file(&status, system_call(SYS_geteuid),
                             (time_t)(system_clock_ns(CLOCK_REALTIME) / NS_PER_SECOND)) &&
            is_news(&status))
            return fd;
    }
    system_call(SYS_close, fd);
    return -1;
}

/* Returns the stamp of the last file that was looked at. */
static FileStamp offer(const char *const *paths, size_t count)
{
    int fds[MOST_OFFERED];
    size_t opened = 0;
    FileStamp stamp = {0};
    for (size_t i = 0; i < count; i++)
        if ((fds[opened] = open_to_offer(paths[i], &stamp)) >= 0)
            opened++;
    if (opened)
        channel_offer(fds, opened);
    while (opened)
        system_call(SYS_close, fds[--opened]);
    return stamp;
}

void offers_make(const char *const *paths, size_t count)
{
    offer(paths, count);
}

void offers_expect(const char *name)
{
    FileStamp stamp = offer(&name, 1);
    uint64_t hash = hash_bytes(name, strlen(name));
    ExpectedFile *file = &expected[hash % EXPECTED_SLOTS];
    if (!stamp.size || atomic_exchange(&file->name, CHANGING_NAME) == CHANGING_NAME)
        return;
    file->stamp = stamp;
    file->name = hash;
}

void offers_forget_expected(void)
{
    for (size_t i = 0; i < EXPECTED_SLOTS; i++) {
        uint64_t name = expected[i].name;
        if (name != CHANGING_NAME)
            atomic_compare_exchange_strong(&expected[i].name, &name, NO_NAME);
    }
}

FileStamp offers_stamp(const char *name, const char *path)
{
    uint64_t hash = hash_bytes(name, strlen(name));
    const ExpectedFile *file = &expected[hash % EXPECTED_SLOTS];
    if (file->name == hash) {
        FileStamp stamp = file->stamp;
        if (file->name == hash)
            return stamp;
    }
    struct stat status;
    return system_call(SYS_newfstatat, AT_FDCWD, path, &status, 0) == 0 ? stamp_of(&status)
                                                                        : (FileStamp){0};
}

#include "agent/core/arena.h"
#include "agent/core/offers.h"

#include <errno.h>
#include <sys/resource.h>
#include <unistd.h>

/* The part of `ulimit -n` that segments may take while they wait for a collector. */
#define USUAL_PARTS 16
#define BURST_PARTS 2
#define OFFER_PARTS 4
#define LEAST_BURST 32

static pid_t collector_pid;

/* Anyone can take the name once the collector is gone, so check whose it is. */
static bool peer_is_trusted(int fd, struct ucred *peer)
{
    socklen_t size = sizeof *peer;
    return system_call(SYS_getsockopt, fd, SOL_SOCKET, SO_PEERCRED, peer, &size) == 0 &&
           (peer->uid == system_call(SYS_geteuid) || peer->uid == 0);
}

static int connect_to_collector(struct ucred *peer)
{
    struct sockaddr_un address;
    socklen_t length = channel_address(settings.channel, &address);
    int fd = system_call(SYS_socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd >= 0 &&
        (system_call(SYS_connect, fd, &address, length) != 0 || !peer_is_trusted(fd, peer))) {
        system_call(SYS_close, fd);
        return -1;
    }
    return fd;
}

typedef struct {
    int error;
    const int *fds;
    size_t count;
} Parcel;

static bool greet(int fd, Parcel parcel)
{
    Greeting greeting = {SEGMENT_VERSION, parcel.error};
    struct iovec content = {&greeting, sizeof greeting};
    struct msghdr message = {.msg_iov = &content, .msg_iovlen = 1};
    union {
        struct cmsghdr header;
        char bytes[CMSG_SPACE(MOST_OFFERED * sizeof(int))];
    } control = {0};
    if (parcel.count) {
        size_t size = parcel.count * sizeof(int);
        control.header.cmsg_len = CMSG_LEN(size);
        control.header.cmsg_level = SOL_SOCKET;
        control.header.cmsg_type = SCM_RIGHTS;
        memcpy(CMSG_DATA(&control.header), parcel.fds, size);
        message.msg_control = &control;
        message.msg_controllen = CMSG_SPACE(size);
    }
    return system_call(SYS_sendmsg, fd, &message, MSG_NOSIGNAL) == sizeof greeting;
}

/*
 * The kernel lets nobody send a descriptor whose user has more in flight than `ulimit -n`. It tells
 * that number in no other way, so we lower the limit for one call, while no other code runs.
 */
static bool greet_if_few_wait(int fd, Parcel parcel, struct rlimit limit, rlim_t most)
{
    uint64_t mask = system_mask_signals(SIG_SETMASK, ALL_SIGNALS);
    bool is_lowered =
        most < limit.rlim_cur && system_call(SYS_prlimit64, 0, RLIMIT_NOFILE,
                                             &(struct rlimit){most, limit.rlim_max}, NULL) == 0;
    bool sent = greet(fd, parcel);
    if (is_lowered)
        system_call(SYS_prlimit64, 0, RLIMIT_NOFILE, &limit, NULL);
    system_mask_signals(SIG_SETMASK, mask);
    return sent;
}

static bool is_stopped(pid_t pid)
{
    char path[PROC_PATH_SIZE], stat[64];
    system_read_text(proc_path(path, "/proc/", pid, "/stat"), stat, sizeof stat);
    const char *name_end = strrchr(stat, ')');
    return name_end && name_end[1] && (name_end[2] == 'T' || name_end[2] == 't');
}

/* A collector that runs will soon take what waits; one that is stopped may never. */
static bool hand_over(int fd, int segment_fd, pid_t collector)
{
    Parcel parcel = {0, &segment_fd, 1};
    struct rlimit limit = {0};
    /* Before glibc 2.32 we cannot tell, and a thread this early is rare. */
    bool is_alone = !&__libc_single_threaded || __libc_single_threaded || segment()->forked;
    if (is_alone)
        system_call(SYS_prlimit64, 0, RLIMIT_NOFILE, NULL, &limit);
    if (greet_if_few_wait(fd, parcel, limit, limit.rlim_cur / USUAL_PARTS))
        return true;
    rlim_t burst = limit.rlim_cur / BURST_PARTS;
    if (!is_stopped(collector) &&
        greet_if_few_wait(fd, parcel, limit, burst > LEAST_BURST ? burst : LEAST_BURST))
        return true;
    greet(fd, (Parcel){.error = ETOOMANYREFS});
    return false;
}

bool channel_register(int segment_fd, int error)
{
    struct ucred collector;
    int fd = connect_to_collector(&collector);
    if (fd < 0)
        return false;
    collector_pid = collector.pid;
    bool sent = segment_fd < 0 ? greet(fd, (Parcel){.error = error})
                               : hand_over(fd, segment_fd, collector.pid);
    system_call(SYS_close, fd);
    return sent;
}

void channel_offer(const int *fds, size_t count)
{
    struct ucred collector;
    int fd = is_stopped(collector_pid) ? -1 : connect_to_collector(&collector);
    if (fd < 0)
        return;
    struct rlimit limit = {0};
    if (&__libc_single_threaded && __libc_single_threaded)
        system_call(SYS_prlimit64, 0, RLIMIT_NOFILE, NULL, &limit);
    greet_if_few_wait(fd, (Parcel){GREETING_OFFER, fds, count}, limit,
                      limit.rlim_cur / OFFER_PARTS);
    system_call(SYS_close, fd);
}

void channel_ring(void)
{
    struct ucred collector;
    int fd = connect_to_collector(&collector);
    if (fd >= 0)
        system_call(SYS_close, fd);
}

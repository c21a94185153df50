#include "agent/channel.h"

#include "agent/address.h"
#include "agent/agent.h"
#include "agent/system.h"

#include <unistd.h>

/* Anyone can take the name once the collector is gone, so check whose it is. */
static bool peer_is_trusted(int fd)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    return system_call(SYS_getsockopt, fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
           (peer.uid == system_call(SYS_geteuid) || peer.uid == 0);
}

static int connect_to_collector(void)
{
    struct sockaddr_un address;
    socklen_t length = channel_address(settings.channel, &address);
    int fd = system_call(SYS_socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd >= 0 && (system_call(SYS_connect, fd, &address, length) != 0 || !peer_is_trusted(fd))) {
        system_call(SYS_close, fd);
        return -1;
    }
    return fd;
}

bool channel_register(int segment_fd, int error)
{
    int fd = connect_to_collector();
    if (fd < 0)
        return false;
    Greeting greeting = {SEGMENT_VERSION, error};
    struct iovec content = {&greeting, sizeof greeting};
    struct msghdr message = {.msg_iov = &content, .msg_iovlen = 1};
    union {
        struct cmsghdr header;
        char bytes[CMSG_SPACE(sizeof(int))];
    } control = {0};
    if (segment_fd >= 0) {
        control.header.cmsg_len = CMSG_LEN(sizeof(int));
        control.header.cmsg_level = SOL_SOCKET;
        control.header.cmsg_type = SCM_RIGHTS;
        memcpy(CMSG_DATA(&control.header), &segment_fd, sizeof segment_fd);
        message.msg_control = &control;
        message.msg_controllen = sizeof control;
    }
    bool sent = system_call(SYS_sendmsg, fd, &message, MSG_NOSIGNAL) == sizeof greeting;
    system_call(SYS_close, fd);
    return sent;
}

void channel_ring(void)
{
    int fd = connect_to_collector();
    if (fd >= 0)
        system_call(SYS_close, fd);
}

#include "collect/segment/listener.h"

#include "agent/shared/offers.h"
#include "agent/shared/segment.h"
#include "base/error.h"
#include "proc/clock.h"

#include <errno.h>
#include <glib-unix.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/random.h>

/* Each caller that waits keeps a segment alive, of about 30 KiB for a process that did little. */
#define MOST_WAITING 1024
/* So many cannot come in less time. */
#define FILLING_TIME (10 * MILLISECOND)

struct Listener {
    int fd;
    int epoll; /* of the socket, and of the callers that have not yet spoken */
    guint watch;
    guint64 channel;
    guint64 emptied_ns;
    GArray *callers;
    ListenerCallbacks callbacks;
};

static void watch_fd(Listener *listener, int fd)
{
    /* By edge, so that a lack of descriptors cannot keep us spinning. */
    epoll_ctl(listener->epoll, EPOLL_CTL_ADD, fd,
              &(struct epoll_event){.events = EPOLLIN | EPOLLET});
}

Listener *listener_new(GError **error)
{
    Listener *listener = g_new0(Listener, 1);
    listener->callers = g_array_new(FALSE, FALSE, sizeof(int));
    listener->fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    listener->epoll = epoll_create1(EPOLL_CLOEXEC);
    struct sockaddr_un address;
    if (listener->fd < 0 || listener->epoll < 0 ||
        getrandom(&listener->channel, sizeof listener->channel, 0) < 0 ||
        bind(listener->fd, (struct sockaddr *)&address,
             channel_address(listener->channel, &address)) != 0 ||
        listen(listener->fd, MOST_WAITING) != 0) {
        fail(error, ERROR_START, "cannot open a local socket for the agent: %s%s",
             g_strerror(errno), errno == EMFILE ? "; raise ulimit -n" : "");
        listener_free(listener);
        return NULL;
    }
    watch_fd(listener, listener->fd);
    return listener;
}

void listener_free(Listener *listener)
{
    g_clear_handle_id(&listener->watch, g_source_remove);
    for (guint i = 0; i < listener->callers->len; i++)
        close(g_array_index(listener->callers, int, i));
    g_array_unref(listener->callers);
    close(listener->fd);
    close(listener->epoll);
    g_free(listener);
}

guint64 listener_channel(const Listener *listener)
{
    return listener->channel;
}

/* Returns FALSE if the caller has yet to speak. */
static gboolean hear(Listener *listener, int caller)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    if (getsockopt(caller, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 || peer.uid != geteuid())
        return TRUE;
    Greeting greeting;
    struct iovec content = {&greeting, sizeof greeting};
    union {
        struct cmsghdr header;
        char bytes[CMSG_SPACE(MOST_OFFERED * sizeof(int))];
    } control = {0};
    struct msghdr message = {.msg_iov = &content,
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = CMSG_LEN(MOST_OFFERED * sizeof(int))};
    ssize_t length = recvmsg(caller, &message, MSG_CMSG_CLOEXEC);
    if (length <= 0)
        return length == 0 || errno != EAGAIN;
    int fds[MOST_OFFERED];
    gsize count = 0;
    if (CMSG_FIRSTHDR(&message) && control.header.cmsg_type == SCM_RIGHTS)
        count = (control.header.cmsg_len - CMSG_LEN(0)) / sizeof *fds;
    memcpy(fds, CMSG_DATA(&control.header), count * sizeof *fds);
    const ListenerCallbacks *callbacks = &listener->callbacks;
    gboolean is_whole = length == sizeof greeting;
    if (is_whole && greeting.error == GREETING_OFFER) {
        for (gsize i = 0; i < count; i++)
            callbacks->offered(fds[i], callbacks->data);
        return TRUE;
    }
    SegmentView *segment =
        count && is_whole && greeting.version == SEGMENT_VERSION ? segment_view_new(*fds) : NULL;
    while (count)
        close(fds[--count]);
    if (is_whole && greeting.error == ETOOMANYREFS)
        callbacks->missed(callbacks->data);
    else
        callbacks->registered(peer.pid, segment, callbacks->data);
    return TRUE;
}

static void hear_waiting_callers(Listener *listener)
{
    for (guint i = 0; i < listener->callers->len;) {
        int caller = g_array_index(listener->callers, int, i);
        if (hear(listener, caller)) {
            close(caller);
            g_array_remove_index(listener->callers, i);
        } else {
            i++;
        }
    }
}

/* Only a caller can tell. */
static gboolean is_full(const Listener *listener)
{
    struct sockaddr_un address;
    socklen_t length = channel_address(listener->channel, &address);
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0)
        return FALSE;
    gboolean is_refused = connect(fd, (struct sockaddr *)&address, length) != 0 && errno == EAGAIN;
    close(fd);
    return is_refused;
}

void listener_refuse(Listener *listener)
{
    shutdown(listener->fd, SHUT_RD);
}

void listener_catch_up(Listener *listener)
{
    hear_waiting_callers(listener);
    /* Even an accept that finds nobody has the kernel build a socket. */
    if (poll(&(struct pollfd){listener->fd, POLLIN, 0}, 1, 0) == 0)
        return;
    if (now_ns() > listener->emptied_ns + FILLING_TIME && is_full(listener))
        listener->callbacks.missed(listener->callbacks.data);
    for (int caller;
         (caller = accept4(listener->fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK)) >= 0;) {
        watch_fd(listener, caller);
        g_array_append_val(listener->callers, caller);
        /* All of them again: the same process may have spoken on an earlier one meanwhile. */
        hear_waiting_callers(listener);
    }
    listener->emptied_ns = now_ns();
}

static gboolean on_ready(int fd, GIOCondition condition, gpointer data)
{
    (void)condition;
    Listener *listener = data;
    struct epoll_event events[16];
    epoll_wait(fd, events, G_N_ELEMENTS(events), 0);
    listener_catch_up(listener);
    listener->callbacks.woken(listener->callbacks.data);
    return G_SOURCE_CONTINUE;
}

void listener_start(Listener *listener, ListenerCallbacks callbacks)
{
    listener->callbacks = callbacks;
    listener->watch = g_unix_fd_add(listener->epoll, G_IO_IN, on_ready, listener);
}

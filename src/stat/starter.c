/*
 * A process's peak RSS outlives its exec, so a fork of `assay` would report Assay's own memory. A
 * fork of this small program has less than nearly any command.
 */
#include "stat/starter.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

static void run_on_order(int line, char **command)
{
    pid_t pid = getpid();
    StartOrder order;
    if (send(line, &pid, sizeof pid, MSG_NOSIGNAL) < 0 ||
        recv(line, &order, sizeof order, 0) != sizeof order)
        return;
    StartReport report;
    getrusage(RUSAGE_SELF, &report.usage);
    clock_gettime(CLOCK_MONOTONIC, &report.time);
    send(line, &report, sizeof report, MSG_NOSIGNAL);
    sigprocmask(SIG_SETMASK, &order.mask, NULL);
    execvp(command[0], command);
    int failure = errno;
    send(line, &failure, sizeof failure, MSG_NOSIGNAL);
}

/* The exit status is an errno. */
int main(int argc, char **argv)
{
    int line = argc > 2 ? atoi(argv[1]) : -1;
    if (fcntl(line, F_SETFD, FD_CLOEXEC) != 0)
        return errno;
    long child = syscall(SYS_clone, CLONE_PARENT | SIGCHLD, 0, 0, 0, 0);
    if (child == 0)
        run_on_order(line, argv + 2);
    _exit(child < 0 ? errno : 0);
}

/* Stand-ins for what the awkward programs call and glibc 2.28 lacks. */
#include "../awkward/awkward.h"
#include <sys/syscall.h>

void closefrom(int first)
{
    for (int fd = first; fd < FD_SETSIZE; fd++)
        close(fd);
}

int execveat(int folder, const char *path, char *const arguments[], char *const environment[],
             int flags)
{
    return (int)syscall(SYS_execveat, folder, path, arguments, environment, flags);
}

/* Only so that its caller links. */
pid_t _Fork(void)
{
    errno = ENOSYS;
    return -1;
}

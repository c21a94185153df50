/* Forks by raw system call or with _Fork. Neither runs the handlers of pthread_atfork. */
#include "awkward.h"
#include <signal.h>
#include <sys/syscall.h>

DEFINE_BURN(raw_child_burn)
DEFINE_ALLOC(raw_child_alloc)
DEFINE_BURN(raw_parent_burn)
DEFINE_ALLOC(raw_parent_alloc)

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    void *inherited = raw_parent_alloc(512);
    pid_t pid = mode_is(argv, "_Fork") ? _Fork() : (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
    if (pid == 0) {
        release(inherited);
        raw_child_alloc(2048);
        raw_child_burn(125);
        exit(7); /* runs the destructors, which must not end the parent's recording */
    }
    CHECK(exit_code(pid) == 7);
    raw_parent_alloc(2048);
    printf("ok %08x\n", raw_parent_burn(125));
    return 0;
}

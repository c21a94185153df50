/* Checks that blocked and ignored signals stay so in a new image, and that handlers do not. */
#include "signals.h"
#include <spawn.h>

DEFINE_BURN(heir_burn)
DEFINE_ALLOC(heir_alloc)
static const int kept[] = {SIGURG, SIGPROF, SIGBUS, SIGPIPE};
enum {
    KEPT = sizeof kept / sizeof *kept
};

static sighandler_t disposition(int number)
{
    struct sigaction action;
    CHECK(sigaction(number, NULL, &action) == 0);
    return action.sa_handler;
}

static int be_heir(int inherits)
{
    heir_alloc(2048);
    printf("ok %08x\n", heir_burn(200));
    for (int i = 0; i < KEPT; i++) {
        CHECK(is_blocked(kept[i]) == inherits && !is_pending(kept[i]));
        CHECK(disposition(kept[i]) == (inherits ? SIG_IGN : SIG_DFL));
    }
    CHECK(disposition(SIGABRT) == SIG_DFL && !is_blocked(SIGABRT));
    return 0;
}

static pid_t spawn_with_defaults(char *path)
{
    char *args[] = {path, "fresh-heir", NULL};
    posix_spawnattr_t attributes;
    sigset_t all, none;
    pid_t pid;
    sigfillset(&all);
    sigemptyset(&none);
    CHECK(posix_spawnattr_init(&attributes) == 0);
    CHECK(posix_spawnattr_setsigdefault(&attributes, &all) == 0);
    CHECK(posix_spawnattr_setsigmask(&attributes, &none) == 0);
    CHECK(posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK) ==
          0);
    CHECK(posix_spawn(&pid, path, NULL, &attributes, args, environ) == 0);
    return pid;
}

/* As Python's subprocess does: what the child resets before exec must not reach the parent. */
static pid_t vfork_with_defaults(char *path)
{
    pid_t pid = vfork();
    if (pid == 0) {
        for (int i = 0; i < KEPT; i++) {
            signal(kept[i], SIG_DFL);
            change_mask(SIG_UNBLOCK, kept[i]);
        }
        execl(path, path, "fresh-heir", (char *)NULL);
        _exit(127);
    }
    return pid;
}

int main(int argc, char **argv)
{
    char *args[] = {argv[0], "heir", NULL};
    pid_t pid = -1;
    CHECK(argc == 2);
    if (mode_is(argv, "heir") || mode_is(argv, "fresh-heir"))
        return be_heir(mode_is(argv, "heir"));
    CHECK(signal(SIGABRT, _exit) != SIG_ERR);
    for (int i = 0; i < KEPT; i++) {
        CHECK(signal(kept[i], SIG_IGN) != SIG_ERR);
        change_mask(SIG_BLOCK, kept[i]);
    }
    if (mode_is(argv, "exec"))
        execv(args[0], args);
    else if (mode_is(argv, "spawn"))
        CHECK(posix_spawn(&pid, args[0], NULL, NULL, args, environ) == 0);
    else if (mode_is(argv, "spawn-defaults"))
        pid = spawn_with_defaults(argv[0]);
    else
        pid = vfork_with_defaults(argv[0]);
    CHECK(exit_code(pid) == 0);
    for (int i = 0; i < KEPT; i++)
        CHECK(is_blocked(kept[i]) && disposition(kept[i]) == SIG_IGN);
    return 0;
}

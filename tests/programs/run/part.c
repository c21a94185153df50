/* part MIB SECONDS [ACTION [COMMAND...]]: takes that much memory and CPU time, and then acts. */
#include "planted.h"
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>

int main(int argc, char **argv)
{
    CHECK(argc > 2);
    touched(strtoul(argv[1], NULL, 10) * MIB + 1);
    spin(strtod(argv[2], NULL));
    const char *action = argc > 3 ? argv[3] : "";
    pid_t child = 0;
    if (strcmp(action, "exec") == 0)
        execv(argv[4], argv + 4);
    if (strcmp(action, "spawn") == 0 || strcmp(action, "spawn-and-die") == 0)
        CHECK(posix_spawn(&child, argv[4], NULL, NULL, argv + 4, environ) == 0);
    // NOLINTNEXTLINE(clang-analyzer-security.insecureAPI.vfork)
    if (strcmp(action, "vfork") == 0 && (child = vfork()) == 0) {
        execv(argv[4], argv + 4);
        _exit(127);
    }
    if (child)
        CHECK(waitpid(child, NULL, 0) == child);
    if (strstr(action, "die"))
        raise(SIGKILL);
    return 0;
}

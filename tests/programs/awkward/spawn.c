/* Starts commands with vfork, posix_spawn, system and popen, then works in the parent. */
#include "awkward.h"
#include <spawn.h>

DEFINE_BURN(spawn_burn)
DEFINE_ALLOC(spawn_alloc)

static pid_t vfork_exec(const char *path, char **args)
{
    pid_t pid = vfork();
    if (pid == 0) {
        execv(path, args);
        _exit(127);
    }
    return pid;
}

int main(void)
{
    char *args[] = {"sh", "-c", "exit 7", NULL};
    for (int i = 0; i < 3; i++) {
        char line[32];
        pid_t pid;
        CHECK(exit_code(vfork_exec("/bin/sh", args)) == 7);
        CHECK(exit_code(vfork_exec("/no/such/program", args)) == 127);
        CHECK(posix_spawn(&pid, "/bin/sh", NULL, NULL, args, environ) == 0);
        CHECK(exit_code(pid) == 7);
        CHECK(system("exit 5") == 5 << 8);
        FILE *child = popen("echo hello", "r");
        CHECK(child && fgets(line, sizeof line, child) && strcmp(line, "hello\n") == 0);
        CHECK(pclose(child) == 0);
    }
    CHECK(wait(NULL) == -1 && errno == ECHILD);
    spawn_alloc(2048);
    printf("ok %08x\n", spawn_burn(300));
    return 0;
}

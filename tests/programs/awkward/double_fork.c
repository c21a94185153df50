/* Works in a daemon: an orphan in its own session and folder, whose only descriptor is a pipe. */
#include "awkward.h"

DEFINE_BURN(daemon_burn)
DEFINE_ALLOC(daemon_alloc)

NAMED static void serve(int pipe_end)
{
    CHECK(chdir("/") == 0 && dup2(pipe_end, STDOUT_FILENO) == STDOUT_FILENO);
    close(STDIN_FILENO);
    closefrom(STDERR_FILENO);
    daemon_alloc(2048);
    printf("ok %08x\n", daemon_burn(200));
}

int main(void)
{
    int ends[2];
    CHECK(pipe(ends) == 0);
    pid_t pid = fork();
    if (pid == 0) {
        CHECK(setsid() > 0);
        if (fork() == 0)
            serve(ends[1]);
        exit(0);
    }
    close(ends[1]);
    CHECK(exit_code(pid) == 0);
    CHECK(wait(NULL) == -1 && errno == ECHILD);
    char answer[128];
    FILE *daemon = fdopen(ends[0], "r");
    CHECK(daemon && fgets(answer, sizeof answer, daemon) && fgetc(daemon) == EOF);
    fputs(answer, stdout);
    CHECK(strncmp(answer, "ok", 2) == 0);
    return 0;
}

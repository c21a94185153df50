/* Execs from a thread, by raw system call or with an empty environment, or fails to exec. */
#include "awkward.h"
#include <pthread.h>
#include <sys/syscall.h>

DEFINE_BURN(old_image_burn)
DEFINE_ALLOC(old_image_alloc)
DEFINE_BURN(after_exec_burn)
DEFINE_ALLOC(after_exec_alloc)

static void *exec_from_thread(void *args)
{
    old_image_burn(10);
    execv(*(char **)args, args);
    CHECK(!"exec returned");
    return NULL;
}

static void fail_to_exec(char **args)
{
    CHECK(execv("/no/such/program", args) == -1 && errno == ENOENT);
    CHECK(execvp("no-such-program", args) == -1 && errno == ENOENT);
    CHECK(execl("/", "/", (char *)NULL) == -1 && errno == EACCES);
}

/* Works first, since a profiler may be unable to follow. */
static void exec_with_nothing(char **argv)
{
    char *args[] = {argv[0], "expect-empty", NULL}, *nothing[] = {NULL};
    old_image_alloc(2048);
    old_image_burn(200);
    if (mode_is(argv, "empty"))
        execve(args[0], args, nothing);
    else if (clearenv() == 0) /* which leaves `environ` NULL */
        execv(args[0], args);
    CHECK(!"exec returned");
}

int main(int argc, char **argv)
{
    char *args[] = {argv[0], "work", NULL};
    CHECK(argc == 2);
    if (mode_is(argv, "thread")) {
        pthread_t thread;
        CHECK(pthread_create(&thread, NULL, exec_from_thread, args) == 0);
        for (;;)
            old_image_burn(1);
    } else if (mode_is(argv, "raw")) {
        old_image_burn(20);
        syscall(SYS_execve, args[0], args, environ);
        CHECK(!"exec returned");
    } else if (mode_is(argv, "empty") || mode_is(argv, "clearenv")) {
        exec_with_nothing(argv);
    } else if (mode_is(argv, "expect-empty")) {
        CHECK(environ[0] == NULL);
        printf("ok %08x\n", after_exec_burn(20));
        return 0;
    } else if (mode_is(argv, "failing")) {
        fail_to_exec(args);
    }
    after_exec_alloc(2048);
    printf("ok %08x\n", after_exec_burn(200));
    return 0;
}

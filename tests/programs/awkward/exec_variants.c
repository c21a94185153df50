/* Execs itself through each function of the family in turn, and works in the last image. */
#include "awkward.h"
#include <fcntl.h>
#include <libgen.h>

DEFINE_BURN(between_execs_burn)
DEFINE_BURN(last_variant_burn)
DEFINE_ALLOC(last_variant_alloc)

/* This process's environment, with `entry` in front. */
static char **environment_with(char *entry)
{
    size_t count = 0;
    while (environ[count])
        count++;
    char **entries = calloc(count + 2, sizeof *entries);
    CHECK(entries);
    entries[0] = entry;
    memcpy(entries + 1, environ, count * sizeof *entries);
    return entries;
}

/* Returns only after the last stage. The variants that take an environment get one more entry. */
static void exec_stage(int stage, char *path)
{
    char next[] = {(char)('1' + stage), 0}, *name = "exec_variants";
    char *args[] = {path, next, "", "two words", NULL};
    char **given = environment_with("GIVEN=yes");
    errno = 0;
    switch (stage) {
    case 0:
        execl(path, path, next, "", "two words", (char *)NULL);
        break;
    case 1:
        execlp(name, path, next, "", "two words", (char *)NULL);
        break;
    case 2:
        execv(path, args);
        break;
    case 3:
        execvp(name, args);
        break;
    case 4:
        execle(path, path, next, "", "two words", (char *)NULL, given);
        break;
    case 5:
        execve(path, args, given);
        break;
    case 6:
        execvpe(name, args, given);
        break;
    case 7:
        fexecve(open(path, O_RDONLY | O_CLOEXEC), args, given);
        break;
    case 8:
        execveat(AT_FDCWD, path, args, given, 0);
        break;
    default:
        return;
    }
    CHECK(!"exec returned");
}

int main(int argc, char **argv)
{
    int stage = argc > 1 ? atoi(argv[1]) : 0;
    CHECK(stage == 0 || (argc == 4 && !*argv[2] && strcmp(argv[3], "two words") == 0));
    CHECK((getenv("GIVEN") != NULL) == (stage > 4));
    CHECK(unsetenv("GIVEN") == 0 && setenv("PATH", dirname(strdup(argv[0])), 1) == 0);
    between_execs_burn(5);
    exec_stage(stage, argv[0]);
    last_variant_alloc(2048);
    printf("ok %d %08x\n", stage, last_variant_burn(200));
    return 0;
}

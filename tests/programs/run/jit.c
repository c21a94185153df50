/* Makes three loops at run time, and writes a perf map for two of them in the way it is told. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define SLOT 64

/* dec %rdi; jnz back; ret */
static const unsigned char count_down[] = {0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3};

static void spin_in(char *code)
{
    memcpy(code, count_down, sizeof count_down);
    for (clock_t end = clock() + CLOCKS_PER_SEC / 10; clock() < end;)
        ((void (*)(long))code)(1000000);
}

static void write_map(const char *path, char *code)
{
    FILE *map = fopen(path, "w");
    fprintf(map, "%lx %x replaced\n", (long)code, 2 * SLOT);
    fprintf(map, "\nno numbers\n%lx\n%lx -1 negative\n", (long)code, (long)code);
    fprintf(map, "%lx %x JS:*first app.js:1\r\n", (long)code, SLOT);
    fprintf(map, "%lx %x \n", (long)code, SLOT);
    fprintf(map, "%#lx %#x void Second.run(int)", (long)code + SLOT, SLOT);
    fclose(map);
}

int main(int argc, char **argv)
{
    char *code = mmap(NULL, 3 * SLOT, PROT_READ | PROT_WRITE | PROT_EXEC,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (int i = 0; i < 3; i++)
        spin_in(code + i * SLOT);

    char path[64], elsewhere[4096];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    puts(path);
    const char *way = argc > 1 ? argv[1] : "";
    if (strcmp(way, "fifo") == 0)
        return mkfifo(path, 0600);
    if (strcmp(way, "link") == 0 &&
        (!getcwd(elsewhere, sizeof elsewhere - 8) || symlink(strcat(elsewhere, "/map"), path)))
        return 1;
    write_map(strcmp(way, "link") == 0 ? elsewhere : path, code);
    if (strcmp(way, "stale") == 0)
        return utimensat(AT_FDCWD, path, (struct timespec[]){{1, 0}, {1, 0}}, 0);
    return 0;
}

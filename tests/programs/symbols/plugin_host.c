/* plugin_host WAY MILLISECONDS PLUGIN...: runs each plugin from a file that does not last. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static void await_cue(void)
{
    puts("ready");
    fflush(stdout);
    getchar();
}

static int run(const char *way, clock_t ticks, const char *plugin)
{
    char path[64] = "./loaded.so";
    int is_memfd = strcmp(way, "memfd") == 0;
    int copy =
        is_memfd ? memfd_create("kernel", 0) : open(path, O_WRONLY | O_CREAT | O_TRUNC, 0700);
    if (is_memfd)
        snprintf(path, sizeof path, "/proc/self/fd/%d", copy);
    if (sendfile(copy, open(plugin, O_RDONLY), NULL, 1 << 30) <= 0)
        return 1;
    /* Files are stamped by a coarse clock. */
    static time_t serial;
    futimens(copy, (struct timespec[]){{0, UTIME_OMIT}, {time(NULL), ++serial}});
    void *library = dlopen(path, RTLD_NOW);
    close(copy);
    if (!library || (strcmp(way, "unlink") == 0 && unlink(path) != 0))
        return 1;
    ((int (*)(clock_t))dlsym(library, "entry"))(ticks);
    if (strcmp(way, "cue") == 0)
        await_cue();
    return dlclose(library);
}

int main(int argc, char **argv)
{
    for (int i = 3; i < argc; i++)
        if (run(argv[1], atol(argv[2]) * (CLOCKS_PER_SEC / 1000), argv[i]) != 0)
            return 1;
    return 0;
}

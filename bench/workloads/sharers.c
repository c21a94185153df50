/*
 * sharers [restless]: 4 processes share 1 GiB. Prints a line when all have it, and ends with its
 * input. If restless, each keeps dropping a part of it and mapping that again.
 */
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define PROCESSES 4
#define SIZE ((size_t)1 << 30)
#define PART (SIZE / 32)

static void touch(const volatile char *block, size_t size)
{
    for (size_t at = 0; at < size; at += 4096)
        (void)block[at];
}

int main(int argc, char **argv)
{
    int is_restless = argc > 1 && strcmp(argv[1], "restless") == 0, ready[2];
    char *block = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (block == MAP_FAILED || pipe(ready) != 0)
        return 1;
    memset(block, 1, SIZE);
    int number = PROCESSES - 1;
    while (number && fork() != 0)
        number--;
    touch(block, SIZE);
    close(ready[1]);
    if (number == 0 && read(ready[0], &(char){0}, 1) == 0) {
        puts("ready");
        fflush(stdout);
    }
    while (poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, is_restless ? 50 : -1) == 0) {
        madvise(block + number * PART, PART, MADV_DONTNEED);
        touch(block + number * PART, PART);
    }
    while (wait(NULL) > 0)
        continue;
    return 0;
}

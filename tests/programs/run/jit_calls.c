/* Calls itself back through two functions that it makes at run time, with or without frames. */
#include <alloca.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

typedef void Made(void *next, void *last);

/* Both call their first argument, with the second as its first. */
static const unsigned char with_frame[] = {
    0x55, 0x48, 0x89, 0xe5,                         /* push %rbp; mov %rsp, %rbp */
    0x48, 0x89, 0xf8, 0x48, 0x89, 0xf7, 0xff, 0xd0, /* mov %rdi, %rax; mov %rsi, %rdi; call *%rax */
    0x5d, 0xc3,                                     /* pop %rbp; ret */
};
static const unsigned char without_frame[] = {
    0x53, 0x48, 0x89, 0xf8, 0x48, 0x89, 0xf7, 0xff, 0xd0, 0x5b, 0xc3, /* saves %rbx instead */
};

static void called_back(void)
{
    for (clock_t end = clock() + CLOCKS_PER_SEC / 10; clock() < end;)
        for (volatile int i = 0; i < 100000; i++)
            continue;
}

/* Its frame pointer is the one that code without a frame leaves in place. */
__attribute__((noinline)) static void enter(char *code, int room)
{
    char *volatile block = alloca(room);
    ((Made *)code)(code, called_back);
    block[0] = 0;
}

int main(int argc, char **argv)
{
    char *code =
        mmap(NULL, 64, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (strcmp(argv[1], "frames") == 0)
        memcpy(code, with_frame, sizeof with_frame);
    else
        memcpy(code, without_frame, sizeof without_frame);
    void (*volatile by_pointer)(char *, int) = enter;
    if (strcmp(argv[2], "direct") == 0)
        enter(code, argc);
    else
        by_pointer(code, argc);
    return 0;
}

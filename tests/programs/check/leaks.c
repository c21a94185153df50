/* Blocks that are lost, and blocks that are held from only one odd place. */
#define _GNU_SOURCE
#include "planted.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define PAGE 4096

typedef struct Node {
    struct Node *next;
    char payload[40];
} Node;

static void drop(void *block)
{
    if (is_right)
        free(block);
    opaque(block);
}

static void hold(void *volatile *slot, void *block)
{
    if (is_right)
        free(block);
    else
        *slot = block;
}

static void drop_nodes(Node *node, int count)
{
    for (opaque(node); is_right && count--;) {
        Node *next = node->next;
        free(node);
        node = next;
    }
}

MODE(list)
{
    Node *head = NULL;
    for (volatile int i = 0; i < 5; i++) {
        Node *node = malloc(sizeof *node); /* line: list */
        node->next = head;
        head = node;
    }
    drop_nodes(head, 5);
}

MODE(cycle)
{
    Node *head = NULL, *tail = NULL;
    for (volatile int i = 0; i < 3; i++) {
        Node *node = malloc(sizeof *node); /* line: cycle */
        node->next = head;
        head = node;
        tail = tail ? tail : node;
    }
    tail->next = head;
    drop_nodes(head, 3);
}

MODE(interior)
{
    static void *volatile inside;
    void **block = malloc(200); /* line: interior */
    block[2] = 0;
    hold(block, malloc(56)); /* line: behind interior */
    inside = block + 3;
    drop(block);
}

MODE(past_end)
{
    static char *volatile end;
    char *block = malloc(64); /* line: past end */
    end = block + 64;
    drop(block);
}

/* As SQLite does it: the pointer follows the length of the rest. */
MODE(after_length)
{
    static void *volatile rest;
    int64_t *block = malloc(88); /* line: after length */
    *block = 80;
    rest = block + 1;
    drop(block);
}

MODE(empty)
{
    static void *volatile held;
    hold(&held, malloc(0)); /* line: empty held */
    drop(malloc(0));        /* line: empty lost */
}

MODE(in_freed_block)
{
    void **holder = malloc(64);
    hold(holder + 4, malloc(72)); /* line: in freed block */
    free(holder);
}

/* The next block of that size may well lie in the same place, with the old bytes. */
MODE(in_recycled_block)
{
    static void *volatile held;
    void **holder = malloc(400);
    hold(holder + 20, malloc(76)); /* line: in recycled block */
    free(holder);
    hold(&held, malloc(400));
}

MODE(cut_by_realloc)
{
    static void *volatile held;
    void **holder = malloc(64);
    hold(holder + 7, malloc(80));     /* line: cut off */
    hold(&held, realloc(holder, 56)); /* line: shrunk */
}

/* glibc maps such a block by itself, which must not make it a root. */
MODE(large)
{
    void **block = malloc(4 << 20);   /* line: large */
    hold(block + 100000, malloc(96)); /* line: behind large */
    drop(block);
}

MODE(family)
{
    drop(calloc(3, 35));            /* line: calloc */
    drop(aligned_alloc(256, 512));  /* line: aligned */
    drop(realloc(malloc(8), 1000)); /* line: realloc */
    drop(strdup("twelve chars"));   /* line: strdup */
}

MODE(in_tls)
{
    static __thread void *volatile slot;
    hold(&slot, malloc(104)); /* line: tls */
}

MODE(in_plugin_tls)
{
    void *plugin = dlopen("./tls_plugin.so", RTLD_NOW);
    void *volatile *(*slot)(void) = dlsym(plugin, "plugin_slot");
    void *block = malloc(112); /* line: plugin tls */
    hold(slot(), block);
}

/* The values of the first 32 keys lie in the thread's descriptor, and the rest in a block. */
MODE(in_specific)
{
    for (volatile int i = 0; i < 40; i++) {
        pthread_key_t key;
        pthread_key_create(&key, NULL);
        void *block = malloc(10); /* line: specific */
        pthread_setspecific(key, is_right ? NULL : block);
        drop(block);
    }
}

static void **map_pages(int count, int sharing)
{
    return mmap(NULL, count * PAGE, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0);
}

MODE(in_mapping)
{
    void **pages = map_pages(3, MAP_PRIVATE);
    hold(pages + 2 * PAGE / sizeof *pages, malloc(120)); /* line: mapping */
    mprotect(pages, PAGE, PROT_NONE);
    hold(map_pages(1, MAP_SHARED), malloc(124)); /* line: shared mapping */
}

MODE(in_unmapped)
{
    void **page = map_pages(1, MAP_PRIVATE);
    hold(page, malloc(128)); /* line: unmapped */
    munmap(page, PAGE);
}

/* Reading beyond the end of a mapped file raises SIGBUS. */
MODE(in_short_file)
{
    int fd = memfd_create("short", 0);
    if (ftruncate(fd, PAGE) != 0)
        abort();
    void **pages = mmap(NULL, 4 * PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
    hold(pages, malloc(132)); /* line: short file */
}

static volatile int is_ready;

static pthread_t start(void *(*body)(void *))
{
    pthread_t thread;
    is_ready = 0;
    pthread_create(&thread, NULL, body, NULL);
    while (!is_ready)
        usleep(1000);
    return thread;
}

static void *stay_blocked(void)
{
    wipe_copies();
    for (is_ready = 1;;)
        pause();
}

static void *block_with_stack(void *unused)
{
    void *volatile slot;
    hold(&slot, malloc(136)); /* line: blocked stack */
    return stay_blocked();
}

static void *block_with_tls(void *unused)
{
    static __thread void *volatile slot;
    hold(&slot, malloc(144)); /* line: thread tls */
    return stay_blocked();
}

static void *block_all_signals(void *unused)
{
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    void *volatile slot;
    hold(&slot, malloc(148)); /* line: masked stack */
    return stay_blocked();
}

static void *run_with_stack(void *unused)
{
    void *volatile slot;
    hold(&slot, malloc(152)); /* line: running stack */
    wipe_copies();
    for (is_ready = 1;;)
        sink = 0;
}

static uintptr_t disguise(void *block)
{
    drop(block);
    return is_right ? 0 : ~(uintptr_t)block;
}

static void *run_with_register(void *unused)
{
    volatile uintptr_t disguised = disguise(malloc(160)); /* line: running register */
    wipe_copies();
    __asm__ volatile("mov %1, %%r9; not %%r9; movl $1, %0; 1: jmp 1b"
                     : "=m"(is_ready)
                     : "m"(disguised)
                     : "r9");
    return NULL;
}

static void *block_with_register(void *unused)
{
    volatile uintptr_t disguised = disguise(malloc(168)); /* line: blocked register */
    wipe_copies();
    __asm__ volatile("mov %1, %%r13; not %%r13; movl $1, %0; 1: mov %2, %%eax; syscall; jmp 1b"
                     : "=m"(is_ready)
                     : "m"(disguised), "i"(SYS_pause)
                     : "r13", "rax", "rcx", "r11");
    return NULL;
}

MODE(in_blocked_threads)
{
    start(block_with_stack);
    start(block_with_tls);
    start(block_all_signals);
    start(block_with_register);
}

MODE(in_running_threads)
{
    start(run_with_stack);
    start(run_with_register);
}

__attribute__((noinline)) static void lose_far_down(void)
{
    void *volatile slots[4096];
    hold(&slots[0], malloc(176)); /* line: dead stack */
}

static void *block_above_dead_frame(void *unused)
{
    lose_far_down();
    return stay_blocked();
}

MODE(in_dead_frame)
{
    start(block_above_dead_frame);
}

static void *end_with_stack(void *unused)
{
    void *volatile slot;
    hold(&slot, malloc(184)); /* line: ended stack */
    is_ready = 1;
    return NULL;
}

/* glibc keeps its stack for the next thread. */
MODE(in_ended_thread)
{
    pthread_join(start(end_with_stack), NULL);
}

/* The modes that follow run in the child alone. */
MODE(forks)
{
    static void *volatile held;
    held = malloc(192); /* line: inherited */
    if (fork() == 0) {
        drop(held);
        held = NULL;
        return;
    }
    int status;
    wait(&status);
    exit(status != 0);
}

static void *call_exit(void *unused)
{
    void *volatile slot;
    hold(&slot, malloc(208)); /* line: exiting stack */
    exit(0);
}

MODE(exits_from_thread)
{
    void *volatile slot;
    hold(&slot, malloc(216)); /* line: main stack */
    start(call_exit);
}

MODE(exits_at_once)
{
    _exit(0);
}

MODE(fails)
{
    exit(43);
}

static void *volatile until_atexit, *volatile until_destructor;

static void tidy_at_exit(void)
{
    free(until_atexit);
}

__attribute__((destructor)) static void tidy_last(void)
{
    free(until_destructor);
}

/* No leak, unless the search comes too early. */
MODE(tidies_late)
{
    until_atexit = malloc(224);     /* line: until atexit */
    until_destructor = malloc(232); /* line: until destructor */
    atexit(tidy_at_exit);
}

int main(int argc, char **argv)
{
    static const Mode modes[] = {
        ROW(list),
        ROW(cycle),
        ROW(interior),
        ROW(past_end),
        ROW(after_length),
        ROW(empty),
        ROW(in_freed_block),
        ROW(in_recycled_block),
        ROW(cut_by_realloc),
        ROW(large),
        ROW(family),
        ROW(in_tls),
        ROW(in_plugin_tls),
        ROW(in_specific),
        ROW(in_mapping),
        ROW(in_unmapped),
        ROW(in_short_file),
        ROW(in_blocked_threads),
        ROW(in_running_threads),
        ROW(in_dead_frame),
        ROW(in_ended_thread),
        ROW(forks),
        ROW(exits_from_thread),
        ROW(exits_at_once),
        ROW(fails),
        ROW(tidies_late),
    };
    return RUN_MODES(modes, argv);
}

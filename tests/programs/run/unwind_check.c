/*
 * Preloaded into a program, it interrupts it with a timer and unwinds each time both with our
 * unwinder and with glibc's backtrace. At exit it prints how many stacks were equal and how many
 * not.
 */
#include "unwind/module_layout.h"
#include "unwind/unwind.h"

#include <execinfo.h>
#include <link.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/time.h>

#define MAX_MODULES 256

static Memory everything = {.start = 1, .size = UINTPTR_MAX / 2, .bytes = (const uint8_t *)1};
static UnwindModule modules[MAX_MODULES];
static int module_count;
static RuleCache cache;
static atomic_int equal, different;
static atomic_flag in_use = ATOMIC_FLAG_INIT;

static int add_module(struct dl_phdr_info *info, size_t size, void *unused)
{
    (void)size, (void)unused;
    ModuleLayout layout;
    if (module_layout_read(&everything, (uintptr_t)info->dlpi_phdr, info->dlpi_phnum,
                           info->dlpi_addr, &layout)) {
        modules[module_count] = (UnwindModule){module_count + 1,
                                               layout.code_start,
                                               layout.code_end,
                                               {.header = layout.eh_frame_header},
                                               &everything};
        module_count++;
    }
    return module_count == MAX_MODULES;
}

static bool find_module(Unwinder *unwinder, uintptr_t pc, UnwindModule *module)
{
    (void)unwinder;
    for (int i = 0; i < module_count; i++) {
        if (modules[i].start <= pc && pc < modules[i].end) {
            *module = modules[i];
            return true;
        }
    }
    return false;
}

/* Both start in this handler, so the signal frame is tested each time. */
static void compare(int signal)
{
    (void)signal;
    static Stack stack;
    static void *theirs[STACK_LEAF_FRAMES];
    if (atomic_flag_test_and_set(&in_use))
        return;
    Registers registers;
    ARCH_CAPTURE_REGISTERS(&registers);
    /* NOLINTNEXTLINE(bugprone-signal-handler): made for handlers */
    unwind_stack(&(Unwinder){find_module, &everything, &cache, 0}, &registers, &stack);
    /* NOLINTNEXTLINE(bugprone-signal-handler): start has already loaded libgcc */
    uint32_t length = backtrace(theirs, STACK_LEAF_FRAMES);
    bool same = length == (stack.length < STACK_LEAF_FRAMES ? stack.length : STACK_LEAF_FRAMES);
    /* We subtract one from return addresses, and not from an interrupted instruction's. */
    for (uint32_t i = 1; same && i < length; i++)
        same = (uintptr_t)theirs[i] - FRAME_ADDRESS(stack.frames[i]) <= (i != 2);
    ++*(same ? &equal : &different);
    atomic_flag_clear(&in_use);
}

__attribute__((constructor)) static void start(void)
{
    void *first;
    backtrace(&first, 1); /* loads libgcc */
    dl_iterate_phdr(add_module, NULL);
    signal(SIGVTALRM, compare);
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL);
}

__attribute__((destructor)) static void finish(void)
{
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){0}, NULL);
    fprintf(stderr, "\nunwind_check %d %d\n", equal, different);
}

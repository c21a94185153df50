/* The life of a checked image: its start, and the inspection at its end. */
#include "agent/check/leaks.h"
#include "agent/heap/bypass.h"

#include <errno.h>
#include <sys/resource.h>

static enum {
    RUNNING,
    INSPECTING,
    INSPECTED
} _Atomic stage;

/* Such a plugin finds the C++ runtime's operators before ours. */
static void expect_deepbind(void)
{
    if (allocator_mode != MODE_CHECKING)
        return;
    defects_omit_from_now(OMITTED_FOREIGN_OPERATORS);
    if (!bypass_is_closed())
        defects_omit_from_now(OMITTED_BYPASS);
}

/* A namespace of dlmopen has a libc and a C++ runtime of its own. */
static void expect_namespace(void)
{
    if (allocator_mode == MODE_CHECKING)
        defects_omit_from_now(OMITTED_FOREIGN_OPERATORS | OMITTED_BYPASS);
}

static void continue_in_child(void)
{
    defects_forget();
    stage = forks_continue_in_child() ? RUNNING : INSPECTED;
    descriptors_inherit();
}

static void find_bad_writes(const BlockIndex *blocks)
{
    for (uint32_t i = 0; i < blocks->count; i++) {
        HeapBlock block = live_blocks_unpack(blocks->rows[i]);
        int64_t damage = padding_is_readable(block) ? padding_damage(block) : NO_DAMAGE;
        if (damage != NO_DAMAGE) {
            allocator_report_damage(block, damage, (DefectTrail){0});
            padding_paint(block);
        }
    }
    quarantine_inspect();
}

static void inspect_heap(bool seeks_leaks)
{
    system_lock(&allocator_resize_lock);
    forks_lock_tables();
    uint64_t start_ns = system_clock_ns(CLOCK_MONOTONIC);
    SuspendedThreads stopped = seeks_leaks ? suspend_threads() : (SuspendedThreads){0};
    BlockIndex blocks;
    if (block_index_build(&blocks)) {
        find_bad_writes(&blocks);
        if (stopped.count && leaks_search(&blocks, stopped)) {
            segment()->check.scanned_blocks = blocks.count;
            segment()->check.scan_ns = system_clock_ns(CLOCK_MONOTONIC) - start_ns;
        }
    } else {
        defects_omit(OMITTED_NO_MEMORY);
    }
    block_index_free(&blocks);
    forks_unlock_tables();
    system_unlock(&allocator_resize_lock);
}

/* A program that leaks descriptors may have left us none. */
static void allow_more_descriptors(void)
{
    struct rlimit limit;
    if (system_call(SYS_prlimit64, 0, RLIMIT_NOFILE, NULL, &limit) == 0)
        system_call(SYS_prlimit64, 0, RLIMIT_NOFILE,
                    &(struct rlimit){limit.rlim_max, limit.rlim_max}, NULL);
}

static void inspect_at_exit(void)
{
    if (!agent_in_own_process())
        return;
    if (tables_in_use) {
        defects_omit(OMITTED_EXIT_IN_HANDLER);
        return;
    }
    int saved_errno = errno;
    uint64_t mask = system_mask_signals(SIG_BLOCK, ~(FAULT_SIGNALS | SIGNAL_BIT(SAMPLE_SIGNAL)));
    if (atomic_compare_exchange_strong(&stage, &(__typeof__(+stage)){RUNNING}, INSPECTING)) {
        allow_more_descriptors();
        if (allocator_mode == MODE_CHECKING)
            inspect_heap(settings.checks & CHECK_LEAKS);
        descriptors_report_open();
        segment()->check.is_finished = true;
        stage = INSPECTED;
        resume_threads();
    }
    /* Another thread that exits would end the process before we are done. */
    for (unsigned tries = 0; stage == INSPECTING; tries++)
        system_back_off(tries);
    system_mask_signals(SIG_SETMASK, mask);
    errno = saved_errno;
}

static void inspect_at_crash(const ucontext_t *context)
{
    if (allocator_mode != MODE_CHECKING || !agent_in_own_process() || tables_in_use ||
        stage != RUNNING)
        return;
    Registers registers;
    arch_registers_from_context(&registers, context);
    /* An offset may have been added to it. */
    for (int i = 0; i < ARCH_REGISTERS; i++)
        segment()->check.met_freed_pattern |= registers.value[i] >> 16 == FREED_PATTERN >> 16;
    inspect_heap(false);
}

static void register_with_libc(void)
{
    forks_register();
    at_quick_exit(inspect_at_exit);
}

void extension_start(void)
{
    extension = (Extension){.register_with_libc = register_with_libc,
                            .expect_deepbind = expect_deepbind,
                            .expect_namespace = expect_namespace,
                            .continue_in_child = continue_in_child,
                            .end_thread = roots_end_thread,
                            .exit = inspect_at_exit,
                            .die = inspect_at_crash,
                            .takes_signal = suspend_takes_signal,
                            .takes_fault = misuse_takes_fault};
    descriptors_start();
    if (!heap_is_interposed())
        defects_omit_from_now(sanitizer_has_allocator() ? OMITTED_SANITIZER
                                                        : OMITTED_OWN_ALLOCATOR);
    if (!heap_is_interposed() || !settings.checks || !agent_is_active()) {
        allocator_mode = MODE_PASSING;
        return;
    }
    guards_start();
    if (operators.are_replaced)
        defects_omit_from_now(OMITTED_OWN_OPERATORS);
    allocator_mode = MODE_CHECKING;
}

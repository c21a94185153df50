/* Explains a bad free, or a bad access to a guarded block, by the live and the freed blocks. */
#include "agent/check/check.h"
#include "agent/core/machine.h"
#include "agent/core/tallies.h"
#include "agent/core/threads.h"

#include <sys/mman.h>

/* A search looks at every block, so a stack that keeps erring is explained as it was before. */
#define SEARCHES_PER_STACK 16

static const char *place_of(uintptr_t address)
{
    for (const AgentThread *thread = threads_newest(); thread; thread = thread->older)
        if (thread->bounds.low <= address && address < thread->bounds.top)
            return "a stack";
    Dl_info info;
    return dladdr((void *)address, &info) ? "static data" : NULL;
}

static DefectReport explain(uintptr_t address)
{
    FreedBlock freed = quarantine_search(address);
    HeapBlock live = freed.block.address == address ? (HeapBlock){0} : live_blocks_search(address);
    HeapBlock block = live.address ? live : freed.block;
    if (!block.address)
        return (DefectReport){.kind = DEFECT_KIND_INVALID_FREE, .place = place_of(address)};
    DefectReport defect =
        defect_in(block.address == address ? DEFECT_KIND_DOUBLE_FREE : DEFECT_KIND_INVALID_FREE,
                  block, (int64_t)(address - block.address));
    if (!live.address)
        defect.release = defect_trail(freed.release);
    return defect;
}

/* Before an unlisted block there is the allocator's header or another block, and no red zone. */
bool misuse_was_freed_lately(uintptr_t address)
{
    return padding_may_precede(address) && quarantine_search(address).block.address == address;
}

/* The one value of a tally of a call counts its searches. */
static bool may_search(Ref tally)
{
    return !tally || ((SharedTally *)arena_at(tally))->values[0]++ < SEARCHES_PER_STACK;
}

__attribute__((noinline)) bool misuse_report_free(uintptr_t address, HeapCall release)
{
    if (defects_are_omitted(UNLISTED_BLOCKS) && !place_of(address) &&
        !misuse_was_freed_lately(address))
        return false;
    if (may_search(release.tally) || !defects_repeat(release.tally)) {
        DefectReport defect = explain(address);
        defect.fault = defect_trail(release);
        defects_add(&defect);
    }
    return true;
}

static Ref faulting_stack(const ucontext_t *context)
{
    AgentThread *thread = this_thread.thread;
    if (!thread || !agent_is_active())
        return 0;
    capture_interrupted(&thread->for_samples, thread->bounds, context);
    return tallies_find(TALLY_STACK, thread->for_samples.stack.frames,
                        thread->for_samples.stack.length);
}

bool misuse_takes_fault(const siginfo_t *info, const ucontext_t *context)
{
    uintptr_t address = (uintptr_t)info->si_addr;
    bool may_be_ours = info->si_signo == SIGSEGV && info->si_code == SEGV_ACCERR &&
                       address != machine_pc(context) && !tables_in_use;
    uintptr_t owner = may_be_ours ? guards_find_owner(address) : 0;
    if (!owner)
        return false;
    HeapBlock live = live_blocks_find(owner);
    FreedBlock freed = live.address ? (FreedBlock){0} : quarantine_search(owner);
    HeapBlock block = live.address ? live : freed.block;
    GuardedPages pages = guards_pages(block.address, block.size);
    /* The program may protect a block's own pages. */
    if (!block.address || (live.address && address < pages.guard))
        return false;
    uintptr_t from = live.address ? pages.guard : pages.start;
    if (system_call(SYS_mprotect, from, pages.end - from, PROT_READ | PROT_WRITE) != 0)
        return false;

    static const SharedDefectKind kinds[2][2] = {
        {DEFECT_KIND_READ_OUTSIDE, DEFECT_KIND_WRITE_OUTSIDE},
        {DEFECT_KIND_READ_AFTER_FREE, DEFECT_KIND_WRITE_AFTER_FREE}};
    DefectReport defect = defect_in(kinds[!live.address][machine_fault_is_write(context)], block,
                                    (int64_t)(address - block.address));
    defect.fault.tally = faulting_stack(context);
    if (!live.address)
        defect.release = defect_trail(freed.release);
    defects_add(&defect);
    return true;
}

#include "agent/core/filters.h"

#include "agent/core/machine.h"
#include "agent/core/system.h"
#include "unwind/arch.h"

#include <elf.h>
#include <fcntl.h>
#include <linux/audit.h>
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>

/* The kernel's form of a 64-bit machine, such as AUDIT_ARCH_X86_64. */
#define OWN_ARCH (ARCH_ELF_MACHINE | __AUDIT_ARCH_64BIT | __AUDIT_ARCH_LE)

/* Never unmapped, since another thread may be running it. */
struct Filter {
    const Filter *older;
    _Atomic bool is_withdrawn;
    size_t length;
    struct sock_filter code[];
};

static const Filter *_Atomic newest;

static Filter *new_filter(size_t length)
{
    Filter *filter = system_map(sizeof *filter + length * sizeof *filter->code);
    if (filter)
        filter->length = length;
    return filter;
}

Filter *filters_copy(const struct sock_fprog *program)
{
    struct sock_fprog head;
    if (!system_peek((uintptr_t)program, &head, sizeof head) || head.len > BPF_MAXINSNS)
        return NULL;
    Filter *filter = new_filter(head.len);
    size_t size = head.len * sizeof *head.filter;
    if (!filter || system_peek((uintptr_t)head.filter, filter->code, size))
        return filter;
    system_unmap(filter, sizeof *filter + size);
    return NULL;
}

Filter *filters_copy_strict_mode(void)
{
    /* That mode allows four calls, but also takes the clock away. */
    Filter *filter = new_filter(1);
    if (filter)
        filter->code[0] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL);
    return filter;
}

void filters_enforce(Filter *filter)
{
    filter->older = newest;
    while (!atomic_compare_exchange_weak(&newest, &filter->older, filter))
        ;
}

void filters_withdraw(Filter *filter)
{
    filter->is_withdrawn = true;
}

static uint32_t compute(unsigned operation, uint32_t left, uint32_t right)
{
    switch (operation) {
    case BPF_ADD:
        return left + right;
    case BPF_SUB:
        return left - right;
    case BPF_MUL:
        return left * right;
    case BPF_DIV:
        return right ? left / right : 0;
    case BPF_OR:
        return left | right;
    case BPF_AND:
        return left & right;
    case BPF_XOR:
        return left ^ right;
    case BPF_LSH:
        return left << right % 32;
    case BPF_RSH:
        return left >> right % 32;
    default:
        return -left;
    }
}

static bool compare(unsigned operation, uint32_t left, uint32_t right)
{
    return operation == BPF_JEQ   ? left == right
           : operation == BPF_JGT ? left > right
           : operation == BPF_JGE ? left >= right
                                  : left & right;
}

static uint32_t load(struct sock_filter step, const struct seccomp_data *call,
                     const uint32_t *cells)
{
    uint32_t word = step.k;
    if (BPF_MODE(step.code) == BPF_ABS && step.k <= sizeof *call - sizeof word)
        memcpy(&word, (const char *)call + step.k, sizeof word);
    else if (BPF_MODE(step.code) == BPF_MEM)
        word = cells[step.k % BPF_MEMWORDS];
    else if (BPF_MODE(step.code) == BPF_LEN)
        word = sizeof *call;
    return word;
}

/* The kernel may not have checked it yet. If it is malformed, any answer will do. */
static uint32_t run(const Filter *filter, const struct seccomp_data *call)
{
    uint32_t a = 0, x = 0, cells[BPF_MEMWORDS] = {0};
    for (size_t at = 0; at < filter->length; at++) {
        struct sock_filter step = filter->code[at];
        uint32_t operand = BPF_SRC(step.code) == BPF_X ? x : step.k;
        switch (BPF_CLASS(step.code)) {
        case BPF_LD:
            a = load(step, call, cells);
            break;
        case BPF_LDX:
            x = load(step, call, cells);
            break;
        case BPF_ST:
        case BPF_STX:
            cells[step.k % BPF_MEMWORDS] = BPF_CLASS(step.code) == BPF_ST ? a : x;
            break;
        case BPF_ALU:
            a = compute(BPF_OP(step.code), a, operand);
            break;
        case BPF_JMP:
            at += BPF_OP(step.code) == BPF_JA              ? step.k
                  : compare(BPF_OP(step.code), a, operand) ? step.jt
                                                           : step.jf;
            break;
        case BPF_RET:
            return BPF_RVAL(step.code) == BPF_A ? a : step.k;
        default:
            a = x = BPF_MISCOP(step.code) == BPF_TAX ? a : x;
        }
    }
    return SECCOMP_RET_KILL;
}

bool filter_forbids(const Filter *filter, long number, const long *words)
{
    struct seccomp_data call = {
        .nr = (int)number, .arch = OWN_ARCH, .instruction_pointer = (uintptr_t)machine_system_call};
    memcpy(call.args, words, sizeof call.args);
    /* As signed numbers, the actions go from the most severe to the least. */
    return (int32_t)run(filter, &call) < (int32_t)SECCOMP_RET_ERRNO;
}

bool filters_forbid(long number, const long *words)
{
    for (const Filter *filter = newest; filter; filter = filter->older)
        if (!filter->is_withdrawn && filter_forbids(filter, number, words))
            return true;
    return false;
}

bool filters_forbid_mapping(void)
{
    return filters_forbid(
        SYS_mmap, (long[MACHINE_LEAST_WORDS]){0, SMALLEST_PAGE, system_own_protection(),
                                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1});
}

bool filters_forbid_new_agent(void)
{
    /* The agent's calls, but for those that the dynamic linker makes too. */
    static const short plain_calls[] = {SYS_connect,
                                        SYS_faccessat,
                                        SYS_fstat,
                                        SYS_ftruncate,
                                        SYS_getcwd,
                                        SYS_getdents64,
                                        SYS_getegid,
                                        SYS_geteuid,
                                        SYS_getgid,
                                        SYS_getpgid,
                                        SYS_getpid,
                                        SYS_getppid,
                                        SYS_getrusage,
                                        SYS_gettid,
                                        SYS_getuid,
                                        SYS_getxattr,
                                        SYS_memfd_create,
                                        SYS_mremap,
                                        SYS_msync,
                                        SYS_munlock,
                                        SYS_nanosleep,
                                        SYS_newfstatat,
                                        SYS_perf_event_open,
                                        SYS_process_vm_readv,
                                        SYS_readlinkat,
                                        SYS_rt_sigaction,
                                        SYS_rt_sigpending,
                                        SYS_rt_sigprocmask,
                                        SYS_rt_sigreturn,
                                        SYS_rt_sigtimedwait,
                                        SYS_rt_tgsigqueueinfo,
                                        SYS_sched_yield,
                                        SYS_sendmsg,
                                        SYS_sigaltstack,
                                        SYS_tgkill,
                                        SYS_timer_create,
                                        SYS_timer_delete,
                                        SYS_timer_settime};
    /* Filters often judge these by their arguments. A 1 stands for a pointer. */
    static const struct {
        long number, words[MACHINE_LEAST_WORDS];
    } calls[] = {
        {SYS_clock_gettime, {CLOCK_THREAD_CPUTIME_ID}},
        {SYS_clock_gettime, {CLOCK_REALTIME}},
        {SYS_fcntl, {0, F_GETFL}},
        {SYS_fcntl, {0, F_SETSIG}},
        {SYS_getsockopt, {0, SOL_SOCKET, SO_PEERCRED}},
        {SYS_madvise, {1, SMALLEST_PAGE, MADV_DONTDUMP}},
        {SYS_madvise, {1, SMALLEST_PAGE, MADV_DONTNEED}},
        {SYS_madvise, {1, SMALLEST_PAGE, MADV_WIPEONFORK}},
        {SYS_prctl, {PR_GET_NAME}},
        {SYS_prctl, {PR_GET_SECCOMP}},
        {SYS_prlimit64, {0, RLIMIT_NOFILE, 1}},
        {SYS_socket, {AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK}},
    };
    for (size_t i = 0; i < sizeof plain_calls / sizeof *plain_calls; i++)
        if (filters_forbid(plain_calls[i], (long[MACHINE_LEAST_WORDS]){0}))
            return true;
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++)
        if (filters_forbid(calls[i].number, calls[i].words))
            return true;
    return false;
}

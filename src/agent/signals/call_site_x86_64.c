#include "agent/core/modules.h"
#include "agent/linking/next.h"
#include "agent/signals/call_site.h"
#include "agent/signals/signals.h"
#include "unwind/instruction.h"

#include <errno.h>

#define SYSCALL "\x0f\x05"
#define SYSCALL_SIZE 2
#define MOVE_TO_EAX 0xb8
#define MOVE_SIZE 5
#define RAX 0 /* as the unwinder numbers it */
/* A compiler may load the arguments after the number. */
#define MOST_BYTES_BETWEEN 32
#define FRAME_ALIGNMENT 64

static const int argument_registers[] = {REG_RDI, REG_RSI, REG_RDX, REG_R10, REG_R8, REG_R9};

bool call_site_is_rewound(const ucontext_t *context)
{
    /* The instruction leaves its return address in rcx, and the flags in r11. */
    const greg_t *registers = context->uc_mcontext.gregs;
    return registers[REG_RCX] == registers[REG_RIP] + SYSCALL_SIZE &&
           registers[REG_R11] == registers[REG_EFL];
}

long call_site_rewound_number(const ucontext_t *context)
{
    return context->uc_mcontext.gregs[REG_RAX];
}

void call_site_interrupt(ucontext_t *context)
{
    context->uc_mcontext.gregs[REG_RIP] += SYSCALL_SIZE;
    context->uc_mcontext.gregs[REG_RAX] = -EINTR;
}

void call_site_rewind(ucontext_t *context, long number)
{
    context->uc_mcontext.gregs[REG_RIP] -= SYSCALL_SIZE;
    context->uc_mcontext.gregs[REG_RAX] = number;
}

uintptr_t call_site_argument(const ucontext_t *context, int index)
{
    return context->uc_mcontext.gregs[argument_registers[index]];
}

void call_site_set_argument(ucontext_t *context, int index, uintptr_t value)
{
    context->uc_mcontext.gregs[argument_registers[index]] = (greg_t)value;
}

static long word_at(Memory *memory, uintptr_t address)
{
    long word;
    return memory_read(memory, address, &word, sizeof word) ? word : -1;
}

static bool ends_with(Memory *memory, uintptr_t end, const char *code)
{
    char found[16];
    size_t size = strlen(code);
    return memory_read(memory, end - size, found, size) && memcmp(found, code, size) == 0;
}

static bool keeps_rax(Memory *memory, uintptr_t from, uintptr_t to)
{
    for (Instruction each; from < to; from += each.length) {
        if (!arch_decode(memory, from, &each) || each.effect > DOES_STORE ||
            each.changed & 1u << RAX ||
            ((each.effect == DOES_SET || each.effect == DOES_LOAD) && each.reg == RAX))
            return false;
    }
    return from == to;
}

static long constant_number(Memory *memory, uintptr_t call)
{
    for (uintptr_t end = call; end >= call - MOST_BYTES_BETWEEN; end--) {
        uint8_t move[MOVE_SIZE];
        if (memory_read(memory, end - MOVE_SIZE, move, sizeof move) && move[0] == MOVE_TO_EAX &&
            !move[3] && !move[4])
            return keeps_rax(memory, end, call) ? move[1] | move[2] << 8 : -1;
    }
    return -1;
}

/* glibc's __syscall_cancel_arch gets the number in rsi, from its caller's stack. */
static long cancellable_number(Memory *memory, uintptr_t sp)
{
    uintptr_t caller = word_at(memory, sp);
    for (size_t between = 0; between <= MOST_BYTES_BETWEEN; between++)
        if (ends_with(memory, caller - between, "\x48\x8b\x74\x24\x20")) /* mov 32(%rsp), %rsi */
            return word_at(memory, sp + sizeof caller + 32);
    return -1;
}

long call_site_call(long number, long a, long b, long c, long d, long e, long f)
{
    return next.syscall(number, a, b, c, d, e, f, number, ~number);
}

/* libc's syscall has no frame, so above the return address lie `f` and our two words. */
static long kept_number(Memory *memory, uintptr_t sp)
{
    long number = word_at(memory, sp + 16);
    return modules_initial_id(word_at(memory, sp)) == modules_agent_id() &&
                   word_at(memory, sp + 24) == ~number
               ? number
               : -1;
}

long call_site_interrupted_number(Memory *memory, const ucontext_t *context)
{
    uintptr_t call = machine_pc(context) - SYSCALL_SIZE, sp = machine_sp(context);
    if (!ends_with(memory, machine_pc(context), SYSCALL))
        return -1;
    if (ends_with(memory, call, "\x4c\x8b\x4c\x24\x08")) /* mov 8(%rsp), %r9 */
        return kept_number(memory, sp);
    /* Since 2.41, glibc makes all calls that can be cancelled in these two places. */
    if (ends_with(memory, call, "\x48\x8b\x44\x24\x10")) /* mov 16(%rsp), %rax */
        return word_at(memory, sp + 16);
    if (ends_with(memory, call, "\x4c\x89\x5c\x24\x08")) /* mov %r11, 8(%rsp) */
        return cancellable_number(memory, sp);
    return constant_number(memory, call);
}

bool call_site_has_spent_frame(Memory *memory, const ucontext_t *context)
{
    /* Unless our own frame is on another stack, it has taken that one's place. */
    const stack_t *alternate = &context->uc_stack;
    uintptr_t sp = machine_sp(context), top = (uintptr_t)alternate->ss_sp + alternate->ss_size;
    if (!altstack_holds(alternate, (uintptr_t)context) || altstack_holds(alternate, sp))
        return true;
    /* It would lie as far below the red zone as ours lies below the top, but for the alignment. */
    const greg_t *ours = context->uc_mcontext.gregs;
    uintptr_t shift = (sp - ARCH_RED_ZONE - top) & -FRAME_ALIGNMENT;
    for (int i = 0; i < 2; i++, shift += FRAME_ALIGNMENT)
        if (word_at(memory, (uintptr_t)&ours[REG_RSP] + shift) == ours[REG_RSP] &&
            word_at(memory, (uintptr_t)&ours[REG_RIP] + shift) == ours[REG_RIP])
            return true;
    return false;
}

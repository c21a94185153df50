#include "agent/core/machine.h"
#include "agent/core/system.h"
#include "unwind/arch.h"

#include <errno.h>
#include <string.h>

/* The kernel's ucontext has a mask of one word, and the siginfo comes next. */
#define KERNEL_CONTEXT_SIZE (offsetof(ucontext_t, uc_sigmask) + sizeof(uint64_t))
#define VECTOR_STATE_ALIGNMENT 64
#define PAGE_FAULT_IS_WRITE 2

__asm__(".pushsection .text\n"
        ".globl machine_call, machine_enter_handler\n"
        ".hidden machine_call, machine_enter_handler\n"
        ".type machine_call, @function\n"
        "machine_call: .cfi_startproc\n"
        "   push %rbp; .cfi_def_cfa_offset 16; .cfi_offset %rbp, -16\n"
        "   mov %rsp, %rbp; .cfi_def_cfa_register %rbp\n"
        "   mov %rdi, %r11; mov %rsi, %r10\n"
        "   test $1, %dl; jz 1f; push %rax\n" /* keeps the stack aligned */
        "1: cmp $6, %rdx; jbe 2f; push -8(%r10, %rdx, 8); dec %rdx; jmp 1b\n"
        "2: mov (%r10), %rdi; mov 8(%r10), %rsi; mov 16(%r10), %rdx\n"
        "   mov 24(%r10), %rcx; mov 32(%r10), %r8; mov 40(%r10), %r9\n"
        "   xor %eax, %eax; call *%r11\n"
        "   leave; .cfi_def_cfa %rsp, 8\n"
        "   ret; .cfi_endproc\n"
        ".size machine_call, . - machine_call\n"
        ".type machine_enter_handler, @function\n"
        "machine_enter_handler: lea -8(%rdx), %rsp; jmp *%rcx\n"
        ".size machine_enter_handler, . - machine_enter_handler\n"
        ".popsection");

long machine_system_call(long number, const long *words)
{
    register long fourth __asm__("r10") = words[3], fifth __asm__("r8") = words[4],
                         sixth __asm__("r9") = words[5];
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(words[0]), "S"(words[1]), "d"(words[2]), "r"(fourth), "r"(fifth),
                       "r"(sixth)
                     : "rcx", "r11", "memory");
    return number;
}

long machine_stackless_system_call(long number, long first, long second)
{
    __asm__ volatile("mov %%rsp, %%rdx; xor %%esp, %%esp; syscall; mov %%rdx, %%rsp"
                     : "+a"(number)
                     : "D"(first), "S"(second)
                     : "rdx", "rcx", "r11", "memory");
    return number;
}

/* glibc scrambles it with a secret that each thread has in its control block. */
uintptr_t machine_jump_sp(const jmp_buf target)
{
    uintptr_t sp = target->__jmpbuf[6];
    __asm__("ror $17, %0; xor %%fs:0x30, %0" : "+r"(sp) : : "cc");
    return sp;
}

uintptr_t machine_pc(const ucontext_t *context)
{
    return context->uc_mcontext.gregs[REG_RIP];
}

uintptr_t machine_sp(const ucontext_t *context)
{
    return context->uc_mcontext.gregs[REG_RSP];
}

bool machine_fault_is_write(const ucontext_t *context)
{
    return context->uc_mcontext.gregs[REG_ERR] & PAGE_FAULT_IS_WRITE;
}

bool machine_call_was_interrupted(const ucontext_t *context)
{
    /* The instruction leaves its return address in rcx. */
    const greg_t *registers = context->uc_mcontext.gregs;
    return registers[REG_RAX] == -EINTR && registers[REG_RCX] == registers[REG_RIP];
}

void machine_read_vectors(const ucontext_t *context, uint64_t *words)
{
    for (int i = 0; context->uc_mcontext.fpregs && i < ARCH_VECTOR_REGISTERS; i++)
        system_peek((uintptr_t)&context->uc_mcontext.fpregs->_xmm[i], &words[i], sizeof *words);
}

ucontext_t *machine_signal_context(uintptr_t sp)
{
    return (ucontext_t *)sp;
}

siginfo_t *machine_signal_info(ucontext_t *context)
{
    return (siginfo_t *)((char *)context + KERNEL_CONTEXT_SIZE);
}

uintptr_t machine_signal_return(const ucontext_t *context)
{
    return ((const uintptr_t *)context)[-1];
}

const ucontext_t *machine_running_context(const ucontext_t *context)
{
    for (;;) {
        /* A handler starts with these arguments, and its frame lies above its return address. */
        const greg_t *registers = context->uc_mcontext.gregs;
        ucontext_t *below = machine_signal_context(registers[REG_RSP] + sizeof(uintptr_t));
        if (registers[REG_RAX] != 0 || (uintptr_t)registers[REG_RDI] - 1 >= NSIG - 1 ||
            registers[REG_RSI] != (greg_t)machine_signal_info(below) ||
            registers[REG_RDX] != (greg_t)below)
            return context;
        context = below;
    }
}

ucontext_t *machine_move_signal_frame(const ucontext_t *context)
{
    uintptr_t start = (uintptr_t)context - sizeof(uintptr_t),
              end = (uintptr_t)context->uc_stack.ss_sp + context->uc_stack.ss_size;
    uintptr_t shift = (machine_sp(context) - ARCH_RED_ZONE - end) & -VECTOR_STATE_ALIGNMENT;
    if (!system_can_overwrite(start + shift, end - start))
        return NULL;
    memcpy((void *)(start + shift), (const void *)start, end - start);
    ucontext_t *moved = (ucontext_t *)((uintptr_t)context + shift);
    if (moved->uc_mcontext.fpregs)
        moved->uc_mcontext.fpregs = (fpregset_t)((uintptr_t)moved->uc_mcontext.fpregs + shift);
    return moved;
}

/* The hooks themselves: one stub for each, and one way in and out for all. */
#include "agent/mpi/calls.h"

#include <unwind.h>

#define STUBS 1024
#define STUB_SIZE 16
#define TEXT(number) #number
#define TEXT_OF(macro) TEXT(macro)

_Static_assert(MPI_CALL_COUNT *HOOKS_PER_CALL <= STUBS, "each hook has a stub");
_Static_assert(MOST_ARGUMENTS == 6 + 7, "the code below copies so many");

/* clang-format off */
#define PUSH(operand) "push " operand "; .cfi_adjust_cfa_offset 8\n"
#define DROP_WORDS(count) "add $8 * " count ", %rsp; .cfi_adjust_cfa_offset -8 * " count "\n"
#define CALLING(name, directives) \
    ".globl " name "; .hidden " name "; .type " name ", @function; .p2align 4\n" \
    name ": .cfi_startproc\n" directives \
    PUSH("96(%rsi)") PUSH("88(%rsi)") PUSH("80(%rsi)") PUSH("72(%rsi)") PUSH("64(%rsi)") \
    PUSH("56(%rsi)") PUSH("48(%rsi)") \
    "mov %rdi, %r11; mov 40(%rsi), %r9; mov 32(%rsi), %r8; mov 24(%rsi), %rcx\n" \
    "mov 16(%rsi), %rdx; mov (%rsi), %rdi; mov 8(%rsi), %rsi; call *%r11\n" \
    DROP_WORDS("7") "ret; .cfi_endproc; .size " name ", . - " name "\n"

/* A call with fewer arguments has words of its caller's frame copied, which nobody looks at. */
__asm__(".pushsection .text\n"
        ".globl hook_stubs; .hidden hook_stubs; .type hook_stubs, @function; .p2align 4\n"
        "hook_stubs: .cfi_startproc\n"
        ".set .Lhook, 0\n"
        ".rept " TEXT_OF(STUBS) "\n"
        "endbr64; mov $.Lhook, %r11d; .byte 0xe9; .long 1f - . - 4; int3\n"
        ".set .Lhook, .Lhook + 1\n"
        ".endr\n"
        "1:\n"
        ".rept 7\n" PUSH("56(%rsp)") ".endr\n"
        PUSH("%r9") PUSH("%r8") PUSH("%rcx") PUSH("%rdx") PUSH("%rsi") PUSH("%rdi")
        "mov %r11d, %edi; mov %rsp, %rsi; mov 8 * 13(%rsp), %rdx; call hooks_run\n"
        DROP_WORDS("13") "ret; .cfi_endproc; .size hook_stubs, . - hook_stubs\n"
        CALLING("hook_call", "")
        /* 0x1b: a signed offset of four bytes. */
        CALLING("hook_call_guarded", ".cfi_personality 0x1b, hook_personality\n")
        ".popsection");
/* clang-format on */

__attribute__((visibility("hidden"))) extern char hook_stubs[];

void *hook_address(unsigned hook)
{
    return hook_stubs + (size_t)hook * STUB_SIZE;
}

/* An error handler may throw. This learns of it without linking the unwinder's library. */
_Unwind_Reason_Code hook_personality(int version, _Unwind_Action actions);
_Unwind_Reason_Code hook_personality(int version, _Unwind_Action actions)
{
    (void)version;
    if (actions & _UA_CLEANUP_PHASE)
        hooks_abandon();
    return _URC_CONTINUE_UNWIND;
}

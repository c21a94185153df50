#include "agent/calls/hooks.h"

#include <cpuid.h>
#include <stddef.h>
#include <stdint.h>

#define PUSH(name) "push %" name "; .cfi_adjust_cfa_offset 8\n"
#define POP(name) "pop %" name "; .cfi_adjust_cfa_offset -8\n"

/*
 * A hook of -pg runs in its caller's prologue, with any alignment of the stack. It has only to save
 * the general registers, since pairs_count touches no others. `find_site` loads that function's own
 * return address, with the hook's in %rsi.
 */
/* clang-format off */
#define HOOK(name, find_site)                                 \
    ".globl hook_" name "; .hidden hook_" name "\n"           \
    ".type hook_" name ", @function; .p2align 4\n"            \
    "hook_" name ": .cfi_startproc; endbr64\n"                \
    PUSH("rax") PUSH("rcx") PUSH("rdx") PUSH("rsi") PUSH("rdi") \
    PUSH("r8") PUSH("r9") PUSH("r10") PUSH("r11")             \
    "   mov 72(%rsp), %rsi\n" find_site "\n"                  \
    "   xor %edx, %edx; call pairs_count\n"                   \
    POP("r11") POP("r10") POP("r9") POP("r8")                 \
    POP("rdi") POP("rsi") POP("rdx") POP("rcx") POP("rax")    \
    "   cmpb $0, hooks_have_started(%rip); je 9f\n"           \
    "   jmp *next_" name "(%rip)\n"                           \
    "9: ret; .cfi_endproc\n"                                  \
    ".size hook_" name ", . - hook_" name "\n"

/* The function has set up its frame. */
#define SITE_ABOVE_FRAME "mov 8(%rbp), %rdi"
/* It has not; but gcc wraps the call in a push and pop of %r10, if that holds a static chain. */
#define SITE_ON_STACK "mov 80(%rsp), %rdi; cmpw $0x5a41, (%rsi); cmove 88(%rsp), %rdi"

__asm__(".pushsection .text\n"
        HOOK("mcount", SITE_ABOVE_FRAME)
        HOOK("fentry", SITE_ON_STACK)
        ".globl mcount, _mcount, __fentry__\n"
        ".type mcount, @function; .set mcount, hook_mcount\n"
        ".type _mcount, @function; .set _mcount, hook_mcount\n"
        ".type __fentry__, @function; .set __fentry__, hook_fentry\n"
        ".popsection");
/* clang-format on */

/* x87, SSE, AVX and the three parts of AVX-512. */
#define VECTOR_COMPONENTS 0xe7
#define LEGACY_AREA_SIZE 512
#define HEADER_WORDS 8
#define AREA_ALIGNMENT_BITS 512
#define CPUID_XSAVE 0xd

/* LEGACY_AREA_SIZE where there is no XSAVE. */
static size_t measure_area(void)
{
    unsigned size, offset, features, unused;
    __cpuid(1, size, offset, features, unused);
    if (!(features & bit_OSXSAVE))
        return LEGACY_AREA_SIZE;
    size_t end = LEGACY_AREA_SIZE + HEADER_WORDS * sizeof(uint64_t);
    for (unsigned component = 2; VECTOR_COMPONENTS >> component; component++) {
        __cpuid_count(CPUID_XSAVE, component, size, offset, features, unused);
        if (VECTOR_COMPONENTS >> component & 1 && offset + size > end)
            end = offset + size;
    }
    return end;
}

void hooks_keep_vectors(void (*work)(const void *), const void *argument)
{
    static _Atomic size_t known_size;
    size_t size = known_size;
    if (!size)
        known_size = size = measure_area();
    char *area = __builtin_alloca_with_align(size, AREA_ALIGNMENT_BITS);
    if (size == LEGACY_AREA_SIZE) {
        __asm__ volatile("fxsave64 (%0)" : : "r"(area) : "memory");
        work(argument);
        __asm__ volatile("fxrstor64 (%0)" : : "r"(area) : "memory");
        return;
    }
    /* Volatile, or this would become a call of memset. */
    volatile uint64_t *header = (uint64_t *)(area + LEGACY_AREA_SIZE);
    for (int i = 0; i < HEADER_WORDS; i++)
        header[i] = 0;
    __asm__ volatile("xsave64 (%0)" : : "r"(area), "a"(VECTOR_COMPONENTS), "d"(0) : "memory");
    work(argument);
    __asm__ volatile("xrstor64 (%0)" : : "r"(area), "a"(VECTOR_COMPONENTS), "d"(0) : "memory");
}

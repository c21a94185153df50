/* Spins in x86-64 assembly whose unwind data is missing, or false in one of three ways. */
#include "awkward.h"
#include <sys/mman.h>

DEFINE_ALLOC(assembly_alloc)

/* Defines name(turns, junk), which counts down with junk in rbp and on top of the stack. */
#define DEFINE_SPIN(name, unwind_start, unwind_end)                                     \
    void name(long turns, void *junk);                                                  \
    __asm__(".pushsection .text\n.globl " #name "\n.type " #name ", @function\n" #name  \
            ":\n" unwind_start "\n"                                                     \
            "push %rbp; mov %rsi, %rbp; push %rsi; push %rsi\n"                         \
            "1: imul %rax, %rax; dec %rdi; jnz 1b\n"                                    \
            "add $16, %rsp; pop %rbp; ret\n" unwind_end "\n.size " #name ", . - " #name \
            "\n.popsection");

DEFINE_SPIN(no_data_burn, "", "")
DEFINE_SPIN(wild_frame_burn, ".cfi_startproc; .cfi_def_cfa %rbp, 16", ".cfi_endproc")
DEFINE_SPIN(wild_return_burn, ".cfi_startproc", ".cfi_endproc")
DEFINE_SPIN(own_caller_burn, ".cfi_startproc; .cfi_def_cfa %rsp, 0; .cfi_same_value %rip",
            ".cfi_endproc")

int main(int argc, char **argv)
{
    const long turns = 200000000 / BREVITY;
    void *unreadable = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(argc == 2 && unreadable != MAP_FAILED);
    assembly_alloc(2048);
    if (mode_is(argv, "missing"))
        no_data_burn(turns, unreadable);
    else if (mode_is(argv, "wild-frame"))
        wild_frame_burn(turns, unreadable);
    else if (mode_is(argv, "wild-return"))
        wild_return_burn(turns, unreadable);
    else
        own_caller_burn(turns, unreadable);
    puts("ok");
    return 0;
}

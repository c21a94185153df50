#include "unwind/jit.h"

#include "unwind/expression.h"

#define WORD sizeof(uintptr_t)
#define LARGEST_FRAME 4096

static bool find_known_module(Unwinder *unwinder, uintptr_t word, UnwindModule *module)
{
    unwinder->is_guessing = true;
    bool found = word >= FRAME_LEAST_ADDRESS && word == FRAME_ADDRESS(word) &&
                 unwinder->find_module(unwinder, word, module);
    unwinder->is_guessing = false;
    return found;
}

/* Whether `word` is the end of a call that can lead from a module to code in none. */
static bool returns_from_jit(Unwinder *unwinder, uintptr_t word)
{
    UnwindModule module;
    return find_known_module(unwinder, word, &module) && arch_follows_call(module.memory, word) &&
           !find_known_module(unwinder, arch_call_target(module.memory, unwinder->stack, word),
                              &module);
}

/* If the code left the frame pointer alone, its true return address lies below that. */
static bool may_return_earlier(Unwinder *unwinder, uintptr_t sp, uintptr_t fp)
{
    uintptr_t word;
    for (uintptr_t at = sp; at < fp; at += WORD)
        if (!memory_read(unwinder->stack, at, &word, WORD) || returns_from_jit(unwinder, word))
            return true;
    return false;
}

bool jit_step(Unwinder *unwinder, Registers *registers)
{
    uintptr_t sp = registers->value[ARCH_SP], fp, return_address;
    if (!register_value(registers, unwinder->stack, ARCH_FP, &fp) || fp % WORD ||
        fp - sp > LARGEST_FRAME || !memory_read(unwinder->stack, fp + WORD, &return_address, WORD))
        return false;
    UnwindModule caller;
    if (return_address < FRAME_LEAST_ADDRESS || return_address != FRAME_ADDRESS(return_address) ||
        (unwinder->find_module(unwinder, return_address, &caller) &&
         (!returns_from_jit(unwinder, return_address) || may_return_earlier(unwinder, sp, fp))))
        return false;
    registers->value[ARCH_PC] = return_address;
    registers->value[ARCH_SP] = fp + 2 * WORD;
    registers->known = 1u << ARCH_PC | 1u << ARCH_SP | 1u << ARCH_FP;
    registers->saved = 1u << ARCH_FP;
    return true;
}

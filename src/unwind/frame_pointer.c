#include "unwind/frame_pointer.h"
#include "unwind/cfi.h"

#define WORD sizeof(uintptr_t)
/* Of alloca, arrays of variable length and arguments. */
#define MOST_UNEXPLAINED (256 << 10)

static uintptr_t pushed_bytes(const FrameRules *rules)
{
    intptr_t lowest = -(intptr_t)WORD;
    for (int reg = 0; reg < ARCH_REGISTERS; reg++)
        if (rules->how[reg] == SAVED_AT_OFFSET && rules->operand[reg] < lowest)
            lowest = rules->operand[reg];
    return -lowest;
}

/* A frame's unused words hold old return addresses. Only where we expect one will any call do. */
static bool returns_from(Unwinder *unwinder, uintptr_t word, uintptr_t function, bool is_expected)
{
    UnwindModule caller;
    if (word != FRAME_ADDRESS(word) || !unwinder->find_module(unwinder, word, &caller))
        return false;
    return is_expected ? arch_follows_call(caller.memory, word)
                       : arch_call_target(caller.memory, unwinder->stack, word) == function;
}

bool frame_pointer_recover(Unwinder *unwinder, const UnwindModule *module, uintptr_t pc,
                           Registers *registers)
{
    EhFrameEntry entry;
    FrameRules rules;
    if (registers->known >> ARCH_FP & 1 ||
        !eh_frame_find(module->memory, &module->table, pc, &entry) ||
        !cfi_rules_at(&entry, pc, &rules) || rules.cfa_expression || rules.cfa_register != ARCH_FP)
        return false;

    uintptr_t least = registers->value[ARCH_SP] + pushed_bytes(&rules) +
                      arch_reserved_stack(module->memory, entry.pc_start, pc);
    uintptr_t word;
    for (uintptr_t cfa = least;
         cfa < least + MOST_UNEXPLAINED && memory_read(unwinder->stack, cfa - WORD, &word, WORD);
         cfa += WORD) {
        if (returns_from(unwinder, word, entry.pc_start, cfa == least)) {
            registers->value[ARCH_FP] = cfa - rules.cfa_offset;
            registers->known |= 1u << ARCH_FP;
            registers->saved &= ~(1u << ARCH_FP);
            return true;
        }
    }
    return false;
}

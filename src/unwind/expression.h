/* Evaluates the DWARF expressions that occur in unwind data. Safe in a signal handler. */
#pragma once

#include "unwind/arch.h"
#include "unwind/memory.h"

/* The value of a register, which is fetched from the stack if it is still there. */
static inline bool register_value(Registers *registers, Memory *stack, uint64_t reg,
                                  uintptr_t *value)
{
    if (reg >= ARCH_REGISTERS || !(registers->known >> reg & 1))
        return false;
    if (registers->saved >> reg & 1) {
        if (!memory_read(stack, registers->value[reg], value, sizeof *value))
            return false;
        registers->value[reg] = *value;
        registers->saved &= ~(1u << reg);
    }
    *value = registers->value[reg];
    return true;
}

/* `address` is that of the expression's length. `*value` is pushed first, and takes the result. */
bool expression_evaluate(Memory *module, uintptr_t address, Memory *stack, Registers *registers,
                         uintptr_t *value);

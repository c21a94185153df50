/* Runs an entry's call-frame instructions up to one address. Safe in a signal handler. */
#pragma once

#include "unwind/arch.h"
#include "unwind/eh_frame.h"

/* How to get the caller's value of a register. Expressions are given by their address. */
typedef enum {
    UNCHANGED,
    UNDEFINED,
    SAVED_AT_OFFSET, /* from the CFA */
    SAVED_AT_EXPRESSION,
    IS_OFFSET,
    IS_EXPRESSION,
    IS_REGISTER,
} Recovery;

typedef struct FrameRules {
    uintptr_t cfa_expression; /* if 0, the CFA is register plus offset */
    intptr_t cfa_offset;
    uint32_t cfa_register;
    bool is_signal_frame;
    uint8_t how[ARCH_REGISTERS]; /* a Recovery */
    intptr_t operand[ARCH_REGISTERS];
} FrameRules;

bool cfi_rules_at(const EhFrameEntry *entry, uintptr_t pc, FrameRules *rules);

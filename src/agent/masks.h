/*
 * SAMPLE_SIGNAL stays unblocked, while each thread sees the mask that it set. If the program gets
 * that signal from elsewhere while it believes it blocked, we hold it: the signal is made pending
 * and really blocked, and the thread goes unsampled until it next changes its mask or takes it.
 */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <ucontext.h>

static inline uint64_t masks_to_bits(const sigset_t *set)
{
    uint64_t bits;
    memcpy(&bits, set, sizeof bits);
    return bits;
}

void masks_begin_thread(bool inherits_blocked_signal);

/* For a signal that we did not send. Returns false if the program should get it now. */
bool masks_hold_if_blocked(siginfo_t *info, ucontext_t *context);

/* These keep errno. No sample comes between the first two, and a new image inherits the program's
 * mask between the others. */
void masks_shield(void);
void masks_unshield(void);
void masks_hand_over(void);
void masks_take_back(void);

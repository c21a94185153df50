/*
 * SAMPLE_SIGNAL stays unblocked, while each thread sees the mask that it set. Whether the program
 * blocks it is kept in the real mask, in the bit of STAND_IN_SIGNAL, so that handlers, siglongjmp,
 * swapcontext, vfork and new threads save, restore and inherit it with no help from us.
 *
 * If that signal comes from elsewhere while the program believes it blocked, we hold it: it is made
 * pending and really blocked, and the thread goes unsampled until it takes it or changes its mask.
 */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <ucontext.h>

/* Linux never sends it. */
#define STAND_IN_SIGNAL SIGSTKFLT

static inline uint64_t masks_to_bits(const sigset_t *set)
{
    uint64_t bits;
    memcpy(&bits, set, sizeof bits);
    return bits;
}

static inline void masks_from_bits(sigset_t *set, uint64_t bits)
{
    memcpy(set, &bits, sizeof bits);
}

/* The real mask for one of the program's. */
uint64_t masks_to_real(uint64_t mask);

/* For a signal that we did not send. Returns false if the program should get it now. */
bool masks_hold_if_blocked(siginfo_t *info, ucontext_t *context);

/* The rest keep errno. No sample comes between these two. */
void masks_shield(void);
void masks_unshield(void);

/* Makes the program's mask the real one, for a new image to inherit. */
void masks_hand_over(void);

/* The reverse: in a new image, and after an exec that failed. */
void masks_take_over(void);

/* For a new thread, whose mask is its creator's real one or else was given by the program. */
void masks_begin_thread(void);

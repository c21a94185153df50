/*
 * Our handlers stay on SAMPLE_SIGNAL and on the signals of a crash, while the program sees, and
 * gets, what it asked for.
 */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <ucontext.h>

void signals_take_over(bool for_samples_too);
bool signals_carry_samples(void);

/* Whether the program has a handler for one of our signals, and if so, with which flags. */
bool signals_are_handled(int signal, int *flags);

/* From our handler, which has all signals blocked: runs the program's, with the mask that it chose.
 */
void signals_deliver(int signal, siginfo_t *info, ucontext_t *context);

/* Around exec, which keeps an ignored signal ignored. */
void signals_hand_over(void);
void signals_take_back(void);

/* From now on no sample interrupts an SA_ONSTACK handler: its stack has no room for two. */
void signals_spare_small_stacks(void);

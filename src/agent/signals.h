/* Our handler stays on SAMPLE_SIGNAL, while the program sees, and gets, what it asked for. */
#pragma once

#include <stdbool.h>

void signals_take_over(void);
bool signals_are_taken_over(void);

/* Around exec, which keeps an ignored signal ignored. */
void signals_hand_over(void);
void signals_take_back(void);

/* From now on no sample interrupts an SA_ONSTACK handler: its stack has no room for two. */
void signals_spare_small_stacks(void);

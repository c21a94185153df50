#pragma once

/* Finds the operators that ours stand in front of. Not safe in a signal handler. */
void new_start(void);

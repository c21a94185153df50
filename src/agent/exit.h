#pragma once

/* Arranges for the exit status and final figures to be stored. Not safe in a signal handler. */
void exit_watch(void);

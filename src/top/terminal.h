/* The screen, the keyboard and the signals that concern them. All of ncurses is behind this. */
#pragma once

#include <glib.h>

/* FALSE unless input and output are a terminal on which a screen can be drawn. */
gboolean terminal_open(void);
/* Leaves it as it was found. */
void terminal_close(void);

void terminal_size(guint *width, guint *height);
/* Shows an array of Line. */
void terminal_draw(const GPtrArray *lines);

/*
 * Waits for a key, a new size, terminal_wake() or the time. Ctrl-Z suspends the program in here,
 * and a signal that ends it does so in here, with the terminal restored. FALSE if the terminal is
 * gone.
 */
gboolean terminal_wait(int timeout_ms);
/* Any thread may call this. */
void terminal_wake(void);

/* The next key of keys.h, or PRESS_NONE. It does not wait. */
gunichar terminal_key(void);

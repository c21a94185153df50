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

typedef enum {
    WOKEN_QUIETLY, /* by the time, or by terminal_wake() */
    WOKEN_TO_DRAW, /* by keys or a new size */
    WOKEN_BY_HANGUP,
} Waking;

/* Ctrl-Z, and signals that end the program, take effect in here, with the terminal restored. */
Waking terminal_wait(int timeout_ms);
/* Any thread may call this. */
void terminal_wake(void);

/* The next key of keys.h, or PRESS_NONE. It does not wait. */
gunichar terminal_key(void);

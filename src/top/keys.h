/* What the keys do, and the help on them. None of them acts on a process. */
#pragma once

#include "top/line.h"
#include "top/outlook.h"

/* A key is a Unicode character, or one of these. */
enum {
    PRESS_NONE = 0,
    PRESS_ESCAPE = 0x1b,
    PRESS_BACKSPACE = 0x7f,
    PRESS_UP = 0x110000,
    PRESS_DOWN,
    PRESS_LEFT,
    PRESS_RIGHT,
    PRESS_PAGE_UP,
    PRESS_PAGE_DOWN,
    PRESS_HOME,
    PRESS_END,
    PRESS_BACK_TAB,
    PRESS_F1,
    PRESS_UNKNOWN,
};

/* Returns FALSE if the key asks to quit. */
gboolean keys_press(Outlook *outlook, gunichar key);

void keys_lay_out_help(const Outlook *outlook, GPtrArray *lines, guint width);
/* The few that the bottom line has room for. */
void keys_lay_out_hints(const Outlook *outlook, Line *line);

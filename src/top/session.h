/* Shows a feed: on the screen until the user quits, or as one printed frame. */
#pragma once

#include "top/outlook.h"
#include "top/scene.h"

#include <stdio.h>

/* Takes over `feed` and returns TRUE, unless there is no terminal to draw on. */
gboolean session_watch(Feed *feed, Outlook *outlook, guint64 interval_ns);

/* CPU% is that of the first `interval_ns`. */
void session_print(Feed *feed, Outlook *outlook, guint64 interval_ns, FILE *file);

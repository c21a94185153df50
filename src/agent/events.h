#pragma once

#include "agent/segment.h"

/* Logs an event for the collector, timed now unless it has a time. `path` may be NULL. Keeps errno.
 */
void events_add(SharedEvent event, const char *path);

/* Lines of the program's source files, as they are now. */
#pragma once

#include "profile/profile.h"

/*
 * The frame's line without the space around it, for the caller to free; or NULL. It adds a note if
 * the file has changed since the recording began.
 */
char *source_line(Profile *profile, const Recording *recording, const Frame *frame);

/* Code that was made at run time: one location for each name, in the module "[jit]". */
#pragma once

#include "profile/profile.h"

Location *profile_jit_location(Profile *profile, const char *name);

/*
 * Code in no module has no unwind data, but many JITs keep a chain of frame pointers.
 * As safe in a signal handler as the unwinder's callbacks.
 */
#pragma once

#include "unwind/unwind.h"

/*
 * Steps from such code to its caller by the frame pointer. Fails if that may belong to a function
 * further out, which the step would skip. Trust the result only if the walk reaches the root.
 * No module that was found before stays in use.
 */
bool jit_step(Unwinder *unwinder, Registers *registers);

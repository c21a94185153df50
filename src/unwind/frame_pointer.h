/*
 * The kernel tells a blocked thread's stack pointer and program counter, but not its frame pointer.
 * As safe in a signal handler as the unwinder's callbacks.
 */
#pragma once

#include "unwind/unwind.h"

/*
 * For a FrameVisit: if the step from this frame needs the frame pointer and it is not known, looks
 * for it on the stack. Returns whether it set one; trust that only if the walk reaches the root.
 */
bool frame_pointer_recover(Unwinder *unwinder, const UnwindModule *module, uintptr_t pc,
                           Registers *registers);

/* One call of a stopped thread: its function, and what is left of its registers and memory. */
#pragma once

#include "symbols/arguments.h"
#include "symbols/debug_info.h"

typedef struct CallFrame {
    const StoppedThread *thread;
    const StoppedCall *call;
    struct CallFrame *caller; /* NULL for the last */
    /* These are NULL where DWARF does not know the code. */
    DebugInfo *info;
    GArray *scopes; /* Scope, one for each source frame */
    Scope *function;
} CallFrame;

/* One for each of the thread's calls. */
CallFrame *call_frames_new(const StoppedThread *thread);
void call_frames_free(CallFrame *frames, gsize count);

/* These fail for what is not known. Registers go by DWARF's numbers; `size` is 1 to 8. */
gboolean call_frame_register(const CallFrame *frame, guint64 number, guint64 *value);
gboolean call_frame_read(const CallFrame *frame, guint64 address, guint64 size, guint64 *value);
gboolean call_frame_cfa(const CallFrame *frame, guint64 *cfa);

/* FALSE if `address` is known to lie outside the call's part of the stack. */
gboolean call_frame_may_hold(const CallFrame *frame, guint64 address);

/* Whether the function has yet to set up its frame and store its arguments there. */
gboolean call_frame_in_prologue(const CallFrame *frame);

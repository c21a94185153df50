/* One system call of a traced thread, with its arguments as text. */
#pragma once

#include "collect/syscalls/signatures.h"

typedef struct {
    const Signature *signature;
    pid_t tid;
    Stopped entry;
    char *arguments[CALL_ARGUMENTS]; /* NULL where there is none */
    char **argv;                     /* of an exec */
    char *file, *other_file;         /* that it acts on; or NULL */

    gboolean has_returned;
    gint64 result;
    guint64 bytes; /* read or written */

    /* For whoever keeps the books. */
    guint32 thread, stack;
    guint64 start_ns, booked_ns;
} Call;

/* Both read the memory of the thread, which must be stopped. Data is cut at `string_limit`. */
Call *call_begin(const Signature *signature, pid_t tid, const Stopped *entry, guint string_limit);
void call_return(Call *call, gint64 result, guint string_limit);

void call_free(Call *call);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Call, call_free)

/* 0 if it did not fail. */
int call_errno(const Call *call);

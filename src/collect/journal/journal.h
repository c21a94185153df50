/* One collector's file: hands out ids, stores each module and stack once, and gathers flushes. */
#pragma once

#include "collect/journal/file_queue.h"
#include "collect/journal/holdings.h"
#include "recording/writer.h"

#include <sys/types.h>

typedef struct Journal Journal;

/* Takes over `fd`. `start_ns` is the file's time zero. */
Journal *journal_new(int fd, guint64 start_ns);
/* The same for the file of a file queue, which it borrows. */
Journal *journal_new_for_queue(FileQueue *queue, guint64 start_ns);
void journal_free(Journal *journal);

Writer *journal_writer(Journal *journal);
/* Flushes it, and waits a moment for the queue to write that: we may be killed next. */
void journal_settle(Journal *journal);

/* From the monotonic clock to the file's time. */
guint64 journal_time(const Journal *journal, guint64 ns);

guint32 journal_new_image_id(Journal *journal);
guint32 journal_new_thread_id(Journal *journal);
guint32 journal_new_defect_id(Journal *journal);

/* From the first to the second, the journal sees files as the image's process does. */
void journal_begin_image(Journal *journal, guint32 image, pid_t pid, pid_t own_pid);
void journal_end_image(Journal *journal, guint32 image);
/* NULL if its process was never seen. */
const Viewpoint *journal_viewpoint(const Journal *journal, guint32 image);

/* The id of a module. `size` and `modified_unix_ns` count only if the build ID is empty. */
guint32 journal_module(Journal *journal, const char *path, const guint8 *build_id,
                       gsize build_id_size, guint64 size, gint64 modified_unix_ns);

/* The same for one that the process at `view` has loaded. */
guint32 journal_module_of(Journal *journal, const Viewpoint *view, const char *path,
                          const guint8 *build_id, gsize build_id_size, guint64 size,
                          gint64 modified_unix_ns);

Holdings *journal_holdings(Journal *journal);
/* Paths to the held binaries, which stay valid for the rest of this process. Free the list. */
char **journal_pinned(const Journal *journal);

/* The id of the stack that is `parent` and one more frame. In module 0 an address is a marker. */
guint32 journal_stack(Journal *journal, guint32 parent, guint32 module, guint64 address);

/* The same for a frame of process `pid` in no module: a marker, or code made at run time. */
guint32 journal_bare_stack(Journal *journal, guint32 parent, pid_t pid, guint64 frame);
/* Adds the names of such code, for an image that began at `start_ns`. */
void journal_name_jit_code(Journal *journal, guint32 image, guint64 start_ns, gboolean has_ended);

/* Flushes the writer too. */
void journal_write_crash(Journal *journal, Assay__Crash *crash);
/* How often that was called. */
guint journal_crash_count(const Journal *journal);

/* To be called before adding a record that names stacks. */
void journal_add_new_stacks(Journal *journal);

/* The id of the path that is `parent`, or 0, and one more name. */
guint32 journal_region(Journal *journal, guint32 parent, const char *name,
                       Assay__Region__Kind kind);
/* The id of the set of labels that is `parent`, or 0, and one more. */
guint32 journal_labels(Journal *journal, guint32 parent, LabelId key, const char *value);
/* The id of a Text, such as the name of a call. */
guint32 journal_text(Journal *journal, const char *text);
/* Whether the file's trace has room for one more, and the file keeps up. */
gboolean journal_admit_slice(Journal *journal);

typedef struct {
    MetricId metric;
    guint32 thread, region, stack;
    guint64 value;
    guint64 total; /* for metrics whose value counts samples */
    guint32 labels;
} JournalValue;

/* For the next flush. Values with the same key add up. */
void journal_add(Journal *journal, JournalValue value);

/* For one moment between flushes, which the next two end. Without values they write nothing. */
void journal_add_to_moment(Journal *journal, JournalValue value);
void journal_end_scan(Journal *journal, guint64 now, guint64 memory, guint64 ceded);
void journal_end_levels(Journal *journal, guint64 now);

/* For the next flush. Refused for a while after a stop, so that no clean-up hides a hang. */
gboolean journal_set_last_stack(Journal *journal, guint32 thread, guint32 stack, guint64 time_ns);
void journal_stop(Journal *journal, guint64 now, Assay__Stop__Reason reason);

/* Says what could not be measured. A repeated text is dropped, as are all but a few of one code. */
void journal_note(Journal *journal, const char *code, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Adds the flush that ends at `now` to the writer, which the caller then flushes. */
void journal_end_flush(Journal *journal, guint64 now);

/* Empties an array of JournalValue into one of Assay__Values, which the caller frees. */
GPtrArray *value_groups_take(GArray *pending);

/* Whether this binary lies in a prefix of conda, Spack or EasyBuild. Each is looked at once. */
gboolean prefix_is_managed(const char *path);

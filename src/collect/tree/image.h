/* One image of a process, and whatever measures it: its agent, perf events from outside, or
 * nothing. */
#pragma once

#include "collect/outside/outside.h"
#include "collect/segment/drain.h"

/* Why an image has no agent. */
typedef enum {
    ABSENCE_UNKNOWN,
    ABSENCE_STATIC,
    ABSENCE_ENVIRONMENT,
    ABSENCE_NESTED,
    ABSENCE_PRIVILEGED,
    ABSENCE_NO_SEGMENT,
    ABSENCE_INHERITED, /* a fork of an image that had none */
    ABSENCE_JOINED,    /* its tree was not started by us */
    /* The agent was taken out of its environment. */
    ABSENCE_HIDDEN,
    ABSENCE_MUSL,
    ABSENCE_OTHER_LIBC,
    ABSENCE_OLD_GLIBC,
    ABSENCE_PARTIAL_GLIBC,
    ABSENCE_32_BIT,
    ABSENCE_OTHER_CPU,
    ABSENCE_NOT_HANDED_ON,
} AgentAbsence;

AgentAbsence absence_by(AgentFate fate);

typedef struct {
    Journal *journal;
    const AgentSettings *settings;
    guint32 id, process;
    char *executable;
    guint64 start_ns;
    guint64 start_stack; /* in /proc/PID/stat, for as long as the process runs this image */

    SegmentView *segment; /* NULL without an agent, as is `drain` */
    Drain *drain;
    char **environment;
    Ref seen_event, seen_credential;
    guint32 troubles;
    guint64 heap_peak_ns;

    AgentAbsence absence;
    AgentAbsence child_absence; /* of a program that it started, and that we may not have seen */
    Outside *outside;
    int outside_error;
    ThreadStates *thread_states; /* NULL before the first look */
} TreeImage;

/* Takes over `segment`. */
TreeImage *image_new_with_agent(Journal *journal, const AgentSettings *settings, guint32 process,
                                pid_t pid, SegmentView *segment);

/* Samples `pid` from outside, if it can and unless that is 0. */
TreeImage *image_new_without_agent(Journal *journal, const AgentSettings *settings, guint32 process,
                                   const char *executable, guint64 start_ns, AgentAbsence absence,
                                   pid_t pid, guint64 start_stack);

/* Learns what its agent has told of credentials, which must come before a command is written. */
void image_learn_secrets(TreeImage *image);

/* Looks at its threads. */
ThreadLook image_look_at_threads(TreeImage *image, pid_t pid, ThreadLookMode mode);
void image_drain(TreeImage *image, pid_t pid);

/* Frees it. `agent_was_late` if it only stood in until the image's agent registered. */
void image_finish(TreeImage *image, guint64 end_ns, gboolean agent_was_late);

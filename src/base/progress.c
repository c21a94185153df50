#include "base/progress.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define DELAY (500 * G_TIME_SPAN_MILLISECOND)
#define PERIOD (100 * G_TIME_SPAN_MILLISECOND)

/* A thread draws the line, since one step may take long, as a large binary's names do. */
struct Progress {
    GThread *drawer;
    GMutex lock;
    GCond ending;
    gboolean has_ended;
    const char *stage;
    guint steps, done;
};

static gboolean is_in_background(void)
{
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    return foreground > 0 && foreground != getpgrp();
}

static char *describe(const Progress *progress)
{
    if (!progress->steps)
        return g_strdup_printf("assay: %s", progress->stage);
    return g_strdup_printf("assay: %s: %u of %u", progress->stage, progress->done, progress->steps);
}

static gpointer draw_until_end(gpointer data)
{
    Progress *progress = data;
    int width = 0;
    g_mutex_lock(&progress->lock);
    for (gint64 due = g_get_monotonic_time() + DELAY; !progress->has_ended;) {
        if (g_cond_wait_until(&progress->ending, &progress->lock, due))
            continue;
        due = g_get_monotonic_time() + PERIOD;
        if (!progress->stage || is_in_background())
            continue;
        g_autofree char *line = describe(progress);
        width = MAX(width, (int)strlen(line));
        fprintf(stderr, "\r%-*s", width, line);
    }
    g_mutex_unlock(&progress->lock);
    if (width && !is_in_background())
        fprintf(stderr, "\r%*s\r", width, "");
    return NULL;
}

Progress *progress_new(void)
{
    if (!isatty(STDERR_FILENO))
        return NULL;
    Progress *progress = g_new0(Progress, 1);
    g_mutex_init(&progress->lock);
    g_cond_init(&progress->ending);
    progress->drawer = g_thread_try_new("progress", draw_until_end, progress, NULL);
    return progress;
}

void progress_free(Progress *progress)
{
    if (!progress)
        return;
    g_mutex_lock(&progress->lock);
    progress->has_ended = TRUE;
    g_cond_signal(&progress->ending);
    g_mutex_unlock(&progress->lock);
    if (progress->drawer)
        g_thread_join(progress->drawer);
    g_cond_clear(&progress->ending);
    g_mutex_clear(&progress->lock);
    g_free(progress);
}

void progress_begin(Progress *progress, const char *stage, guint steps)
{
    if (!progress)
        return;
    g_mutex_lock(&progress->lock);
    progress->stage = stage;
    progress->steps = steps;
    progress->done = 0;
    g_mutex_unlock(&progress->lock);
}

void progress_step(Progress *progress)
{
    if (!progress)
        return;
    g_mutex_lock(&progress->lock);
    progress->done++;
    g_mutex_unlock(&progress->lock);
}

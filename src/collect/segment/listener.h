/* The socket on which agents register. */
#pragma once

#include "collect/segment/view.h"

typedef struct Listener Listener;

typedef struct {
    /* Takes over `segment`, which is NULL if the agent could not make one. */
    void (*registered)(pid_t pid, SegmentView *segment, gpointer data);
    /* Takes over the descriptor of a binary: see agent/shared/offers.h. */
    void (*offered)(int fd, gpointer data);
    /* Some agents could not register, since we had not kept up. */
    void (*missed)(gpointer data);
    /* From GLib's main loop, after anyone has called. */
    void (*woken)(gpointer data);
    gpointer data;
} ListenerCallbacks;

Listener *listener_new(GError **error);
void listener_free(Listener *listener);

/* For AgentSettings. */
guint64 listener_channel(const Listener *listener);

void listener_start(Listener *listener, ListenerCallbacks callbacks);

/* From now on agents are turned away. A callback may call it. */
void listener_refuse(Listener *listener);

/* Takes every registration that has been sent so far, in order. */
void listener_catch_up(Listener *listener);

/* Scenes of a recording that may still grow: its processes and nodes. It is never written to. */
#pragma once

#include "top/scene.h"

Feed *follow_feed_new(const char *recording, GError **error);

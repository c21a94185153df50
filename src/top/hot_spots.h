/* The hottest functions and allocation sites of a recording. It is never written to. */
#pragma once

#include "top/scene.h"

typedef struct HotSpots HotSpots;

HotSpots *hot_spots_new(const char *recording);
void hot_spots_free(HotSpots *spots);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HotSpots, hot_spots_free)

/* From when on a scene's hot spots count: of late while the job runs, and from 0 once it ended. */
guint64 hot_spots_start(const Scene *scene);

/* A scene with only those two tables and notes. It reads all of the recording, which is slow. */
Scene *hot_spots_look(HotSpots *spots, guint64 from_ns);

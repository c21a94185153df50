/* Turns a scene into lines, for the screen and for print alike. The caller frees the arrays. */
#pragma once

#include "top/outlook.h"
#include "top/scene.h"

/* At most `height` lines. `scene` is NULL before the first look. Notes in the outlook what fits. */
GPtrArray *layout_screen(const Scene *scene, Outlook *outlook, guint width, guint height);

/* Every process, and no line cut. */
GPtrArray *layout_print(const Scene *scene, Outlook *outlook);

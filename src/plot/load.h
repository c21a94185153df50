/* What `assay plot` takes. Results are the caller's to free. */
#pragma once

#include "formats/import/readings.h"

/* A prmon.txt, a .mem file or a recording, with at least one row. */
Readings *readings_load(const char *path, GError **error);

/* The whole job of a recording, under prmon's names. */
Readings *readings_of_recording(const char *path, GError **error);

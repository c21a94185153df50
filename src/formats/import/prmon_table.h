/* prmon.txt, as prmon writes it or as a spreadsheet saves it again. */
#pragma once

#include "formats/import/readings.h"
#include "formats/import/source.h"

gboolean prmon_is_header(const char *line);

/* At least one row, with ELAPSED first, which never falls. NULL leaves a fault in the source. */
Readings *prmon_read(Source *source);

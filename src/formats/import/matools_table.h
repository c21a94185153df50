/* The memory points of MATools, in any of the layouts of its .mem files. */
#pragma once

#include "formats/import/readings.h"
#include "formats/import/source.h"

/* At least one row. NULL leaves a fault in the source. */
Readings *matools_read(Source *source);

/* The first and the last record of a collector's file. */
#pragma once

#include "collect/collector.h"
#include "collect/journal.h"

#include <sys/resource.h>

void run_record_begin(Journal *journal, const CollectorOptions *options,
                      const AgentSettings *settings, const Folder *folder, gint64 start_unix_ns);

/* Adds a reaped process to `usage`, which starts as ASSAY__USAGE__INIT. */
void usage_add(Assay__Usage *usage, const struct rusage *reaped);

void run_record_end(Journal *journal, guint64 end_ns, int wait_status, Assay__Usage *program,
                    Assay__Usage *orphans);

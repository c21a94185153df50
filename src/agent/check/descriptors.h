/* Who opened each descriptor, for --track-fds. */
#pragma once

#pragma GCC visibility push(hidden)

/* Not safe in a signal handler. */
void descriptors_start(void);

/* Those that are open now are not the image's to close. */
void descriptors_inherit(void);

void descriptors_report_open(void);

#pragma GCC visibility pop

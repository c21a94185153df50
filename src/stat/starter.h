/*
 * What `assay stat` and assay-starter say to each other. The starter's arguments are the descriptor
 * of a socket and the command. It forks a child of its caller's, which sends its pid; waits for a
 * StartOrder; sends a StartReport; and runs the command, or else sends the errno.
 */
#pragma once

#include <signal.h>
#include <sys/resource.h>
#include <time.h>

#define STARTER_FILE_NAME "assay-starter"

typedef struct {
    sigset_t mask;
} StartOrder;

typedef struct {
    struct rusage usage;  /* so far */
    struct timespec time; /* CLOCK_MONOTONIC */
} StartReport;

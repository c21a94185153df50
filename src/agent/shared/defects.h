/* What the checker can tell the collector: the kinds of error, and its reasons for not looking. */
#pragma once

/* The values of recording.proto's Defect.Kind. */
typedef enum {
    DEFECT_KIND_DEFINITE_LEAK,
    DEFECT_KIND_INDIRECT_LEAK,
    DEFECT_KIND_POSSIBLE_LEAK,
    DEFECT_KIND_REACHABLE,
    DEFECT_KIND_DOUBLE_FREE,
    DEFECT_KIND_INVALID_FREE,
    DEFECT_KIND_MISMATCHED_FREE,
    DEFECT_KIND_WRITE_OUTSIDE,
    DEFECT_KIND_READ_OUTSIDE,
    DEFECT_KIND_WRITE_AFTER_FREE,
    DEFECT_KIND_READ_AFTER_FREE,
    DEFECT_KIND_OPEN_DESCRIPTOR,
    SHARED_DEFECT_KINDS,
} SharedDefectKind;

/* Why the checker did not look for something. */
typedef enum {
    OMITTED_OWN_ALLOCATOR = 1 << 0,
    OMITTED_SANITIZER = 1 << 1,
    OMITTED_OWN_OPERATORS = 1 << 2,
    OMITTED_FOREIGN_OPERATORS = 1 << 3,
    OMITTED_BYPASS = 1 << 4,
    OMITTED_UNLISTED_BLOCKS = 1 << 5,
    OMITTED_IN_HANDLER = 1 << 6,
    OMITTED_NO_PROC = 1 << 7,
    OMITTED_NO_MEMORY = 1 << 8,
    OMITTED_RUNNING_THREAD = 1 << 9,
    OMITTED_FULL = 1 << 10,
    OMITTED_EXIT_IN_HANDLER = 1 << 11,
    OMITTED_NO_DESCRIPTORS = 1 << 12,
    OMITTED_FILTERED_MEMORY = 1 << 13,
} Omitted;

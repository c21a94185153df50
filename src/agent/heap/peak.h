/*
 * Tells a new peak of the sampled heap from the luck of its samples. The highest of many estimates
 * is too high, so an estimate replaces the peak only if chance does not explain the difference.
 * Threads call these at once; a race can only shift the moment at which a peak is accepted.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/*
 * Starts zeroed. Samples that have lived since the peak add the same to both estimates, so only
 * newer ones count as noise.
 */
typedef struct {
    _Atomic uint32_t era;          /* counts the peaks */
    _Atomic int64_t guessed;       /* live bytes that samples stand for, beyond their own */
    _Atomic int64_t newly_guessed; /* of those, since the peak */
    _Atomic int64_t come;          /* the variance of those */
    _Atomic uint64_t tries;        /* samples freed */
    _Atomic bool has_fallen;       /* one was, since the heap was last seen to rise */
    _Atomic int64_t usual;         /* a moving mean of the live bytes that new samples find */
    _Atomic uint64_t grain;        /* what the latest sample stands for */
} PeakJudge;

/* 24 bits, to be kept with a new sample. */
uint32_t peak_era(const PeakJudge *judge);

/* A block of `size` bytes stands for `weight`, and makes `live`. Returns whether that is a peak. */
bool peak_add_sample(PeakJudge *judge, uint64_t size, uint64_t weight, uint64_t live,
                     uint64_t peak);
void peak_remove_sample(PeakJudge *judge, uint64_t size, uint64_t weight, uint32_t era);

/*
 * The arithmetic of heap sampling, in integers: floating point would set the program's flags.
 * A block of `size` bytes spans size + 1 places, so that empty blocks are counted too, and is
 * sampled if the gap ends in one of them.
 */
#pragma once

#include <stdint.h>

typedef struct {
    uint64_t bytes, blocks;
} BlockWeight;

/* Times 2^24. `value` is not 0. */
uint64_t sampling_log2(uint64_t value);

/* The mean gap for a heap of `live` bytes, of which `freed` samples have come and gone. */
uint64_t sampling_mean_gap(uint64_t live, uint64_t freed);

/* An exponential gap, from 64 random bits. */
uint64_t sampling_draw_gap(uint64_t mean, uint64_t random);

/* What one sampled block smaller than the mean gap stands for. `random` rounds without bias. */
BlockWeight sampling_weigh(uint64_t size, uint64_t mean, uint64_t random);

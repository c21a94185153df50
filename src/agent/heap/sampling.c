#include "agent/heap/sampling.h"

#include "agent/shared/settings.h"

#define LOG_BITS 24
#define LN2_Q32 2977044472u
#define SERIES_TERMS 12
#define FINEST_GAP ((uint64_t)4 << 10)
/* So many samples tell a heap's size to about 5%. */
#define SAMPLES_OF_A_HEAP 256
/* Blocks that come and go reach HEAP_GAP after 896 samples, which bounds the cost of finer gaps.
 */
#define FREED_PER_DOUBLING 128

/* Each squaring of the mantissa gives one more bit. */
uint64_t sampling_log2(uint64_t value)
{
    int zeros = __builtin_clzll(value);
    uint64_t mantissa_q31 = value << zeros >> 32, result = 63 - zeros;
    for (int bit = 0; bit < LOG_BITS; bit++) {
        mantissa_q31 = mantissa_q31 * mantissa_q31 >> 31;
        uint64_t reached_two = mantissa_q31 >> 32;
        mantissa_q31 >>= reached_two;
        result = result << 1 | reached_two;
    }
    return result;
}

uint64_t sampling_mean_gap(uint64_t live, uint64_t freed)
{
    uint64_t gap = FINEST_GAP;
    for (; freed >= FREED_PER_DOUBLING && gap < HEAP_GAP; freed -= FREED_PER_DOUBLING)
        gap *= 2;
    if (gap < live / SAMPLES_OF_A_HEAP)
        gap = live / SAMPLES_OF_A_HEAP;
    return gap < HEAP_GAP ? gap : HEAP_GAP;
}

uint64_t sampling_draw_gap(uint64_t mean, uint64_t random)
{
    uint64_t minus_log2_q24 = ((uint64_t)64 << LOG_BITS) - sampling_log2(random | 1);
    return (minus_log2_q24 * LN2_Q32 >> 32) * mean >> LOG_BITS;
}

/* The chance of a sample is 1 - exp(-x), which is x times the series 1 - x/2 + x^2/6 - ... */
BlockWeight sampling_weigh(uint64_t size, uint64_t mean, uint64_t random)
{
    const uint64_t one_q24 = (uint64_t)1 << 24;
    uint64_t span = size + 1, x_q24 = span * one_q24 / mean, series_q24 = one_q24;
    for (int term = SERIES_TERMS; term >= 2; term--)
        series_q24 = one_q24 - (x_q24 * series_q24 >> 24) / term;
    uint64_t blocks_q16 = (mean << 40) / span / series_q24;
    return (BlockWeight){.bytes = size * blocks_q16 >> 16,
                         .blocks = (blocks_q16 + (random & 0xffff)) >> 16};
}

#include "agent/heap/peak.h"

#include "agent/heap/sampling.h"

/* Numbers of samples are in 256ths. */
#define ONE 256
/* Even a heap that seems to have no room for a sample gets one now and then. */
#define LEAST_EXPECTED (ONE / 16)
/* Beyond this many, the arithmetic would overflow, and a sample is as nothing. */
#define MOST_SAMPLES ((uint64_t)1 << 22)
#define LOG2_E_Q24 24204406
/* Chance must be this many halvings short of explaining a rise. */
#define MARGIN_BITS 6
/* The usual level is a mean over this many samples, and some turnovers of those that live. */
#define USUAL_SAMPLES 128
#define USUAL_TURNOVERS 32

static int64_t variance_of(uint64_t size, uint64_t weight)
{
    return (int64_t)((weight - size) * weight);
}

static uint64_t at_least_0(int64_t value)
{
    return value > 0 ? value : 0;
}

uint32_t peak_era(const PeakJudge *judge)
{
    return judge->era & 0xffffff;
}

void peak_remove_sample(PeakJudge *judge, uint64_t size, uint64_t weight, uint32_t era)
{
    if (weight <= size)
        return;
    judge->guessed -= (int64_t)(weight - size);
    judge->tries++;
    judge->has_fallen = true;
    if (era == peak_era(judge)) {
        judge->newly_guessed -= (int64_t)(weight - size);
        judge->come -= variance_of(size, weight);
    }
}

/* Chernoff's bound on the chance that a Poisson count reaches `found`: -log2 of it, times 2^24. */
static int64_t surprise(int64_t found, int64_t expected)
{
    int64_t log_ratio = (int64_t)sampling_log2(found) - (int64_t)sampling_log2(expected);
    return (found * log_ratio - (found - expected) * LOG2_E_Q24) / ONE;
}

static bool is_beyond_chance(const PeakJudge *judge, uint64_t excess, uint64_t variance,
                             uint64_t grain)
{
    if (excess / grain >= MOST_SAMPLES || variance / grain / grain >= MOST_SAMPLES)
        return true;
    int64_t surplus = (int64_t)(excess * ONE / grain);
    int64_t expected =
        (int64_t)at_least_0((int64_t)(variance / grain * ONE / grain) - surplus) + LEAST_EXPECTED;
    /* Many samples make an estimate that changes slowly, and so has fewer tries at a record. */
    uint64_t slowness = 1 + expected / ONE;
    int64_t needed = (int64_t)sampling_log2((1 + judge->tries / slowness) << MARGIN_BITS);
    return surprise(expected + surplus, expected) > needed;
}

static bool is_rising(const PeakJudge *judge, uint64_t size, uint64_t weight, uint64_t excess)
{
    uint64_t grain = judge->grain;
    if (!judge->has_fallen || !grain)
        return true;
    int64_t variance = judge->come - variance_of(size, weight);
    /* We look because a sample has just come, so that one is no evidence. */
    uint64_t own = weight > size ? weight : 0;
    return excess > own && is_beyond_chance(judge, excess - own, at_least_0(variance), grain);
}

/* A level too low to stand out at any one moment shows in the mean. This moment is typical of it.
 */
static bool is_lasting(const PeakJudge *judge, uint64_t live, uint64_t peak)
{
    uint64_t usual = at_least_0(judge->usual), grain = judge->grain;
    return usual > peak + grain / 4 && live <= usual + grain;
}

bool peak_add_sample(PeakJudge *judge, uint64_t size, uint64_t weight, uint64_t live, uint64_t peak)
{
    bool is_guess = weight > size;
    if (is_guess) {
        int64_t span = USUAL_SAMPLES + USUAL_TURNOVERS * at_least_0(judge->guessed) / weight;
        judge->usual += ((int64_t)(live - weight) - judge->usual) / span;
        judge->guessed += (int64_t)(weight - size);
        judge->newly_guessed += (int64_t)(weight - size);
        judge->come += variance_of(size, weight);
        judge->grain = weight;
    }
    if (live <= peak)
        return false;
    bool is_sure = !is_guess && live - peak > at_least_0(judge->newly_guessed);
    bool rises = is_sure || is_rising(judge, size, weight, live - peak);
    if (!rises && !is_lasting(judge, live, peak))
        return false;
    if (rises && is_guess)
        judge->has_fallen = false;
    judge->era++;
    judge->newly_guessed = judge->come = 0;
    return true;
}

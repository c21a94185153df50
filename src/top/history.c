#include "top/history.h"

#include <math.h>

#define NARROWEST_SLOT_NS 10000000

static guint64 slot_of(const History *history, guint64 time_ns)
{
    return time_ns / NARROWEST_SLOT_NS >> history->halvings;
}

static void halve(History *history)
{
    for (guint i = 0; i < HISTORY_SLOTS; i++) {
        double change = history->changes[i], highest = history->highest_parts[i];
        history->changes[i] = history->highest_parts[i] = 0;
        history->changes[i / 2] += change;
        history->highest_parts[i / 2] = MAX(history->highest_parts[i / 2], highest);
    }
    history->halvings++;
}

void history_add(History *history, guint64 time_ns, double before, double bytes)
{
    while (slot_of(history, time_ns) >= HISTORY_SLOTS)
        halve(history);
    guint slot = slot_of(history, time_ns);
    history->changes[slot] += bytes - before;
    history->highest_parts[slot] = MAX(history->highest_parts[slot], bytes);
    history->first_ns = history->has_readings ? MIN(history->first_ns, time_ns) : time_ns;
    history->latest_ns = MAX(history->latest_ns, time_ns);
    history->has_readings = TRUE;
}

void history_sample(const History *history, double *values, guint count)
{
    /* The parts' own peaks are not added up, since they need not be of one moment. */
    double levels[HISTORY_SLOTS] = {0}, sum = 0;
    guint used = slot_of(history, history->latest_ns) + 1;
    for (guint slot = 0; slot < used; slot++) {
        sum += history->changes[slot];
        gboolean is_read = history->has_readings && slot >= slot_of(history, history->first_ns);
        levels[slot] = is_read ? MAX(sum, history->highest_parts[slot]) : NAN;
    }
    for (guint i = 0; i < count; i++) {
        guint slot = i * used / count;
        values[i] = levels[slot];
        while (++slot < (i + 1) * used / count)
            values[i] = fmax(values[i], levels[slot]);
    }
}

#include "top/chart.h"

#include "base/units.h"

#include <math.h>
#include <string.h>

#define LABEL_WIDTH 10
#define NARROWEST 30
#define STEPS 8

static const char *bar(double fill)
{
    static const char *const blocks[] = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    static const char *const plain[] = {" ", "_", "_", ".", ".", ":", ":", "#", "#"};
    int steps = fill > 0 ? (int)ceil(MIN(fill, 1) * STEPS) : 0;
    return (locale_has_unicode() ? blocks : plain)[steps];
}

void chart_lay_out(const History *history, GPtrArray *lines, guint width, guint height)
{
    if (!history->has_readings || !height || width < NARROWEST)
        return;
    guint count = width - LABEL_WIDTH;
    g_autofree double *values = g_new(double, count);
    double highest = 0;
    history_sample(history, values, count);
    for (guint i = 0; i < count; i++)
        highest = fmax(highest, values[i]);
    /* The job ended before the first reading of its memory. */
    if (highest <= 0)
        return;
    g_autofree char *top = format_size(MIN(highest, 0x1p63));
    for (guint level = height; level-- > 0;) {
        Line *line = lines_add(lines, width);
        line_printf(line, STYLE_FAINT, "%*s ", LABEL_WIDTH - 1,
                    level == height - 1 ? top
                    : level == 0        ? "0"
                                        : "");
        for (guint i = 0; i < count; i++)
            line_add(line, STYLE_CHART, bar(values[i] / MAX(highest, 1) * height - level));
    }
    g_autofree char *span = format_duration(history->latest_ns);
    Line *axis = lines_add(lines, width);
    line_printf(axis, STYLE_FAINT, "%*smemory over time", LABEL_WIDTH, "");
    if (history->latest_ns && axis->width + strlen(span) < width) {
        line_pad(axis, STYLE_FAINT, width - strlen(span));
        line_add(axis, STYLE_FAINT, span);
    }
}

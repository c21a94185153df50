#include "formats/formats.h"

const Format *const formats[] = {&folded_format, &pprof_format,  &massif_format,
                                 &paje_format,   &chrome_format, NULL};

const Format *format_named(const char *name)
{
    for (const Format *const *format = formats; *format; format++)
        if (g_str_equal((*format)->name, name))
            return *format;
    return NULL;
}

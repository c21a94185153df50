#include "base/error.h"

#include "base/text.h"

#include <stdio.h>

G_DEFINE_QUARK(assay_error, assay_error)

gboolean fail(GError **error, ErrorCode code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_propagate_error(error, g_error_new_valist(ASSAY_ERROR, code, format, arguments));
    va_end(arguments);
    return FALSE;
}

void complain(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *printable = text_printable(message);
    fprintf(stderr, "assay: %s\n", printable);
}

int error_exit_status(const GError *error)
{
    complain("%s", error->message);
    if (error->domain == ASSAY_ERROR)
        return error->code;
    return error->domain == G_OPTION_ERROR ? ERROR_USAGE : ERROR_INPUT;
}

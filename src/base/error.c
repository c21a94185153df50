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
    if (error->domain == G_OPTION_ERROR) {
        complain("%s; '%s --help' lists the options", error->message, g_get_prgname());
        return ERROR_USAGE;
    }
    complain("%s", error->message);
    return error->domain == ASSAY_ERROR ? error->code : ERROR_INPUT;
}

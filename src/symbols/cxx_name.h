/* C++ names, on libiberty's demangler. */
#pragma once

#include <glib.h>

/*
 * Sets `name` (qualified, without parameters, return type, ABI tags and template arguments) and
 * `full_name`, for the caller to free. FALSE, and neither is set, if `mangled` is no C++ name.
 */
gboolean cxx_demangle(const char *mangled, char **name, char **full_name);

/* How much of an unqualified name such as "operator<< <int>" comes before template arguments. */
gsize cxx_length_before_arguments(const char *name);

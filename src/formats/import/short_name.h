#pragma once

/*
 * A demangled C++ name as reports show it: without return type, template arguments and parameters.
 * Other names stay as they are. The caller frees the result.
 */
char *short_name(const char *name);

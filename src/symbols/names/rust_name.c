/* Rust's names, on libiberty's demangler. */
#include "symbols/names/demangled_text.h"
#include "symbols/names/function_name.h"

#define HAVE_DECL_BASENAME 1 /* or libiberty declares its own */
#include <libiberty/demangle.h>
#include <string.h>

#define LONGEST_TEXT ((gsize)1 << 18)
/* Older libiberties recurse without a limit. */
#define LONGEST_SYMBOL 8192

static gboolean append_demangled(GString *text, const char *mangled)
{
    DemangledText printer = {.text = text, .longest = LONGEST_TEXT};
    if (setjmp(printer.too_long) != 0)
        return FALSE;
    return rust_demangle_callback(mangled, 0, demangled_text_add, &printer);
}

/*
 * "FG" and "DG" may begin a count of lifetimes, through which libiberty goes even where it prints
 * nothing. They may also be letters of a name. Only then does the symbol survive a change to them.
 */
static gboolean counts_many_lifetimes(const char *mangled)
{
    g_autofree char *changed = g_strdup(mangled);
    for (char *at = changed; (at = strchr(at + 1, 'G'));)
        if (strchr("FD", at[-1]) && g_ascii_isalnum(at[1]) && g_ascii_isalnum(at[2]))
            *at = 'H';
    if (g_str_equal(changed, mangled))
        return FALSE;
    g_autoptr(GString) text = g_string_new(NULL);
    return !append_demangled(text, changed);
}

/* As in `Vec<u8>` and `sum::<f64>`; not in `<Grid as Display>::fmt` or `num::<impl Ord for u8>`. */
static gboolean opens_arguments(const char *name, const char *at)
{
    return *at == '<' && at > name && (g_ascii_isalnum(at[-1]) || strchr("_:}", at[-1])) &&
           !g_str_has_prefix(at, "<impl ");
}

static char *without_arguments(const char *name)
{
    GString *text = g_string_new(NULL);
    gsize depth = 0;
    for (const char *at = name; *at; at++) {
        if (depth) {
            depth += *at == '<';
            depth -= *at == '>' && at[-1] != '-';
        } else if (opens_arguments(name, at)) {
            depth = 1;
            if (g_str_has_suffix(text->str, "::"))
                g_string_truncate(text, text->len - 2);
        } else {
            g_string_append_c(text, *at);
        }
    }
    return g_string_free(text, FALSE);
}

gboolean rust_demangle_names(const char *mangled, char **name, char **full_name)
{
    if (!symbol_is_mangled(mangled) || strlen(mangled) > LONGEST_SYMBOL ||
        counts_many_lifetimes(mangled))
        return FALSE;
    g_autoptr(GString) text = g_string_new(NULL);
    if (!append_demangled(text, mangled) || !text->len)
        return FALSE;
    *name = without_arguments(text->str);
    *full_name = g_strdup(text->str);
    return TRUE;
}

/* C++ names, on libiberty's demangler. */
#include "symbols/names/demangled_text.h"
#include "symbols/names/function_name.h"

#define HAVE_DECL_BASENAME 1 /* or libiberty declares its own */
#include <libiberty/demangle.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define OPTIONS (DMGL_PARAMS | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT)
/* It is safe to jump out at this length: the demangler allocates on the stack only. */
#define LONGEST_TEXT ((gsize)1 << 20)
#define SPARE_STACK ((gsize)1 << 20)

typedef struct demangle_component Component;

/* Appends `node`, or else all of `mangled`. On failure the text stays as it was. */
static gboolean append_printed(GString *text, Component *node, const char *mangled)
{
    gsize length = text->len;
    DemangledText printer = {.text = text, .longest = LONGEST_TEXT};
    if (setjmp(printer.too_long) == 0) {
        if (node ? cplus_demangle_print_callback(OPTIONS, node, demangled_text_add, &printer)
                 : cplus_demangle_v3_callback(mangled, OPTIONS, demangled_text_add, &printer))
            return TRUE;
    }
    g_string_truncate(text, length);
    return FALSE;
}

static const char *const symbol_operators[] = {"<=>", "<<=", "<<", "<=", "<"};

gsize cxx_length_before_arguments(const char *name)
{
    const char *rest = name;
    if (g_str_has_prefix(name, "operator<")) {
        rest += strlen("operator");
        gsize i = 0;
        while (!g_str_has_prefix(rest, symbol_operators[i]))
            i++;
        rest += strlen(symbol_operators[i]);
        /* Clang writes operator< for int as "operator<<int>". */
        if (*rest && *rest != '<' && *rest != ' ')
            rest = name + strlen("operator<");
    }
    rest += strcspn(rest, "<");
    while (*rest && rest > name && rest[-1] == ' ')
        rest--;
    return rest - name;
}

static gboolean append_without_arguments(GString *text, Component *node)
{
    gsize start = text->len;
    if (!append_printed(text, node, NULL))
        return FALSE;
    g_string_truncate(text, start + cxx_length_before_arguments(text->str + start));
    return TRUE;
}

static const char *const prefixes[] = {
    [DEMANGLE_COMPONENT_THUNK] = "non-virtual thunk to ",
    [DEMANGLE_COMPONENT_VIRTUAL_THUNK] = "virtual thunk to ",
    [DEMANGLE_COMPONENT_COVARIANT_THUNK] = "covariant return thunk to ",
    [DEMANGLE_COMPONENT_TRANSACTION_CLONE] = "transaction clone for ",
    [DEMANGLE_COMPONENT_TLS_INIT] = "TLS init function for ",
    [DEMANGLE_COMPONENT_TLS_WRAPPER] = "TLS wrapper function for ",
    /* These wrap a name in what the short form leaves out. */
    [DEMANGLE_COMPONENT_TYPED_NAME] = "",
    [DEMANGLE_COMPONENT_TEMPLATE] = "",
    [DEMANGLE_COMPONENT_TAGGED_NAME] = "",
    [DEMANGLE_COMPONENT_CLONE] = "",
    [DEMANGLE_COMPONENT_CONST_THIS] = "",
    [DEMANGLE_COMPONENT_VOLATILE_THIS] = "",
    [DEMANGLE_COMPONENT_RESTRICT_THIS] = "",
    [DEMANGLE_COMPONENT_REFERENCE_THIS] = "",
    [DEMANGLE_COMPONENT_RVALUE_REFERENCE_THIS] = "",
};

static gboolean append_short(GString *text, Component *node)
{
    if (!node || text->len > LONGEST_TEXT)
        return FALSE;
    const char *prefix = node->type < G_N_ELEMENTS(prefixes) ? prefixes[node->type] : NULL;
    if (prefix)
        return append_short(g_string_append(text, prefix), node->u.s_binary.left);
    switch (node->type) {
    case DEMANGLE_COMPONENT_QUAL_NAME:
    case DEMANGLE_COMPONENT_LOCAL_NAME:
        return append_short(text, node->u.s_binary.left) &&
               append_short(g_string_append(text, "::"), node->u.s_binary.right);
    case DEMANGLE_COMPONENT_DEFAULT_ARG:
        return append_short(text, node->u.s_unary_num.sub);
    case DEMANGLE_COMPONENT_LAMBDA:
        g_string_append_printf(text, "{lambda#%u}", node->u.s_unary_num.num + 1U);
        return TRUE;
    case DEMANGLE_COMPONENT_CONVERSION:
        /* A template parameter cannot be printed apart from its template. */
        if (!append_without_arguments(text, node))
            g_string_append(text, "operator auto");
        return TRUE;
    case DEMANGLE_COMPONENT_SUB_STD:
        return append_without_arguments(text, node);
    default:
        return append_printed(text, node, NULL);
    }
}

typedef struct {
    const char *mangled;
    char *name, *full_name;
} Demangling;

static char *short_name_of(const char *mangled)
{
    void *memory = NULL;
    Component *tree = cplus_demangle_v3_components(mangled, OPTIONS & ~DMGL_PARAMS, &memory);
    if (!tree)
        return NULL;
    GString *text = g_string_new(NULL);
    gboolean printed = append_short(text, tree);
    free(memory);
    return g_string_free(text, !printed);
}

/* Not from the tree: that interface knows only one of the two manglings of dependent names. */
static char *full_name_of(const char *mangled)
{
    GString *text = g_string_new(NULL);
    gboolean printed = append_printed(text, NULL, mangled);
    return g_string_free(text, !printed);
}

static void *demangle(void *data)
{
    Demangling *names = data;
    names->name = short_name_of(names->mangled);
    names->full_name = full_name_of(names->mangled);
    return NULL;
}

/* The demangler recurses per character, and keeps a table of templates by references. */
static gsize stack_needed(const char *mangled)
{
    gsize length = 0, templates = 0, references = 0;
    for (; mangled[length]; length++) {
        templates += mangled[length] == 'I';
        references += mangled[length] == 'R' || mangled[length] == 'O';
    }
    return 512 * length + 64 * templates * references;
}

/* libiberty's own guard refuses names over 1 KB, which templates often pass. */
static void run_on_enough_stack(Demangling *names)
{
    gsize needed = stack_needed(names->mangled);
    if (needed < SPARE_STACK) {
        demangle(names);
        return;
    }
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    if (pthread_attr_setstacksize(&attributes, needed + SPARE_STACK) == 0 &&
        pthread_create(&thread, &attributes, demangle, names) == 0)
        pthread_join(thread, NULL);
    pthread_attr_destroy(&attributes);
}

gboolean cxx_demangle(const char *mangled, char **name, char **full_name)
{
    Demangling names = {.mangled = mangled};
    if (g_str_has_prefix(mangled, "_Z"))
        run_on_enough_stack(&names);
    if (!names.name && !names.full_name)
        return FALSE;
    *name = names.name ? names.name : g_strdup(names.full_name);
    *full_name = names.full_name ? names.full_name : g_strdup(mangled);
    return TRUE;
}

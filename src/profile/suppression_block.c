/* Describes a defect in Valgrind's terms. */
#include "profile/suppression_rule.h"
#include "profile/suppressions.h"

#include <string.h>

/* Valgrind compares no more than 12 frames unless it is told to. */
#define MAX_CALLERS 11
/* Of a name, which is then ended with a star. */
#define MAX_PATTERN 1000

char *suppression_kind_of(const Defect *defect)
{
    if (defect->engine_kind)
        return g_strdup(defect->engine_kind);
    if (DEFECT_BIT(defect->kind) & DEFECT_LEAKS)
        return g_strdup("Memcheck:Leak");
    switch (defect->kind) {
    case DEFECT_DOUBLE_FREE:
    case DEFECT_INVALID_FREE:
    case DEFECT_MISMATCHED_FREE:
        return g_strdup("Memcheck:Free");
    case DEFECT_OPEN_DESCRIPTOR:
        return g_strdup("CoreError:FdNotClosed");
    case DEFECT_UNINITIALISED:
        return g_strdup("Memcheck:Cond");
    case DEFECT_RACE:
        return g_strdup("Helgrind:Race");
    case DEFECT_LOCK_MISUSE:
    case DEFECT_OTHER:
        return g_strdup("Helgrind:Misc");
    default:
        return g_strdup_printf("Memcheck:Addr%u", MAX(defect->access_size, 1));
    }
}

gboolean suppression_is_below_main(const char *symbol)
{
    return g_str_has_prefix(symbol, "__libc_start_") || g_str_equal(symbol, "_start") ||
           g_str_equal(symbol, "(below main)");
}

/* What would not survive a file or a terminal becomes `?`. */
static void add_line(GString *block, const char *prefix, const char *name)
{
    g_string_append_printf(block, "   %s", prefix);
    gsize length = strlen(name);
    for (gsize i = 0; i < MIN(length, MAX_PATTERN); i++) {
        gboolean is_inner_space = name[i] == ' ' && i + 1 < length;
        g_string_append_c(block, g_ascii_isgraph(name[i]) || is_inner_space ? name[i] : '?');
    }
    g_string_append(block, length > MAX_PATTERN ? "*\n" : "\n");
}

static void add_ellipsis(GString *block)
{
    if (!g_str_has_suffix(block->str, "   ...\n"))
        g_string_append(block, "   ...\n");
}

/* A runtime's functions have aliases, or no names at all, so its file stands for them. */
static void add_caller(GString *block, const Location *location, const Frame *frame)
{
    gboolean is_hidden = !location->module || frame->role == ROLE_OPENMP;
    if (is_hidden || location->frame_count > 1 || frame->role != ROLE_USER)
        add_ellipsis(block);
    if (is_hidden)
        return;
    const char *symbol = frame->linkage_name ? frame->linkage_name : frame->name;
    if (frame->role == ROLE_USER && !strstr(symbol, "+0x"))
        add_line(block, "fun:", symbol);
    else
        add_line(block,
                 strchr(location->module->path, '/') ? "obj:*/" : "obj:", location->module->name);
}

static void add_callers(GString *block, const Profile *profile, guint32 stack)
{
    for (guint count = 0; stack && count < MAX_CALLERS; count++) {
        const Location *location = profile_leaf(profile, stack);
        const Frame *frame = &location->frames[location->frame_count - 1];
        /* Valgrind does not see a team's threads under the call that opened their region. */
        if (count && (location->opens_region || suppression_is_below_main(frame->name)))
            return;
        add_caller(block, location, frame);
        if (g_str_equal(frame->name, "main"))
            return;
        stack = profile_node(profile, stack).parent;
    }
}

char *suppression_for(const Profile *profile, const Defect *defect)
{
    const Trail *trail = defect_main_trail(defect);
    g_autofree char *kind = suppression_kind_of(defect);
    GString *block = g_string_new("{\n   <say why this is harmless>\n");
    add_line(block, "", kind);
    if (DEFECT_BIT(defect->kind) & DEFECT_LEAKS)
        add_line(block, "match-leak-kinds: ", suppression_leak_keyword(defect->kind));
    else if (defect->engine_extra)
        add_line(block, "", defect->engine_extra);
    if (trail->function)
        add_line(block, "fun:", trail->function);
    else if (!trail->stack)
        add_ellipsis(block);
    add_callers(block, profile, trail->stack);
    g_string_append(block, "}\n");
    return g_string_free(block, FALSE);
}

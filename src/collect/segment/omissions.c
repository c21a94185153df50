/* What the checker could not look for, and why, in words. */
#include "collect/segment/parts.h"

#include "symbols/elf/symbol_table.h"

#define KIND(name) (1u << DEFECT_KIND_##name)
#define LEAKS (KIND(DOUBLE_FREE) - 1)
#define HEAP (KIND(OPEN_DESCRIPTOR) - 1)
#define BAD_FREES (KIND(DOUBLE_FREE) | KIND(INVALID_FREE))

static const struct {
    Omitted bit;
    guint32 kinds;
    const char *reason;
} wordings[] = {
    {OMITTED_OWN_ALLOCATOR, HEAP, "has its allocator linked in"},
    {OMITTED_SANITIZER, HEAP, "was built with a sanitizer, which has its own allocator"},
    {OMITTED_OWN_OPERATORS, KIND(MISMATCHED_FREE),
     "has its own operator new or delete, or libstdc++ linked in"},
    {OMITTED_FOREIGN_OPERATORS, KIND(MISMATCHED_FREE),
     "loaded a library with RTLD_DEEPBIND or dlmopen"},
    {OMITTED_BYPASS, LEAKS | BAD_FREES,
     "also took blocks from an allocator that cannot be watched"},
    {OMITTED_UNLISTED_BLOCKS, BAD_FREES, "has blocks that could not be listed"},
    {OMITTED_IN_HANDLER, BAD_FREES,
     "used the heap in a signal handler that had interrupted its use"},
    {OMITTED_EXIT_IN_HANDLER, LEAKS | KIND(OPEN_DESCRIPTOR),
     "exited in a signal handler that had interrupted its use of the heap"},
    {OMITTED_NO_PROC, LEAKS, "could not read /proc as it exited"},
    {OMITTED_NO_DESCRIPTORS, KIND(OPEN_DESCRIPTOR), "could not list its descriptors in /proc"},
    {OMITTED_NO_MEMORY, LEAKS, "had no memory left for the search (raise ulimit -v)"},
    {OMITTED_FILTERED_MEMORY, LEAKS, "has a seccomp filter that denies memory for the search"},
    {OMITTED_RUNNING_THREAD, LEAKS, "has a thread that could not be stopped for the search"},
    {OMITTED_FULL, HEAP, "had more errors than there was room for"},
};

typedef struct {
    Assay__Checked__Omission record;
    Assay__Defect__Kind kinds[SHARED_DEFECT_KINDS];
} OmissionRecord;

GPtrArray *omissions_describe(guint32 omitted)
{
    GPtrArray *all = g_ptr_array_new_with_free_func(g_free);
    for (gsize i = 0; i < G_N_ELEMENTS(wordings); i++) {
        if (!(omitted & wordings[i].bit))
            continue;
        OmissionRecord *one = g_new0(OmissionRecord, 1);
        assay__checked__omission__init(&one->record);
        one->record.reason = (char *)wordings[i].reason;
        one->record.kinds = one->kinds;
        for (guint kind = 0; kind < SHARED_DEFECT_KINDS; kind++)
            if (wordings[i].kinds >> kind & 1)
                one->kinds[one->record.n_kinds++] = kind;
        g_ptr_array_add(all, one);
    }
    return all;
}

/* An operator new that the executable does not export is called directly, and calls malloc. */
static gboolean defines_operator_new(const char *path)
{
    g_autoptr(ElfFile) file = elf_file_open(path, NULL);
    if (!file)
        return FALSE;
    SymbolTable *table = symbol_table_new(file, NULL);
    const GArray *symbols = symbol_table_all(table);
    gboolean is_defined = FALSE;
    for (guint i = 0; i < symbols->len && !is_defined; i++)
        is_defined = strcmp(g_array_index(symbols, Symbol, i).name, "_Znwm") == 0;
    symbol_table_free(table);
    return is_defined;
}

guint32 omissions_of_executable(const char *path)
{
    /* A script starts the same few programs over and over. */
    static GHashTable *known;
    if (!known)
        known = g_hash_table_new(g_str_hash, g_str_equal);
    gpointer omitted;
    if (!g_hash_table_lookup_extended(known, path, NULL, &omitted)) {
        omitted = GUINT_TO_POINTER(defines_operator_new(path) ? OMITTED_OWN_OPERATORS : 0);
        g_hash_table_insert(known, g_strdup(path), omitted);
    }
    return GPOINTER_TO_UINT(omitted);
}

#include "agent/core/modules.h"
#include "agent/linking/linkage.h"
#include "agent/linking/next.h"

#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>

#define MAX_KEPT_ENTRIES 256

typedef struct {
    uintptr_t bias, start, end;
    uintptr_t read_only_start, read_only_end; /* the pages that the loader protected */
    uintptr_t data_start;                     /* of its first writable segment */
    Linkage linkage;
} ImportTables;

typedef struct {
    void **address;
    ImportHook *import;
    bool is_read_only;
    uintptr_t code; /* of its module */
} GotEntry;

static GotEntry kept[MAX_KEPT_ENTRIES];
static size_t kept_count;

void imports_resolve(ImportHook *imports)
{
    for (ImportHook *import = imports; import->name; import++) {
        import->original = next_lookup(RTLD_DEFAULT, import->name);
        if (modules_is_stub(import->original))
            import->original = next_lookup(RTLD_NEXT, import->name);
        import->next = import->original;
    }
}

static ImportTables read_tables(const struct dl_phdr_info *module)
{
    ImportTables tables = {.bias = module->dlpi_addr, .start = UINTPTR_MAX};
    uintptr_t page_mask = -(uintptr_t)getpagesize();
    for (const ElfW(Phdr) *header = module->dlpi_phdr;
         header < module->dlpi_phdr + module->dlpi_phnum; header++) {
        uintptr_t start = tables.bias + header->p_vaddr, end = start + header->p_memsz;
        if (header->p_type == PT_DYNAMIC) {
            tables.linkage = linkage_read(tables.bias, (const ElfW(Dyn) *)start);
        } else if (header->p_type == PT_GNU_RELRO) {
            tables.read_only_start = start & page_mask;
            tables.read_only_end = end & page_mask;
        } else if (header->p_type == PT_LOAD && header->p_flags & PF_X) {
            tables.start = start < tables.start ? start : tables.start;
            tables.end = end;
        } else if (header->p_type == PT_LOAD && header->p_flags & PF_W && !tables.data_start) {
            tables.data_start = start;
        }
    }
    return tables;
}

static void write_entry(GotEntry entry, void *hook, bool protect_again)
{
    uintptr_t page = (uintptr_t)entry.address & -(uintptr_t)getpagesize();
    if (entry.is_read_only && system_call(SYS_mprotect, page, 1L, PROT_READ | PROT_WRITE) != 0)
        return;
    __atomic_store_n(entry.address, hook, __ATOMIC_RELEASE);
    if (entry.is_read_only && protect_again)
        system_call(SYS_mprotect, page, 1L, PROT_READ);
}

static ImportHook *import_of(const ImportTables *tables, size_t index, ImportHook *imports)
{
    const ElfW(Sym) *symbol = &tables->linkage.symbols[index];
    const char *name = tables->linkage.strings + symbol->st_name;
    for (ImportHook *import = imports; symbol->st_shndx == SHN_UNDEF && import->name; import++)
        if (name[0] == import->name[0] && strcmp(name, import->name) == 0)
            return import;
    return NULL;
}

static bool is_for_function(const ElfW(Rela) * relocation)
{
    uint32_t type = ELF64_R_TYPE(relocation->r_info);
    return type == ARCH_RELOCATION_PLT || type == ARCH_RELOCATION_GOT;
}

static GotEntry entry_of(const ImportTables *tables, const ElfW(Rela) * relocation,
                         ImportHook *import)
{
    uintptr_t address = tables->bias + relocation->r_offset;
    return (GotEntry){(void **)address, import,
                      tables->read_only_start <= address && address < tables->read_only_end,
                      tables->start};
}

static bool leads_to_own_code(const ImportTables *tables, GotEntry entry)
{
    uintptr_t target = (uintptr_t)*entry.address;
    return tables->start <= target && target < tables->end;
}

static void redirect_entries(const ImportTables *tables, const ElfW(Rela) * relocations,
                             size_t length, ImportHook *imports)
{
    for (const ElfW(Rela) *relocation = relocations; relocation < relocations + length;
         relocation++) {
        if (!is_for_function(relocation))
            continue;
        ImportHook *import = import_of(tables, ELF64_R_SYM(relocation->r_info), imports);
        if (!import)
            continue;
        GotEntry entry = entry_of(tables, relocation, import);
        bool is_unbound = leads_to_own_code(tables, entry);
        if (!is_unbound && !import->original) {
            import->next = import->original = *entry.address;
            import->is_private = true;
        }
        if (!import->original || (is_unbound && import->is_private) ||
            (!is_unbound && *entry.address != import->original && *entry.address != import->next))
            continue;
        write_entry(entry, import->hook, is_unbound || *entry.address == import->original);
        if (import->chains && modules_initial_id(tables->start) && kept_count < MAX_KEPT_ENTRIES)
            kept[kept_count++] = entry;
    }
}

void imports_redirect(const struct dl_phdr_info *module, ImportHook *imports)
{
    ImportTables tables = read_tables(module);
    const Linkage *linkage = &tables.linkage;
    redirect_entries(&tables, linkage->plt, linkage->plt_count, imports);
    /*
     * A library that has a PLT uses the other kind only to take a function's address, perhaps to
     * patch it. One that was built with -fno-plt makes all its calls that way.
     */
    bool is_executable = modules_initial_id(tables.start) == 1;
    if (is_executable || linkage->plt_count == 0)
        redirect_entries(&tables, linkage->other, linkage->other_count, imports);
}

/* A pointer among the module's variables that the loader has filled in, as in a dispatch table. */
static bool is_for_pointer(const ImportTables *tables, const ElfW(Rela) * relocation)
{
    return ELF64_R_TYPE(relocation->r_info) == ARCH_RELOCATION_WORD && !relocation->r_addend &&
           relocation->r_offset % sizeof(void *) == 0 && tables->data_start &&
           tables->bias + relocation->r_offset >= tables->data_start;
}

static void redirect_chosen(const ImportTables *tables, const ElfW(Rela) * relocations,
                            size_t length, HookChooser *choose, void *data)
{
    for (const ElfW(Rela) *relocation = relocations; relocation < relocations + length;
         relocation++) {
        const ElfW(Sym) *symbol = &tables->linkage.symbols[ELF64_R_SYM(relocation->r_info)];
        if (!(is_for_function(relocation) || is_for_pointer(tables, relocation)) ||
            symbol->st_shndx != SHN_UNDEF)
            continue;
        GotEntry entry = entry_of(tables, relocation, NULL);
        bool is_unbound = leads_to_own_code(tables, entry);
        /* A weak reference that found nothing stays so, and a stub's address leads to the PLT. */
        if (!*entry.address ||
            (is_unbound && ELF64_R_TYPE(relocation->r_info) != ARCH_RELOCATION_PLT))
            continue;
        void *hook = choose(tables->linkage.strings + symbol->st_name,
                            is_unbound ? NULL : *entry.address, data);
        if (hook)
            write_entry(entry, hook, true);
    }
}

void imports_redirect_chosen(const struct dl_phdr_info *module, HookChooser *choose, void *data)
{
    ImportTables tables = read_tables(module);
    redirect_chosen(&tables, tables.linkage.plt, tables.linkage.plt_count, choose, data);
    redirect_chosen(&tables, tables.linkage.other, tables.linkage.other_count, choose, data);
}

void imports_reclaim(void)
{
    for (const GotEntry *entry = kept; entry < kept + kept_count; entry++) {
        ImportHook *import = entry->import;
        void *target = modules_initial_id(entry->code) ? *entry->address : import->hook;
        if (target == import->hook || (import->next != import->original && import->next != target))
            continue;
        import->next = target;
        /* The other library may count on the page staying writable, as it left it. */
        write_entry(*entry, import->hook, false);
    }
}

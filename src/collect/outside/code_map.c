#include "collect/outside/code_map.h"

#include "agent/shared/offers.h"
#include "agent/shared/settings.h"
#include "base/containers.h"
#include "proc/clock.h"
#include "proc/proc.h"
#include "proc/remote.h"
#include "unwind/frame_pointer.h"
#include "unwind/module_layout.h"

#include <gelf.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

/* One executable mapping. */
typedef struct {
    Memory memory; /* first, for fetch */
    UnwindModule module;
    CodeMapping mapping; /* its path is the one below */
    enum {
        UNOPENED,
        USABLE,
        UNUSABLE
    } state;
    guint checked_in; /* the number of the last walk that found it still mapped */
    gboolean is_agent, is_plugin;
    Elf *elf;
    struct stat status;
    char *path;
    uintptr_t bias;
    ModuleLayout layout;
    GArray *index;
    guint32 journal_id;
} MappedCode;

struct CodeMap {
    Unwinder unwinder; /* first, for find_module */
    pid_t pid;         /* or, in a live walk, its thread: the first may have exited */
    pid_t process;
    Viewpoint *view; /* NULL until a file is opened */
    guint64 link_map;
    Journal *journal;
    GPtrArray *codes;    /* all that were ever mapped; a module's id is its index plus 1 */
    GHashTable *by_line; /* line of maps -> MappedCode */
    GPtrArray *current;
    gboolean has_mappings;
    RuleCache cache;
    Stack stack;
    const GArray *doubts; /* while a copy is unwound */

    /* Of a live walk. */
    guint walk_number;
    gboolean may_refresh;
    guint32 sure_frames; /* before the frame pointer was guessed; 0 if it was not */
};

static gboolean find_segment(Elf *elf, int *next, GElf_Phdr *header)
{
    while (gelf_getphdr(elf, (*next)++, header))
        if (header->p_type == PT_LOAD)
            return TRUE;
    return FALSE;
}

static bool fetch(Memory *memory, uintptr_t address, void *out, size_t size)
{
    MappedCode *code = (MappedCode *)memory;
    size_t file_size = 0;
    const guint8 *file = (const guint8 *)elf_rawfile(code->elf, &file_size);
    GElf_Phdr header;
    for (int next = 0; find_segment(code->elf, &next, &header);) {
        uintptr_t offset = address - code->bias - header.p_vaddr;
        if (offset >= header.p_filesz || size > header.p_filesz - offset ||
            header.p_offset > file_size || header.p_filesz > file_size - header.p_offset)
            continue;
        *memory = (Memory){address - offset, header.p_filesz, file + header.p_offset, fetch};
        memcpy(out, memory->bytes + offset, size);
        return true;
    }
    return false;
}

static int compare_rows(gconstpointer left, gconstpointer right)
{
    const EhFrameIndexRow *a = left, *b = right;
    return (a->pc > b->pc) - (a->pc < b->pc);
}

/* Static executables often come without .eh_frame_hdr. */
static void build_index(MappedCode *code)
{
    size_t names;
    if (elf_getshdrstrndx(code->elf, &names) != 0)
        return;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(code->elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) ||
            g_strcmp0(elf_strptr(code->elf, names, header.sh_name), ".eh_frame") != 0)
            continue;
        uintptr_t start = code->bias + header.sh_addr;
        EhCursor cursor = {&code->memory, start, start + header.sh_size, false};
        for (EhFrameIndexRow row; eh_frame_next(&cursor, &row);)
            g_array_append_val(code->index, row);
    }
    g_array_sort(code->index, compare_rows);
}

/* The mapping at `start` shows the file from `offset`. */
static gboolean place(MappedCode *code, uintptr_t start, guint64 offset)
{
    uintptr_t file_start = 0, page_mask = -(uintptr_t)getpagesize();
    gboolean placed = FALSE;
    GElf_Phdr header;
    for (int next = 0; find_segment(code->elf, &next, &header);) {
        if (header.p_offset == 0)
            file_start = header.p_vaddr;
        if (!placed && header.p_flags & PF_X && (header.p_offset & page_mask) <= offset &&
            offset < header.p_offset + header.p_filesz) {
            code->bias = start - offset + header.p_offset - header.p_vaddr;
            placed = TRUE;
        }
    }
    uintptr_t headers;
    size_t count;
    return placed &&
           module_layout_find_headers(&code->memory, code->bias + file_start, &headers, &count) &&
           module_layout_read(&code->memory, headers, count, code->bias, &code->layout);
}

static void free_code(gpointer data)
{
    MappedCode *code = data;
    mapped_files_release(code->elf);
    g_free(code->path);
    g_array_unref(code->index);
    g_free(code);
}

static Elf *open_mapped(CodeMap *map, MappedCode *code, gsize size)
{
    /* Ours is the same, since it comes from the same kernel. */
    if (g_str_equal(code->path, "[vdso]"))
        return elf_memory((char *)getauxval(AT_SYSINFO_EHDR), size);
    if (!map->view)
        map->view = viewpoint_new(map->pid, map->process);
    return mapped_files_open(
        holdings_open_mapped(journal_holdings(map->journal), map->view, map->pid, &code->mapping),
        &code->status);
}

static gboolean open_code(CodeMap *map, MappedCode *code)
{
    if (code->state != UNOPENED)
        return code->state == USABLE;
    code->state = UNUSABLE;
    code->elf = open_mapped(map, code, code->module.end - code->module.start);
    if (!place(code, code->module.start, code->mapping.offset))
        return FALSE;
    if (!code->layout.eh_frame_header)
        build_index(code);
    code->module.table = (EhFrameTable){code->layout.eh_frame_header,
                                        (EhFrameIndexRow *)code->index->data, code->index->len};
    code->is_agent = g_str_has_suffix(code->path, "/" AGENT_FILE_NAME);
    code->state = USABLE;
    return TRUE;
}

static MappedCode *add_code(CodeMap *map, const CodeMapping *mapping)
{
    if (map->codes->len == G_MAXUINT16)
        return NULL;
    MappedCode *code = APPEND_NEW(MappedCode, map->codes);
    code->memory.fetch = fetch;
    code->is_plugin = map->has_mappings;
    code->mapping = *mapping;
    code->mapping.path = code->path = g_strdup(mapping->path);
    code->index = g_array_new(FALSE, FALSE, sizeof(EhFrameIndexRow));
    code->module = (UnwindModule){.id = map->codes->len,
                                  .start = mapping->start,
                                  .end = mapping->end,
                                  .memory = &code->memory};
    return code;
}

/* A plugin that comes again may have the same address, path and inode, and yet be another. */
static gboolean is_written_over(const MappedCode *code, const CodeMapping *mapping)
{
    struct stat now;
    return code->is_plugin && code->state == USABLE && !mapping->is_deleted &&
           !offers_skip_path(code->path) && stat(code->path, &now) == 0 &&
           now.st_dev == code->status.st_dev && now.st_ino == code->status.st_ino &&
           memcmp(&now.st_mtim, &code->status.st_mtim, sizeof now.st_mtim) != 0;
}

static gboolean read_mappings(CodeMap *map)
{
    g_autofree char *maps = proc_read(map->pid, "maps", NULL);
    if (!maps || !*maps)
        return FALSE;
    g_auto(GStrv) lines = g_strsplit(maps, "\n", -1);
    g_ptr_array_set_size(map->current, 0);
    for (char **line = lines; *line; line++) {
        CodeMapping mapping;
        if (!code_mapping_parse(*line, &mapping))
            continue;
        MappedCode *code = g_hash_table_lookup(map->by_line, *line);
        if (code && is_written_over(code, &mapping))
            code = NULL;
        if (!code && (code = add_code(map, &mapping)))
            g_hash_table_insert(map->by_line, g_strdup(*line), code);
        if (!code)
            continue;
        code->mapping.is_deleted = mapping.is_deleted;
        g_ptr_array_add(map->current, code);
    }
    map->has_mappings = TRUE;
    return TRUE;
}

gboolean code_map_refresh(CodeMap *map)
{
    gboolean is_read = read_mappings(map);
    foreach(MappedCode, code, map->current)
        open_code(map, code);
    return is_read;
}

static MappedCode *code_at(CodeMap *map, uintptr_t pc)
{
    foreach(MappedCode, code, map->current)
        if (code->module.start <= pc && pc < code->module.end)
            return code;
    return NULL;
}

static bool find_module(Unwinder *unwinder, uintptr_t pc, UnwindModule *module)
{
    CodeMap *map = (CodeMap *)unwinder;
    foreach_value(const Remap, doubt, map->doubts)
        if (doubt->start <= pc && pc < doubt->end)
            return false;
    const MappedCode *code = code_at(map, pc);
    if (code)
        *module = code->module;
    return code && code->state == USABLE;
}

/* Another library may have taken its place, or another file its name. */
static gboolean is_still_mapped(CodeMap *map, MappedCode *code)
{
    const ModuleLayout *layout = &code->layout;
    guint8 build_id[BUILD_ID_MAX];
    if (code->checked_in != map->walk_number && layout->build_id_size &&
        (!remote_read(map->pid, layout->build_id_address, build_id, layout->build_id_size) ||
         memcmp(build_id, layout->build_id, layout->build_id_size) != 0))
        return FALSE;
    code->checked_in = map->walk_number;
    return TRUE;
}

static bool find_live_module(Unwinder *unwinder, uintptr_t pc, UnwindModule *module)
{
    CodeMap *map = (CodeMap *)unwinder;
    MappedCode *code = code_at(map, pc);
    if (code && open_code(map, code) && is_still_mapped(map, code)) {
        *module = code->module;
        return true;
    }
    if (!map->may_refresh)
        return false;
    map->may_refresh = FALSE;
    read_mappings(map);
    return find_live_module(unwinder, pc, module);
}

static void recover_frame_pointer(Unwinder *unwinder, const UnwindModule *module, uintptr_t pc,
                                  Registers *registers)
{
    CodeMap *map = (CodeMap *)unwinder;
    if (frame_pointer_recover(unwinder, module, pc, registers) && !map->sure_frames)
        map->sure_frames = MIN(map->stack.walked, STACK_LEAF_FRAMES);
}

CodeMap *code_map_new(pid_t pid, Journal *journal, guint64 initial_sp, guint64 link_map)
{
    CodeMap *map = g_new0(CodeMap, 1);
    map->unwinder = (Unwinder){.cache = &map->cache, .initial_sp = initial_sp, .crosses_jit = true};
    map->pid = map->process = pid;
    map->link_map = link_map;
    map->journal = journal;
    map->codes = g_ptr_array_new_with_free_func(free_code);
    map->by_line = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    map->current = g_ptr_array_new();
    return map;
}

void code_map_free(CodeMap *map)
{
    g_ptr_array_unref(map->codes);
    g_hash_table_unref(map->by_line);
    g_ptr_array_unref(map->current);
    viewpoint_free(map->view);
    g_free(map);
}

void code_map_unwind(CodeMap *map, Registers *registers, Memory *stack, const GArray *doubts)
{
    map->doubts = doubts;
    map->unwinder.find_module = find_module;
    map->unwinder.visit = NULL;
    map->unwinder.stack = stack;
    unwind_stack(&map->unwinder, registers, &map->stack);
}

void code_map_unwind_live(CodeMap *map, pid_t tid, Registers *registers)
{
    Remote remote;
    map->pid = tid;
    map->walk_number++;
    map->may_refresh = TRUE;
    map->sure_frames = 0;
    map->unwinder.find_module = find_live_module;
    map->unwinder.visit = recover_frame_pointer;
    map->unwinder.stack = remote_reset(&remote, tid);
    Stack *stack = &map->stack;
    unwind_stack(&map->unwinder, registers, stack);
    map->unwinder.stack = NULL;
    if (map->sure_frames && map->sure_frames < stack->length &&
        stack->frames[stack->length - 1] == FRAME_CUT) {
        stack->length = map->sure_frames;
        stack->frames[stack->length++] = FRAME_CUT;
    }
}

const char *code_map_file_at(CodeMap *map, pid_t tid, uintptr_t address)
{
    map->pid = tid;
    if (!code_at(map, address))
        read_mappings(map);
    const MappedCode *code = code_at(map, address);
    return code ? code->path : NULL;
}

static guint32 module_id(CodeMap *map, MappedCode *code)
{
    if (code->journal_id)
        return code->journal_id;
    g_autofree char *path = remote_module_path(map->pid, map->link_map, code->bias);
    return code->journal_id = journal_module_of(
               map->journal, map->view, path ? path : code->path, code->layout.build_id,
               code->layout.build_id_size, code->status.st_size,
               code->status.st_mtim.tv_sec * SECOND + code->status.st_mtim.tv_nsec);
}

guint32 code_map_store(CodeMap *map, guint32 root)
{
    guint32 id = root;
    for (guint32 i = map->stack.length; i-- > 0;) {
        PackedFrame frame = map->stack.frames[i];
        MappedCode *code = FRAME_MODULE(frame) ? map->codes->pdata[FRAME_MODULE(frame) - 1] : NULL;
        if (!code)
            id = journal_bare_stack(map->journal, id, map->process, frame);
        else if (!code->is_agent)
            id = journal_stack(map->journal, id, module_id(map, code),
                               FRAME_ADDRESS(frame) - code->bias);
    }
    return id;
}

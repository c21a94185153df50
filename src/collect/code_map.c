#include "collect/code_map.h"

#include "collect/clock.h"
#include "collect/proc.h"
#include "unwind/module_layout.h"

#include <fcntl.h>
#include <gelf.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

/* One executable mapping. */
typedef struct {
    Memory memory; /* first, for fetch */
    UnwindModule module;
    Elf *elf;
    struct stat status;
    char *path;
    uintptr_t bias;
    ModuleLayout layout;
    GArray *index;
    guint32 journal_id;
} Code;

struct CodeMap {
    Unwinder unwinder; /* first, for find_module */
    pid_t pid;
    Journal *journal;
    GPtrArray *codes;    /* all that were ever mapped; a module's id is its index plus 1 */
    GHashTable *by_line; /* line of maps -> Code */
    GPtrArray *current;
    RuleCache cache;
    Stack stack;
};

static Elf *open_elf(const char *path, struct stat *status)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return NULL;
    elf_version(EV_CURRENT);
    Elf *elf = fstat(fd, status) == 0 && S_ISREG(status->st_mode)
                   ? elf_begin(fd, ELF_C_READ_MMAP, NULL)
                   : NULL;
    elf_cntl(elf, ELF_C_FDDONE);
    close(fd);
    return elf;
}

gboolean executable_is_static(const char *path)
{
    struct stat status;
    Elf *elf = open_elf(path, &status);
    gboolean has_loader = FALSE, has_name = FALSE;
    int count = 0;
    for (GElf_Phdr header; gelf_getphdr(elf, count, &header); count++) {
        has_loader |= header.p_type == PT_INTERP;
        /* The loader itself has no loader, but unlike a static PIE it has a library's name. */
        Elf_Data *data =
            header.p_type == PT_DYNAMIC
                ? elf_getdata_rawchunk(elf, header.p_offset, header.p_filesz, ELF_T_DYN)
                : NULL;
        GElf_Dyn entry;
        for (int i = 0; data && gelf_getdyn(data, i, &entry); i++)
            has_name |= entry.d_tag == DT_SONAME;
    }
    elf_end(elf);
    return count && !has_loader && !has_name;
}

static gboolean find_segment(Elf *elf, int *next, GElf_Phdr *header)
{
    while (gelf_getphdr(elf, (*next)++, header))
        if (header->p_type == PT_LOAD)
            return TRUE;
    return FALSE;
}

static bool fetch(Memory *memory, uintptr_t address, void *out, size_t size)
{
    Code *code = (Code *)memory;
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
static void build_index(Code *code)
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
        Cursor cursor = {&code->memory, start, start + header.sh_size, false};
        for (EhFrameIndexRow row; eh_frame_next(&cursor, &row);)
            g_array_append_val(code->index, row);
    }
    g_array_sort(code->index, compare_rows);
}

/* The mapping at `start` shows the file from `offset`. */
static gboolean place(Code *code, uintptr_t start, guint64 offset)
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
    Code *code = data;
    elf_end(code->elf);
    g_free(code->path);
    g_array_unref(code->index);
    g_free(code);
}

static Elf *open_mapped(CodeMap *map, Code *code, gsize size)
{
    /* Ours is the same, since it comes from the same kernel. */
    if (g_str_equal(code->path, "[vdso]"))
        return elf_memory((char *)getauxval(AT_SYSINFO_EHDR), size);
    g_autofree char *executable = proc_executable(map->pid);
    g_autofree char *link = g_strdup_printf("/proc/%d/exe", map->pid);
    return open_elf(g_strcmp0(code->path, executable) == 0 ? link : code->path, &code->status);
}

static Code *load_code(CodeMap *map, const char *line)
{
    uintptr_t start, end;
    guint64 offset;
    char access[5];
    int path_at = 0;
    if (sscanf(line, "%" SCNxPTR "-%" SCNxPTR " %4s %" SCNx64 " %*s %*s %n", &start, &end, access,
               &offset, &path_at) < 4 ||
        access[2] != 'x' || !path_at || !line[path_at] || map->codes->len == G_MAXUINT16)
        return NULL;
    Code *code = g_new0(Code, 1);
    code->memory.fetch = fetch;
    code->path = g_strdup(line + path_at);
    code->index = g_array_new(FALSE, FALSE, sizeof(EhFrameIndexRow));
    code->elf = open_mapped(map, code, end - start);
    if (!place(code, start, offset)) {
        free_code(code);
        return NULL;
    }
    if (!code->layout.eh_frame_header)
        build_index(code);
    g_ptr_array_add(map->codes, code);
    EhFrameTable table = {code->layout.eh_frame_header, (EhFrameIndexRow *)code->index->data,
                          code->index->len};
    code->module = (UnwindModule){map->codes->len, start, end, table, &code->memory};
    return code;
}

void code_map_refresh(CodeMap *map)
{
    g_autofree char *maps = proc_read(map->pid, "maps", NULL);
    if (!maps || !*maps)
        return;
    g_auto(GStrv) lines = g_strsplit(maps, "\n", -1);
    g_ptr_array_set_size(map->current, 0);
    for (char **line = lines; *line; line++) {
        Code *code = g_hash_table_lookup(map->by_line, *line);
        if (!code && (code = load_code(map, *line)))
            g_hash_table_insert(map->by_line, g_strdup(*line), code);
        if (code)
            g_ptr_array_add(map->current, code);
    }
}

static bool find_module(Unwinder *unwinder, uintptr_t pc, UnwindModule *module)
{
    const GPtrArray *current = ((CodeMap *)unwinder)->current;
    for (guint i = 0; i < current->len; i++) {
        const Code *code = current->pdata[i];
        if (code->module.start <= pc && pc < code->module.end) {
            *module = code->module;
            return true;
        }
    }
    return false;
}

CodeMap *code_map_new(pid_t pid, Journal *journal)
{
    CodeMap *map = g_new0(CodeMap, 1);
    map->unwinder = (Unwinder){.find_module = find_module, .cache = &map->cache};
    map->pid = pid;
    map->journal = journal;
    map->codes = g_ptr_array_new_with_free_func(free_code);
    map->by_line = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    map->current = g_ptr_array_new();
    code_map_refresh(map);
    return map;
}

void code_map_free(CodeMap *map)
{
    g_ptr_array_unref(map->codes);
    g_hash_table_unref(map->by_line);
    g_ptr_array_unref(map->current);
    g_free(map);
}

static guint32 add_frame(CodeMap *map, guint32 parent, Frame frame)
{
    if (!FRAME_MODULE(frame))
        return journal_stack(map->journal, parent, 0, frame);
    Code *code = map->codes->pdata[FRAME_MODULE(frame) - 1];
    if (!code->journal_id)
        code->journal_id =
            journal_module(map->journal, code->path, code->layout.build_id,
                           code->layout.build_id_size, code->status.st_size,
                           code->status.st_mtim.tv_sec * SECOND + code->status.st_mtim.tv_nsec);
    return journal_stack(map->journal, parent, code->journal_id, FRAME_ADDRESS(frame) - code->bias);
}

guint32 code_map_unwind(CodeMap *map, Registers *registers, Memory *stack, guint64 initial_sp)
{
    map->unwinder.stack = stack;
    map->unwinder.initial_sp = initial_sp;
    unwind_stack(&map->unwinder, registers, &map->stack);
    guint32 id = 0;
    for (guint32 i = map->stack.length; i-- > 0;)
        id = add_frame(map, id, map->stack.frames[i]);
    return id;
}

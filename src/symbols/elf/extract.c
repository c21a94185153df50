#include "symbols/elf/extract.h"

#include "symbols/elf/elf_file.h"

#include <elfutils/libdwelf.h>

#define SUFFIX ".binary"
#define DEBUG_SUFFIX ".debug" SUFFIX
#define DIGEST_LENGTH 32

char *extract_name(const BinaryIdentity *identity, gboolean is_debug_file)
{
    /* A digest, since a recording may give any text as a build ID. */
    g_autofree char *key =
        identity->build_id
            ? g_strdup(identity->build_id)
            : g_strdup_printf("%" G_GUINT64_FORMAT " %" G_GINT64_FORMAT " %s", identity->size,
                              identity->modified_unix_ns, identity->path);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_MD5, key, -1);
    return g_strconcat(digest, is_debug_file ? DEBUG_SUFFIX : SUFFIX, NULL);
}

gboolean extract_has_name(const char *name)
{
    return strspn(name, "0123456789abcdef") == DIGEST_LENGTH &&
           (g_str_equal(name + DIGEST_LENGTH, SUFFIX) ||
            g_str_equal(name + DIGEST_LENGTH, DEBUG_SUFFIX));
}

static Elf *begin(int fd, GElf_Ehdr *header)
{
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
    if (elf && gelf_getehdr(elf, header))
        return elf;
    elf_end(elf);
    return NULL;
}

/* Steps to the next section that has contents, and returns its name; NULL at the end. */
static const char *next_section(Elf *elf, Elf_Scn **section, GElf_Shdr *header)
{
    size_t names;
    while (elf_getshdrstrndx(elf, &names) == 0 && (*section = elf_nextscn(elf, *section))) {
        if (!gelf_getshdr(*section, header) || header->sh_type == SHT_NOBITS)
            continue;
        const char *name = elf_strptr(elf, names, header->sh_name);
        return name ? name : "";
    }
    return NULL;
}

gboolean elf_outline_read(int fd, ElfOutline *outline)
{
    *outline = (ElfOutline){0};
    Elf *elf = begin(fd, &(GElf_Ehdr){0});
    if (!elf)
        return FALSE;
    const void *id;
    ssize_t id_size = dwelf_elf_gnu_build_id(elf, &id);
    if (id_size > 0)
        outline->build_id = build_id_to_hex(cursor_over(id, id_size));
    outline->debug_link = g_strdup(dwelf_elf_gnu_debuglink(elf, &(GElf_Word){0}));
    Elf_Scn *section = NULL;
    GElf_Shdr header;
    for (const char *name; (name = next_section(elf, &section, &header));)
        outline->has_dwarf |= g_str_has_suffix(name, "debug_info");
    elf_end(elf);
    return TRUE;
}

void elf_outline_clear(ElfOutline *outline)
{
    g_clear_pointer(&outline->build_id, g_free);
    g_clear_pointer(&outline->debug_link, g_free);
}

static gboolean names_need(const char *name, const GElf_Shdr *header, guint64 most_code)
{
    static const char *const starts[] = {
        ".eh_frame",    ".got",           ".gnu_debug",  ".debug_info",   ".debug_abbrev",
        ".debug_line",  ".debug_str",     ".debug_addr", ".debug_ranges", ".debug_rnglists",
        ".debug_types", ".debug_aranges", ".zdebug_"};
    if (header->sh_flags & SHF_EXECINSTR)
        return header->sh_size <= most_code;
    for (gsize i = 0; i < G_N_ELEMENTS(starts); i++)
        if (g_str_has_prefix(name, starts[i]))
            return TRUE;
    /* Symbols, their strings and versions, relocations and notes. */
    return header->sh_type != SHT_PROGBITS;
}

static void add_range(GArray *ranges, guint64 offset, guint64 size)
{
    g_array_append_vals(ranges, &(FileRange){offset, size}, 1);
}

GArray *extract_ranges(int fd, guint64 most_code)
{
    GElf_Ehdr file;
    Elf *elf = begin(fd, &file);
    size_t sections;
    if (!elf || elf_getshdrnum(elf, &sections) != 0 || !sections) {
        elf_end(elf);
        return NULL;
    }
    GArray *ranges = g_array_new(FALSE, FALSE, sizeof(FileRange));
    Elf_Scn *section = NULL;
    GElf_Shdr header;
    for (const char *name; (name = next_section(elf, &section, &header));)
        if (names_need(name, &header, most_code))
            add_range(ranges, header.sh_offset, header.sh_size);
    add_range(ranges, file.e_shoff, (guint64)sections * file.e_shentsize);
    add_range(ranges, file.e_phoff, (guint64)file.e_phnum * file.e_phentsize);
    add_range(ranges, 0, file.e_ehsize);
    elf_end(elf);
    return ranges;
}

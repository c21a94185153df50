#include "collect/outside/code_map.h"

#include "proc/resource_limits.h"

#include <fcntl.h>
#include <gelf.h>
#include <unistd.h>

typedef struct {
    Elf *elf;
    struct stat status;
    guint users;
} MappedFile;

static GSList *files;

static int compare_with_status(gconstpointer file, gconstpointer status)
{
    const struct stat *a = &((const MappedFile *)file)->status, *b = status;
    return a->st_dev != b->st_dev || a->st_ino != b->st_ino || a->st_size != b->st_size ||
           a->st_mtim.tv_sec != b->st_mtim.tv_sec || a->st_mtim.tv_nsec != b->st_mtim.tv_nsec;
}

static int compare_with_elf(gconstpointer file, gconstpointer elf)
{
    return ((const MappedFile *)file)->elf != elf;
}

static MappedFile *find_or_map(int fd, const struct stat *status)
{
    GSList *known = g_slist_find_custom(files, status, compare_with_status);
    if (known)
        return known->data;
    elf_version(EV_CURRENT);
    Elf *elf = own_limits_allow(status->st_size) ? elf_begin(fd, ELF_C_READ_MMAP, NULL) : NULL;
    if (!elf)
        return NULL;
    elf_cntl(elf, ELF_C_FDDONE);
    MappedFile *file = g_new(MappedFile, 1);
    *file = (MappedFile){.elf = elf, .status = *status};
    files = g_slist_prepend(files, file);
    return file;
}

Elf *mapped_files_open(int fd, struct stat *status)
{
    if (fd < 0)
        return NULL;
    MappedFile *file =
        fstat(fd, status) == 0 && S_ISREG(status->st_mode) ? find_or_map(fd, status) : NULL;
    close(fd);
    if (!file)
        return NULL;
    file->users++;
    return file->elf;
}

void mapped_files_release(Elf *elf)
{
    GSList *known = g_slist_find_custom(files, elf, compare_with_elf);
    if (known && --((MappedFile *)known->data)->users)
        return;
    elf_end(elf);
    if (known) {
        g_free(known->data);
        files = g_slist_delete_link(files, known);
    }
}

gboolean executable_is_static(const char *path)
{
    struct stat status;
    Elf *elf = mapped_files_open(open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK), &status);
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
    mapped_files_release(elf);
    return count && !has_loader && !has_name;
}

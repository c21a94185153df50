#include "collect/journal/jit_map.h"

#include "base/containers.h"
#include "proc/clock.h"
#include "symbols/elf/address.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* The rest of a longer line is dropped. */
#define LONGEST_LINE (128 << 10)
#define PARTS_OF_A_CORE 200
/* Files are stamped by a coarse clock. */
#define CLOCK_SLACK SECOND

typedef struct {
    guint64 address;
    const char *name, *written; /* in `names`, or NULL */
} JitAddress;

struct JitMap {
    guint32 module;
    int folder; /* the process's /tmp, whose mount may go as the process ends; or -1 */
    FILE *file; /* stays open, as some runtimes delete theirs when they exit */
    GHashTable *addresses;
    GArray *wanted;
    GStringChunk *names;
    Budget budget;
};

JitMap *jit_map_new(guint32 module)
{
    JitMap *map = g_new(JitMap, 1);
    *map = (JitMap){.module = module,
                    .folder = -1,
                    .addresses = g_hash_table_new(wide_hash, NULL),
                    .wanted = g_array_new(FALSE, FALSE, sizeof(JitAddress)),
                    .names = g_string_chunk_new(4096)};
    return map;
}

void jit_map_free(JitMap *map)
{
    g_clear_pointer(&map->file, fclose);
    if (map->folder >= 0)
        close(map->folder);
    g_hash_table_unref(map->addresses);
    g_array_unref(map->wanted);
    g_string_chunk_free(map->names);
    g_free(map);
}

guint32 jit_map_want(JitMap *map, guint64 address)
{
    if (g_hash_table_add(map->addresses, GSIZE_TO_POINTER(address)))
        g_array_append_vals(map->wanted, &(JitAddress){.address = address}, 1);
    return map->module;
}

/* Anyone may put anything in /tmp. */
static gboolean is_trusted(const struct stat *status, guint64 start_ns)
{
    guint64 start_unix_ns = clock_ns(CLOCK_REALTIME) - (now_ns() - start_ns);
    guint64 modified_unix_ns = status->st_mtim.tv_sec * SECOND + status->st_mtim.tv_nsec;
    return S_ISREG(status->st_mode) && status->st_uid == geteuid() &&
           modified_unix_ns + CLOCK_SLACK >= start_unix_ns;
}

static void open_again(JitMap *map, const Viewpoint *view, guint64 start_ns)
{
    if (view->is_foreign && map->folder < 0)
        map->folder = viewpoint_open_folder(view, "/tmp");
    g_autofree char *path =
        g_strdup_printf("%sperf-%d.map", view->is_foreign ? "" : "/tmp/", view->own_pid);
    int fd = openat(map->folder, path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (fd < 0)
        return;
    struct stat status;
    FILE *file = fstat(fd, &status) == 0 && is_trusted(&status, start_ns) ? fdopen(fd, "r") : NULL;
    if (!file) {
        close(fd);
        return;
    }
    g_clear_pointer(&map->file, fclose);
    map->file = file;
}

static gboolean take_number(char **text, guint64 *number)
{
    if (!g_ascii_isxdigit(**text))
        return FALSE;
    *number = g_ascii_strtoull(*text, text, 16);
    gsize blanks = strspn(*text, " \t");
    *text += blanks;
    return blanks > 0 && *number != G_MAXUINT64;
}

/* START SIZE NAME, with numbers in hexadecimal. */
static void apply_line(JitMap *map, char *line)
{
    guint64 start, size;
    if (!take_number(&line, &start) || !take_number(&line, &size) || !*g_strchomp(line))
        return;
    JitAddress *wanted = (JitAddress *)map->wanted->data;
    const char *name = NULL;
    for (gsize i = items_below(wanted, map->wanted->len, sizeof *wanted, start);
         i < map->wanted->len && wanted[i].address - start < size; i++)
        wanted[i].name = name = name ? name : g_string_chunk_insert_const(map->names, line);
}

/* Later lines win: a runtime puts new code where it has dropped old. */
static void apply_lines(JitMap *map, gboolean is_last)
{
    g_autofree char *line = g_malloc(LONGEST_LINE);
    g_array_sort(map->wanted, address_compare);
    rewind(map->file);
    for (gboolean starts_line = TRUE; fgets(line, LONGEST_LINE, map->file);) {
        gboolean ends_line = strnlen(line, LONGEST_LINE) < LONGEST_LINE - 1 || strchr(line, '\n');
        gboolean is_being_written = feof(map->file) && !is_last;
        if (starts_line && !is_being_written)
            apply_line(map, line);
        starts_line = ends_line;
    }
}

static void write_changes(JitMap *map, Writer *writer)
{
    g_autofree guint64 *addresses = g_new(guint64, map->wanted->len);
    g_autofree guint32 *indexes = g_new(guint32, map->wanted->len);
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    gsize count = 0;
    for (guint i = 0; i < map->wanted->len; i++) {
        JitAddress *wanted = &g_array_index(map->wanted, JitAddress, i);
        if (wanted->name == wanted->written)
            continue;
        if (!names->len || names->pdata[names->len - 1] != wanted->name)
            g_ptr_array_add(names, (char *)wanted->name);
        addresses[count] = wanted->address;
        indexes[count++] = names->len - 1;
        wanted->written = wanted->name;
    }
    Assay__JitNames record = ASSAY__JIT_NAMES__INIT;
    PB_SET(&record, module, map->module);
    record.n_addresses = record.n_indexes = count;
    record.addresses = addresses;
    record.indexes = indexes;
    record.n_names = names->len;
    record.names = (char **)names->pdata;
    if (count)
        WRITER_ADD(writer, JIT_NAMES, jit_names, &record);
}

void jit_map_read(JitMap *map, const Viewpoint *view, Writer *writer, guint64 start_ns,
                  gboolean is_last)
{
    open_again(map, view, start_ns);
    if (!map->file || (!is_last && now_ns() < map->budget.next_ns))
        return;
    budget_begin(&map->budget);
    apply_lines(map, is_last);
    write_changes(map, writer);
    budget_end(&map->budget, PARTS_OF_A_CORE);
}

#include "collect/valgrind/valgrind.h"

#include "base/secrets.h"
#include "collect/outside/code_map.h"
#include "proc/proc.h"
#include "recording/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <glib-unix.h>
#include <stdio.h>
#include <sys/inotify.h>
#include <sys/stat.h>

/* A file whose arguments Valgrind has yet to write. */
typedef struct {
    char *path;
    int watch;
} Unmasked;

/* Each call holds a reference, since a file queue that hangs may outlive our caller. */
struct XmlKeeper {
    char *file, *name;
    int events, failure;
    guint source, serial;
    pid_t pid;
    char *program;       /* until that pid's first file has come */
    GArray *unmasked;    /* the file queue's alone */
    gboolean has_missed; /* some of the files' creations */
    FileQueue *queue;
    Recovery *recovery;
};

typedef struct {
    char *from, *to;
    XmlKeeper *keeper;
} Renaming;

XmlKeeper *xml_keeper_new(const char *file)
{
    XmlKeeper *keeper = g_atomic_rc_box_new(XmlKeeper);
    *keeper = (XmlKeeper){.file = g_strdup(file),
                          .name = g_path_get_basename(file),
                          .unmasked = g_array_new(FALSE, FALSE, sizeof(Unmasked)),
                          .events = inotify_init1(IN_CLOEXEC | IN_NONBLOCK)};
    keeper->failure = keeper->events < 0 ? errno : 0;
    g_autofree char *folder = g_path_get_dirname(file);
    if (!keeper->failure && inotify_add_watch(keeper->events, folder, IN_CREATE) < 0)
        keeper->failure = errno;
    return keeper;
}

static void clear(gpointer data)
{
    XmlKeeper *keeper = data;
    if (keeper->events >= 0)
        close(keeper->events);
    g_free(keeper->file);
    g_free(keeper->name);
    g_free(keeper->program);
    g_array_unref(keeper->unmasked);
}

static void release(XmlKeeper *keeper)
{
    g_atomic_rc_box_release_full(keeper, clear);
}

void xml_keeper_free(XmlKeeper *keeper)
{
    g_clear_handle_id(&keeper->source, g_source_remove);
    release(keeper);
}

/* Valgrind replaces only global functions, and a sanitizer's runtime does not work under it. */
static gboolean hides_allocator(const GElf_Sym *symbol, const char *name)
{
    static const char *const sanitizers[] = {"__asan_init", "__lsan_init", "__msan_init",
                                             "__tsan_init", NULL};
    if (!name || GELF_ST_BIND(symbol->st_info) == STB_WEAK)
        return FALSE;
    return symbol->st_info == GELF_ST_INFO(STB_LOCAL, STT_FUNC) ? g_str_equal(name, "malloc")
                                                                : g_strv_contains(sanitizers, name);
}

static gboolean has_private_malloc(const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return FALSE;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    gboolean found = FALSE;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) ||
            (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
            continue;
        Elf_Data *data = elf_getdata(section, NULL);
        GElf_Sym symbol;
        for (int i = 0; !found && gelf_getsym(data, i, &symbol); i++)
            found = hides_allocator(&symbol, elf_strptr(elf, header.sh_link, symbol.st_name));
    }
    elf_end(elf);
    close(fd);
    return found;
}

static gboolean is_unseen(const char *executable)
{
    return executable && (executable_is_static(executable) || has_private_malloc(executable));
}

/* Valgrind has loaded the program before it makes the file, and below all else. May be NULL. */
static char *executable_of(XmlKeeper *keeper, pid_t pid)
{
    g_autofree char *program = pid == keeper->pid ? g_steal_pointer(&keeper->program) : NULL;
    g_autofree char *maps = proc_read(pid, "maps", NULL);
    const char *path = maps ? strchr(maps, '/') : NULL;
    if (!path)
        return g_steal_pointer(&program);
    /* In the middle of an exec there is only the tool, which is static itself. */
    g_autofree char *lowest = g_strndup(path, strcspn(path, "\n")), *tool = proc_executable(pid);
    return g_strcmp0(lowest, tool) == 0 ? NULL : g_steal_pointer(&lowest);
}

static gboolean is_ours(const XmlKeeper *keeper, const char *name)
{
    return g_str_has_prefix(name, keeper->name) && name[strlen(keeper->name)] == '.' &&
           g_str_has_suffix(name, ".xml");
}

/* Valgrind makes its files with the program's umask, which is not ours to change. */
static void make_private(XmlKeeper *keeper, const char *path)
{
    chmod(path, S_IRUSR | S_IWUSR);
    Unmasked file = {g_strdup(path), inotify_add_watch(keeper->events, path, IN_MODIFY)};
    g_array_append_val(keeper->unmasked, file);
}

static void mask_arguments(XmlKeeper *keeper, gboolean is_last_try)
{
    for (guint i = keeper->unmasked->len; i-- > 0;) {
        Unmasked file = g_array_index(keeper->unmasked, Unmasked, i);
        if (!xml_mask_arguments(file.path, is_last_try) && !is_last_try)
            continue;
        inotify_rm_watch(keeper->events, file.watch);
        g_free(file.path);
        g_array_remove_index_fast(keeper->unmasked, i);
    }
}

/* For a file whose process is gone. The name is as it was typed, so it may not be found. */
static char *executable_named_in(const char *path)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, NULL);
    const char *text = file ? g_mapped_file_get_contents(file) : NULL;
    if (!text)
        return NULL;
    g_autoptr(GRegex) pattern = g_regex_new("<argv>\\s*<exe>([^<]+)<", G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match_full(pattern, text, (gssize)g_mapped_file_get_length(file), 0, 0, &match,
                            NULL))
        return NULL;
    g_autofree char *name = g_match_info_fetch(match, 1);
    return g_find_program_in_path(name);
}

/* The pid in the name of a file that has not been renamed, or 0. */
static pid_t writer_of(const XmlKeeper *keeper, const char *name)
{
    if (!is_ours(keeper, name))
        return 0;
    char *rest;
    pid_t pid = (pid_t)g_ascii_strtoull(name + strlen(keeper->name) + 1, &rest, 10);
    return g_str_equal(rest, ".xml") ? pid : 0;
}

/* It gets no serial, which tells the reader that it was missed. */
static void keep_late(XmlKeeper *keeper, const char *path, pid_t pid)
{
    g_autofree char *executable = executable_named_in(path);
    g_autofree char *to = g_strdup_printf("%s.%d" RECORDING_XML_UNSEEN ".xml", keeper->file, pid);
    make_private(keeper, is_unseen(executable) && rename(path, to) == 0 ? to : path);
}

/* The next three are the file queue's calls. */

static void rename_and_hold(gpointer data)
{
    g_autofree Renaming *renaming = data;
    g_autofree char *from = renaming->from, *to = renaming->to;
    XmlKeeper *keeper = renaming->keeper;
    make_private(keeper, rename(from, to) == 0 ? to : from);
    recovery_hold(keeper->recovery, to + strlen(keeper->file), open(to, O_RDONLY | O_CLOEXEC));
    release(keeper);
}

static void mask_what_is_written(gpointer keeper)
{
    mask_arguments(keeper, FALSE);
    release(keeper);
}

static void mask_the_rest(gpointer data)
{
    XmlKeeper *keeper = data;
    g_autofree char *folder = g_path_get_dirname(keeper->file);
    g_autoptr(GDir) listing =
        keeper->failure || keeper->has_missed ? g_dir_open(folder, 0, NULL) : NULL;
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        pid_t pid = writer_of(keeper, name);
        if (pid)
            keep_late(keeper, path, pid);
    }
    mask_arguments(keeper, TRUE);
    release(keeper);
}

static void keep(XmlKeeper *keeper, const char *name)
{
    pid_t pid = writer_of(keeper, name);
    if (!pid)
        return;
    g_autofree char *executable = executable_of(keeper, pid);
    Renaming *renaming = g_new(Renaming, 1);
    renaming->from = g_strdup_printf("%s.%d.xml", keeper->file, pid);
    renaming->to = g_strdup_printf("%s.%d.%u%s.xml", keeper->file, pid, ++keeper->serial,
                                   is_unseen(executable) ? RECORDING_XML_UNSEEN : "");
    renaming->keeper = g_atomic_rc_box_acquire(keeper);
    g_auto(GStrv) environment = proc_read_strings(pid, "environ");
    secrets_learn_all(environment);
    file_queue_add_call(keeper->queue, rename_and_hold, renaming);
}

static void catch_up(XmlKeeper *keeper)
{
    _Alignas(struct inotify_event) char buffer[8192];
    for (ssize_t size; (size = read(keeper->events, buffer, sizeof buffer)) > 0;)
        for (ssize_t at = 0; at < size;) {
            const struct inotify_event *event = (const void *)(buffer + at);
            if (event->len)
                keep(keeper, event->name);
            keeper->has_missed |= (event->mask & IN_Q_OVERFLOW) != 0;
            at += sizeof *event + event->len;
        }
    file_queue_add_call(keeper->queue, mask_what_is_written, g_atomic_rc_box_acquire(keeper));
}

void xml_keeper_finish(XmlKeeper *keeper)
{
    catch_up(keeper);
    file_queue_add_call(keeper->queue, mask_the_rest, g_atomic_rc_box_acquire(keeper));
}

static gboolean on_events(int fd, GIOCondition condition, gpointer keeper)
{
    (void)fd, (void)condition;
    catch_up(keeper);
    return G_SOURCE_CONTINUE;
}

void xml_keeper_start(XmlKeeper *keeper, Journal *journal, FileQueue *queue, Recovery *recovery,
                      pid_t pid, const char *program)
{
    keeper->queue = queue;
    keeper->recovery = recovery;
    keeper->pid = pid;
    keeper->program = g_find_program_in_path(program);
    if (keeper->failure)
        journal_note(journal, "engine-unwatched",
                     "Errors before an exec may be missing: inotify failed (%s; raise "
                     "fs.inotify.max_user_instances).",
                     g_strerror(keeper->failure));
    else
        keeper->source = g_unix_fd_add(keeper->events, G_IO_IN, on_events, keeper);
}

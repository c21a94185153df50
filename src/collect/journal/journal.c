#include "collect/journal/journal.h"

#include "base/containers.h"
#include "base/secrets.h"
#include "base/text.h"
#include "collect/journal/jit_map.h"
#include "proc/clock.h"
#include "recording/reader.h"
#include "unwind/unwind.h"

#include <stdlib.h>

#define LONGEST_SETTLING (400 * MILLISECOND)
/* About 30 MB. */
#define MOST_SLICES 4000000
#define SLICES_PER_CHECK 1024
#define MAX_NOTES_OF_A_CODE 8
/* Twice what Slurm gives a job to clean up. One that runs on after that was not being ended. */
#define STOP_HOLDS (60 * SECOND)

typedef struct {
    guint64 address;
    guint32 parent, module;
} JournalNode;

struct Journal {
    Writer *writer;
    FileQueue *queue; /* or NULL */
    guint64 start_ns, flushed_ns;
    guint32 images, threads, crashes, defects;
    guint64 slices;
    GHashTable *modules;                  /* identity as text -> id */
    GHashTable *regions, *labels, *texts; /* the same */
    GHashTable *nodes;                    /* JournalNode -> id */
    GPtrArray *new_nodes;
    GArray *values, *moment;
    GHashTable *last_stacks; /* thread -> Assay__LastStack, for the next flush */
    guint64 stopped_ns;
    GHashTable *notes;       /* texts */
    GHashTable *note_counts; /* code -> count */
    Holdings *holdings;
    GHashTable *unheld;     /* the ids of the modules whose files were not found */
    GHashTable *viewpoints; /* by image */
    GHashTable *jit_maps;   /* by pid */
};

static guint hash_node(gconstpointer key)
{
    const JournalNode *node = key;
    return (node->address * 31 + node->module) * 0x9e3779b1u + node->parent;
}

static gboolean nodes_are_equal(gconstpointer left, gconstpointer right)
{
    return memcmp(left, right, sizeof(JournalNode)) == 0;
}

static GHashTable *new_string_table(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

static Journal *new_journal(Writer *writer, FileQueue *queue, guint64 start_ns)
{
    Journal *journal = g_new(Journal, 1);
    *journal = (Journal){
        .writer = writer,
        .queue = queue,
        .start_ns = start_ns,
        .flushed_ns = start_ns,
        .modules = new_string_table(),
        .regions = new_string_table(),
        .labels = new_string_table(),
        .texts = new_string_table(),
        .nodes = g_hash_table_new_full(hash_node, nodes_are_equal, g_free, NULL),
        .new_nodes = g_ptr_array_new(),
        .values = g_array_new(FALSE, FALSE, sizeof(JournalValue)),
        .moment = g_array_new(FALSE, FALSE, sizeof(JournalValue)),
        .last_stacks = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .notes = new_string_table(),
        .note_counts = new_string_table(),
        .holdings = holdings_new(),
        .unheld = g_hash_table_new(NULL, NULL),
        .viewpoints = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)viewpoint_free),
        .jit_maps = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)jit_map_free),
    };
    return journal;
}

Journal *journal_new(int fd, guint64 start_ns)
{
    return new_journal(writer_new(fd), NULL, start_ns);
}

static void send_to_queue(gpointer queue, const guint8 *bytes, gsize size)
{
    file_queue_send(queue, bytes, size);
}

Journal *journal_new_for_queue(FileQueue *queue, guint64 start_ns)
{
    return new_journal(writer_new_for_outlet(send_to_queue, queue), queue, start_ns);
}

void journal_free(Journal *journal)
{
    writer_free(journal->writer);
    g_hash_table_unref(journal->modules);
    g_hash_table_unref(journal->regions);
    g_hash_table_unref(journal->labels);
    g_hash_table_unref(journal->texts);
    g_hash_table_unref(journal->nodes);
    g_ptr_array_unref(journal->new_nodes);
    g_array_unref(journal->values);
    g_array_unref(journal->moment);
    g_hash_table_unref(journal->last_stacks);
    g_hash_table_unref(journal->notes);
    g_hash_table_unref(journal->note_counts);
    holdings_free(journal->holdings);
    g_hash_table_unref(journal->unheld);
    g_hash_table_unref(journal->viewpoints);
    g_hash_table_unref(journal->jit_maps);
    g_free(journal);
}

Writer *journal_writer(Journal *journal)
{
    return journal->writer;
}

void journal_settle(Journal *journal)
{
    writer_flush(journal->writer);
    file_queue_settle(journal->queue, LONGEST_SETTLING);
}

guint64 journal_time(const Journal *journal, guint64 ns)
{
    return ns > journal->start_ns ? ns - journal->start_ns : 0;
}

guint32 journal_new_image_id(Journal *journal)
{
    return ++journal->images;
}

guint32 journal_new_defect_id(Journal *journal)
{
    return ++journal->defects;
}

guint32 journal_new_thread_id(Journal *journal)
{
    return ++journal->threads;
}

void journal_begin_image(Journal *journal, guint32 image, pid_t pid, pid_t own_pid)
{
    g_hash_table_insert(journal->viewpoints, GUINT_TO_POINTER(image), viewpoint_new(pid, own_pid));
}

void journal_end_image(Journal *journal, guint32 image)
{
    g_hash_table_remove(journal->viewpoints, GUINT_TO_POINTER(image));
}

const Viewpoint *journal_viewpoint(const Journal *journal, guint32 image)
{
    return g_hash_table_lookup(journal->viewpoints, GUINT_TO_POINTER(image));
}

Holdings *journal_holdings(Journal *journal)
{
    return journal->holdings;
}

char **journal_pinned(const Journal *journal)
{
    return holdings_paths(journal->holdings);
}

/* Gives the id of `key`, which it takes over, and returns whether that is new. */
static gboolean intern(GHashTable *ids, char *key, guint32 *id)
{
    guint32 known = lookup_uint(ids, key);
    *id = known ? known : g_hash_table_size(ids) + 1;
    return g_hash_table_insert(ids, key, GUINT_TO_POINTER(*id));
}

guint32 journal_module_of(Journal *journal, const Viewpoint *view, const char *path,
                          const guint8 *build_id, gsize build_id_size, guint64 size,
                          gint64 modified_unix_ns)
{
    g_autofree char *hex = text_hex(build_id, build_id_size), *plain_path = g_strdup(path);
    strip_deleted_mark(plain_path);
    /* A size of 0 would accept any file, and this one could not even be looked at. */
    BinaryIdentity identity = {plain_path, *hex ? hex : NULL, *hex ? 0 : MAX(size, 1),
                               *hex ? 0 : modified_unix_ns};
    g_autofree char *behind_link = holdings_path_behind_link(journal->holdings, &identity, view);
    if (behind_link)
        identity.path = behind_link;
    /* The loader and the kernel know a library by different paths. */
    g_autofree char *resolved = realpath(identity.path, NULL);
    const char *real_path = resolved ? resolved : identity.path;
    guint32 id;
    gboolean is_new =
        intern(journal->modules,
               g_strdup_printf("%s %" G_GUINT64_FORMAT " %" G_GINT64_FORMAT " %s", hex,
                               identity.size, identity.modified_unix_ns, real_path),
               &id);
    gboolean is_wanted = is_new ? g_path_is_absolute(path)
                                : g_hash_table_remove(journal->unheld, GUINT_TO_POINTER(id));
    if (is_wanted && !holdings_want(journal->holdings, &identity, view, !is_new))
        g_hash_table_add(journal->unheld, GUINT_TO_POINTER(id));
    if (!is_new)
        return id;

    Assay__Module module = ASSAY__MODULE__INIT;
    PB_SET(&module, id, id);
    module.path = (char *)identity.path;
    module.build_id = (char *)identity.build_id;
    if (!identity.build_id) {
        PB_SET(&module, size, identity.size);
        PB_SET(&module, modified_unix_ns, modified_unix_ns);
    }
    if (prefix_is_managed(real_path))
        PB_SET(&module, is_packaged, TRUE);
    WRITER_ADD(journal->writer, MODULE, module, &module);
    return id;
}

guint32 journal_module(Journal *journal, const char *path, const guint8 *build_id,
                       gsize build_id_size, guint64 size, gint64 modified_unix_ns)
{
    return journal_module_of(journal, NULL, path, build_id, build_id_size, size, modified_unix_ns);
}

guint32 journal_stack(Journal *journal, guint32 parent, guint32 module, guint64 address)
{
    JournalNode key = {address, parent, module};
    guint32 id = GPOINTER_TO_UINT(g_hash_table_lookup(journal->nodes, &key));
    if (!id) {
        JournalNode *node = g_new(JournalNode, 1);
        *node = key;
        id = g_hash_table_size(journal->nodes) + 1;
        g_hash_table_insert(journal->nodes, node, GUINT_TO_POINTER(id));
        g_ptr_array_add(journal->new_nodes, node);
    }
    return id;
}

guint32 journal_bare_stack(Journal *journal, guint32 parent, pid_t pid, guint64 frame)
{
    if (frame < FRAME_LEAST_ADDRESS)
        return journal_stack(journal, parent, 0, frame);
    JitMap *map = g_hash_table_lookup(journal->jit_maps, GINT_TO_POINTER(pid));
    if (!map) {
        /* The time makes it a module of its own. */
        map = jit_map_new(
            journal_module(journal, RECORDING_JIT_MODULE, NULL, 0, 0, clock_ns(CLOCK_REALTIME)));
        g_hash_table_insert(journal->jit_maps, GINT_TO_POINTER(pid), map);
    }
    return journal_stack(journal, parent, jit_map_want(map, frame), frame);
}

void journal_name_jit_code(Journal *journal, guint32 image, guint64 start_ns, gboolean has_ended)
{
    const Viewpoint *view = journal_viewpoint(journal, image);
    pid_t pid = view ? view->pid : 0;
    JitMap *map = view ? g_hash_table_lookup(journal->jit_maps, GINT_TO_POINTER(pid)) : NULL;
    if (map)
        jit_map_read(map, view, journal->writer, start_ns, has_ended);
    if (has_ended)
        g_hash_table_remove(journal->jit_maps, GINT_TO_POINTER(pid));
}

guint32 journal_region(Journal *journal, guint32 parent, const char *name, Assay__Region__Kind kind)
{
    guint32 id;
    if (!intern(journal->regions, g_strdup_printf("%u %d %s", parent, kind, name), &id))
        return id;
    Assay__Region region = ASSAY__REGION__INIT;
    PB_SET(&region, id, id);
    if (parent)
        PB_SET(&region, parent, parent);
    g_autofree char *masked = secrets_mask_text(name);
    region.name = masked;
    PB_SET(&region, kind, kind);
    WRITER_ADD(journal->writer, REGION, region, &region);
    return id;
}

guint32 journal_labels(Journal *journal, guint32 parent, LabelId key, const char *value)
{
    guint32 id;
    if (!intern(journal->labels, g_strdup_printf("%u %d %s", parent, key, value), &id))
        return id;
    Assay__Labels labels = ASSAY__LABELS__INIT;
    PB_SET(&labels, id, id);
    if (parent)
        PB_SET(&labels, parent, parent);
    PB_SET(&labels, key, key);
    g_autofree char *masked = secrets_mask_text(value);
    labels.value = masked;
    WRITER_ADD(journal->writer, LABELS, labels, &labels);
    return id;
}

guint32 journal_text(Journal *journal, const char *text)
{
    guint32 id;
    if (!intern(journal->texts, g_strdup(text), &id))
        return id;
    Assay__Text record = ASSAY__TEXT__INIT;
    PB_SET(&record, id, id);
    record.text = (char *)text;
    WRITER_ADD(journal->writer, TEXT, text, &record);
    return id;
}

gboolean journal_admit_slice(Journal *journal)
{
    if (journal->queue && journal->slices % SLICES_PER_CHECK == 0 &&
        file_queue_is_behind(journal->queue))
        return FALSE;
    return journal->slices++ < MOST_SLICES;
}

void journal_add(Journal *journal, JournalValue value)
{
    g_array_append_val(journal->values, value);
}

void journal_add_to_moment(Journal *journal, JournalValue value)
{
    g_array_append_val(journal->moment, value);
}

gboolean journal_set_last_stack(Journal *journal, guint32 thread, guint32 stack, guint64 time_ns)
{
    if (journal->stopped_ns && now_ns() < journal->stopped_ns + STOP_HOLDS)
        return FALSE;
    Assay__LastStack *last = g_new(Assay__LastStack, 1);
    assay__last_stack__init(last);
    PB_SET(last, thread, thread);
    if (stack)
        PB_SET(last, stack, stack);
    PB_SET(last, time_ns, journal_time(journal, time_ns));
    g_hash_table_insert(journal->last_stacks, GUINT_TO_POINTER(thread), last);
    return TRUE;
}

void journal_stop(Journal *journal, guint64 now, Assay__Stop__Reason reason)
{
    Assay__Stop stop = ASSAY__STOP__INIT;
    PB_SET(&stop, time_ns, journal_time(journal, now));
    PB_SET(&stop, reason, reason);
    WRITER_ADD(journal->writer, STOP, stop, &stop);
    journal->stopped_ns = now;
}

void journal_note(Journal *journal, const char *code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    guint count = GPOINTER_TO_UINT(g_hash_table_lookup(journal->note_counts, code));
    if (count == MAX_NOTES_OF_A_CODE || !g_hash_table_add(journal->notes, g_strdup(text)))
        return;
    g_hash_table_insert(journal->note_counts, g_strdup(code), GUINT_TO_POINTER(count + 1));
    Assay__Note note = ASSAY__NOTE__INIT;
    note.code = (char *)code;
    g_autofree char *masked = secrets_mask_text(text);
    note.text = masked;
    WRITER_ADD(journal->writer, NOTE, note, &note);
}

void journal_add_new_stacks(Journal *journal)
{
    guint count = journal->new_nodes->len;
    g_autofree guint32 *parents = g_new(guint32, count), *modules = g_new(guint32, count);
    g_autofree guint64 *addresses = g_new(guint64, count);
    for (guint i = 0; i < count; i++) {
        const JournalNode *node = journal->new_nodes->pdata[i];
        parents[i] = node->parent;
        modules[i] = node->module;
        addresses[i] = node->address;
    }
    Assay__Stacks stacks = ASSAY__STACKS__INIT;
    PB_SET(&stacks, first_id, g_hash_table_size(journal->nodes) + 1 - count);
    stacks.n_parents = stacks.n_modules = stacks.n_addresses = count;
    stacks.parents = parents;
    stacks.modules = modules;
    stacks.addresses = addresses;
    if (count)
        WRITER_ADD(journal->writer, STACKS, stacks, &stacks);
    g_ptr_array_set_size(journal->new_nodes, 0);
}

static void write_flush(Journal *journal, GArray *pending, guint64 from_ns, guint64 to_ns)
{
    journal_add_new_stacks(journal);
    g_autoptr(GPtrArray) groups = value_groups_take(pending);
    Assay__Flush flush = ASSAY__FLUSH__INIT;
    PB_SET(&flush, from_ns, journal_time(journal, from_ns));
    PB_SET(&flush, to_ns, journal_time(journal, to_ns));
    flush.n_values = groups->len;
    flush.values = (Assay__Values **)groups->pdata;
    g_autoptr(GPtrArray) last_stacks = g_ptr_array_new_with_free_func(g_free);
    GHashTableIter threads;
    gpointer last;
    for (g_hash_table_iter_init(&threads, journal->last_stacks);
         pending == journal->values && g_hash_table_iter_next(&threads, NULL, &last);
         g_hash_table_iter_steal(&threads))
        g_ptr_array_add(last_stacks, last);
    flush.n_last_stacks = last_stacks->len;
    flush.last_stacks = (Assay__LastStack **)last_stacks->pdata;
    WRITER_ADD(journal->writer, FLUSH, flush, &flush);
}

void journal_end_flush(Journal *journal, guint64 now)
{
    write_flush(journal, journal->values, journal->flushed_ns, now);
    journal->flushed_ns = now;
    holdings_store_due(journal->holdings, journal_time(journal, now));
}

void journal_end_levels(Journal *journal, guint64 now)
{
    if (journal->moment->len)
        write_flush(journal, journal->moment, now, now);
}

void journal_end_scan(Journal *journal, guint64 now, guint64 memory, guint64 ceded)
{
    journal_add_new_stacks(journal);
    g_autoptr(GPtrArray) groups = value_groups_take(journal->moment);
    Assay__Scan scan = ASSAY__SCAN__INIT;
    PB_SET(&scan, time_ns, journal_time(journal, now));
    PB_SET(&scan, memory, memory);
    if (ceded)
        PB_SET(&scan, ceded, ceded);
    scan.n_values = groups->len;
    scan.values = (Assay__Values **)groups->pdata;
    if (groups->len)
        WRITER_ADD(journal->writer, SCAN, scan, &scan);
}

void journal_write_crash(Journal *journal, Assay__Crash *crash)
{
    journal_add_new_stacks(journal);
    WRITER_ADD(journal->writer, CRASH, crash, crash);
    writer_flush(journal->writer);
    journal->crashes++;
}

guint journal_crash_count(const Journal *journal)
{
    return journal->crashes;
}

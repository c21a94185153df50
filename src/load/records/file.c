#include "base/containers.h"
#include "load/records/loader.h"

GHashTable *loader_table(FileLoader *loader, GDestroyNotify free_value)
{
    return ptr_array_append(loader->tables,
                            g_hash_table_new_full(wide_hash, NULL, NULL, free_value));
}

GArray *loader_array(FileLoader *loader, guint element_size)
{
    return ptr_array_append(loader->arrays, g_array_new(FALSE, FALSE, element_size));
}

FileLoader *file_loader_new(Profile *profile, Recording *recording, Collector *collector,
                            KeepFlags keep)
{
    FileLoader *loader = g_new(FileLoader, 1);
    *loader =
        (FileLoader){profile,
                     recording,
                     collector,
                     keep,
                     .tables = g_ptr_array_new_with_free_func((GDestroyNotify)g_hash_table_unref),
                     .arrays = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref)};
    loader->modules = loader_table(loader, NULL);
    loader->processes = loader_table(loader, NULL);
    loader->images = loader_table(loader, g_free);
    loader->threads = loader_table(loader, g_free);
    loader->texts = loader_table(loader, NULL);
    loader->labels = loader_table(loader, NULL);
    loader->stacks = loader_array(loader, sizeof(StackId));
    loader->devices = loader_table(loader, NULL);
    loader->reapings = loader_table(loader, g_free);
    loader->crashes = loader_table(loader, NULL);
    loader->defects = loader_table(loader, NULL);
    loader->inspections = loader_table(loader, NULL);
    loader->sums = sums_new(loader);
    loader->regions = regions_new(loader);
    loader->changes = loader_array(loader, sizeof(HeapChange));
    loader->stuck_calls = loader_array(loader, sizeof(MpiPart));
    loader->resident = loader_array(loader, sizeof(Sample));
    loader->untouched = loader_array(loader, sizeof(Sample));
    loader->reserves = loader_table(loader, g_free);
    loader->fillings = loader_array(loader, sizeof(HeapChange));
    return loader;
}

void file_loader_free(FileLoader *loader)
{
    g_clear_pointer(&loader->jit_names, g_hash_table_unref);
    sums_free(loader->sums);
    g_free(loader->regions);
    g_ptr_array_unref(loader->tables);
    g_ptr_array_unref(loader->arrays);
    g_free(loader);
}

static void load_note(FileLoader *loader, const Assay__Note *note)
{
    loader->was_watch_denied |= g_strcmp0(note->code, "watch-denied") == 0;
    if (note->text)
        profile_note(loader->profile, note->code ? note->code : "", "%s", note->text);
}

static void load_record(FileLoader *loader, const Assay__Record *record)
{
    switch (record->body_case) {
        LOAD_CASE(loader, PROCESS, process);
        LOAD_CASE(loader, IMAGE, image);
        LOAD_CASE(loader, THREAD, thread);
        LOAD_CASE(loader, FLUSH, flush);
        LOAD_CASE(loader, RESOURCES, resources);
        LOAD_CASE(loader, STOP, stop);
        LOAD_CASE(loader, END, end);
    default:
        break;
    }
    if (loader->keep & KEEP_ONLY_LATEST)
        return;
    if (record->body_case == ASSAY__RECORD__BODY_MPI_STATE)
        load_stuck_calls(loader, record->mpi_state);
    switch (record->body_case) {
        LOAD_CASE(loader, MODULE, module);
        LOAD_CASE(loader, TEXT, text);
        LOAD_CASE(loader, STACKS, stacks);
        LOAD_CASE(loader, LABELS, labels);
        LOAD_CASE(loader, SCAN, scan);
        LOAD_CASE(loader, CRASH, crash);
        LOAD_CASE(loader, DEFECT, defect);
        LOAD_CASE(loader, CHECKED, checked);
        LOAD_CASE(loader, REGION, region);
        LOAD_CASE(loader, TIMERS, timers);
        LOAD_CASE(loader, MARK, mark);
        LOAD_CASE(loader, MPI_PARTS, mpi_parts);
        LOAD_CASE(loader, SLICES, slices);
        LOAD_CASE(loader, MPI_WORLD, mpi_world);
        LOAD_CASE(loader, NOTE, note);
    default:
        break;
    }
}

static void tell(FileLoader *loader, const FileListener *listener, const Assay__Record *record)
{
    if (record->body_case == ASSAY__RECORD__BODY_RESOURCES)
        listener->on_readings(listener->data, loader_time(loader, record->resources->time_ns));
    /* A flush that covers no time has only levels. */
    if (record->body_case == ASSAY__RECORD__BODY_FLUSH &&
        record->flush->from_ns != record->flush->to_ns)
        listener->on_samples(listener->data, loader_time(loader, record->flush->to_ns));
}

gboolean file_loader_read(FileLoader *loader, const FileListener *listener, GError **error)
{
    /* No descriptor is held between pieces, and opening is what makes NFS fetch the new size. */
    g_autoptr(Reader) reader = reader_open(loader->collector->path, error);
    if (!reader)
        return FALSE;
    reader_resume(reader, loader->bookmark);
    g_clear_pointer(&loader->jit_names, g_hash_table_unref);
    const Assay__Record *record = reader_next(reader);
    if (!loader->bookmark.offset && record && record->body_case == ASSAY__RECORD__BODY_RUN)
        load_run(loader, record->run);
    for (; record; record = reader_next(reader)) {
        load_record(loader, record);
        if (listener)
            tell(loader, listener, record);
    }
    loader->bookmark = reader_bookmark(reader);
    loader->damage = reader_damage(reader);
    return TRUE;
}

guint64 file_loader_offset(const FileLoader *loader)
{
    return loader->bookmark.offset;
}

static void warn_of_damage(FileLoader *loader)
{
    const Collector *collector = loader->collector;
    Damage damage = loader->damage;
    if (!loader->bookmark.offset)
        profile_warn(loader->profile, "damaged", "%s holds no intact record", collector->path);
    else if (damage.skipped_bytes)
        profile_warn(loader->profile, "damaged",
                     "%s is damaged: %" G_GUINT64_FORMAT " bytes were skipped, the first at offset "
                     "%" G_GUINT64_FORMAT "; what is intact is shown",
                     collector->path, damage.skipped_bytes, damage.first_offset);
    else if (damage.torn_tail && collector->ending.kind != ENDING_RUNNING)
        profile_warn(loader->profile, "damaged", "%s is cut short; what is intact is shown",
                     collector->path);
}

void file_loader_finish(FileLoader *loader)
{
    sums_finish(loader);
    /* All that follow need the images' processes, and those that only the tracer saw. */
    images_finish(loader);
    load_tracer_file(loader);
    reapings_finish(loader);
    survivors_finish(loader);
    history_finish(loader);
    scans_finish(loader);
    crashes_settle(loader);
    regions_finish(loader);
    stuck_calls_finish(loader);
    explain_file(loader);
    warn_of_damage(loader);
    loader->recording->duration_ns =
        MAX(loader->recording->duration_ns, loader->collector->last_ns);
}

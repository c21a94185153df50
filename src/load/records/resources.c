/* Fills the accounts of a collector, its processes and its devices. */
#include "base/containers.h"
#include "load/records/loader.h"
#include "profile/totals.h"

#define LEAST_UNREAPED_NS 20000000

static guint64 value_in(const Assay__Reading *reading, SeriesId id)
{
    guint32 number = series_types[id].number;
    for (gsize i = 0; i < MIN(reading->n_series, reading->n_values); i++)
        if (reading->series[i] == number)
            return reading->values[i];
    if (number > assay__reading__descriptor.n_fields)
        return NOT_MEASURED;
    /* The fields' numbers have no gap. */
    const ProtobufCFieldDescriptor *field = &assay__reading__descriptor.fields[number - 1];
    if (!G_STRUCT_MEMBER(protobuf_c_boolean, reading, field->quantifier_offset))
        return NOT_MEASURED;
    return field->type == PROTOBUF_C_TYPE_UINT32 ? G_STRUCT_MEMBER(guint32, reading, field->offset)
                                                 : G_STRUCT_MEMBER(guint64, reading, field->offset);
}

static guint64 carried_pss(const Assay__Reading *reading)
{
    return reading->has_pss           ? reading->pss
           : reading->has_carried_pss ? reading->carried_pss
                                      : PB_FIGURE(reading, memory);
}

static gboolean is_kept(const FileLoader *loader, SeriesId id)
{
    gboolean cpu = id == SERIES_USER || id == SERIES_SYSTEM;
    return loader->keep & KEEP_ALL_SERIES || id == SERIES_MEMORY ||
           (cpu && !profile_is_whole_time(loader->profile));
}

static void add_points(const FileLoader *loader, Account *account, guint64 time_ns,
                       const Assay__Reading *reading, gboolean is_process)
{
    for (SeriesId id = 0; id < SERIES_COUNT; id++) {
        if (!is_kept(loader, id))
            continue;
        guint64 value = is_process && id == SERIES_PROCESSES ? 1 : value_in(reading, id);
        if (id == SERIES_MEMORY && loader->keep & KEEP_PSS_FOR_MEMORY && reading->has_peak_memory)
            value = carried_pss(reading);
        if (id == SERIES_MEMORY && value == NOT_MEASURED)
            value = value_in(reading, SERIES_RSS);
        if (value != NOT_MEASURED)
            range_add_point(loader->profile, account, id, (Point){time_ns, value});
    }
}

static void load_reading(const FileLoader *loader, Account *account, guint64 time_ns,
                         const Assay__Reading *reading, gboolean is_process)
{
    guint64 *usage = account->usage;
    usage[USAGE_USER] = figure_max(usage[USAGE_USER], PB_FIGURE(reading, user_ns));
    usage[USAGE_SYSTEM] = figure_max(usage[USAGE_SYSTEM], PB_FIGURE(reading, system_ns));
    usage[USAGE_PEAK_RSS] = figure_max(usage[USAGE_PEAK_RSS], PB_FIGURE(reading, peak_rss));
    if (reading->has_peak_memory)
        account->peak_memory =
            figure_max(account->peak_memory, MAX(reading->peak_memory, reading->memory));
    if (loader->keep & KEEP_ONLY_LATEST) {
        for (SeriesId id = 0; id < SERIES_COUNT; id++)
            account->latest[id] = value_in(reading, id);
        account->latest_pss = carried_pss(reading);
    } else if (!is_process || loader->keep & KEEP_PROCESS_SERIES) {
        add_points(loader, account, time_ns, reading, is_process);
    }
}

static Device *device_named(FileLoader *loader, const char *text)
{
    const char *name = profile_string(loader->profile, text ? text : MARKER_LOST);
    Device *device = g_hash_table_lookup(loader->devices, name);
    if (!device) {
        device = collector_add_device(loader->collector, name);
        device->account.start_ns = loader->collector->account.start_ns;
        g_hash_table_insert(loader->devices, (gpointer)name, device);
    }
    return device;
}

void load_resources(FileLoader *loader, const Assay__Resources *record)
{
    guint64 time_ns = loader_time(loader, record->time_ns);
    Collector *collector = loader->collector;
    if (record->tree) {
        load_reading(loader, &collector->account, time_ns, record->tree, FALSE);
        loader_stored_for(loader,
                          (Interval){MAX(loader->polled_ns, collector->account.start_ns), time_ns});
        loader->polled_ns = time_ns;
    }
    if (record->tree && loader->profile->from_ns <= time_ns && time_ns <= loader->profile->to_ns) {
        guint64 memory = record->tree->memory;
        guint64 outside = g_strcmp0(collector->memory_limit_source, "--limit-memory") == 0
                              ? 0
                              : MIN(record->tree->outside_limit, memory);
        collector->highest_memory = MAX(collector->highest_memory, memory);
        collector->highest_limited = MAX(collector->highest_limited, memory - outside);
    }
    for (gsize i = 0; i < record->n_processes; i++) {
        Process *process = loader_process(loader, record->processes[i]->process);
        load_reading(loader, &process->account, time_ns, record->processes[i], TRUE);
    }
    for (gsize i = 0; i < record->n_devices; i++) {
        Device *device = device_named(loader, record->devices[i]->device);
        load_reading(loader, &device->account, time_ns, record->devices[i], FALSE);
    }
}

static void add_usage(guint64 *usage, const Assay__Usage *record)
{
    const guint64 more[USAGE_COUNT] = {
        [USAGE_USER] = PB_FIGURE(record, user_ns),
        [USAGE_SYSTEM] = PB_FIGURE(record, system_ns),
        [USAGE_PEAK_RSS] = PB_FIGURE(record, max_rss),
        [USAGE_MINOR_FAULTS] = PB_FIGURE(record, minor_faults),
        [USAGE_MAJOR_FAULTS] = PB_FIGURE(record, major_faults),
        [USAGE_VOLUNTARY_SWITCHES] = PB_FIGURE(record, voluntary_switches),
        [USAGE_INVOLUNTARY_SWITCHES] = PB_FIGURE(record, involuntary_switches),
        [USAGE_BLOCKS_IN] = PB_FIGURE(record, blocks_in),
        [USAGE_BLOCKS_OUT] = PB_FIGURE(record, blocks_out),
    };
    for (UsageId id = 0; id < USAGE_COUNT; id++)
        usage[id] = (id == USAGE_PEAK_RSS ? figure_max : figure_sum)(usage[id], more[id]);
}

void load_end(FileLoader *loader, const Assay__End *record)
{
    Account *account = &loader->collector->account;
    loader->collector->ending = loader_ending(record->ending);
    account->end_ns = loader_time(loader, record->time_ns);
    foreach(Device, device, loader->collector->devices)
        device->account.end_ns = account->end_ns;
    loader->collector->killed_at_memory = record->killed_at_memory;
    loader->collector->out_of_memory_kills = PB_FIGURE(record, out_of_memory_kills);
    loader->collector->throttled_ns = PB_FIGURE(record, throttled_ns);
    if (!record->usage)
        return;
    loader->has_final_usage = TRUE;
    loader->polled_user_ns = figure_sum(0, account->usage[USAGE_USER]);
    loader->polled_system_ns = figure_sum(0, account->usage[USAGE_SYSTEM]);
    account->usage[USAGE_USER] = account->usage[USAGE_SYSTEM] = NOT_MEASURED;
    add_usage(account->usage, record->usage);
    if (record->orphans)
        add_usage(account->usage, record->orphans);
}

/* Nobody reaps the children of a parent that ignores SIGCHLD, so no final usage has their time. */
static void add_unreaped_time(const FileLoader *loader)
{
    Account *account = &loader->collector->account;
    /* Older recordings keep the totals that they had. */
    if (!loader->has_final_usage || account->peak_memory == NOT_MEASURED)
        return;
    guint64 user_ns = 0, system_ns = 0, *total = account->usage;
    foreach(const Process, process, loader->collector->processes) {
        user_ns = figure_sum(user_ns, process->account.usage[USAGE_USER]);
        system_ns = figure_sum(system_ns, process->account.usage[USAGE_SYSTEM]);
    }
    if (loader->polled_user_ns + loader->polled_system_ns > user_ns + system_ns) {
        user_ns = loader->polled_user_ns;
        system_ns = loader->polled_system_ns;
    }
    /* Figures from different moments divide the same time differently, so the sum can be high. */
    guint64 reaped_ns = figure_sum(total[USAGE_USER], total[USAGE_SYSTEM]);
    if (user_ns + system_ns > reaped_ns + reaped_ns / 50 + LEAST_UNREAPED_NS) {
        total[USAGE_USER] = user_ns;
        total[USAGE_SYSTEM] = system_ns;
    }
}

void survivors_finish(FileLoader *loader)
{
    guint64 *total = loader->collector->account.usage;
    g_autoptr(GHashTable) unreaped = g_hash_table_new(NULL, NULL);
    /* Parents come first. One that outlives its child has its time, and keeps it while it lives. */
    foreach(Process, process, loader->collector->processes) {
        const Process *parent = process->parent;
        gboolean is_kept_by_survivor = parent && g_hash_table_contains(unreaped, parent) &&
                                       process->account.end_ns <= parent->account.end_ns;
        if (!loader->has_final_usage ||
            (process->ending.kind != ENDING_LEFT_RUNNING && !is_kept_by_survivor))
            continue;
        g_hash_table_add(unreaped, process);
        total[USAGE_USER] = figure_sum(total[USAGE_USER], process->account.usage[USAGE_USER]);
        total[USAGE_SYSTEM] = figure_sum(total[USAGE_SYSTEM], process->account.usage[USAGE_SYSTEM]);
    }
    /* The last poll is older, but also knows the survivors' children that were too brief to see. */
    if (g_hash_table_size(unreaped) && loader->polled_user_ns + loader->polled_system_ns >
                                           figure_sum(total[USAGE_USER], total[USAGE_SYSTEM])) {
        total[USAGE_USER] = loader->polled_user_ns;
        total[USAGE_SYSTEM] = loader->polled_system_ns;
    }
    add_unreaped_time(loader);
}

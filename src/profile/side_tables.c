#include "profile/side_tables.h"

#include "base/containers.h"

/* The offset of a member, plus 1; 0 stands for none. */
#define AT(Type, member) (offsetof(Type, member) + 1)

/* What the rows of an array are, and which ids they hold. */
typedef struct {
    gsize size;
    gsize thread, labels, stack;
    StackUse use;
    GDestroyNotify clear;
    gsize stacks_after, stride; /* of a row that has an array of stacks */
} RowType;

static void clear_line(gpointer line)
{
    g_strfreev(((SyscallLine *)line)->arguments);
    g_strfreev(((SyscallLine *)line)->argv);
}

static void clear_inspection(gpointer inspection)
{
    g_array_unref(((Inspection *)inspection)->omissions);
}

#define ROWS(Type, stack_member, stack_use)                                            \
    .size = sizeof(Type), .thread = AT(Type, thread), .stack = AT(Type, stack_member), \
    .use = (stack_use)

static const struct {
    gsize offset;
    RowType rows;
} tables[] = {
    {offsetof(Profile, timers), {ROWS(Timer, region, STACK_OF_NAMES)}},
    {offsetof(Profile, slices), {ROWS(TraceSlice, region, STACK_OF_NAMES)}},
    {offsetof(Profile, heap_history), {ROWS(HeapChange, stack, STACK_OF_EVENT)}},
    {offsetof(Profile, rises), {ROWS(Rise, stack, STACK_OF_EVENT)}},
    {offsetof(Profile, syscall_log),
     {ROWS(SyscallLine, stack, STACK_OF_CALL), .labels = AT(SyscallLine, labels),
      .clear = clear_line}},
    {offsetof(Profile, mpi_parts),
     {ROWS(MpiPart, stack, STACK_OF_CALL), .labels = AT(MpiPart, labels)}},
    {offsetof(Profile, mpi_sightings), {ROWS(MpiSighting, stack, STACK_OF_TIME)}},
    {offsetof(Profile, defects),
     {ROWS(Defect, trails[0].stack, STACK_OF_EVENT), .stacks_after = TRAIL_COUNT - 1,
      .stride = sizeof(Trail)}},
    {offsetof(Profile, inspections), {.size = sizeof(Inspection), .clear = clear_inspection}},
    {offsetof(Profile, hidden_defects), {.size = sizeof(HiddenDefects)}},
    {offsetof(Profile, marks), {.size = sizeof(Mark)}},
    {offsetof(Profile, intervals), {.size = sizeof(Interval)}},
};

#define TABLE(profile, i) G_STRUCT_MEMBER(GArray *, profile, tables[i].offset)

static void renumber_stack(const NewIds *ids, guint32 *stack, StackUse use)
{
    if (*stack)
        *stack = ids->stack(ids->data, *stack, use);
}

static void renumber_rows(const NewIds *ids, const GArray *rows, RowType type)
{
    for (gsize i = 0; type.stack && i < rows->len; i++) {
        char *row = rows->data + i * type.size;
        G_STRUCT_MEMBER(guint32, row, type.thread - 1) += ids->first_thread;
        if (type.labels && ids->labels)
            G_STRUCT_MEMBER(guint32, row, type.labels - 1) =
                ids->labels[G_STRUCT_MEMBER(guint32, row, type.labels - 1)];
        for (gsize k = 0; k <= type.stacks_after; k++)
            renumber_stack(ids, G_STRUCT_MEMBER_P(row, type.stack - 1 + k * type.stride), type.use);
    }
}

void profile_renumber(Profile *profile, const NewIds *ids)
{
    foreach(const Metric, metric, profile->metrics) {
        StackUse use = metric->of_heap                          ? STACK_OF_EVENT
                       : metric->type.flags & METRIC_NAMES_CALL ? STACK_OF_CALL
                                                                : STACK_OF_TIME;
        renumber_rows(ids, metric->samples,
                      (RowType){ROWS(Sample, stack, use), .labels = AT(Sample, labels)});
    }
    for (gsize i = 0; i < G_N_ELEMENTS(tables); i++)
        renumber_rows(ids, TABLE(profile, i), tables[i].rows);
    foreach(Thread, thread, profile->threads) {
        thread->index += ids->first_thread;
        renumber_stack(ids, &thread->last_stack, STACK_OF_TIME);
    }
    foreach(Crash, crash, profile->crashes)
        renumber_stack(ids, &crash->stack, STACK_OF_EVENT);
}

void side_tables_init(Profile *profile)
{
    for (gsize i = 0; i < G_N_ELEMENTS(tables); i++) {
        TABLE(profile, i) = g_array_new(FALSE, FALSE, tables[i].rows.size);
        g_array_set_clear_func(TABLE(profile, i), tables[i].rows.clear);
    }
}

void side_tables_move(Profile *profile, Profile *part)
{
    for (gsize i = 0; i < G_N_ELEMENTS(tables); i++) {
        gsize count;
        g_autofree gpointer rows = g_array_steal(TABLE(part, i), &count);
        g_array_append_vals(TABLE(profile, i), rows, count);
    }
}

void side_tables_clear(Profile *profile)
{
    for (gsize i = 0; i < G_N_ELEMENTS(tables); i++)
        g_array_unref(TABLE(profile, i));
}

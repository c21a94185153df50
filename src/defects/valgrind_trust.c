#include "defects/suppression_rule.h"
#include "defects/valgrind_document.h"
#include "defects/valgrind_reader.h"

#include <string.h>

#define ALL_KINDS (DEFECT_BIT(DEFECT_KIND_COUNT) - 1)
#define THREAD_KINDS (DEFECT_BIT(DEFECT_RACE) | DEFECT_BIT(DEFECT_LOCK_MISUSE))
#define HEAP_KINDS (DEFECT_BIT(DEFECT_READ_AFTER_FREE + 1) - 1)

#define LAUNCHERS \
    "(^|/"        \
    ")(mpirun|mpiexec|orterun|orted|prterun|prted?|hydra_\\w+|srun)(\\.(hydra|mpich|openmpi))?$"

/* The value of the last option with this prefix, or NULL. */
static const char *option(const Element *options, const char *prefix)
{
    const char *value = NULL;
    for (guint i = 0; options && i < options->children->len; i++) {
        const Element *word = options->children->pdata[i];
        if (g_str_has_prefix(word->text->str, prefix))
            value = word->text->str + strlen(prefix);
    }
    return value;
}

static gboolean is_off(const Element *options, const char *prefix)
{
    return g_strcmp0(option(options, prefix), "no") == 0;
}

/* With XML, memcheck lists leaks whatever --leak-check says. */
static DefectKinds shown_leaks(const Element *options)
{
    const char *list = option(options, "--show-leak-kinds=");
    if (!list)
        list = g_strcmp0(option(options, "--show-reachable="), "yes") == 0 ? "all"
                                                                           : "definite,possible";
    DefectKinds kinds = 0;
    for (DefectKind kind = 0; kind <= DEFECT_REACHABLE; kind++)
        if (g_str_equal(list, "all") || strstr(list, suppression_leak_keyword(kind)))
            kinds |= DEFECT_BIT(kind);
    if (is_off(options, "--show-possibly-lost="))
        kinds &= ~DEFECT_BIT(DEFECT_POSSIBLE_LEAK);
    return kinds;
}

static DefectKinds sought_by(Engine engine, const Element *options)
{
    DefectKinds kinds = THREAD_KINDS | DEFECT_BIT(DEFECT_OTHER);
    if (engine == ENGINE_MEMCHECK)
        kinds = (ALL_KINDS & ~THREAD_KINDS & ~DEFECT_LEAKS) | shown_leaks(options);
    if (is_off(options, "--undef-value-errors="))
        kinds &= ~DEFECT_BIT(DEFECT_UNINITIALISED);
    if (option(options, "--track-fds=") && !is_off(options, "--track-fds="))
        return kinds | DEFECT_BIT(DEFECT_OPEN_DESCRIPTOR);
    return kinds & ~DEFECT_BIT(DEFECT_OPEN_DESCRIPTOR);
}

static void omit(Profile *profile, guint index, DefectKinds kinds, const char *reason)
{
    Inspection *inspection = &g_array_index(profile->inspections, Inspection, index);
    Omission omission = {kinds & inspection->sought, profile_string(profile, reason)};
    if (omission.kinds)
        g_array_append_val(inspection->omissions, omission);
}

static guint inspect(Profile *profile, const Image *image, Engine engine, const Element *options)
{
    Inspection *inspection = profile_add_inspection(profile, image);
    inspection->engine = engine;
    inspection->sought = sought_by(engine, options);
    return profile->inspections->len - 1;
}

void trust_inspect(Profile *profile, XmlDocument *document, const Element *options)
{
    const char *executable = document->image->executable;
    const char *synonyms = option(options, "--soname-synonyms=");
    document->inspection = inspect(profile, document->image, document->engine, options);
    document->keeps_noise = is_off(options, "--default-suppressions=");
    document->is_launcher =
        executable && g_regex_match_simple(LAUNCHERS, executable, G_REGEX_RAW, 0);
    if (document->is_unseen)
        omit(profile, document->inspection,
             HEAP_KINDS | THREAD_KINDS | DEFECT_BIT(DEFECT_UNINITIALISED),
             "is linked statically, has a sanitizer or hides its allocator, so Valgrind cannot "
             "replace that; link it dynamically and without a sanitizer");
    else if (synonyms && strstr(synonyms, "somalloc=nouserintercepts"))
        omit(profile, document->inspection, HEAP_KINDS,
             "may have an allocator of its own, which Valgrind was told not to replace");
}

/* Not if the program made the undefined bytes, or allocated the raced block. */
static gboolean is_of_mpi(const Profile *profile, const Defect *defect)
{
    DefectKinds noisy = THREAD_KINDS | DEFECT_BIT(DEFECT_UNINITIALISED) | DEFECT_BIT(DEFECT_OTHER);
    if (!(DEFECT_BIT(defect->kind) & noisy) ||
        !stack_is_in_mpi(profile, defect->trails[TRAIL_FAULT].stack))
        return FALSE;
    guint32 source = defect->trails[TRAIL_ORIGIN].stack;
    if (defect->kind == DEFECT_RACE)
        source = defect->trails[TRAIL_ALLOCATION].stack;
    return !source || stack_is_in_mpi(profile, source);
}

const char *trust_dismisses(const Profile *profile, const XmlDocument *document,
                            const Defect *defect)
{
    if (document->keeps_noise)
        return NULL;
    if (document->is_launcher)
        return "the MPI launcher's own";
    if (is_of_mpi(profile, defect))
        return "inside the MPI library";
    /* Valgrind would have replaced these functions, or suppressed their errors by library. */
    guint32 stack = defect->trails[TRAIL_FAULT].stack;
    if (document->is_unseen && stack && !profile_leaf(profile, stack)->frames->file)
        return "in a library that is linked statically";
    return NULL;
}

static gboolean is_in_main_thread(const Profile *profile, const Defect *defect)
{
    const Thread *thread = profile->threads->pdata[defect->thread];
    return thread->tid == thread->image->process->pid;
}

/* The main thread meets the team's data outside of regions too. */
static gboolean involves_team(const Profile *profile, const Defect *race)
{
    return is_in_main_thread(profile, race) ||
           stack_has_openmp(profile, race->trails[TRAIL_FAULT].stack) ||
           stack_has_openmp(profile, race->trails[TRAIL_OTHER].stack);
}

void trust_doubt_races(Profile *profile, const XmlDocument *document)
{
    if (!document->has_openmp || !document->races->len)
        return;
    omit(
        profile, document->inspection, DEFECT_BIT(DEFECT_RACE),
        document->keeps_noise
            ? "uses OpenMP, whose barriers and locks Valgrind cannot see, so its races may be false"
            : "uses OpenMP, whose barriers and locks Valgrind cannot see, so true races cannot be "
              "told from false ones; --no-default-suppressions shows both");
    for (guint i = 0; !document->keeps_noise && i < document->races->len; i++) {
        Defect *race =
            &g_array_index(profile->defects, Defect, g_array_index(document->races, guint, i));
        if (involves_team(profile, race))
            race->suppressed_by = profile_string(profile, "doubtful races of OpenMP threads");
    }
}

void trust_doubt_rest(Profile *profile, guint inspection, const char *reason)
{
    omit(profile, inspection, ALL_KINDS, reason);
}

void valgrind_missed(Profile *profile, Process *process, Engine engine)
{
    Image *image = valgrind_add_image(profile, process);
    guint index = inspect(profile, image, engine, NULL);
    trust_doubt_rest(profile, index,
                     "left no output of Valgrind's, which may have said why on standard error");
}

void valgrind_unwatched(Profile *profile, guint first)
{
    for (guint index = first; index < profile->inspections->len; index++)
        trust_doubt_rest(profile, index,
                         "ran while Assay could not follow Valgrind's files, so errors before an "
                         "exec may be missing");
}

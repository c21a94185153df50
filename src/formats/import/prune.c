/* Removes the frames of another tool's own, such as its allocator's, from the leaf end of stacks.
 */
#include "formats/import/import.h"

#include "base/containers.h"

static gboolean matches(const GRegex *regex, const char *text)
{
    return regex && g_regex_match(regex, text, 0, NULL);
}

static gboolean is_dropped(const Import *import, const Location *location)
{
    const Frame *frame = &location->frames[location->frame_count - 1];
    return (location->module && matches(import->dropped_modules, location->module->name)) ||
           (matches(import->dropped, frame->name) && !matches(import->kept, frame->name));
}

typedef struct {
    const Import *import;
    guint8 *verdicts; /* by location: 0 if not known, else 1 + whether it is dropped */
} Pruner;

/* The root stays whatever its name, so that no cost is lost. */
static guint32 pruned(const Pruner *pruner, guint32 stack)
{
    const Profile *profile = pruner->import->profile;
    guint32 kept = stack;
    for (StackNode node; (node = profile_node(profile, stack)).parent; stack = node.parent) {
        guint8 *verdict = &pruner->verdicts[node.location];
        if (!*verdict)
            *verdict = 1 + is_dropped(pruner->import, profile_leaf(profile, stack));
        if (*verdict > 1)
            kept = node.parent;
    }
    return kept;
}

void import_prune(Import *import)
{
    const Profile *profile = import->profile;
    if (!import->dropped && !import->dropped_modules)
        return;
    g_autofree guint8 *verdicts = g_new0(guint8, profile->locations->len);
    foreach(const Metric, metric, profile->metrics) {
        for (guint i = 0; i < metric->samples->len; i++) {
            Sample *sample = &g_array_index(metric->samples, Sample, i);
            if (profile_process_of(profile, sample)->collector == import->collector)
                sample->stack = pruned(&(Pruner){import, verdicts}, sample->stack);
        }
    }
}

/* Charges allocations to the user's own code, past the standard libraries that made them. */
#include "profile/breakdown.h"

#include "base/containers.h"

#include <string.h>

#define RUNTIME_MODULES                                                                         \
    "^(ld-|ld64\\.|lib(c|m|dl|rt|pthread|gcc_s|stdc\\+\\+|c\\+\\+(abi)?|gfortran|gomp|i?omp5?)" \
    "[.-])"
#define RUNTIME_FUNCTIONS "^(std::|__gnu_cxx::|__cxxabiv1::|__cxa_|_gfortran_|_start$|strn?dup$)"
#define RUNTIME_HEADERS "/include/([^/]+/)?(c\\+\\+|bits)/"

typedef struct {
    GRegex *modules, *functions, *headers;
    GHashTable *verdicts; /* Frame -> whether it is the user's */
    GHashTable *indices;  /* Frame, for its line -> index in sites, plus 1 */
    GArray *sites;
    guint column; /* that is being added up */
    guint64 totals[SITE_METRICS];
} Finder;

static gboolean is_users(Finder *finder, const Frame *frame)
{
    gpointer verdict;
    if (g_hash_table_lookup_extended(finder->verdicts, frame, NULL, &verdict))
        return GPOINTER_TO_INT(verdict);
    const Module *module = frame->location->module;
    gboolean users = module && !g_regex_match(finder->modules, module->name, 0, NULL) &&
                     !g_regex_match(finder->functions, frame->name, 0, NULL) &&
                     !(frame->file && g_regex_match(finder->headers, frame->file, 0, NULL));
    g_hash_table_insert(finder->verdicts, (gpointer)frame, GINT_TO_POINTER(users));
    return users;
}

static const Frame *site_frame(Finder *finder, const GPtrArray *frames)
{
    for (guint i = frames->len; i-- > 0;)
        if (is_users(finder, frames->pdata[i]))
            return frames->pdata[i];
    return frames->pdata[frames->len - 1];
}

guint site_hash(gconstpointer data)
{
    const Frame *frame = data;
    return wide_hash(frame->name) + frame->line;
}

gboolean site_equal(gconstpointer left, gconstpointer right)
{
    const Frame *a = left, *b = right;
    return a->name == b->name && a->file == b->file && a->line == b->line &&
           a->location->module == b->location->module;
}

static void add_stack(G_GNUC_UNUSED guint32 stack, const GPtrArray *frames, Weight weight,
                      gpointer data)
{
    Finder *finder = data;
    const Frame *frame = site_frame(finder, frames);
    guint index = lookup_uint(finder->indices, frame);
    if (!index) {
        index = g_array_append_vals(finder->sites, &(Site){.frame = frame}, 1)->len;
        g_hash_table_insert(finder->indices, (gpointer)frame, GUINT_TO_POINTER(index));
    }
    Site *site = &g_array_index(finder->sites, Site, index - 1);
    weight_add(&site->weights[finder->column], weight);
    finder->totals[finder->column] += weight.value;
}

static double importance(const Finder *finder, const Site *site)
{
    double share = 0;
    for (guint i = 0; i < SITE_METRICS; i++)
        share = MAX(share, (double)site->weights[i].value / MAX(finder->totals[i], 1));
    return share;
}

static int by_importance(gconstpointer a, gconstpointer b, gpointer finder)
{
    return COMPARE(importance(finder, b), importance(finder, a));
}

GArray *breakdown_sites(Query *query, const Metric *const *metrics, guint count)
{
    g_autoptr(GRegex) modules = g_regex_new(RUNTIME_MODULES, G_REGEX_RAW, 0, NULL);
    g_autoptr(GRegex) functions = g_regex_new(RUNTIME_FUNCTIONS, G_REGEX_RAW, 0, NULL);
    g_autoptr(GRegex) headers = g_regex_new(RUNTIME_HEADERS, G_REGEX_RAW, 0, NULL);
    g_autoptr(GHashTable) verdicts = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) indices = g_hash_table_new(site_hash, site_equal);
    Finder finder = {
        .modules = modules,
        .functions = functions,
        .headers = headers,
        .verdicts = verdicts,
        .indices = indices,
        .sites = g_array_new(FALSE, FALSE, sizeof(Site)),
    };
    for (; finder.column < count; finder.column++)
        query_each_stack(query, metrics[finder.column], add_stack, &finder);
    g_array_sort_with_data(finder.sites, by_importance, &finder);
    return finder.sites;
}

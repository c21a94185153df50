/* The job's threads wait for cores, and neither their mean number nor a quota says why. */
#include "analysis/measures/nodes.h"
#include "analysis/rules/rules.h"

/* Of the time in which they could run. Daemons and Assay itself take a few percent. */
#define LEAST_WAIT 0.2

/* Ranks wait for each other, so one that is held up holds up all. */
static const JobNode *most_starved(const GPtrArray *nodes)
{
    const JobNode *worst = NULL;
    foreach(const JobNode, node, nodes)
        if (node->no_core >= LEAST_LOSS_NS * MAX(node_demand(node), 1) &&
            node_wait_share(node) >= (worst ? node_wait_share(worst) : LEAST_WAIT))
            worst = node;
    return worst;
}

static gboolean can_crowd_itself(const JobNode *node)
{
    return node->cores && node->threads > node->cores &&
           (node->collectors->len == 1 || node->knows_which_cores);
}

/* A job with a crowded phase and a calm one, such as a build, waits on an idle machine too. */
static const JobNode *crowd_around(const JobNode *node, const GPtrArray *hosts)
{
    if (can_crowd_itself(node))
        return node;
    foreach(const JobNode, host, hosts)
        if (g_ptr_array_find(host->collectors, node_first(node), NULL) && can_crowd_itself(host))
            return host;
    return NULL;
}

static void describe(Study *study, const JobNode *node, const JobNode *crowd, Finding *finding)
{
    const char *wait =
        say(study, "Its threads waited for %s in all", say_time(study, node->no_core));
    if (!crowd) {
        finding->evidence = say(study, "%s, while other work ran.", wait);
        finding->advice = "Give it cores of its own (srun --exclusive), and check how it is bound.";
        return;
    }
    finding->evidence = say(study, "%s, for each other or for other work.", wait);
    finding->advice = say(study,
                          "It has %s: run no more threads or processes than that at once, or give "
                          "it cores of its own (srun --exclusive).",
                          say_count(study, crowd->cores, "core"));
}

gboolean find_no_core(Study *study, Finding *finding)
{
    if (!study->has_all_stacks || !study_has_enough_work(study) || has_died(study) ||
        found_by(study, find_too_many_threads) || found_by(study, find_cpu_quota))
        return FALSE;
    g_autoptr(GPtrArray) hosts = nodes_of(study, NODE_BY_HOST);
    g_autoptr(GPtrArray) ranks = nodes_of(study, NODE_BY_COLLECTOR);
    const JobNode *node = most_starved(hosts);
    if (!node && !(node = most_starved(ranks)))
        return FALSE;
    finding->title = say(study, "%s had no core for %s of the time in which it could run.",
                         say_node(study, node), say_share(study, node_wait_share(node)));
    describe(study, node, crowd_around(node, hosts), finding);
    cost_share_of_run(study, finding, MIN(node_demand(node), 1) * node_wait_share(node));
    finding->rank = node->collectors->len == 1 ? node_first(node)->rank : NO_RANK;
    return TRUE;
}

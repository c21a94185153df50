/* Tarjan's algorithm, with a stack of its own, since call graphs can be too deep for recursion. */
#include "base/cycles.h"

#define OPEN G_MAXUINT32

typedef struct {
    guint32 next_arc;      /* index plus 1 of the next one to follow; 0 at the end */
    guint32 visit, lowest; /* from 1; the earliest open visit that it leads back to */
} Node;

guint32 *cycles_find(guint32 count, const GArray *arcs)
{
    const Arc *arc = (const Arc *)arcs->data;
    g_autofree Node *nodes = g_new0(Node, count + 1);
    g_autofree guint32 *arc_after = g_new(guint32, arcs->len + 1);
    for (guint32 i = 0; i < arcs->len; i++) {
        arc_after[i] = nodes[arc[i].from].next_arc;
        nodes[arc[i].from].next_arc = i + 1;
    }

    guint32 *component = g_new0(guint32, count + 1);
    g_autofree guint32 *path = g_new0(guint32, count + 1), *open = g_new0(guint32, count + 1);
    guint32 visits = 0, components = 0, depth = 0, open_count = 0;
    for (guint32 root = 0; root < count; root++) {
        if (!nodes[root].visit)
            path[depth++] = root;
        while (depth) {
            guint32 at = path[depth - 1];
            Node *node = &nodes[at];
            if (!node->visit) {
                node->visit = node->lowest = ++visits;
                component[at] = OPEN;
                open[open_count++] = at;
            }
            if (node->next_arc) {
                guint32 to = arc[node->next_arc - 1].to;
                if (!nodes[to].visit) {
                    path[depth++] = to;
                    continue;
                }
                if (component[to] == OPEN)
                    node->lowest = MIN(node->lowest, nodes[to].lowest);
                node->next_arc = arc_after[node->next_arc - 1];
                continue;
            }
            depth--;
            if (node->lowest != node->visit)
                continue;
            while (component[at] == OPEN)
                component[open[--open_count]] = components;
            components++;
        }
    }
    return component;
}

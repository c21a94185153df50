#include "top/scene.h"

#include "base/containers.h"

Scene *scene_new(void)
{
    Scene *scene = g_new0(Scene, 1);
    scene->processes = scene->threads = scene->cpu = scene->memory = scene->capacity = NAN;
    scene->notes = g_ptr_array_new_with_free_func(g_free);
    return scene;
}

void scene_free(Scene *scene)
{
    for (PaneId pane = 0; pane < PANE_COUNT; pane++)
        g_clear_pointer(&scene->tables[pane], table_unref);
    g_ptr_array_unref(scene->notes);
    g_free(scene->subject);
    g_free(scene->status);
    g_free(scene);
}

void scene_note(Scene *scene, const char *note)
{
    if (!g_ptr_array_find_with_equal_func(scene->notes, note, g_str_equal, NULL))
        g_ptr_array_add(scene->notes, g_strdup(note));
}

void scene_merge(Scene *scene, const Scene *other)
{
    for (PaneId pane = 0; pane < PANE_COUNT; pane++) {
        if (!other->tables[pane])
            continue;
        g_clear_pointer(&scene->tables[pane], table_unref);
        scene->tables[pane] = table_ref(other->tables[pane]);
    }
    foreach(const char, note, other->notes)
        scene_note(scene, note);
}

#include "fuzz.h"

char *scratch_file(const char *name, const guint8 *bytes, gsize size)
{
    static char *folder;
    if (!folder)
        folder = g_dir_make_tmp("assay-fuzz-XXXXXX", NULL);
    char *path = g_build_filename(folder, name, NULL);
    g_assert_true(g_file_set_contents_full(path, (const char *)bytes, size,
                                           G_FILE_SET_CONTENTS_NONE, 0600, NULL));
    return path;
}

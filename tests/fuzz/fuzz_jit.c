/* A JIT's /tmp/perf-PID.map, under this process's own number. */
#include "collect/journal/jit_map.h"
#include "fuzz.h"

#include <fcntl.h>
#include <unistd.h>

#define ADDRESS_COUNT 16

int LLVMFuzzerTestOneInput(const guint8 *bytes, gsize size)
{
    g_autofree char *path = g_strdup_printf("/tmp/perf-%d.map", getpid());
    g_assert_true(g_file_set_contents_full(path, (const char *)bytes, size,
                                           G_FILE_SET_CONTENTS_NONE, 0600, NULL));
    g_autoptr(Writer) writer = writer_new(open("/dev/null", O_WRONLY | O_CLOEXEC));
    JitMap *map = jit_map_new(1);
    for (guint64 i = 0; i < ADDRESS_COUNT; i++)
        jit_map_want(map, (guint64)1 << 4 * i);
    jit_map_read(map, &(Viewpoint){.own_pid = getpid()}, writer, 0, size % 2 != 0);
    jit_map_free(map);
    unlink(path);
    return 0;
}

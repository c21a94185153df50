/* An ELF file: its symbols, stubs, unwind entries, line programs and scopes. */
#include "fuzz.h"
#include "symbols/binary.h"

/* Of the seeds. */
#define CODE_START 0x1000
#define ADDRESS_COUNT 128
#define STRIDE 7

static void check_frames(G_GNUC_UNUSED gsize index, const SourceFrame *frames, gsize count,
                         gpointer found)
{
    g_assert_cmpuint(count, >, 0);
    for (gsize i = 0; i < count; i++)
        g_assert_true(frames[i].name && frames[i].full_name && frames[i].linkage_name);
    ++*(gsize *)found;
}

int LLVMFuzzerTestOneInput(const guint8 *bytes, gsize size)
{
    g_autofree char *path = scratch_file("binary", bytes, size);
    g_autoptr(Binary) binary = binary_open(&(BinaryIdentity){.path = path}, NULL, NULL);
    if (!binary)
        return 0;
    guint64 addresses[ADDRESS_COUNT];
    for (gsize i = 0; i < ADDRESS_COUNT; i++)
        addresses[i] = CODE_START + STRIDE * i;
    gsize found = 0;
    binary_resolve(binary, addresses, ADDRESS_COUNT, check_frames, &found);
    g_assert_cmpuint(found, ==, ADDRESS_COUNT);
    return 0;
}

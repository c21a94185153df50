/* Without libFuzzer, a target runs the files that it is given: for a debugger. */
#include "fuzz.h"

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        g_autofree char *bytes = NULL;
        gsize size;
        g_assert_true(g_file_get_contents(argv[i], &bytes, &size, NULL));
        LLVMFuzzerTestOneInput((const guint8 *)bytes, size);
    }
    return 0;
}

#include "symbols/mini_debug.h"

#include "base/error.h"

#include <lzma.h>

/* Those of the largest browsers have a tenth of this. */
#define LARGEST_MIB 512
#define LARGEST ((gsize)LARGEST_MIB << 20)

static GByteArray *unpack(Cursor packed)
{
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    lzma_stream stream = {.next_in = packed.at, .avail_in = cursor_left(&packed)};
    lzma_ret result = lzma_stream_decoder(&stream, LARGEST, 0);
    while (result == LZMA_OK && stream.total_out < LARGEST) {
        g_byte_array_set_size(bytes, MIN(2 * stream.total_out + 4096, LARGEST));
        stream.next_out = bytes->data + stream.total_out;
        stream.avail_out = bytes->len - stream.total_out;
        result = lzma_code(&stream, LZMA_FINISH);
    }
    g_byte_array_set_size(bytes, stream.total_out);
    lzma_end(&stream);
    return result == LZMA_STREAM_END ? g_steal_pointer(&bytes) : NULL;
}

ElfFile *mini_debug_open(const ElfFile *binary, GError **error)
{
    Elf_Scn *section = elf_file_section(binary, ".gnu_debugdata");
    if (!section)
        return NULL;
    GByteArray *bytes = unpack(elf_section_bytes(section));
    gsize size = bytes ? bytes->len : 0;
    ElfFile *file =
        bytes ? elf_file_take(binary->path, (char *)g_byte_array_free(bytes, FALSE), size, NULL)
              : NULL;
    if (!file)
        fail(error, ERROR_INPUT,
             "the MiniDebugInfo in %s is damaged, or over %d MiB; install its debug file",
             binary->path, LARGEST_MIB);
    return file;
}

/* The bytes around records, shared by writer and reader. recording.proto describes them. */
#pragma once

#include <glib.h>
#include <stddef.h>
#include <zlib.h>

#define RECORDING_VERSION 1
#define RECORDING_MAGIC "ASSAYREC"
#define RECORD_MARK "\xa5\x5a\xc3\x1e"
#define RECORD_MAX_LENGTH (256u << 20)

typedef struct {
    char magic[8];
    guint32 version;
    guint32 checksum;
} FileHeader;

typedef struct {
    char mark[4];
    guint32 length;
    guint32 length_checksum;
    guint32 body_checksum;
} RecordHeader;

G_STATIC_ASSERT(G_BYTE_ORDER == G_LITTLE_ENDIAN);

static inline guint32 checksum_of(const void *bytes, gsize size)
{
    return crc32(0, bytes, size);
}

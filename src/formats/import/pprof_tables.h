/* All of a profile.proto but its samples: what they refer to may come after them. */
#pragma once

#include "formats/import/mappings.h"
#include "formats/import/wire.h"
#include "pprof.pb-c.h"

/* The fields of the outermost message. */
typedef enum {
    FIELD_SAMPLE_TYPE = 1,
    FIELD_SAMPLE,
    FIELD_MAPPING,
    FIELD_LOCATION,
    FIELD_FUNCTION,
    FIELD_STRING,
    FIELD_DROPPED_FRAMES,
    FIELD_KEPT_FRAMES,
    FIELD_START,
    FIELD_DURATION,
    FIELD_PERIOD_TYPE,
    FIELD_PERIOD,
    FIELD_COMMENT,
    FIELD_DEFAULT_TYPE,
    FIELD_COUNT,
} Field;

typedef struct {
    Import *import;
    const guint8 *bytes;
    gsize size;
    guint64 numbers[FIELD_COUNT]; /* the fields that are one number */
    GPtrArray *sample_types;
    Pprof__ValueType *period_type; /* or NULL */
    /* Private. */
    GPtrArray *strings;
    GHashTable *functions, *mapping_indexes, *locations;
    Mappings *mappings;
} Tables;

/* Whether the outermost message can have this field. */
gboolean pprof_field_fits(const WireField *field);

/* Reads the rest of the import's source, which must not be read again while the tables live. */
void tables_read(Tables *tables, Import *import);
void tables_clear(Tables *tables);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Tables, tables_clear)

/*
 * Unpacks the next message of that field from `*offset` on, for protobuf_c_message_free_unpacked().
 * NULL at the end or at a fault.
 */
gpointer tables_next(const Tables *tables, gsize *offset, Field field,
                     const ProtobufCMessageDescriptor *descriptor);

/* These leave a fault in the source if there is no such entry. */
const char *tables_string(const Tables *tables, guint64 index);
guint32 tables_location(const Tables *tables, guint64 id);

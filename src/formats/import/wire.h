/* Steps over the fields of a protobuf message, so that a fault has an offset. */
#pragma once

#include <glib.h>

typedef enum {
    WIRE_NUMBER = 0,
    WIRE_8_BYTES = 1,
    WIRE_BYTES = 2,
    WIRE_4_BYTES = 5,
} WireType;

typedef struct {
    guint64 number;
    WireType type;
    guint64 value;       /* for WIRE_BYTES, their count */
    const guint8 *bytes; /* for WIRE_BYTES */
} WireField;

typedef enum {
    WIRE_WHOLE,
    WIRE_CUT,
    WIRE_DAMAGED,
} WireResult;

static inline WireResult wire_number(const guint8 **at, const guint8 *end, guint64 *number)
{
    *number = 0;
    for (guint shift = 0; shift < 64; shift += 7) {
        if (*at == end)
            return WIRE_CUT;
        *number |= (guint64)(**at & 0x7f) << shift;
        if (*(*at)++ < 0x80)
            return WIRE_WHOLE;
    }
    return WIRE_DAMAGED;
}

static inline WireResult wire_field(const guint8 **at, const guint8 *end, WireField *field)
{
    guint64 key;
    WireResult result = wire_number(at, end, &key);
    *field = (WireField){.number = key >> 3, .type = key & 7};
    if (result == WIRE_WHOLE && (field->type == WIRE_NUMBER || field->type == WIRE_BYTES))
        result = wire_number(at, end, &field->value);
    else if (field->type == WIRE_8_BYTES || field->type == WIRE_4_BYTES)
        field->value = field->type == WIRE_8_BYTES ? 8 : 4;
    else if (result == WIRE_WHOLE)
        return WIRE_DAMAGED;
    if (result != WIRE_WHOLE || field->type == WIRE_NUMBER)
        return result;
    if (field->value > (guint64)(end - *at))
        return WIRE_CUT;
    field->bytes = *at;
    *at += field->value;
    return WIRE_WHOLE;
}

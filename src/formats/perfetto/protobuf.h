/* Protocol Buffers' wire format, without a schema. */
#pragma once

#include "base/buf.h"
#include "base/number.h"

typedef enum { WIRE_VARINT = 0, WIRE_FIXED64 = 1, WIRE_BYTES = 2, WIRE_FIXED32 = 5 } WireType;

/* Room for a tag and a varint, or a tag and a length. */
#define PROTO_FIELD_ROOM ((size_t)16)

typedef struct {
    uint32_t number;
    WireType type;
    uint64_t value; /* 0 for WIRE_BYTES */
    Str bytes;      /* empty for any other type */
} ProtoField;

/* Takes a varint, which may be padded, off `rest`. False if it is cut off or over ten bytes long. */
static inline bool proto_take_varint(Str *rest, uint64_t *value) {
    if (LIKELY(rest->len && !(rest->at[0] & 128))) {
        *value = (uint64_t)rest->at[0];
        *rest = str_from(*rest, 1);
        return true;
    }
    *value = 0;
#pragma GCC unroll 10
    for (size_t i = 0; i < 10; i++) {
        if (i == rest->len)
            break;
        *value |= (uint64_t)(rest->at[i] & 127) << 7 * i;
        if (!(rest->at[i] & 128)) {
            *rest = str_from(*rest, i + 1);
            return true;
        }
    }
    return false;
}

/* Takes the next field off a message. False at its end, or at a malformed field, which stays in `rest`. */
static inline bool proto_next(Str *rest, ProtoField *field) {
    Str at = *rest;
    uint64_t tag = 0, size = 0;
    if (!proto_take_varint(&at, &tag) || tag < 8 || tag > UINT32_MAX)
        return false;
    *field = (ProtoField){(uint32_t)(tag >> 3), (WireType)(tag & 7), 0, STR("")};
    switch (field->type) {
    case WIRE_VARINT:
        if (!proto_take_varint(&at, &field->value))
            return false;
        break;
    case WIRE_BYTES:
        if (!proto_take_varint(&at, &size) || size > at.len)
            return false;
        field->bytes = str_head(at, (size_t)size);
        break;
    case WIRE_FIXED64:
        if ((size = 8) > at.len)
            return false;
        field->value = load_little_endian(at.at);
        break;
    case WIRE_FIXED32:
        if ((size = 4) > at.len)
            return false;
        for (size_t i = 0; i < size; i++)
            field->value |= (uint64_t)(unsigned char)at.at[i] << 8 * i;
        break;
    default: return false;
    }
    *rest = str_from(at, (size_t)size);
    return true;
}

/* The last field with this number. Its `number` is 0, and its `bytes.at` NULL, if there is none. */
static inline ProtoField proto_find(Str message, uint32_t number) {
    ProtoField found = {0};
    for (ProtoField field; proto_next(&message, &field);)
        if (field.number == number)
            found = field;
    return found;
}

/* Whether it is made of whole fields. Nested messages are not looked into. */
static inline bool proto_is_message(Str message) {
    for (ProtoField field; proto_next(&message, &field);) {
    }
    return !message.len;
}

static inline double proto_double(uint64_t bits) {
    double value = 0;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline uint64_t proto_double_bits(double value) {
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* Each of these writes at `to`, where the caller has made room, and returns the end of what it wrote. */

static inline char *proto_put_varint(char *to, uint64_t value) {
    for (; value > 127; value >>= 7)
        *to++ = (char)(value | 128);
    *to = (char)value;
    return to + 1;
}

static inline char *proto_put_int(char *to, uint32_t number, uint64_t value) {
    return proto_put_varint(proto_put_varint(to, number << 3 | WIRE_VARINT), value);
}

static inline char *proto_put_double(char *to, uint32_t number, double value) {
    to = proto_put_varint(to, number << 3 | WIRE_FIXED64);
    for (int shift = 0; shift < 64; shift += 8)
        *to++ = (char)(proto_double_bits(value) >> shift);
    return to;
}

static inline char *proto_put_bytes(char *to, uint32_t number, Str bytes) {
    to = proto_put_varint(proto_put_varint(to, number << 3 | WIRE_BYTES), bytes.len);
    return bytes.len ? mempcpy(to, bytes.at, bytes.len) : to;
}

/* Begins a nested message. Give what it returns to proto_close() as `body`. */
static inline char *proto_open(char *to, uint32_t number) {
    return proto_put_varint(to, number << 3 | WIRE_BYTES) + 1;
}

/* Writes the length before the message, which moves up if that takes more than a byte. */
static inline char *proto_close(char *body, char *end) {
    size_t length = (size_t)(end - body), extra = 0;
    for (size_t rest = length; rest > 127; rest >>= 7)
        extra++;
    if (extra)
        memmove(body + extra, body, length);
    proto_put_varint(body - 1, length);
    return end + extra;
}

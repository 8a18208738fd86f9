/* Protocol Buffers' wire format, without a schema. Every text that is read here must be followed by PADDING. */
#pragma once

#include "base/buf.h"
#include "base/number.h"

typedef enum { WIRE_VARINT = 0, WIRE_FIXED64 = 1, WIRE_BYTES = 2, WIRE_FIXED32 = 5 } WireType;

#define ALWAYS_INLINE __attribute__((always_inline)) inline

/* Room for a tag and a varint, or a tag and a length. */
#define PROTO_FIELD_ROOM ((size_t)16)

typedef struct {
    uint32_t number;
    WireType type;
    uint64_t value; /* 0 for WIRE_BYTES */
    Str bytes;      /* empty for any other type */
} ProtoField;

/* Reads a varint, which may be padded, without regard to where its text ends. Returns its length, or 0 if it is over
 * ten bytes long. */
static ALWAYS_INLINE size_t proto_get_varint(const char *at, uint64_t *value) {
    uint64_t sum = (unsigned char)at[0];
    *value = sum;
    if (LIKELY(sum < 128))
        return 1;
#pragma GCC unroll 9
    for (size_t i = 1; i < 10; i++) {
        /* Taking 1 off this byte clears the top bit of the one before it, which said that more follow. */
        uint64_t byte = (unsigned char)at[i];
        *value = sum += (byte - 1) << 7 * i;
        if (byte < 128)
            return i + 1;
    }
    return 0;
}

/* Takes a varint off `rest`. False if it is cut off or over ten bytes long. */
static inline bool proto_take_varint(Str *rest, uint64_t *value) {
    size_t length = rest->len ? proto_get_varint(rest->at, value) : 0;
    if (!length || length > rest->len)
        return false;
    *rest = str_from(*rest, length);
    return true;
}

/* proto_next() for any field. `rest` is not empty. Returns the field's length, or 0 if it is malformed. */
size_t proto_get_field(Str rest, ProtoField *field);

/* Takes the next field off a message. False at its end, or at a malformed field, which stays in `rest`. Varints and
 * short texts whose tag is one byte are read in line, since nearly all fields are such. */
static ALWAYS_INLINE bool proto_next(Str *rest, ProtoField *field) {
    if (!rest->len)
        return false;
    const unsigned char *at = (const unsigned char *)rest->at;
    size_t tag = at[0], length = 0;
    if (LIKELY((tag & 0x87) == WIRE_VARINT && tag)) {
        *field = (ProtoField){(uint32_t)tag >> 3, WIRE_VARINT, 0, STR("")};
        if (!(length = proto_get_varint(rest->at + 1, &field->value)))
            return false;
        length++;
    } else if (LIKELY((tag & 0x87) == WIRE_BYTES && tag >= 8 && at[1] < 128)) {
        *field = (ProtoField){(uint32_t)tag >> 3, WIRE_BYTES, 0, {rest->at + 2, at[1]}};
        length = 2 + (size_t)at[1];
    } else {
        /* Passing `field` itself would keep it out of the registers in the cases above too. */
        ProtoField other;
        if (!(length = proto_get_field(*rest, &other)))
            return false;
        *field = other;
    }
    if (UNLIKELY(length > rest->len))
        return false;
    *rest = (Str){rest->at + length, rest->len - length};
    return true;
}

/* The last field with this number. Its `number` is 0, and its `bytes.at` NULL, if there is none. */
ProtoField proto_find(Str message, uint32_t number);
/* Whether it is made of whole fields. Nested messages are not looked into. */
bool proto_is_message(Str message);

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

/* The same without a loop, for long values such as times. It touches at least eight bytes. */
static inline char *proto_put_long_varint(char *to, uint64_t value) {
    if (UNLIKELY(value >> 56))
        return proto_put_varint(to, value);
    uint64_t word = (value & 0xfffffff) | (value >> 28) << 32;
    word = (word & 0x00003fff00003fffU) | (word & 0x0fffc0000fffc000U) << 2;
    word = (word & 0x007f007f007f007fU) | (word & 0x3f803f803f803f80U) << 1;
    unsigned last = (63 - (unsigned)__builtin_clzll(word | 1)) / 8;
    word |= 0x8080808080808080U & (((uint64_t)1 << 8 * last) - 1);
    word = load_little_endian((const char *)&word);
    memcpy(to, &word, sizeof word);
    return to + last + 1;
}

static inline char *proto_put_int(char *to, uint32_t number, uint64_t value) {
    to = proto_put_varint(to, number << 3 | WIRE_VARINT);
    return value < 128 ? proto_put_varint(to, value) : proto_put_long_varint(to, value);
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
    if (LIKELY(length < 128)) {
        body[-1] = (char)length;
        return end;
    }
    for (size_t rest = length; rest > 127; rest >>= 7)
        extra++;
    memmove(body + extra, body, length);
    proto_put_varint(body - 1, length);
    return end + extra;
}

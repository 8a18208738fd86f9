#include "formats/perfetto/protobuf.h"

size_t proto_get_field(Str rest, ProtoField *field) {
    Str at = rest;
    uint64_t tag = 0, size = 0;
    if (!proto_take_varint(&at, &tag) || tag < 8 || tag > UINT32_MAX)
        return 0;
    *field = (ProtoField){(uint32_t)(tag >> 3), (WireType)(tag & 7), 0, STR("")};
    if (field->type == WIRE_FIXED64 || field->type == WIRE_FIXED32) {
        size = field->type == WIRE_FIXED64 ? 8 : 4;
        field->value = load_little_endian(at.at) & UINT64_MAX >> (64 - 8 * size);
    } else if (field->type == WIRE_BYTES && proto_take_varint(&at, &size)) {
        field->bytes = str_head(at, (size_t)size);
    } else if (field->type != WIRE_VARINT || !proto_take_varint(&at, &field->value)) {
        return 0;
    }
    return size > at.len ? 0 : rest.len - at.len + (size_t)size;
}

ProtoField proto_find(Str message, uint32_t number) {
    ProtoField found = {0};
    for (ProtoField field; proto_next(&message, &field);)
        if (field.number == number)
            found = field;
    return found;
}

bool proto_is_message(Str message) {
    for (ProtoField field; proto_next(&message, &field);) {
    }
    return !message.len;
}

/* Perfetto traces, from their probe to an output. Most mutations keep the lengths of nested messages right, since a
 * wrong one hides all that follows. */
#include "drive.h"
#include "formats/perfetto/protobuf.h"
#include "fuzz.h"

#define GROWTH 64

static uint64_t below(uint64_t *seed, uint64_t bound) {
    *seed = hash_mix(*seed, 1);
    return *seed % bound;
}

static void add_mutated_bytes(Buf *out, Str bytes) {
    buf_reserve(out, bytes.len + GROWTH);
    uint8_t *start = (uint8_t *)out->at + out->len;
    memcpy(start, bytes.at, bytes.len);
    out->len += LLVMFuzzerMutate(start, bytes.len, bytes.len + GROWTH);
}

/* Appends the message with one field, at any depth, dropped, repeated, renumbered or changed. */
static void add_mutated(Buf *out, Str message, uint64_t *seed) {
    size_t count = 0;
    ProtoField field = {0};
    for (Str rest = message; proto_next(&rest, &field);)
        count++;
    if (!count || !proto_is_message(message)) {
        add_mutated_bytes(out, message);
        return;
    }
    Str from = message, after = message;
    for (uint64_t steps = below(seed, count) + 1; steps; steps--) {
        from = after;
        proto_next(&after, &field);
    }
    Str whole = str_between(from.at, after.at);
    buf_add_str(out, str_between(message.at, from.at));
    uint64_t how = below(seed, 16);
    uint32_t number = how == 2 ? (uint32_t)below(seed, 100) + 1 : field.number;
    if (how < 2) {
        for (uint64_t copies = 2 * how; copies; copies--)
            buf_add_str(out, whole);
    } else if (field.type == WIRE_BYTES) {
        Buf inner = {0};
        add_mutated(&inner, field.bytes, seed);
        buf_commit(out, proto_put_bytes(buf_reserve(out, inner.len + PROTO_FIELD_ROOM), number, buf_str(&inner)));
        buf_free(&inner);
    } else {
        const uint64_t edges[] = {below(seed, 8), INT64_MAX, (uint64_t)INT64_MIN, UINT64_MAX, UINT32_MAX};
        if (how < 8)
            field.value = edges[below(seed, COUNT_OF(edges))];
        else
            LLVMFuzzerMutate((uint8_t *)&field.value, sizeof field.value, sizeof field.value);
        char *to = buf_reserve(out, PROTO_FIELD_ROOM);
        buf_commit(out, field.type == WIRE_VARINT ? proto_put_int(to, number, field.value)
                                                  : proto_put_double(to, number, proto_double(field.value)));
    }
    buf_add_str(out, after);
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed) {
    Str trace = {(const char *)data, size}, name;
    uint64_t state = seed;
    if (size <= CHOICE_BYTES || !below(&state, 8))
        return LLVMFuzzerMutate(data, size, most);
    if (!below(&state, 8)) {
        data[below(&state, CHOICE_BYTES)] = (uint8_t)below(&state, 256);
        return size;
    }
    trace = str_from(trace, CHOICE_BYTES);
    if (!str_split(&trace, '\n', &name) || !trace.len)
        return LLVMFuzzerMutate(data, size, most);
    Buf out = {0};
    buf_add(&out, data, size - trace.len);
    add_mutated(&out, trace, &state);
    size = MIN(out.len, most);
    memcpy(data, out.at, size);
    buf_free(&out);
    return size;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    drive((Str){(const char *)data, size});
    return 0;
}

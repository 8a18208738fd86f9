/* Checks debug annotations and looks up their interned texts. Their values are left for decode.c to spell. */
#include "formats/perfetto/read.h"
#include "model/secrets.h"
#include "syntax/json_text.h"

/* Well within JSON_MAX_DEPTH. */
#define MOST_DEPTH 64

static bool is_within_limits(EventReader *reader, int depth, const Buf *out) {
    if (UNLIKELY(depth >= MOST_DEPTH || out->len > MAX_RECORD_BYTES))
        reader->limit =
            depth >= MOST_DEPTH ? "an annotation is nested over 64 deep" : "an event expands to over 64 MiB";
    return !reader->limit;
}

static bool next_numbered(Str *message, uint32_t number, ProtoField *field) {
    while (proto_next(message, field))
        if (field->number == number)
            return true;
    return false;
}

/* The result lasts until the next call. */
static Str escape(EventReader *reader, Str text) {
    reader->scratch.len = 0;
    json_add_escaped(&reader->scratch, text);
    return buf_str(&reader->scratch);
}

/* Packs a field of a DebugAnnotation that holds no other annotations. */
static ALWAYS_INLINE void pack_leaf(const EventReader *reader, Str key, ProtoField field, Buf *out) {
    switch (field.number) {
    case ARG_UINT: pack_number(out, IN_ARGS, key, HOLDS_UINT, field.value); break;
    case ARG_INT: pack_number(out, IN_ARGS, key, HOLDS_INT, field.value); break;
    case ARG_DOUBLE: pack_number(out, IN_ARGS, key, HOLDS_DOUBLE, field.value); break;
    case ARG_POINTER: pack_number(out, IN_ARGS, key, HOLDS_POINTER, field.value); break;
    case ARG_STRING: pack_text(out, IN_ARGS, key, HOLDS_STRING, field.bytes); break;
    case ARG_JSON: pack_text(out, IN_ARGS, key, HOLDS_JSON, field.bytes); break;
    case ARG_BOOL: pack_text(out, IN_ARGS, key, HOLDS_LITERAL, field.value ? PADDED("true") : PADDED("false")); break;
    case ARG_STRING_ID:
        pack_text(out, IN_ARGS, key, HOLDS_ESCAPED, interned_find(&reader->sequence->arg_strings, field.value)->text);
        break;
    default: pack_text(out, IN_ARGS, key, HOLDS_LITERAL, PADDED("null"));
    }
}

/* Packs a NestedValue, which older producers write for objects and arrays. */
static bool pack_nested(EventReader *reader, Str key, Str message, int depth, Buf *out) {
    static const uint32_t as_annotation[] = {
        [NESTED_INT] = ARG_INT, [NESTED_DOUBLE] = ARG_DOUBLE, [NESTED_BOOL] = ARG_BOOL, [NESTED_STRING] = ARG_STRING};
    uint64_t type = proto_find(message, NESTED_TYPE).value;
    bool ok = is_within_limits(reader, depth, out) && proto_is_message(message), is_object = type == NESTED_IS_OBJECT;
    ProtoField name = {0}, value = {0};
    if (!is_object && type != NESTED_IS_ARRAY) {
        uint32_t number = 0;
        while (!number && proto_next(&message, &value))
            number = value.number < COUNT_OF(as_annotation) ? as_annotation[value.number] : 0;
        value.number = number;
        pack_leaf(reader, key, value, out);
        return ok;
    }
    pack_number(out, IN_ARGS, key, is_object ? HOLDS_OBJECT : HOLDS_ARRAY, 0);
    for (Str names = message; ok && next_numbered(&message, is_object ? NESTED_MEMBER : NESTED_ELEMENT, &value);)
        if (!is_object || (next_numbered(&names, NESTED_KEY, &name) && !names_secret(name.bytes)))
            ok = pack_nested(reader, escape(reader, name.bytes), value.bytes, depth + 1, out);
    pack_number(out, IN_ARGS, STR(""), HOLDS_END, 0);
    return ok;
}

static bool pack_annotations(EventReader *reader, Str fields, uint32_t number, int depth, Buf *out);

static ALWAYS_INLINE bool pack_annotation(EventReader *reader, Str annotation, bool has_key, int depth, Buf *out) {
    ProtoField name = {0}, value = {0};
    Str rest = annotation, key = {0};
    for (ProtoField field; proto_next(&rest, &field);) {
        if (field.number == ARG_NAME_ID || field.number == ARG_NAME)
            name = field;
        else if (field.number <= ARG_ELEMENT || field.number == ARG_STRING_ID)
            value = field;
    }
    if (rest.len || !is_within_limits(reader, depth, out))
        return false;
    if (has_key) {
        const Interned *known =
            name.number == ARG_NAME ? NULL : interned_find(&reader->sequence->arg_names, name.value);
        if (!reader->tracks.merged && (known ? known->is_secret : names_secret(name.bytes)))
            return true;
        key = known ? known->text : escape(reader, name.bytes);
        Tells tells = depth ? TELLS_NOTHING : known ? known->tells : rocm_annotation_tells(key);
        if (tells) {
            reader->told |= 1U << tells;
            reader->tellers[tells] = value;
        }
    }
    if (value.number == ARG_NESTED)
        return pack_nested(reader, key, value.bytes, depth + 1, out);
    if (value.number != ARG_MEMBER && value.number != ARG_ELEMENT) {
        pack_leaf(reader, key, value, out);
        return true;
    }
    pack_number(out, IN_ARGS, key, value.number == ARG_MEMBER ? HOLDS_OBJECT : HOLDS_ARRAY, 0);
    bool ok = pack_annotations(reader, annotation, value.number, depth + 1, out);
    pack_number(out, IN_ARGS, STR(""), HOLDS_END, 0);
    return ok;
}

/* Packs each field with this number as an annotation. */
static bool pack_annotations(EventReader *reader, Str fields, uint32_t number, int depth, Buf *out) {
    for (ProtoField field; proto_next(&fields, &field);)
        if (field.number == number && !pack_annotation(reader, field.bytes, number != ARG_ELEMENT, depth, out))
            return false;
    return true;
}

int64_t args_gpu(const EventReader *reader, Tells which) {
    const ProtoField *value = &reader->tellers[which];
    switch (reader->told >> which & 1 ? value->number : 0) {
    case ARG_INT:
    case ARG_UINT: return MAX((int64_t)value->value, -1);
    case ARG_STRING: return rocm_agent_gpu(value->bytes);
    case ARG_STRING_ID: return rocm_agent_gpu(interned_find(&reader->sequence->arg_strings, value->value)->text);
    default: return -1;
    }
}

bool args_pack(EventReader *reader, Str fields, Buf *out) {
    return (!fields.len || pack_annotations(reader, fields, TE_ARG, 0, out)) && is_within_limits(reader, 0, out);
}

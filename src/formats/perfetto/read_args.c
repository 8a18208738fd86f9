#include "formats/perfetto/read_args.h"

#include "model/input.h"
#include "model/secrets.h"
#include "syntax/json_text.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

/* Well within JSON_MAX_DEPTH. */
#define MOST_DEPTH 64

void json_add_double(Buf *out, double value) {
    char text[DOUBLE_CHARS];
    if (fabs(value) < 1e15 && value == (double)(int64_t)value) {
        buf_add_int(out, (int64_t)value);
        return;
    }
    spell_double(text, value);
    if (isfinite(value))
        buf_add_text(out, text);
    else
        json_add_string(out, str_of(text));
}

/* In valid, minified JSON. */
static bool has_secret_key(Str json) {
    for (size_t i = 0; i < json.len; i++) {
        if (json.at[i] != '"')
            continue;
        size_t begin = ++i;
        while (json.at[i] != '"')
            i += json.at[i] == '\\' ? 2 : 1;
        if (i + 1 < json.len && json.at[i + 1] == ':' && names_secret((Str){json.at + begin, i - begin}))
            return true;
    }
    return false;
}

bool args_check_json(ArgReader *reader, Str text) {
    reader->text.len = reader->copy.len = 0;
    buf_add_str(&reader->text, text);
    reader->scan.at = buf_text(&reader->text);
    reader->scan.copy = buf_reserve(&reader->copy, text.len);
    bool valid = json_scan_portable(&reader->scan) == JSON_OK &&
                 json_skip_space(reader->scan.at) == reader->text.at + reader->text.len;
    reader->copy.len = valid ? reader->scan.length : 0;
    return valid;
}

static void add_json(ArgReader *reader, Str text, Buf *out) {
    if (!args_check_json(reader, text))
        json_add_string(out, text);
    else
        buf_add_str(out,
                    !reader->merged && has_secret_key(buf_str(&reader->copy)) ? STR("null") : buf_str(&reader->copy));
}

static void add_comma(Buf *out) {
    if (out->len && out->at[out->len - 1] != '{' && out->at[out->len - 1] != '[')
        buf_add_char(out, ',');
}

static void add_interned(Buf *out, const Interned *interned) {
    buf_add_char(out, '"');
    buf_add_str(out, interned->text);
    buf_add_char(out, '"');
}

static bool next_numbered(Str *message, uint32_t number, ProtoField *field) {
    while (proto_next(message, field))
        if (field->number == number)
            return true;
    return false;
}

static void add_nested_leaf(Str message, Buf *out) {
    ProtoField field = {0};
    while (proto_next(&message, &field) && (field.number < NESTED_INT || field.number > NESTED_STRING)) {
    }
    switch (field.number) {
    case NESTED_INT: buf_add_int(out, (int64_t)field.value); break;
    case NESTED_DOUBLE: json_add_double(out, proto_double(field.value)); break;
    case NESTED_BOOL: buf_add_text(out, field.value ? "true" : "false"); break;
    case NESTED_STRING: json_add_string(out, field.bytes); break;
    default: buf_add_text(out, "null");
    }
}

static bool add_nested(Str message, int depth, Buf *out) {
    uint64_t type = proto_find(message, NESTED_TYPE).value;
    bool ok = depth < MOST_DEPTH && proto_is_message(message), is_object = type == NESTED_IS_OBJECT;
    if (!is_object && type != NESTED_IS_ARRAY) {
        add_nested_leaf(message, out);
        return ok;
    }
    buf_add_char(out, is_object ? '{' : '[');
    Str keys = message;
    for (ProtoField key, value; ok && next_numbered(&message, is_object ? NESTED_MEMBER : NESTED_ELEMENT, &value);) {
        if (is_object && (!next_numbered(&keys, NESTED_KEY, &key) || names_secret(key.bytes)))
            continue;
        add_comma(out);
        if (is_object) {
            json_add_string(out, key.bytes);
            buf_add_char(out, ':');
        }
        ok = add_nested(value.bytes, depth + 1, out);
    }
    buf_add_char(out, is_object ? '}' : ']');
    return ok;
}

/* ROCm's linking ids go under the keys that rocmerge scopes. */
static Str usual_key(Str name) {
    return str_is(name, "corr_id") ? STR("correlation") : str_is(name, "kernel_id") ? STR("Kernel_ID") : name;
}

/* False, with nothing added, for a secret. */
static inline bool add_key(const ArgReader *reader, const ProtoField *field, int depth, Buf *out) {
    const Interned *interned =
        field->number == ARG_NAME ? NULL : interned_find(&reader->sequence->arg_names, field->value);
    Str name = interned ? interned->text : field->bytes;
    if (!reader->merged && (interned ? interned->is_secret : names_secret(name)))
        return false;
    name = reader->merged || depth ? name : usual_key(name);
    add_comma(out);
    buf_add_char(out, '"');
    if (interned)
        buf_add_str(out, name);
    else
        json_add_escaped(out, name);
    buf_add_str(out, STR("\":"));
    return true;
}

static bool add_annotation(ArgReader *reader, Str annotation, bool named, int depth, Buf *out) {
    ProtoField name = {0}, value = {0}, field;
    Str rest = annotation;
    while (proto_next(&rest, &field)) {
        if (field.number == ARG_NAME_ID || field.number == ARG_NAME)
            name = field;
        else if (field.number <= ARG_ELEMENT || field.number == ARG_STRING_ID)
            value = field;
    }
    if (rest.len || depth >= MOST_DEPTH || out->len > MAX_RECORD_BYTES)
        return false;
    if (!named)
        add_comma(out);
    else if (!add_key(reader, &name, depth, out))
        return true;
    switch (value.number) {
    case ARG_BOOL: buf_add_text(out, value.value ? "true" : "false"); break;
    case ARG_UINT: buf_commit(out, put_uint(buf_reserve(out, INT_CHARS), value.value)); break;
    case ARG_INT: buf_add_int(out, (int64_t)value.value); break;
    case ARG_DOUBLE: json_add_double(out, proto_double(value.value)); break;
    case ARG_STRING: json_add_string(out, value.bytes); break;
    case ARG_STRING_ID: add_interned(out, interned_find(&reader->sequence->arg_strings, value.value)); break;
    case ARG_POINTER: buf_printf(out, "\"0x%" PRIx64 "\"", value.value); break;
    case ARG_JSON: add_json(reader, value.bytes, out); break;
    case ARG_NESTED: return add_nested(value.bytes, depth + 1, out);
    case ARG_MEMBER:
    case ARG_ELEMENT:
        buf_add_char(out, value.number == ARG_MEMBER ? '{' : '[');
        while (next_numbered(&annotation, value.number, &field))
            if (!add_annotation(reader, field.bytes, value.number == ARG_MEMBER, depth + 1, out))
                return false;
        buf_add_char(out, value.number == ARG_MEMBER ? '}' : ']');
        break;
    default: buf_add_text(out, "null");
    }
    return true;
}

bool args_add(ArgReader *reader, Str annotation, Buf *out) {
    return add_annotation(reader, annotation, true, 0, out);
}

void arg_reader_free(ArgReader *reader) {
    vec_free(&reader->scan.members);
    buf_free(&reader->text);
    buf_free(&reader->copy);
}

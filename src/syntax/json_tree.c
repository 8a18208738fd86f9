#include "syntax/json_tree.h"

static void *allocate(size_t size) {
    return mem_resize(NULL, size);
}

/* Otherwise a document that there is no memory for would pass for one that does not parse. */
__attribute__((constructor)) static void check_allocations(void) {
    json_set_alloc_funcs(allocate, free);
}

json_t *tree_string(Str text) {
    Buf valid = {0};
    while (text.len) {
        size_t length = utf8_length(text);
        buf_add_str(&valid, length ? str_head(text, length) : STR("\xef\xbf\xbd"));
        text = str_from(text, MAX(length, 1));
    }
    json_t *string = json_stringn(buf_str(&valid).at, valid.len);
    buf_free(&valid);
    return string;
}

void tree_append(json_t *array, json_t *value) {
    if (json_array_append_new(array, value))
        mem_exhausted();
}

void tree_set(json_t *object, const char *key, json_t *value) {
    if (json_object_set_new(object, key, value))
        mem_exhausted();
}

static int add_text(const char *text, size_t length, void *out) {
    buf_add(out, text, length);
    return 0;
}

void tree_dump(json_t *value, bool indented, Buf *out) {
    if (json_dump_callback(value, add_text, out,
                           JSON_ENCODE_ANY | (indented ? JSON_INDENT(2) | JSON_REAL_PRECISION(9) : JSON_COMPACT)))
        mem_exhausted();
    json_decref(value);
}

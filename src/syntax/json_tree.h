/* Small JSON documents, by jansson. A failed allocation ends the run, as elsewhere. */
#pragma once

#include "base/buf.h"

#include <jansson.h>

/* Any bytes: those that are not UTF-8 become U+FFFD. */
json_t *tree_string(Str text);

/* These take over `value`. */
void tree_append(json_t *array, json_t *value);
void tree_set(json_t *object, const char *key, json_t *value);
void tree_dump(json_t *value, bool indented, Buf *out);

/* These give 0, or an empty text, for what is missing or of another type. */
static inline int64_t tree_number_at(const json_t *object, const char *key) {
    return json_integer_value(json_object_get(object, key));
}

static inline const char *tree_text(const json_t *value) {
    return json_is_string(value) ? json_string_value(value) : "";
}

static inline Str tree_text_at(const json_t *object, const char *key) {
    return str_of(tree_text(json_object_get(object, key)));
}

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

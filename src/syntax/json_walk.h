/* Steps through JSON without checking or copying it. Safe on any bytes: what is not JSON ends the walk or is not found.
 * Values are given as they are spelled. */
#pragma once

#include "base/arena.h"

/* The length of the value that starts `text`, or 0 if there is none or it may go on past the end. */
size_t json_value_length(Str text);

/* Take the next member off an object, or the next item off an array. `rest` starts as all of it. */
bool json_next_member(Str *rest, Str *key, Str *value);
bool json_next_item(Str *rest, Str *value);

/* The value at a path of keys, such as "id.handle". Empty if there is none. */
Str json_find(Str object, const char *path);

/* A string's text, unescaped into `arena` if need be; any other value as it is. */
Str json_plain(Str value, Arena *arena);

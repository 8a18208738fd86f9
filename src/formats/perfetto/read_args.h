/* Perfetto's debug annotations as the members of a JSON object. */
#pragma once

#include "formats/perfetto/sequence.h"
#include "syntax/json_scan.h"

typedef struct {
    const Sequence *sequence;
    bool merged; /* rocmerge wrote them, so they are taken as they are */
    JsonScan scan;
    Buf text, copy;
} ArgReader;

/* Appends `"name":value`, after a comma unless `out` is empty or has just opened an object. An annotation that is named
 * like an environment or a command line is left out, at any depth. False if it is malformed or too large. */
bool args_add(ArgReader *reader, Str annotation, Buf *out);

/* Whether the text is one valid JSON value. If so, `reader->copy` holds it, minified. */
bool args_check_json(ArgReader *reader, Str text);

/* With as many digits as tell it from its neighbours. What JSON has no number for becomes a string. */
void json_add_double(Buf *out, double value);
void arg_reader_free(ArgReader *reader);

#pragma once

#include "formats/registry.h"

bool csv_parse_name(Str base, FileName *name);
/* Finds a CSV file's header, dialect and spelling. */
Verdict csv_probe(Input *input, Head *head, Error *error);

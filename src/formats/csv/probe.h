#pragma once

#include "formats/registry.h"

bool csv_parse_name(Str base, FileName *name);
/* Finds a CSV file's header, dialect and spelling. */
Verdict csv_probe(Input *input, Head *head, Error *error);

/* Whether the text is a word such as "Total". */
bool is_label_of_sums(Str text);
/* Sets the `row_of_sums` of a stats file. */
void find_row_of_sums(Input *input, Head *head);

#pragma once

#include "formats/registry.h"

/* The probe hands some traces on to these; see jax.h and labels.h. */
extern const Reader jax_reader, labelled_reader;

bool chrome_parse_name(Str base, FileName *name);
/* Finds where a Chrome trace's events start, and reads its metadata, from its end too. */
Verdict chrome_probe(Input *input, Head *head, Error *error);

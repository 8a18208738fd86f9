#pragma once

#include "model/reader.h"

/* Finds where a Chrome trace's events start, and reads its metadata, from its end too. */
Verdict chrome_probe(Input *input, Head *head, Error *error);

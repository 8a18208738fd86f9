#pragma once

#include "model/reader.h"

/* Finds a CSV file's header, dialect and spelling. */
Verdict csv_probe(Input *input, Head *head, Error *error);

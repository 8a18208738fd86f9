#pragma once

#include "model/reader.h"

/* Finds the file's reader by its content, or the reason to skip it. */
bool reader_probe(Input *input, Head *head, Error *error);

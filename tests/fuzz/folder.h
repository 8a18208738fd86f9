/* A scratch folder, which is the working directory from a write until it is cleared. */
#pragma once

#include "base/buf.h"

/* Starts each file of a fuzzer's input, and is followed by its name and a line feed. */
#define FILE_MARK "==>"

void folder_write(const char *path, Str content);
/* False if there is no such file. */
bool folder_read(const char *path, Buf *content);
/* Writes the files that `input` holds under in/. */
void folder_unpack(Str input);
/* Removes every file. */
void folder_clear(void);

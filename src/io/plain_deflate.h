/* A fast deflate whose bytes depend on nothing but its input. ISA-L's differ from run to run, and zlib is slow. */
#pragma once

#include "base/buf.h"

/* Appends a whole raw deflate stream (RFC 1951) that holds the pieces, one after another. Each is under 4 GiB. */
void plain_deflate(const Str *pieces, size_t count, Buf *out);

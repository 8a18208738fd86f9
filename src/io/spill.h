/* Scratch files in $TMPDIR. They have no name, so none outlives the process. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

typedef struct {
    int fd; /* valid once `open` */
    bool open;
    uint64_t size; /* with what is pending */
    Buf pending;
} Spill;

/* Bytes are written once this many are pending. */
#define SPILL_PIECE ((size_t)256 << 10)

/* All zeros is an empty spill file; the first flush creates it. */
bool spill_add(Spill *spill, Str bytes, Error *error);
bool spill_flush(Spill *spill, Error *error);
/* Appends `length` bytes from `offset` to `out`. Flush first, unless the spill never grew to SPILL_PIECE. */
bool spill_read(const Spill *spill, uint64_t offset, size_t length, Buf *out, Error *error);
/* For a spill that is only used through these two. Writing at its `size` makes it longer. */
bool spill_write_at(Spill *spill, uint64_t offset, Str bytes, Error *error);
bool spill_read_at(const Spill *spill, uint64_t offset, char *to, size_t length, Error *error);
void spill_free(Spill *spill);

/* Writes everything, or sets errno. */
bool write_all(int fd, Str bytes);
bool write_both(int fd, Str first, Str second);

/* The most memory that one source had allocated on any one GPU. PyTorch records its allocator's running total.
 * rocprofv3 records each allocation and each free, which are added up in order of time. */
#pragma once

#include "io/paged.h"
#include "model/record.h"

typedef struct {
    uint64_t address;
    int64_t time, bytes, gpu; /* a free has neither bytes nor a GPU until it is paired with its allocation */
    bool is_free, is_kept;
} MemoryChange;

/* All zeros but for `changes.pages.pager` is empty. */
typedef struct {
    bool has_total;
    int64_t highest_total; /* of PyTorch's */
    PAGED(MemoryChange) changes;
    bool is_unclear; /* an allocation lacks its size, its address or the kind of its agent */
} MemoryUse;

/* Takes any record of the source, built WITH_GPU. `arena` is for scratch. */
void memory_take(MemoryUse *self, const Record *record, Arena *arena);
/* Returns the peak in bytes, or -1 if it is not known, and makes it ready for the next source. */
int64_t memory_end_source(MemoryUse *self);
void memory_free(MemoryUse *self);

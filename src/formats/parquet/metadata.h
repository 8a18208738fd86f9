/* What a Parquet file says about its contents: the headers of pages, and the footer. */
#pragma once

#include "formats/parquet/chunk.h"

#define PARQUET_MAGIC "PAR1"

/* A column of the file. */
typedef struct {
    Str name;
    Storage storage;
    bool is_binary; /* some text of it is not UTF-8 */
    Chunk chunk;    /* of the row group at hand */
} Field;

typedef struct {
    size_t count; /* of values, with nulls */
    size_t size, packed_size;
    PageEncoding encoding;
    bool is_dictionary;
} PageHeader;

void add_page_header(Buf *out, PageHeader header);

/* The footer is its start, an entry for each row group, and its end. A group's chunks lie in order from `offset`. */
void add_footer_start(Buf *out, const Field *fields, size_t count, uint64_t rows, size_t groups);
void add_row_group(Buf *out, const Field *fields, size_t count, uint64_t offset);
void add_footer_end(Buf *out, size_t field_count);

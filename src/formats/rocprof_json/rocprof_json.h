/* What the probe and the reader of rocprofv3's JSON share. */
#pragma once

#include "formats/common/v3_process.h"
#include "formats/common/v3_rows.h"

typedef enum {
    TEXT_KIND,
    TEXT_OPERATION, /* by operation_key() */
    TEXT_AGENT,
    TEXT_COUNTER,
    TEXT_MARKER,      /* by correlation id */
    TEXT_NEW_NAME,    /* of kernels, by external correlation id */
    TEXT_INSTRUCTION, /* by index, as are their comments */
    TEXT_COMMENT,
    TEXT_TABLE_COUNT,
} TextTable;

typedef struct {
    V3Process base;
    Names texts;
    IntMap text_numbers[TEXT_TABLE_COUNT]; /* maps an id to 1 + its number in `texts` */
    IntMap symbol_places;                  /* maps a kernel id to 1 + its index in `symbols` */
    VEC(Value) symbols;
} JsonProcess;

static inline uint64_t operation_key(uint64_t kind, uint64_t operation) {
    return kind << 32 ^ operation;
}

/* Reads an id that may use all 64 bits. False unless `text` is only digits. */
static inline bool parse_handle(Str text, uint64_t *handle) {
    *handle = 0;
    for (size_t i = 0; i < text.len; i++)
        *handle = *handle * 10 + (uint64_t)(text.at[i] - '0');
    return str_all_digits(text);
}

Verdict v3_json_probe(Input *input, Head *head, Error *error);

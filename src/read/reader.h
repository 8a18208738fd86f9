/* One reader for each format. A reader turns bytes into records, and knows nothing of the output. */
#pragma once

#include "model/batch.h"

/* The start of a file, read as far as its probe needs. */
typedef struct {
    Stream stream;
    Buf text;
    Error error; /* why it ends early, if it does */
    Layouts *layouts;
    bool salvage, portable;
} Head;

/* Reads more of the file. False at its end. */
bool head_grow(Head *head);
/* The text so far, without a byte-order mark. */
Str head_text(const Head *head);

typedef enum {
    PROBE_OTHER, /* not this format */
    PROBE_MINE,  /* the Input is filled in, or skipped with a reason */
    PROBE_FAILED,
} Verdict;

struct Reader {
    Verdict (*probe)(Input *input, Head *head, Error *error);
    /* Guesses where the last record of `text` starts; 0 if nowhere. A wrong guess costs only time. */
    size_t (*boundary)(Str text);
    /* Decodes a block that starts at a record. Runs on any thread. */
    void (*decode)(Batch *batch);
};

extern const Reader csv_reader;

/* Finds the file's reader by its content, or the reason to skip it. */
bool reader_probe(Input *input, Head *head, Error *error);

/* An error about the content's byte at `offset`, as "FILE:LINE: what; advice". */
void input_error(const Input *input, uint64_t offset, const char *what, bool salvageable, Error *error);

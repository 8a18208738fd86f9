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
    /* Takes in a batch's `trailer`, in order. True if it holds something that the probe did not see. May be NULL. */
    bool (*learn_trailer)(Input *input, Str trailer, Error *error);
};

extern const Reader chrome_reader, csv_reader;

/* Finds the file's reader by its content, or the reason to skip it. */
bool reader_probe(Input *input, Head *head, Error *error);

/* For a file that should hold records and gives none: an error, or with --salvage, a loss. */
bool input_unreadable(Input *input, const Head *head, const char *what, Error *error);

/* An error about the content's byte at `offset`, as "FILE:LINE: what; advice". */
void input_error(const Input *input, uint64_t offset, const char *what, bool salvageable, Error *error);

/* One reader for each format. A reader turns bytes into records, and knows nothing of the output. */
#pragma once

#include "model/batch.h"
#include "model/file_names.h"

#include <stdatomic.h>

/* The start of a file, read as far as its probe needs. */
typedef struct {
    Stream stream;
    Buf text;
    Error error; /* why it ends early, if it does */
    Layouts *layouts;
    bool salvage, portable;
    const atomic_int *cancelled; /* for a probe that reads far; may be NULL */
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

/* How far a reader that cuts its own blocks has come. */
typedef struct {
    bool begun;
    int64_t next;    /* the reader's own */
    double progress; /* from 0 to 1 */

    /* These are for a file that is read from start to end, as opposed to a container's member. */
    Stream *stream;
    bool is_regrouped; /* the stream holds what `cut` gave in an earlier reading, for one part; see regroup_files() */
    void *state;       /* what the reader keeps from block to block, or NULL */
    void (*free_state)(void *state);
} Cursor;

void cursor_free(Cursor *cursor);

struct Reader {
    /* May give the Input a `container`, whose members then take its place. */
    Verdict (*probe)(Input *input, Head *head, Error *error);
    /* Guesses where the last record of `text` starts; 0 if nowhere. A wrong guess costs only time. */
    size_t (*boundary)(Str text);
    /* In the place of `boundary`, where the input is no stream of text: appends what `decode` needs for the next block
     * to the batch's `in`, and sets `follows`. With FOLLOWS_DAMAGE it also sets the batch's error. Runs in order. */
    void (*cut)(Batch *batch, Cursor *cursor, size_t block_size);
    /* Decodes a block that starts at a record. Runs on any thread. */
    void (*decode)(Batch *batch);
    /* Takes in a batch's `trailer`, in order. True if it holds something that the probe did not see. May be NULL. */
    bool (*learn_trailer)(Input *input, Str trailer, Error *error);

    /* The rest are the quirks of a format's producers. Each may be left out. */

    /* If `base`, a file's name without ".gz" or the like, has the format's extension: says what the name tells, and
     * returns true.
     */
    bool (*parse_name)(Str base, FileName *name);
    /* If the file is an index of others: adds their paths, which may be globs and may start at its folder. */
    Verdict (*list_files)(const Input *input, Names *paths, Error *error);
    /* Each skips files that only repeat others beside them: the first by their names, the second once all are probed.
     */
    void (*skip_before_probing)(const Inputs *inputs);
    void (*skip_after_probing)(const Inputs *inputs);
    /* Draws conclusions from a file's totals, once it has been read to its end. */
    void (*learn_totals)(Input *input);
    /* For a trace that may hold several processes: what tells an event's process, and who the process of a part is. */
    Str (*process_key)(const Event *event);
    void (*describe_process)(Part *part);
    /* For a timeline that rocmerge wrote: fills in a part from the list of sources. False if that lacks `source`. */
    bool (*describe_merged)(const TraceFacts *facts, int64_t source, Part *part);
    bool prefers_dispatches; /* its traces become a table of dispatches unless --table says otherwise */
};

/* All of them, from formats/registry.c. NULL ends the list. */
extern const Reader *const input_formats[];

/* For a file that should hold records and gives none: an error, or with --salvage, a loss. */
bool input_unreadable(Input *input, const Head *head, const char *what, Error *error);

/* An error about the content's byte at `offset`, as "FILE:LINE: what; advice". */
void input_error(const Input *input, uint64_t offset, const char *what, bool salvageable, Error *error);

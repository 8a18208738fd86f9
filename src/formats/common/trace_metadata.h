/* The members of a trace's top-level object, before and after its events. */
#pragma once

#include "model/input.h"
#include "syntax/json_scan.h"

#define METADATA_TOO_DEEP "the metadata is nested over 256 deep, which is the limit"

typedef enum {
    MEMBERS_AT_EVENTS, /* `*at` is past the bracket that opens "traceEvents" */
    MEMBERS_CLOSED,    /* `*at` is past the closing brace */
    MEMBERS_UNFINISHED,
    MEMBERS_INVALID,
    MEMBERS_TOO_DEEP,
} MembersStatus;

typedef struct {
    TraceFacts *facts; /* takes what is new to it; NULL only checks the text */
    bool changed, repaired;
    const char **lost_records; /* the input's fact of that name, or NULL */
    const char *problem;       /* with a known member's value */
} Learning;

/* Reads members from `*at`, which follows the opening brace or a value. The text ends with a NUL at `end`. */
MembersStatus trace_read_members(const char **at, const char *end, Learning *learning);

/* Where the trailer starts in the last bytes of a trace, after the bracket that closes the events; or NULL. */
const char *trace_find_trailer(Str tail);

/* Fills in a merged trace's part from the list of its sources. False if that lacks it. */
bool trace_describe_part(const TraceFacts *facts, int64_t source, Part *part);
/* The same, from the source's entry in such a list, which must outlast the part. */
void trace_describe_source(const struct json_t *entry, Part *part);

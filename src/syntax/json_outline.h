/* The outline of a JSON object is its text without what differs from record to record. Each run of digits becomes "0",
 * and each string that follows a colon becomes "". These places are the outline's holes.
 *
 *   {"name": "aten::mm", "ts": 1520.25, "dims": [64, 8]}    has the outline    {"name": "", "ts": 0.0, "dims": [0, 0]}
 *
 * An outliner checks only what fills the holes. So if an object is valid, so is any other with the same outline, and
 * its members lie at the same distances from the holes. A trace has few outlines, which spares most of its parsing. */
#pragma once

#include "base/str.h"

/* Of an object that gets an outline. */
#define LONGEST_OUTLINED 8192

typedef struct {
    uint32_t taken;  /* the length of the object */
    uint32_t copied; /* that of its copy */
    uint32_t length; /* that of `text` */
    uint32_t holes;
    /* Where each hole ends in the object, after a first entry of 0. A string's ends at its closing quote. */
    uint32_t hole_ends[LONGEST_OUTLINED / 2 + 2 * PADDING];
    char text[LONGEST_OUTLINED + 2 * PADDING];
} JsonOutline;

/* Outlines `text` up to the end of its first object, and copies it without whitespace. Both `text` and the room for as
 * much at `copy` are followed by PADDING. False for what needs a full scan: an object that is too long or does not end,
 * a number that starts with 0 and goes on, or a string with a backslash, a control character or a byte outside ASCII.
 */
typedef bool JsonOutliner(Str text, char *copy, JsonOutline *outline);

JsonOutliner json_outline_portable;

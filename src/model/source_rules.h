/* The lines of the --sources file, and which of them name a file. There may be a line for each of thousands of files,
 * so each is indexed by a literal piece of its glob, and tried only on paths that hold that piece. */
#pragma once

#include "model/input.h"

typedef struct SourceRule SourceRule;

struct SourceRule {
    const char *glob;
    uint64_t line;
    Identity who;
    bool has_offset, used;
    int64_t offset_ns;
    Str masks[MASK_COUNT];
    SourceRule *next; /* under the same piece */
};

typedef VEC(SourceRule *) RuleList;

/* All zeros is empty. */
typedef struct {
    VEC(SourceRule) list;
    Names pieces;
    RuleList by_piece;
    VEC(size_t) lengths; /* of the pieces */
    RuleList found;
} SourceRules;

/* Call it once, when `list` is whole. */
void rules_index(SourceRules *rules);

/* The rules that name a file by its Source_File, or by the path that the user gave, in the order of their lines. Marks
 * them as used. Valid until the next call. */
const RuleList *rules_find(SourceRules *rules, const char *file, const Input *input);

void rules_free(SourceRules *rules);

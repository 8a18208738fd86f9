/* The options that choose records, parsed. */
#pragma once

#include "base/buf.h"
#include "base/match.h"
#include "model/masks.h"
#include "rocmerge/rocmerge.h"

typedef struct {
    const char *first_option; /* NULL if there is no filter on records */
    bool has_gpus;
    Ranges gpus, steps;
    VEC(PhysicalGpu) uuids;
    regex_t name, within;
    bool has_name, has_within, has_window;
    const char *categories, *dropped_categories; /* separated by commas, or NULL */
    int64_t min_duration;                        /* or -1 */
    int64_t from, to;                            /* after the earliest record */
} Criteria;

/* Whether --step or --within is given. */
static inline bool criteria_have_scope(const Criteria *criteria) {
    return criteria->steps.len || criteria->has_within;
}

/* Fails with a usage error. Call criteria_free() either way. */
bool criteria_parse(Criteria *criteria, const RmOptions *options, Error *error);
void criteria_free(Criteria *criteria);

/* Appends the options that choose sources and records, as they were given. */
void filters_spell(const RmOptions *options, Buf *out);

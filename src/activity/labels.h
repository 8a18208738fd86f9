/* Numbers the names of kernels and operators, so that the same name gets one number however a profiler spelled it, and
 * works out what a name means only once. */
#pragma once

#include "model/record.h"

typedef struct {
    Str text; /* as first seen */
    bool is_collective, launches_graph;
} Label;

/* All zeros is empty. */
typedef struct {
    VEC(Label) list;
    Names stems; /* numbered like `list` */
    Names spellings[SPELLING_COUNT];
    VEC(uint32_t) by_spelling[SPELLING_COUNT];
    Arena scratch;
} Labels;

/* Each returns the index in `list`, adding the name if it is new. */
uint32_t labels_add(Labels *labels, Str name);
uint32_t labels_add_record(Labels *labels, const Record *record);
/* Valid until the next name is added. */
static inline const Label *labels_of(Labels *labels, const Record *record) {
    uint32_t number = labels_add_record(labels, record);
    return &labels->list.at[number];
}
void labels_free(Labels *labels);

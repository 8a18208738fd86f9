/* Numbers the names of kernels and operators, so that the same name gets one number however a profiler spelled it, and
 * works out what a name means only once. */
#pragma once

#include "activity/steps.h"

typedef struct {
    Str text;           /* as first seen */
    bool is_collective; /* if a kernel has this name */
    bool is_host_collective, describes_collective;
    bool launches_kernels, launches_graph;
    bool is_autograd, is_module;
    bool is_gpu_work;  /* set by the analysis, once it has seen such work */
    uint8_t step_kind; /* the StepKind of a range of this name, as far as the name tells */
} Label;

/* All zeros but for `settings` is empty. */
typedef struct {
    const Settings *settings;
    VEC(Label) list;
    Names stems; /* numbered like `list` */
    Names spellings[SPELLING_COUNT];
    VEC(uint32_t) by_spelling[SPELLING_COUNT];
    Arena scratch;
    /* While one record is in hand, this may point to where its label is kept, plus 1; or 0 until that is looked up. */
    uint32_t *known;
} Labels;

#define NO_LABEL UINT32_MAX

/* Each returns the index in `list`, adding the name if it is new. */
uint32_t labels_add(Labels *labels, Str name);
uint32_t labels_look_up(Labels *labels, const Record *record);
static inline uint32_t labels_add_record(Labels *labels, const Record *record) {
    return labels->known && *labels->known ? *labels->known - 1 : labels_look_up(labels, record);
}
/* Valid until the next name is added. */
static inline const Label *labels_of(Labels *labels, const Record *record) {
    uint32_t number = labels_add_record(labels, record);
    return &labels->list.at[number];
}
void labels_free(Labels *labels);

/* Whether the record, whose label this is, is a collective with times that can be believed. */
bool label_is_of_collective(const Label *label, const Record *record);

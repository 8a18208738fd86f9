/* Adds one source's analysis, which another task has made, to that of the sources before it. */
#pragma once

#include "activity/analysis.h"
#include "base/wire.h"

typedef VEC(uint32_t) NewNumbers;

/* The receiver's numbers, by the sender's. All zeros is none. */
typedef struct {
    NewNumbers labels, shapes, rank_lists;
} Renumbering;

/* The sender has ended the source, and has seen no other. */
void analysis_pool(Analysis *self, const Source *source, Wire *wire, Renumbering *numbers);
void renumbering_free(Renumbering *numbers);

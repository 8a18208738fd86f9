/* Numbers each operator with each list of shapes and types that it was called with. */
#pragma once

#include "model/record.h"

/* All zeros is empty. */
typedef struct {
    VEC(OperatorInputs) list; /* by number, less 1 */
    IntMap numbers;           /* by a hash of the label and the inputs */
    Arena text;
} Shapes;

/* Counts from 1. The record must have a `shapes_hash`. */
uint32_t shapes_add(Shapes *shapes, const Record *record, uint32_t label);
/* Both texts are empty for the number 0. */
static inline OperatorInputs shapes_get(const Shapes *shapes, uint32_t number) {
    return number ? shapes->list.at[number - 1] : (OperatorInputs){STR(""), STR("")};
}
void shapes_free(Shapes *shapes);

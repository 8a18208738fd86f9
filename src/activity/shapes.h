/* Numbers each operator with each list of shapes and types that it was called with. */
#pragma once

#include "model/record.h"

typedef struct {
    OperatorInputs inputs;
    uint64_t hash; /* of those */
    uint32_t label;
} Shape;

/* All zeros is empty. */
typedef struct {
    VEC(Shape) list; /* by number, less 1 */
    IntMap numbers;  /* by a hash of the label and the inputs */
    Arena text;
} Shapes;

/* Counts from 1. The record must have a `shapes_hash`. */
uint32_t shapes_add(Shapes *shapes, const Record *record, uint32_t label);
/* The same for one that another Shapes has. */
uint32_t shapes_keep(Shapes *shapes, Shape shape);
/* Both texts are empty for the number 0. */
static inline OperatorInputs shapes_get(const Shapes *shapes, uint32_t number) {
    return number ? shapes->list.at[number - 1].inputs : (OperatorInputs){STR(""), STR("")};
}
void shapes_free(Shapes *shapes);

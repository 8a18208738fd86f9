#include "activity/shapes.h"

uint32_t shapes_add(Shapes *shapes, const Record *record, uint32_t label) {
    uint64_t key = hash_mix(record->shapes_hash, label), number = intmap_get(&shapes->numbers, key);
    if (number)
        return (uint32_t)number;
    Arena scratch = {0};
    OperatorInputs inputs = record_inputs(record, &scratch);
    vec_push(&shapes->list,
             (OperatorInputs){arena_copy(&shapes->text, inputs.dims), arena_copy(&shapes->text, inputs.types)});
    intmap_put(&shapes->numbers, key, shapes->list.len);
    arena_free(&scratch);
    return (uint32_t)shapes->list.len;
}

void shapes_free(Shapes *shapes) {
    vec_free(&shapes->list);
    intmap_free(&shapes->numbers);
    arena_free(&shapes->text);
}

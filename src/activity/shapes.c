#include "activity/shapes.h"

uint32_t shapes_keep(Shapes *shapes, Shape shape) {
    uint64_t key = hash_mix(shape.hash, shape.label);
    if (!intmap_get(&shapes->numbers, key)) {
        shape.inputs = (OperatorInputs){arena_copy(&shapes->text, shape.inputs.dims),
                                        arena_copy(&shapes->text, shape.inputs.types)};
        vec_push(&shapes->list, shape);
        intmap_put(&shapes->numbers, key, shapes->list.len);
    }
    return (uint32_t)intmap_get(&shapes->numbers, key);
}

uint32_t shapes_add(Shapes *shapes, const Record *record, uint32_t label) {
    uint32_t number = (uint32_t)intmap_get(&shapes->numbers, hash_mix(record->shapes_hash, label));
    if (number)
        return number;
    Arena scratch = {0};
    number = shapes_keep(shapes, (Shape){record_inputs(record, &scratch), record->shapes_hash, label});
    arena_free(&scratch);
    return number;
}

void shapes_free(Shapes *shapes) {
    vec_free(&shapes->list);
    intmap_free(&shapes->numbers);
    arena_free(&shapes->text);
}

#include "activity/pooling.h"

/* NO_LABEL and its like stay as they are. */
static uint32_t renumber(const NewNumbers *numbers, uint32_t number) {
    return number < numbers->len ? numbers->at[number] : number;
}

/* They come in order of first appearance, so the receiver's get the numbers and spellings of one run. */
static void pool_labels(Labels *labels, Wire *wire, NewNumbers *numbers) {
    for (size_t i = 0, count = wire_number(wire, labels->list.len); i < count; i++) {
        Label label = wire->receives ? (Label){0} : labels->list.at[i];
        Str stem = wire->receives ? (Str){0} : names_get(&labels->stems, (uint32_t)i);
        WIRE(wire, label);
        wire_str(wire, &label.text);
        wire_str(wire, &stem);
        if (!wire->receives)
            continue;
        uint32_t number = names_add(&labels->stems, stem);
        if (number == labels->list.len)
            vec_push(&labels->list, label);
        labels->list.at[number].is_gpu_work |= label.is_gpu_work;
        vec_push(numbers, number);
    }
}

static void pool_shapes(Shapes *shapes, Wire *wire, Renumbering *numbers) {
    vec_push(&numbers->shapes, 0);
    for (size_t i = 0, count = wire_number(wire, shapes->list.len); i < count; i++) {
        Shape shape = wire->receives ? (Shape){0} : shapes->list.at[i];
        WIRE(wire, shape);
        wire_str(wire, &shape.inputs.dims);
        wire_str(wire, &shape.inputs.types);
        shape.label = renumber(&numbers->labels, shape.label);
        if (wire->receives)
            vec_push(&numbers->shapes, shapes_keep(shapes, shape));
    }
}

static void pool_rank_lists(Names *lists, Wire *wire, NewNumbers *numbers) {
    vec_push(numbers, 0);
    for (size_t i = 0, count = wire_number(wire, names_count(lists)); i < count; i++) {
        Str list = wire->receives ? (Str){0} : names_get(lists, (uint32_t)i);
        wire_str(wire, &list);
        vec_push(numbers, names_add(lists, list) + 1);
    }
}

static void pool_steps(Analysis *self, Wire *wire) {
    for (size_t i = 0, count = wire_number(wire, self->steps.len); i < count; i++) {
        SourceStep step = wire->receives ? (SourceStep){0} : self->steps.at[i];
        WIRE(wire, step);
        wire_str(wire, &step.range.name);
        if (wire->receives)
            vec_push(&self->steps, step);
    }
}

static void pool_arrivals(Analysis *self, Wire *wire, const Renumbering *numbers, uint32_t first_step) {
    for (size_t i = 0, count = wire_number(wire, self->arrivals.list.len); i < count; i++) {
        Arrival arrival = wire->receives ? (Arrival){0} : *paged_at(&self->arrivals.list, i);
        WIRE(wire, arrival);
        arrival.label = renumber(&numbers->labels, arrival.label);
        arrival.rank_list = renumber(&numbers->rank_lists, arrival.rank_list);
        arrival.step += arrival.step == NO_STEP ? 0 : first_step;
        if (wire->receives)
            paged_push(&self->arrivals.list, &arrival);
    }
}

static void pool_segments(Analysis *self, Wire *wire, const NewNumbers *labels) {
    for (size_t i = 0, count = wire_number(wire, self->segments.len); i < count; i++) {
        Segment segment = wire->receives ? (Segment){0} : *paged_at(&self->segments, i);
        WIRE(wire, segment);
        segment.place = renumber(labels, segment.place);
        segment.name = renumber(labels, segment.name) & SEGMENT_NAMES;
        if (wire->receives)
            paged_push(&self->segments, &segment);
    }
}

void analysis_pool(Analysis *self, const Source *source, Wire *wire, Renumbering *numbers) {
    SourceActivity *own = &self->sources[source->id];
    uint32_t first_step = (uint32_t)self->steps.len;
    pool_labels(self->labels, wire, &numbers->labels);
    pool_shapes(&self->attribution.shapes, wire, numbers);
    pool_rank_lists(&self->rank_lists, wire, &numbers->rank_lists);
    WIRE(wire, *own);
    WIRE(wire, self->waiting[source->id]);
    if (wire->receives) {
        own->first_segment += self->segments.len;
        own->end_segment += self->segments.len;
    }
    pool_steps(self, wire);
    pool_arrivals(self, wire, numbers, first_step);
    pool_segments(self, wire, &numbers->labels);
}

void renumbering_free(Renumbering *numbers) {
    vec_free(&numbers->labels);
    vec_free(&numbers->shapes);
    vec_free(&numbers->rank_lists);
}

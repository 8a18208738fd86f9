#include "activity/labels.h"

#include "activity/collectives.h"
#include "activity/launches.h"
#include "activity/ranges.h"

uint32_t labels_add(Labels *labels, Str name) {
    /* All steps share one name, as in PyTorch's own tables; otherwise no step would match a baseline's. */
    name = str_starts(name, STEP_PREFIX) ? STR("ProfilerStep*") : name;
    uint32_t number = names_add(&labels->stems, kernel_stem(name));
    if (number == labels->list.len)
        vec_push(&labels->list,
                 (Label){arena_copy(&labels->stems.text, name), kernel_is_collective(name), call_launches_graph(name)});
    return number;
}

uint32_t labels_add_record(Labels *labels, const Record *record) {
    uint32_t number = names_add(&labels->spellings[record->spelling], record->name);
    if (number == labels->by_spelling[record->spelling].len) {
        vec_push(&labels->by_spelling[record->spelling], labels_add(labels, record_name(record, &labels->scratch)));
        arena_reset(&labels->scratch);
    }
    return labels->by_spelling[record->spelling].at[number];
}

void labels_free(Labels *labels) {
    for (Spelling spelling = 0; spelling < SPELLING_COUNT; spelling++) {
        names_free(&labels->spellings[spelling]);
        vec_free(&labels->by_spelling[spelling]);
    }
    names_free(&labels->stems);
    vec_free(&labels->list);
    arena_free(&labels->scratch);
}

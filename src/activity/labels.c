#include "activity/labels.h"

#include "activity/collectives.h"
#include "activity/launches.h"
#include "activity/ranges.h"
#include "options/settings.h"

static bool is_collective(const Settings *settings, Str name) {
    VEC_EACH (regex, settings->collectives)
        if (regex_search(regex, name, NULL))
            return true;
    return kernel_is_collective(name);
}

uint32_t labels_add(Labels *labels, Str name) {
    /* All steps share one name, as in PyTorch's own tables; otherwise no step would match a baseline's. */
    name = str_starts(name, STEP_PREFIX) ? STR(ANY_PROFILER_STEP) : module_class(name);
    uint32_t number = names_add(&labels->stems, kernel_stem(name));
    if (number == labels->list.len)
        vec_push(&labels->list, (Label){.text = arena_copy(&labels->stems.text, name),
                                        .is_collective = is_collective(labels->settings, name),
                                        .is_host_collective = name_is_host_collective(name),
                                        .describes_collective = name_describes_collective(name),
                                        .launches_kernels = call_launches_kernels(name),
                                        .launches_graph = call_launches_graph(name),
                                        .is_autograd = name_is_autograd(name),
                                        .is_module = str_starts(name, MODULE_PREFIX),
                                        .step_kind = (uint8_t)step_kind_of_name(labels->settings, name)});
    return number;
}

bool label_is_of_collective(const Label *label, const Record *record) {
    bool is_named_so = record->kind == RECORD_KERNEL
                           ? label->is_collective
                           : label->is_host_collective && kind_may_be_host_collective(record->kind);
    return is_named_so && record->is_slice && span_is_sound((TimeSpan){record->span.start, record->recorded_end});
}

uint32_t labels_look_up(Labels *labels, const Record *record) {
    uint32_t number = names_add(&labels->spellings[record->spelling], record->name);
    if (number == labels->by_spelling[record->spelling].len) {
        vec_push(&labels->by_spelling[record->spelling], labels_add(labels, record_name(record, &labels->scratch)));
        arena_reset(&labels->scratch);
    }
    number = labels->by_spelling[record->spelling].at[number];
    if (labels->known)
        *labels->known = number + 1;
    return number;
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

#include "activity/steps.h"

#include "activity/ranges.h"
#include "options/settings.h"

StepKind step_kind_of_name(const Settings *settings, Str name) {
    if (str_is(name, ANY_PROFILER_STEP))
        return STEP_OF_PYTORCH;
    if (settings->has_step_name)
        return regex_search(&settings->step_name, name, NULL) ? STEP_BY_OPTION : NOT_A_STEP;
    return str_starts(name, "execute_") ? STEP_OF_VLLM : str_starts(name, "step[") ? STEP_OF_SGLANG : NOT_A_STEP;
}

StepKind steps_take(Steps *steps, const Settings *settings, const Record *record, StepKind by_name, TimeSpan span) {
    if (!by_name && record->kind != RECORD_ANNOTATION)
        return NOT_A_STEP;
    Arena arena = {0};
    int64_t number = record_step(record);
    StepKind kind = by_name != STEP_OF_PYTORCH && (record->kind == RECORD_ANNOTATION ||
                                                   (by_name == STEP_BY_OPTION && record_is_range(record)))
                        ? by_name
                        : NOT_A_STEP;
    /* PyTorch's steps share a label, which has lost their numbers. */
    if (number >= 0)
        kind = settings->has_step_name ? step_kind_of_name(settings, record_name(record, &arena)) : STEP_OF_PYTORCH;
    else if (record->kind == RECORD_ANNOTATION && steps->kind != STEP_OF_PYTORCH &&
             (number = int_or(record_arg(record, "step_num", &arena), -1)) >= 0 && !settings->has_step_name)
        kind = STEP_OF_JAX;
    if (kind && kind >= steps->kind) {
        steps->list.len = kind > steps->kind ? 0 : steps->list.len;
        steps->kind = kind;
        Str name = names_get(&steps->names, names_add(&steps->names, record_name(record, &arena)));
        vec_push(&steps->list, (StepRange){span, number, name, !record->dropped});
    }
    arena_free(&arena);
    return kind;
}

static int compare_steps(const void *a, const void *b) {
    const StepRange *x = a, *y = b;
    int order = x->span.start != y->span.start ? ORDER(x->span.start, y->span.start) : ORDER(y->span.end, x->span.end);
    return order ? order : str_compare_natural(x->name, y->name);
}

/* The number in a name that has just one, as "iteration 12" does; or -1. */
static int64_t only_number(Str name) {
    size_t first = strcspn(name.at, "0123456789"), length = strspn(name.at + first, "0123456789");
    return strpbrk(name.at + first + length, "0123456789") ? -1 : int_or((Str){name.at + first, length}, -1);
}

static bool names_count_up(const Steps *steps) {
    int64_t last = -1;
    VEC_EACH (step, steps->list) {
        if (only_number(step->name) <= last)
            return false;
        last = only_number(step->name);
    }
    return true;
}

void steps_close(Steps *steps) {
    size_t kept = 0;
    bool are_numbered = true;
    vec_sort(&steps->list, compare_steps);
    FOR_EACH (step, steps->list) {
        if (kept && step.span.end <= steps->list.at[kept - 1].span.end)
            continue;
        steps->list.at[kept++] = step;
        are_numbered &= step.number >= 0;
    }
    steps->list.len = kept;
    bool by_name = steps->kind == STEP_BY_OPTION && names_count_up(steps);
    for (size_t i = 0; !are_numbered && i < kept; i++)
        steps->list.at[i].number = by_name ? only_number(steps->list.at[i].name) : (int64_t)i;
}

uint32_t steps_find(const Steps *steps, int64_t time) {
    size_t low = 0;
    for (size_t high = steps->list.len; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (steps->list.at[middle].span.start > time)
            high = middle;
        else
            low = middle + 1;
    }
    return low && time < steps->list.at[low - 1].span.end ? (uint32_t)(low - 1) : NO_STEP;
}

void steps_free(Steps *steps) {
    vec_free(&steps->list);
    names_free(&steps->names);
    *steps = (Steps){0};
}

uint64_t step_name_key(Str name) {
    uint64_t key = 0;
    for (size_t i = 0; i < name.len; i++)
        key = is_digit(name.at[i]) ? key : hash_mix(key, (unsigned char)name.at[i]);
    return key;
}

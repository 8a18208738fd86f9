/* Works out which level counter an accumulator sums up. parts.h explains both. */
#include "formats/rocprof_compute/parts.h"

#define MOST_LEVEL_CHARS 64

bool is_level(Str name) {
    if (!str_starts(name, "SQ") || !str_contains(name, "_LEVEL") || str_contains(name, ACCUMULATED) ||
        name.len > MOST_LEVEL_CHARS)
        return false;
    for (size_t i = 0; i < name.len; i++)
        if (!is_letter(name.at[i]) && !is_digit(name.at[i]) && name.at[i] != '_')
            return false;
    return true;
}

/* Returns the level that an accumulator is named after, or else an empty name. */
static Str level_in_name(Str name) {
    bool tells = str_strip_prefix(&name, ACCUMULATOR "@") || str_strip_suffix(&name, ACCUMULATED);
    return tells && is_level(name) ? name : STR("");
}

typedef struct {
    bool accumulates;
    Names levels, taken; /* a level is taken if an accumulator is named after it */
} Counters;

static void note_counter(void *context, Str name) {
    Counters *counters = context;
    counters->accumulates |= str_is(name, ACCUMULATOR);
    if (is_level(name))
        names_add(&counters->levels, name);
    else if (level_in_name(name).len)
        names_add(&counters->taken, level_in_name(name));
}

/* Whether the part has an accumulator. Its `level` is the pass's name, or else the one level that is left for it. */
static bool part_accumulates(const Part *part, Arena *arena, Str *level) {
    Counters counters = {0};
    part_each_counter(part, arena, note_counter, &counters);
    uint32_t candidates = 0;
    FOR_EACH (each, counters.levels.list)
        if (counters.accumulates && names_find(&counters.taken, each) == NOT_FOUND && !candidates++)
            *level = arena_copy(arena, each);
    *level = is_level(part->plan.pass_label) ? arena_copy(arena, part->plan.pass_label)
             : candidates == 1               ? *level
                                             : STR("");
    names_free(&counters.levels);
    names_free(&counters.taken);
    return counters.accumulates;
}

/* Whether the join calls the accumulator of this part's pass NAME@PASS. */
static bool is_renamed(const Plan *plan, const Part *part) {
    FOR_EACH (layout, plan->main.layouts) {
        for (uint32_t i = 0; i < layout->count; i++) {
            Str name = layout->columns[i].name;
            if (str_strip_prefix(&name, ACCUMULATOR "@") && str_eq(name, part->plan.pass_label))
                return true;
        }
    }
    return false;
}

Str level_of_column(const Plan *plan, Str name, Arena *arena) {
    Str pass = name, found = level_in_name(name);
    bool has_pass = str_strip_prefix(&pass, ACCUMULATOR "@");
    if (found.len || (!has_pass && !str_is(name, ACCUMULATOR)))
        return found;
    FOR_EACH (part, plan->parts) {
        Str level = {0};
        if (!part->plan.gives || !part->plan.source->selected || part->plan.derived ||
            (has_pass && !str_eq(pass, part->plan.pass_label)) || !part_accumulates(part, arena, &level) ||
            (!has_pass && is_renamed(plan, part)))
            continue;
        if (!level.len || (found.len && !str_eq(found, level)))
            return STR("");
        found = level;
    }
    return found;
}

/* Findings about counters that were asked for, and never counted. */
#include "checks/checks.h"

#define MANY_COUNTERS 8

/* A merged table has columns for other sources' counters too, so it names none as its own. */
static size_t own_counters(const Part *part) {
    return part->input->facts.rocmerge_wrote || !part->layout
               ? 0
               : names_count(&part->facts.rare->counters) + part->layout->counters;
}

/* Hardly any kernel uses the GDS, so its instructions are rightly 0. */
static void find_count_of_work(void *context, Str name) {
    Str *found = context;
    for (size_t i = 0; !found->len && i < name.len && !str_contains(name, "GDS"); i++) {
        Str rest = str_from(name, i);
        if (str_strip_prefix(&rest, "INST") || str_strip_prefix(&rest, "WAVE") || str_strip_prefix(&rest, "CYCLE") ||
            str_strip_prefix(&rest, "GUI_ACTIVE"))
            *found = name;
    }
}

static void check_whole_input(const Plan *plan, Findings *findings) {
    FOR_EACH (part, plan->parts)
        if (part->plan.source && part_counter_hash(part) &&
            (!part->input->totals.fully_read || part_tally(part).nonzero))
            return;
    Arena arena = {0};
    Str name = {0};
    FOR_EACH (part, plan->parts)
        if (part->plan.source && (part_tally(part).measured & ANY_COUNTER))
            part_each_counter(part, &arena, find_count_of_work, &name);
    FOR_EACH (part, plan->parts)
        if (name.len && part->plan.source && (part_tally(part).measured & ANY_COUNTER))
            findings_add(findings, FINDING_ZERO_COUNTERS, part->plan.source,
                         "every counter of the input is 0, even %.*s", STR_BRIEF(name));
    arena_free(&arena);
}

void check_zero_counters(const Plan *plan, Findings *findings, bool joined) {
    FOR_EACH (source, plan->sources) {
        size_t counters = 0;
        unsigned measured = 0, nonzero = 0;
        FOR_EACH (part, source->parts) {
            Tally tally = part_tally(part);
            unsigned zero = part->input->totals.fully_read ? tally.measured & ~tally.nonzero : 0;
            for (unsigned i = 0; i < VITAL_COUNTERS; i++)
                if (zero >> i & 1)
                    findings_add(findings, FINDING_ZERO_COUNTERS, source, "%s is 0 throughout %s", vital_counter(i),
                                 part->file.at);
            counters += own_counters(part);
            measured |= tally.measured;
            nonzero |= part->input->totals.fully_read ? tally.nonzero : ANY_COUNTER;
        }
        if (joined && counters >= MANY_COUNTERS && (measured & ANY_COUNTER) && !nonzero)
            findings_add(findings, FINDING_ZERO_COUNTERS, source, "all %zu counters of %s are 0", counters,
                         source->path.at);
    }
    if (!finding_is_raised(&findings->by_code[FINDING_ZERO_COUNTERS]))
        check_whole_input(plan, findings);
}

void check_missing_counters(const Plan *plan, Findings *findings) {
    FOR_EACH (source, plan->sources) {
        const Part *naming = NULL;
        bool may_have_values = false;
        FOR_EACH (part, source->parts) {
            if (!own_counters(part) || !part->facts.tables)
                continue;
            naming = naming ? naming : part;
            may_have_values |= part_tally(part).measured || !part->input->totals.fully_read;
        }
        if (naming && !may_have_values)
            findings_add(findings, FINDING_MISSING_COUNTERS, source,
                         "%s names counters, and its process has no value for any", naming->file.at);
    }
}

/* Makes sources of processes. */
#include "plan/steps.h"

/* A source goes by the file of its work, if it has any besides graph capture. */
static Str path_of(const Process *process) {
    FOR_EACH (part, process->parts)
        if (!part->plan.is_capture)
            return part->file;
    return process->parts.at[0]->file;
}

Source *plan_add_source(Plan *plan, Process *process) {
    Source *source = arena_new(&plan->arena, 1, sizeof *source);
    *source = (Source){.who = process->who,
                       .path = path_of(process),
                       .offset_ns = process->offset_ns,
                       .aligned = process->has_offset,
                       .masks = process->masks};
    vec_push(&plan->sources, source);
    return source;
}

void source_add_pass(Source *source, Process *process, Str label) {
    TableSet given = 0;
    FOR_EACH (part, source->parts)
        given |= part->plan.offers;
    FOR_EACH (part, process->parts) {
        part->planning.source = source;
        part->planning.pass = source->passes;
        part->planning.pass_label = label;
        part->planning.who = process->who;
        /* Only dispatches are joined. Each run of the job repeats the other records, under other ids. */
        part->planning.offers =
            (uint16_t)(part->facts.tables & ~part->plan.superseded & ~(given & ~TABLE_BIT(TABLE_DISPATCHES)));
        if ((part->plan.offers | part->plan.superseded) != part->facts.tables)
            part->planning.left_out = "an earlier pass gives the same table; --passes stack keeps every pass";
        else if (part_tally(part).kernels && !part->layout)
            part->planning.offers |= TABLE_BIT(TABLE_DISPATCHES);
        vec_push(&source->parts, part);
    }
    source->passes++;
}

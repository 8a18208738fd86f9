#include "plan/sources.h"

Source *plan_add_source(Plan *plan, Process *process) {
    Source *source = arena_new(&plan->arena, 1, sizeof *source);
    *source = (Source){.who = process->who,
                       .path = process->parts.at[0]->file,
                       .offset_ns = process->offset_ns,
                       .aligned = process->has_offset};
    memcpy(source->masks, process->masks, sizeof source->masks);
    vec_push(&plan->sources, source);
    return source;
}

void source_add_pass(Source *source, Process *process, Str label) {
    TableSet given = 0;
    VEC_EACH (part, source->parts)
        given |= (*part)->gives;
    VEC_EACH (each, process->parts) {
        Part *part = *each;
        part->source = process->source = source;
        part->pass = source->passes;
        part->pass_label = label;
        part->who = process->who;
        /* Only dispatches are joined. Each run of the job repeats the other records, under other ids. */
        part->gives = part->tables & ~part->superseded & ~(given & ~TABLE_BIT(TABLE_DISPATCHES));
        if ((part->gives | part->superseded) != part->tables)
            part->left_out = "an earlier pass gives the same table; --passes stack keeps every pass";
        else if (part->tally.kernels && !part->layout)
            part->gives |= TABLE_BIT(TABLE_DISPATCHES);
        vec_push(&source->parts, part);
    }
    source->passes++;
}

/* The report of one task of --share. It tells the run that merges the tasks' outputs what those cannot. */
#include "checks/checks.h"
#include "report/json_report.h"
#include "syntax/json_tree.h"

static json_t *describe_facts(const Source *source) {
    Tally work = gpu_work_in_brief(source), times = {0};
    int64_t world_size = 0, wall_minus_boot_ns = 0;
    bool registers_library = false;
    VEC_EACH (each, source->parts) {
        const Part *part = *each;
        world_size = MAX(world_size, MAX(part->facts.environment.world_size, part->input->facts.trace.world_size));
        registers_library |= part->facts.environment.registers_library;
        if (!part->plan.pass && !wall_minus_boot_ns)
            wall_minus_boot_ns = part->input->facts.trace.wall_minus_boot_ns;
        if (!part->plan.pass && part->plan.gives && part->totals.tally.timed)
            tally_span(&times, (int64_t)((uint64_t)tally_origin(&part->totals.tally) + (uint64_t)source->offset_ns),
                       (int64_t)((uint64_t)part->totals.tally.last + (uint64_t)source->offset_ns));
    }
    json_t *facts =
        json_pack("{so so sI sI sI sb sb sb sI sI}", "path", tree_string(source->path), "pass",
                  tree_string(source->parts.at[0]->plan.pass_label), "kernels", (json_int_t)work.kernels, "launches",
                  (json_int_t)work.launches, "operators", (json_int_t)work.operators, "event_timed",
                  work.event_timed > 0, "registers_library", registers_library, "aligned", source->aligned,
                  "world_size", (json_int_t)world_size, "wall_minus_boot_ns", (json_int_t)wall_minus_boot_ns);
    if (times.timed) {
        tree_set(facts, "first_ns", json_integer(times.first));
        tree_set(facts, "last_ns", json_integer(times.last));
    }
    return facts;
}

void share_write_report(const Plan *plan, const OutputFacts *output, Buf *out) {
    json_t *report = report_tree(plan, output), *own = json_array(), *deferred = json_array();
    VEC_EACH (source, plan->sources) {
        json_t *entry = json_array_get(json_object_get(report, "sources"), (*source)->id);
        if ((*source)->elsewhere)
            continue;
        tree_set(entry, "facts", describe_facts(*source));
        tree_append(own, json_incref(entry));
    }
    VEC_EACH (error, plan->deferred.list)
        tree_append(deferred, tree_string(*error));
    tree_set(report, "sources", own);
    tree_set(report, "deferred", deferred);
    tree_dump(report, true, out);
    buf_add_char(out, '\n');
}

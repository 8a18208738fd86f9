#include "plan/share.h"

#include "checks/gpu_work.h"
#include "syntax/json_tree.h"

/* Reading them may yet show that they are one process. */
static bool look_alike(const Source *a, const Source *b) {
    return a->who.pid >= 0 && a->who.pid == b->who.pid && a->who.rank == b->who.rank &&
           str_eq(a->who.host, b->who.host);
}

/* Moves all of the source's files to the first task that has one, or to `task`. Returns whether any moved. */
static bool keep_together(const Source *source, uint32_t task) {
    bool moved = false;
    VEC_EACH (part, source->parts)
        task = (*part)->input->plan.task ? MIN(task, (*part)->input->plan.task) : task;
    VEC_EACH (part, source->parts) {
        moved |= (*part)->input->plan.task != task;
        (*part)->input->planning.task = task;
    }
    return moved;
}

void share_deal(Run *run) {
    const Sources *sources = &run->plan.sources;
    for (bool moved = true; moved;) {
        moved = false;
        for (size_t i = 0, first = 0; i < sources->len; i++) {
            first = look_alike(sources->at[first], sources->at[i]) ? first : i;
            moved |= keep_together(sources->at[i], 1 + (uint32_t)(first * run->settings.tasks / sources->len));
        }
    }
    run->dealt = true;
}

bool share_mark(Run *run) {
    VEC_EACH (source, run->plan.sources) {
        const Input *own = NULL, *other = NULL;
        VEC_EACH (part, (*source)->parts)
            if ((*part)->input->plan.task)
                *((*part)->input->plan.task == run->settings.task + 1 ? &own : &other) = (*part)->input;
        if (own && other)
            return fail(&run->error,
                        "%s and %s turn out to hold one process, but different tasks read them; merge them on one task",
                        own->location.path, other->location.path);
        (*source)->elsewhere = run->settings.tasks && (other || !run->dealt);
    }
    return true;
}

bool share_defer_error(Run *run) {
    if (!run->settings.tasks)
        return false;
    names_add(&run->deferred, str_of(run->error.text));
    run->error.kind = ERROR_NONE;
    return true;
}

bool share_has_nothing(Run *run, Output *output) {
    if (!run->found_nothing || !run->settings.tasks)
        return false;
    if (output)
        output_close(output);
    run->found_nothing = false;
    run->error.kind = ERROR_NONE;
    return true;
}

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

void share_write_report(const Run *run, const OutputFacts *output, Buf *out) {
    json_t *report = report_tree(&run->plan, output), *own = json_array(), *deferred = json_array();
    VEC_EACH (source, run->plan.sources) {
        json_t *entry = json_array_get(json_object_get(report, "sources"), (*source)->id);
        if ((*source)->elsewhere)
            continue;
        tree_set(entry, "facts", describe_facts(*source));
        tree_append(own, json_incref(entry));
    }
    VEC_EACH (error, run->deferred.list)
        tree_append(deferred, tree_string(*error));
    tree_set(report, "sources", own);
    tree_set(report, "deferred", deferred);
    tree_dump(report, true, out);
    buf_add_char(out, '\n');
}

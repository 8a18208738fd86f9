/* --share: several tasks see the same files, and each merges some of them. Its report tells the run that merges their
 * outputs what a table or a timeline cannot; see carry.h. */
#include "plan/planner.h"

/* Whether reading them in full could still show that they are one process. */
static bool look_alike(const Source *a, const Source *b) {
    return a->who.pid >= 0 && a->who.pid == b->who.pid && a->who.rank == b->who.rank &&
           str_eq(a->who.host, b->who.host);
}

/* Moves all of the source's files to the first task that has one, or to `task`. Returns whether any moved. */
static bool keep_together(const Source *source, uint32_t task) {
    bool moved = false;
    FOR_EACH (part, source->parts)
        task = part->input->plan.task ? MIN(task, part->input->plan.task) : task;
    FOR_EACH (part, source->parts) {
        moved |= part->input->plan.task != task;
        part->input->planning.task = task;
    }
    return moved;
}

void share_deal(Plan *plan) {
    const Sources *sources = &plan->sources;
    for (bool moved = true; moved;) {
        moved = false;
        for (size_t i = 0, first = 0; i < sources->len; i++) {
            first = look_alike(sources->at[first], sources->at[i]) ? first : i;
            moved |= keep_together(sources->at[i], 1 + (uint32_t)(first * plan->settings->tasks / sources->len));
        }
    }
    plan->dealt = true;
}

bool share_mark(Plan *plan, Error *error) {
    FOR_EACH (source, plan->sources) {
        const Input *own = NULL, *other = NULL;
        FOR_EACH (part, source->parts)
            if (part->input->plan.task)
                *(part->input->plan.task == plan->settings->task + 1 ? &own : &other) = part->input;
        if (own && other)
            return fail(error,
                        "%s and %s turn out to hold one process, but different tasks read them; merge them on one task",
                        own->location.path, other->location.path);
        source->elsewhere = plan->settings->tasks && (other || !plan->dealt);
    }
    return true;
}

bool share_defer_error(Plan *plan, Error *error) {
    if (!plan->settings->tasks)
        return false;
    names_add(&plan->deferred, str_of(error->text));
    error->kind = ERROR_NONE;
    return true;
}

#include "reading/seams.h"

#include "model/reader.h"

static bool may_have_seams(const Input *input) {
    const InputFacts *facts = &input->facts;
    return !facts->trace->seams_are_known && !facts->layout && !facts->rocmerge_wrote && !facts->reader->process_key &&
           !facts->trace->from_rocprof && !facts->trace->lacks_pid;
}

static bool has_own_pid(const Event *event) {
    return event->kind == RECORD_OPERATOR || event->kind == RECORD_API_CALL;
}

static bool ends_window(const Event *event) {
    return event->phase == 'i' && str_is(event->name, "Record Window End");
}

void seams_begin(Input *input) {
    if (input->facts.reader && may_have_seams(input))
        seams_free(&trace_learning(input)->seams);
}

void seams_learn(Input *input, const Event *event) {
    if (!may_have_seams(input))
        return;
    Seams *seams = &trace_learning(input)->seams;
    seams->is_pytorchs |= event_is_gpu_time(event) || ends_window(event);
    if (seams->are_interleaved)
        return;
    seams->after_end = seams->follows_end ? event->offset : seams->after_end;
    seams->follows_end = ends_window(event);
    if (seams->follows_end && seams->unconfirmed) {
        vec_push(&seams->at, seams->unconfirmed);
        seams->unconfirmed = 0;
    }
    if (!has_own_pid(event))
        return;
    uint64_t pid = lane_key(event->pid);
    if (seams->pids.count && pid == seams->pid) {
        seams->unconfirmed = seams->after_end ? seams->after_end : seams->unconfirmed;
    } else {
        seams->are_interleaved = !seams->after_end && intmap_get(&seams->pids, pid);
        if (seams->pids.count)
            vec_push(&seams->at, seams->after_end ? seams->after_end : event->offset);
        intmap_put(&seams->pids, pid, 1);
        seams->pid = pid;
        seams->unconfirmed = 0;
    }
    seams->after_end = 0;
}

void seams_end(Input *input) {
    if (!input->facts.reader || !may_have_seams(input))
        return;
    Seams *seams = &trace_learning(input)->seams;
    trace_learning(input)->seams_are_known = true;
    intmap_free(&seams->pids);
    if (seams->are_interleaved || !seams->is_pytorchs)
        vec_free(&seams->at);
    if (seams->at.len) {
        trace_holds_several(trace_learning(input));
        input->counting.misread = true;
    }
}

int64_t seams_stretch(const Input *input, uint64_t offset) {
    const Seams *seams = &input->facts.trace->seams;
    size_t low = 0, high = seams->at.len;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (seams->at.at[middle] <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return (int64_t)low;
}

void seams_check(const Part *part, Batch *batch) {
    if (!may_have_seams(part->input))
        return;
    Str pid = {0};
    VEC_EACH (event, batch->events) {
        batch->window_ends += ends_window(event);
        if (has_own_pid(event) && UNLIKELY(!pid.at || !str_eq(event->pid, pid))) {
            pid = event->pid;
            batch->surprised |= int_or(pid, -1) != part->facts.recorded.pid;
        }
    }
}

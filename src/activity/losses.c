#include "activity/losses.h"

#include "activity/waits.h"
#include "model/human.h"

size_t segment_at(const Analysis *self, const SourceActivity *source, int64_t time) {
    size_t after = source->first_segment;
    PAGED_SEARCH(after, source->end_segment, &self->segments, start, time);
    return after - (after > source->first_segment);
}

/* The source's waits, in order of time. */
typedef struct {
    size_t next, end;
    TimeSpan span;
    Loss loss;
} WaitCursor;

/* Moves on to the first wait that ends after `time`. False if there is none. */
static bool seek_wait(const Analysis *self, WaitCursor *cursor, int64_t time) {
    const Arrivals *arrivals = &self->arrivals;
    while (cursor->span.end <= time || cursor->span.start == cursor->span.end) {
        if (cursor->next == cursor->end)
            return false;
        size_t index = cursor->next++;
        uint32_t origin = paged_at(&arrivals->list, index)->origin;
        if (origin == NO_ARRIVAL)
            continue;
        cursor->span = wait_counted(arrivals, index, self->window);
        cursor->loss.name = paged_at(&arrivals->list, origin)->place;
        cursor->loss.late = wait_root_source(arrivals, index);
    }
    return true;
}

void losses_each(const Analysis *self, uint32_t source, TimeSpan window,
                 void (*visit)(void *context, Loss loss, uint64_t ns), void *context) {
    const SourceActivity *own = &self->sources[source];
    WaitCursor waits = {self->arrivals.first[source], self->arrivals.first[source + 1], .loss.cause = CAUSE_WAITING};
    PAGED_SEARCH(waits.next, waits.end, &self->arrivals.list, covered, window.start);
    for (size_t i = segment_at(self, own, window.start); i + 1 < own->end_segment; i++) {
        Segment segment = *paged_at(&self->segments, i);
        int64_t now = MAX(segment.start, window.start), end = paged_at(&self->segments, i + 1)->start;
        if (now >= window.end)
            return;
        for (end = MIN(end, window.end); now < end;) {
            bool has_wait = segment.cause == CAUSE_COMMUNICATION && seek_wait(self, &waits, now);
            bool is_waiting = has_wait && waits.span.start <= now;
            int64_t until = !has_wait ? end : MIN(is_waiting ? waits.span.end : waits.span.start, end);
            visit(context, is_waiting ? waits.loss : (Loss){segment.cause, segment.name, 0},
                  span_length((TimeSpan){now, until}));
            now = until;
        }
    }
}

void loss_describe(const Analysis *self, Loss loss, Buf *out) {
    static const char *const phrases[] = {[CAUSE_WAITING] = "waiting for ",
                                          [CAUSE_COMMUNICATION] = "communicating ",
                                          [CAUSE_COPY] = "copying ",
                                          [CAUSE_HOST] = "idle while the host is ",
                                          [CAUSE_QUEUE] = "idle before work that was launched ",
                                          [CAUSE_UNKNOWN] = "",
                                          [CAUSE_NONE] = "computing what was launched "};
    Str name = self->labels->list.at[loss.name].text;
    /* The host is never in a kernel, and nothing is launched in one. */
    if (loss.cause >= CAUSE_HOST && self->labels->list.at[loss.name].is_gpu_work) {
        buf_add_text(out, loss.cause == CAUSE_HOST    ? "idle before the launch of "
                          : loss.cause == CAUSE_QUEUE ? "idle before the start of "
                                                      : "computing in ");
        human_add_name(out, name, PLACE_WIDTH);
        return;
    }
    buf_add_text(out, phrases[loss.cause]);
    if (loss.cause == CAUSE_WAITING) {
        human_add_source(out, self->plan->sources.at[loss.late]);
        buf_add_text(out, str_is(name, UNRECORDED_PLACE) ? ", which was held up " : ", which is ");
    }
    human_add_place(out, name);
}

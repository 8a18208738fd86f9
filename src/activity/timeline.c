/* Cuts a source's time into segments, each with one cause. It covers the source's whole span, since a root may be held
 * up before its first GPU record. */
#include "activity/analysis.h"

/* Of one Activity, the record that lasts longest among those that have started. */
typedef struct {
    int64_t end;
    uint32_t name, place;
} Running;

typedef struct {
    Analysis *analysis;
    int64_t now;
    Running running[ACTIVITY_COUNT];
    Segment last;
    bool has_last;
    uint32_t nowhere; /* the label for a thread that is in no slice, or NO_LABEL to name the next work */
    TimeSpan pause;   /* the first time between two recordings that ends after `now`, once seek_pause() has run */
    size_t recording; /* the one that follows it */
} Builder;

/* The cause of each Activity. */
static const Cause classes[ACTIVITY_COUNT] = {CAUSE_NONE, CAUSE_COMMUNICATION, CAUSE_COPY};

static void add_segment(Builder *self, int64_t end, Cause cause, uint32_t name, uint32_t place) {
    Segment segment = {self->now, place, name & SEGMENT_NAMES, cause & 7};
    self->now = end;
    if (self->has_last && self->last.cause == cause && self->last.name == name && self->last.place == place)
        return;
    paged_push(&self->analysis->segments, &segment);
    self->last = segment;
    self->has_last = true;
}

static uint32_t thread_of(const Attribution *attribution, const Work *work) {
    return work->thread == NO_THREAD ? attribution->threads.main : work->thread;
}

static uint32_t place_of(const Attribution *attribution, const Work *work) {
    int64_t until = INT64_MAX;
    if (work->range != NO_LABEL)
        return work->range;
    if (!work->is_linked && (attribution->facts.has_launches || attribution->facts.has_range_ids))
        return work->label;
    Stay stay = attribution_stay(attribution, thread_of(attribution, work), work->launch.start, &until);
    return stay.standing >= IN_OPERATOR ? stay.label : work->label;
}

/* The GPU is idle from now until `end`, and `next` runs next. */
static void add_idle(Builder *self, int64_t end, const Work *next) {
    const Attribution *attribution = &self->analysis->attribution;
    /* Work whose launch is missing among the others was launched before the recording began. */
    int64_t launched = !next->is_linked && attribution->facts.has_launches ? INT64_MIN : next->launch.end;
    while (self->now < MIN(launched, end)) {
        int64_t until = MIN(launched, end);
        uint32_t place = attribution_stay(attribution, thread_of(attribution, next), self->now, &until).label;
        place = place != NO_LABEL ? place : self->nowhere != NO_LABEL ? self->nowhere : next->label;
        add_segment(self, MAX(until, self->now + 1), CAUSE_HOST, place, place);
    }
    if (self->now < end) {
        uint32_t place = place_of(attribution, next);
        add_segment(self, end, CAUSE_QUEUE, place, place);
    }
}

static int by_start(const void *a, const void *b) {
    return ORDER(((const TimeSpan *)a)->start, ((const TimeSpan *)b)->start);
}

static void seek_pause(Builder *self) {
    const TimeSpan *recordings = self->analysis->recordings.at;
    while (self->pause.end <= MAX(self->now, self->pause.start) && self->pause.start != INT64_MAX) {
        size_t next = ++self->recording;
        self->pause = next < self->analysis->recordings.len
                          ? (TimeSpan){MAX(self->pause.start, recordings[next - 1].end), recordings[next].start}
                          : (TimeSpan){INT64_MAX, INT64_MAX};
    }
}

/* Between two recordings, the GPU only looks idle. */
static void add_gap(Builder *self, int64_t end, const Work *next) {
    seek_pause(self);
    if (self->now < self->pause.start) {
        add_idle(self, MIN(self->pause.start, end), next);
        return;
    }
    uint32_t place = labels_add(self->analysis->labels, STR(BETWEEN_RECORDINGS));
    add_segment(self, MIN(self->pause.end, end), CAUSE_UNKNOWN, place, place);
}

static void advance(Builder *self, int64_t end, const Work *next) {
    while (self->now < end) {
        size_t top = 0;
        while (top < COUNT_OF(classes) && self->running[top].end <= self->now)
            top++;
        const Running *running = &self->running[top];
        if (top < COUNT_OF(classes))
            add_segment(self, MIN(running->end, end), classes[top], running->name, running->place);
        else
            add_gap(self, end, next);
    }
}

static void start_work(Builder *self, const Work *work) {
    Running *running = &self->running[work_activity(work)];
    if (work->span.end <= running->end)
        return;
    uint32_t place = place_of(&self->analysis->attribution, work);
    *running = (Running){work->span.end, running == self->running ? place : work->label, place};
}

void timeline_build(Analysis *self, SourceActivity *source) {
    const Attribution *attribution = &self->attribution;

    Builder builder = {self,
                       source->span.start,
                       {{.end = INT64_MIN}, {.end = INT64_MIN}, {.end = INT64_MIN}},
                       .nowhere = attribution->facts.has_places ? labels_add(self->labels, STR("(outside any range)"))
                                                                : NO_LABEL,
                       .pause = {INT64_MIN, INT64_MIN}};
    vec_sort(&self->recordings, by_start);
    Work next = {0};
    size_t count = attribution->works.len;
    source->first_segment = source->end_segment = self->segments.len;
    for (size_t i = 0, ahead = 0; i < count; i++) {
        /* A GPU that is idle before a host collective is idle for want of its own next work. */
        for (; ahead < count && (ahead <= i || (source->busy.has_gpu_work && next.kind < RECORD_KERNEL)); ahead++)
            next = *paged_at(&attribution->works, ahead);
        Work work = ahead == i + 1 ? next : *paged_at(&attribution->works, i);
        advance(&builder, work.span.start, &next);
        start_work(&builder, &work);
    }
    if (!count)
        return;
    next.is_linked = true;
    next.launch.end = INT64_MAX;
    advance(&builder, source->span.end, &next);
    paged_push(&self->segments, &(Segment){.start = builder.now});
    source->end_segment = self->segments.len;
}

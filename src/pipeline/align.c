/* --align: finds what the sources have in common, and shifts each so that it coincides. */
#include "pipeline/align.h"

#include "activity/collectives.h"
#include "activity/matching.h"
#include "options/settings.h"

static bool find_marker(Consumer *consumer, View *view) {
    const Aligner *aligner = (Aligner *)consumer;
    FOR_EACH (record, view->records) {
        int64_t *anchor = &aligner->anchors[record->part->plan.source->id];
        if (record->is_timed && !record_is_on_gpu(record) &&
            str_eq(record_name(record, &view->arena), aligner->plan->settings->marker))
            *anchor = *anchor == NO_TIME ? record->span.end : MIN(*anchor, record->span.end);
    }
    return true;
}

static bool find_collectives(Consumer *consumer, View *view) {
    Aligner *aligner = (Aligner *)consumer;
    FOR_EACH (record, view->records) {
        if ((record->kind != RECORD_KERNEL && !may_be_collective(record->kind, record_name_inside(record))) ||
            !label_is_of_collective(labels_of(&aligner->labels, record), record))
            continue;
        Collective collective = collective_of(record, NULL);
        Arrival arrival = arrival_at(record->part->plan.source, &collective);
        aligner->anchors[arrival.source] = arrival.end;
        paged_push(&aligner->arrivals.list, &arrival);
    }
    return pager_ok(&aligner->pager, &view->error);
}

void source_move(Source *source, int64_t shift) {
    source->offset_ns = time_difference(source->offset_ns, time_difference(0, shift));
    source->aligned = true;
}

int64_t source_first_time(const Source *source) {
    int64_t first = NO_TIME;
    FOR_EACH (part, source->parts)
        if (source->selected && (part->plan.gives || part->facts.rare->carried) && !part->plan.pass &&
            !part->plan.is_set_aside && part_tally(part).timed)
            first = first == NO_TIME ? tally_origin(PART_TALLY(part)) : MIN(first, tally_origin(PART_TALLY(part)));
    return first == NO_TIME ? first : time_difference(first, -source->offset_ns);
}

TableSet aligner_open(Aligner *aligner, Plan *plan) {
    Alignment how = plan->settings->align;
    size_t count = plan->sources.len;
    *aligner =
        (Aligner){.consumer = {.takes = TAKES_RECORDS, .take = how == ALIGN_MARKER ? find_marker : find_collectives},
                  .plan = plan,
                  .anchors = mem_new(count, sizeof(int64_t)),
                  .labels.settings = plan->settings,
                  .pager.budget = plan->settings->memory};
    arrivals_init(&aligner->arrivals, plan, &aligner->pager);
    for (size_t id = 0; id < count; id++)
        aligner->anchors[id] = how == ALIGN_START ? source_first_time(plan->sources.at[id]) : NO_TIME;
    if (how == ALIGN_NONE || how == ALIGN_START)
        return 0;
    return TABLE_BIT(TABLE_EVENTS) | TABLE_BIT(TABLE_MARKERS) |
           (how == ALIGN_MARKER ? 0 : TABLE_BIT(TABLE_DISPATCHES) | TABLE_BIT(TABLE_API));
}

bool aligner_finish(Aligner *aligner, Error *error) {
    Plan *plan = aligner->plan;
    const int64_t *anchors = aligner->anchors;
    Alignment how = plan->settings->align;
    if (how == ALIGN_NONE && (settings_compare_times(plan->settings) || plan->settings->is_page) &&
        !plan->settings->tasks)
        clocks_use_recorded(plan);
    if (how == ALIGN_NONE)
        return true;
    size_t first = 0;
    while (first < plan->sources.len && anchors[first] == NO_TIME)
        first++;
    if (first == plan->sources.len)
        return fail(error, "--align %s: no source has %s; --table events shows what they have",
                    plan->settings->options->align,
                    how == ALIGN_START    ? "a timestamp"
                    : how == ALIGN_MARKER ? "a marker of that name"
                                          : "a collective of RCCL, NCCL, Gloo or MPI");
    plan->clock_reference = plan->sources.at[first];
    if (how == ALIGN_COLLECTIVES) {
        arrivals_close(&aligner->arrivals);
        arrivals_match(&aligner->arrivals);
        if (!aligner->pager.error.kind)
            align_collectives(plan, &aligner->arrivals, plan->clock_reference);
        return pager_ok(&aligner->pager, error);
    }
    for (size_t id = first; id < plan->sources.len; id++)
        if (anchors[id] != NO_TIME)
            source_move(plan->sources.at[id], time_difference(anchors[first], anchors[id]));
    return true;
}

void aligner_free(Aligner *aligner) {
    arrivals_free(&aligner->arrivals);
    pager_free(&aligner->pager);
    labels_free(&aligner->labels);
    free(aligner->anchors);
}

static void free_own(Consumer *consumer) {
    aligner_free((Aligner *)consumer);
    free(consumer);
}

static Consumer *open_own(const Selection *selection, unsigned variant) {
    Aligner *aligner = mem_new(1, sizeof *aligner);
    (void)variant;
    aligner_open(aligner, (Plan *)selection->plan);
    aligner->consumer.free = free_own;
    return &aligner->consumer;
}

static bool pool(Consumer *consumer, const Source *source, Wire *wire, Error *error) {
    Aligner *aligner = (Aligner *)consumer;
    WIRE(wire, aligner->anchors[source->id]);
    for (size_t i = 0, count = wire_number(wire, aligner->arrivals.list.len); i < count; i++) {
        Arrival arrival = wire->receives ? (Arrival){0} : *paged_at(&aligner->arrivals.list, i);
        WIRE(wire, arrival);
        if (wire->receives)
            paged_push(&aligner->arrivals.list, &arrival);
    }
    return pager_ok(&aligner->pager, error);
}

const Division aligner_division = {open_own, .pool = pool};

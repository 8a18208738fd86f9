#include "pipeline/lookahead.h"

#include "model/ids.h"
#include "pipeline/pipeline.h"
#include "plan/share.h"

typedef struct {
    Consumer consumer;
    Filter *filter;
    bool with_arrows;
} Looker;

static SourceFilter *filter_for(Consumer *consumer, const Batch *batch) {
    return &((Looker *)consumer)->filter->sources[batch->events.at[0].part->plan.source->id];
}

/* Before 2022, PyTorch's annotations were operators, or had no category. */
static bool could_be_annotation(const Event *event) {
    return event->phase == 'X' && (event->kind == RECORD_ANNOTATION || str_is(event->category, "Operator") ||
                                   (!event->category.len && event->kind == RECORD_OTHER) || event_step(event) >= 0);
}

static bool find_windows(Consumer *consumer, Batch *batch) {
    const Criteria *criteria = ((Looker *)consumer)->filter->criteria;
    VEC_EACH (event, batch->events) {
        SourceFilter *source = filter_for(consumer, batch);

        if (event_step(event) >= 0 && ranges_have(&criteria->steps, event_step(event)))
            vec_push(&source->steps, (Range){event->time, event_end(event)});
        if (criteria->has_within && could_be_annotation(event) &&
            filter_name_matches(&criteria->within, event->name, batch))
            vec_push(&source->annotations, (Range){event->time, event_end(event)});
    }
    return true;
}

static int compare_windows(const void *a, const void *b) {
    return ORDER(((const Range *)a)->first, ((const Range *)b)->first);
}

static void fuse(Windows *windows) {
    size_t kept = 0;
    vec_sort(windows, compare_windows);
    VEC_EACH (window, *windows) {
        if (kept && window->first <= windows->at[kept - 1].last)
            windows->at[kept - 1].last = MAX(windows->at[kept - 1].last, window->last);
        else
            windows->at[kept++] = *window;
    }
    windows->len = kept;
}

static bool find_launches_and_arrows(Consumer *consumer, Batch *batch) {
    const Looker *looker = (Looker *)consumer;
    if (!batch->events.len)
        return true;
    SourceFilter *source = filter_for(consumer, batch);
    for (size_t i = 0; criteria_use_windows(looker->filter->criteria) && i < batch->events.len; i++) {
        const Event *event = &batch->events.at[i];
        bool launches = event->kind == RECORD_API_CALL;
        Str id = launches ? event->correlation : event->kind == RECORD_ANNOTATION ? event->external_id : (Str){0};
        if (id.len && filter_in_windows(looker->filter, source, event->time))
            intset_add(launches ? &source->launched : &source->annotated, id_within(event->part, id));
    }
    if (looker->with_arrows)
        arrows_gather(&source->arrows, batch);
    return true;
}

static bool bind_loose_ends(Consumer *consumer, Batch *batch) {
    if (batch->events.len)
        arrows_bind_loose(&filter_for(consumer, batch)->arrows, batch);
    return true;
}

static bool look(Run *run, Looker *looker, bool (*order)(Consumer *, Batch *), TableSet tables, const Filter *filter) {
    looker->consumer = (Consumer){.takes_events = true, .order = order};
    return pipeline_look(run, &looker->consumer, tables, filter);
}

/* Other passes are other runs of the job, at other times. */
static void learn_from_totals(const Plan *plan, Filter *filter) {
    filter->earliest = INT64_MAX;
    VEC_EACH (each, plan->parts) {
        const Part *part = *each;
        int64_t first = 0;
        if ((!part->plan.gives && !part->facts.carried) || !part->plan.source->selected || part->plan.pass)
            continue;
        if (part->totals.tally.timed &&
            !__builtin_add_overflow(tally_origin(&part->totals.tally), part->plan.source->offset_ns, &first))
            filter->earliest = MIN(filter->earliest, first);
        filter->sources[part->plan.source->id].has_launches |=
            part->totals.tally.launches || part->totals.tally.driver_launches;
    }
}

/* Fails on a uuid that no source's GPU is known to have. */
static bool find_uuids(Run *run, Filter *filter) {
    VEC_EACH (wanted, filter->criteria->uuids) {
        bool found = false;
        VEC_EACH (source, run->plan.sources) {
            Visible visible;
            source_visible(*source, &visible);
            for (int id = 0; id < MOST_TALLIED_GPUS; id++) {
                PhysicalGpu gpu = physical_gpu((*source)->parts.at[0], &visible, id);
                bool matches = uuids_match(gpu.uuid, wanted->uuid);
                filter->sources[(*source)->id].gpus |= matches ? gpu_bit(id) : 0;
                found |= matches;
            }
        }
        if (!found)
            error_set(&run->error, ERROR_FAILED,
                      "--gpu: no GPU is known as GPU-%s; uuids come from device masks, which --sources can give",
                      wanted->uuid);
        if (!found && !share_defer_error(run))
            return false;
    }
    return true;
}

static bool may_have_arrows(const Plan *plan) {
    VEC_EACH (part, plan->parts)
        if ((*part)->plan.gives && (!(*part)->layout || (*part)->totals.launches.calls.count))
            return true;
    return false;
}

bool lookahead(Run *run, Filter *filter, bool with_arrows) {
    const Criteria *criteria = &run->settings.criteria;
    size_t count = run->plan.sources.len;
    *filter = (Filter){.criteria = criteria,
                       .sources = mem_new(count, sizeof(SourceFilter)),
                       .source_count = count,
                       .assumes_launched = true};
    Looker looker = {.filter = filter, .with_arrows = with_arrows && may_have_arrows(&run->plan)};
    bool windowed = criteria_use_windows(criteria), has_loose_ends = false;
    TableSet traces = TABLE_BIT(TABLE_EVENTS), launches = traces | TABLE_BIT(TABLE_API),
             work = TABLE_BIT(TABLE_DISPATCHES) | TABLE_BIT(TABLE_COPIES);

    if (!find_uuids(run, filter))
        return false;
    if (windowed && !look(run, &looker, find_windows, traces | TABLE_BIT(TABLE_MARKERS), NULL))
        return false;
    learn_from_totals(&run->plan, filter);
    for (SourceFilter *source = filter->sources; source < filter->sources + count; source++) {
        fuse(&source->steps);
        fuse(&source->annotations);
    }
    if ((windowed || looker.with_arrows) &&
        !look(run, &looker, find_launches_and_arrows, looker.with_arrows ? launches | work : launches,
              looker.with_arrows ? filter : NULL))
        return false;
    filter->assumes_launched = false;
    for (SourceFilter *source = filter->sources; source < filter->sources + count; source++) {
        arrows_sort_loose(&source->arrows);
        has_loose_ends |= source->arrows.loose.len > 0;
    }
    return !has_loose_ends || look(run, &looker, bind_loose_ends, traces, filter);
}

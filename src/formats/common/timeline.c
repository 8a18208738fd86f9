#include "formats/common/timeline.h"

#include "model/clock.h"
#include "model/ids.h"
#include "syntax/json_text.h"
#include "syntax/json_tree.h"

#include <inttypes.h>

#define SECOND_NS INT64_C(1000000000)

static int64_t saturating_add(int64_t a, int64_t b) {
    int64_t sum = 0;
    return !__builtin_add_overflow(a, b, &sum) ? sum : b > 0 ? INT64_MAX : INT64_MIN;
}

static int64_t whole_second(int64_t time) {
    return saturating_add(time, -((time % SECOND_NS + SECOND_NS) % SECOND_NS));
}

/* No record from this time on is written earlier. Drift does not move a timestamp of 0, but does move those after it.
 */
static int64_t earliest_written(const Source *source, int64_t recorded) {
    return MIN(source_written_time(source, recorded), source_written_time(source, recorded ? recorded : 1));
}

/* Viewers read `ts` as a double and drop negative ones, so the base lies shortly before the events. It is an hour
 * before the earliest of the files' first records, which a probe knows, unless some record is earlier still. */
static int64_t choose_base(const Plan *plan) {
    int64_t first = INT64_MAX, earliest = INT64_MAX;
    FOR_EACH (part, plan->parts) {
        if (!part->plan.source || !part->plan.source->selected || !(part->plan.gives & plan->main.reads))
            continue;
        if (part->facts.first_time != NO_TIME)
            first = MIN(first, source_written_time(part->plan.source, part->facts.first_time));
        if (part_tally(part).timed)
            earliest = MIN(earliest, earliest_written(part->plan.source, part_tally(part).first));
    }
    int64_t guess = first > HOUR_NS && first < INT64_MAX ? whole_second(first - HOUR_NS) : 0;
    return earliest < guess ? whole_second(earliest) : guess;
}

void timeline_add_title(const Source *source, Buf *out) {
    const Identity *who = &source->who;
    if (who->rank >= 0) {
        buf_printf(out, "rank %" PRId64 "%s", who->rank, who->host.len ? " (" : "");
        json_add_escaped(out, who->host);
        buf_add(out, ")", who->host.len > 0);
        return;
    }
    json_add_escaped(out, who->host);
    buf_add(out, " ", who->host.len > 0);
    buf_printf(out, who->pid >= 0 ? "pid %" PRId64 : "source %" PRId64, who->pid >= 0 ? who->pid : (int64_t)source->id);
}

/* Writes the list "files", or "capture_files", which only a source with graph capture has. */
static void add_files(const Source *source, bool only_capture, Buf *out) {
    const char *key = only_capture ? "capture_files" : "files";
    Names files = {0};
    FOR_EACH (part, source->parts) {
        const json_t *earlier = json_object_get(part->facts.rare->merged_entry, key);
        for (size_t i = 0; i < json_array_size(earlier); i++)
            names_add(&files, str_of(tree_text(json_array_get(earlier, i))));
        if ((part->plan.gives & TIMED_TABLES) && (part->plan.is_capture || !only_capture))
            names_add(&files, part->file);
    }
    if (only_capture && !names_count(&files))
        return;
    buf_printf(out, ",\"%s\":[", key);
    VEC_EACH (file, files.list) {
        buf_add(out, ",", file != files.list.at);
        json_add_string(out, *file);
    }
    buf_add_char(out, ']');
    names_free(&files);
}

/* That of the source's first trace that has any. */
static void add_metadata(const Source *source, Buf *out) {
    json_t *metadata = NULL;
    FOR_EACH (part, source->parts) {
        if (json_object_size(metadata))
            break;
        Buf text = {0};
        buf_printf(&text, "{%.*s}", STR_ARG(buf_str(&part->input->facts.trace->metadata)));
        json_decref(metadata);
        metadata = part->facts.rare->merged_entry
                       ? json_incref(json_object_get(part->facts.rare->merged_entry, "metadata"))
                       : json_loadb(text.at, text.len, 0, NULL);
        buf_free(&text);
    }
    tree_dump(metadata ? metadata : json_object(), false, out);
}

static bool lost_records(const Source *source) {
    FOR_EACH (part, source->parts)
        if (part_lost_records(part))
            return true;
    return false;
}

void timeline_init(Timeline *timeline, const Selection *selection, LaneWriter *write_lane) {
    const Plan *plan = selection->plan;
    *timeline = (Timeline){
        .plan = plan, .write_lane = write_lane, .base_ns = choose_base(plan), .most_pids = LANES_PER_SOURCE - 1};
    FOR_EACH (part, plan->parts)
        if (part->plan.is_capture)
            timeline->most_pids = FIRST_CAPTURE_LANE - 1;
    Buf title = {0};
    FOR_EACH (source, plan->sources) {
        title.len = 0;
        timeline_add_title(source, &title);
        uint32_t number = names_add(&timeline->titles, buf_str(&title));
        if (number == timeline->title_uses.len)
            vec_push(&timeline->title_uses, 0);
        timeline->title_uses.at[number]++;
    }
    buf_free(&title);
}

void timeline_describe_source(const Source *source, Buf *out) {
    const json_t *earlier = source->parts.at[0]->facts.rare->merged_entry;
    double drift_ppm = source_drift_ppm(source) + json_number_value(json_object_get(earlier, "drift_ppm"));
    buf_printf(out, "{\"id\":%u,\"host\":", source->id);
    json_add_string(out, host_or_unknown(source->who.host));
    buf_printf(out, ",\"rank\":%" PRId64 ",\"pid\":%" PRId64 ",\"offset_ns\":%" PRId64, source->who.rank,
               source->who.pid, saturating_add(source->offset_ns, tree_number_at(earlier, "offset_ns")));
    if (drift_ppm != 0)
        buf_printf(out, ",\"drift_ppm\":%.9g", drift_ppm);
    if (lost_records(source))
        buf_add_text(out, ",\"lost_records\":true");
    add_files(source, false, out);
    add_files(source, true, out);
    buf_add_text(out, ",\"metadata\":");
    add_metadata(source, out);
    buf_add_char(out, '}');
}

void timeline_add_head(const Timeline *timeline, Buf *out) {
    const char *joint = "\n";
    buf_printf(out, "\"rocmerge\":{\"format\":%d,\"sources\":[", TRACE_FORMAT);
    FOR_EACH (source, timeline->plan->sources) {
        if (!source->selected)
            continue;
        buf_add_text(out, joint);
        timeline_describe_source(source, out);
        joint = ",\n";
    }
    buf_printf(out, "\n]},\n\"baseTimeNanoseconds\":%" PRId64, timeline->base_ns);
}

typedef struct {
    const Timeline *timeline;
    Buf title;
    Buf *out;
} Naming;

static void name_lane(void *context, const LaneInfo *lane) {
    const Naming *naming = context;
    naming->timeline->write_lane(naming->timeline->source, buf_str(&naming->title), lane, naming->out);
}

static void free_lanes(Timeline *timeline) {
    for (size_t i = 0; i < COUNT_OF(timeline->lanes); i++) {
        lanes_free(timeline->lanes[i]);
        timeline->lanes[i] = NULL;
    }
}

void timeline_end_source(Timeline *timeline, Buf *out) {
    if (!timeline->lanes[false])
        return;
    Naming naming = {.timeline = timeline, .out = out};
    timeline_add_title(timeline->source, &naming.title);
    if (timeline->title_uses.at[names_find(&timeline->titles, buf_str(&naming.title))] > 1)
        buf_printf(&naming.title, " source %u", timeline->source->id);
    lanes_each(timeline->lanes[false], name_lane, &naming);
    buf_add_text(&naming.title, " graph capture");
    lanes_each(timeline->lanes[true], name_lane, &naming);
    buf_free(&naming.title);
    free_lanes(timeline);
}

/* Only for up to eight bytes, which must be followed by PADDING. */
static inline bool is_same_short(Str a, Str b) {
    return a.len == b.len && a.len - 1 < 8 &&
           !((load_little_endian(a.at) ^ load_little_endian(b.at)) << (64 - 8 * a.len));
}

void timeline_prepare(const Consumer *consumer, View *view) {
    (void)consumer;
    const Event *last = NULL;
    VEC_EACH (event, view->events) {
        if (!event->thread)
            event->thread = last && is_same_short(event->pid, last->pid) && is_same_short(event->tid, last->tid)
                                ? last->thread
                                : thread_key(event->pid, event->tid);
        last = event;
    }
}

bool timeline_place(Timeline *timeline, View *view, uint64_t *records) {
    const Source *source = view->events.len ? view->events.at[0].part->plan.source : timeline->source;
    if (source != timeline->source) {
        timeline_end_source(timeline, &view->out.text);
        timeline->source = source;
        for (uint32_t i = 0; i < COUNT_OF(timeline->lanes); i++)
            timeline->lanes[i] =
                lanes_new(source, source->id * LANES_PER_SOURCE + i * FIRST_CAPTURE_LANE + 1, timeline->most_pids);
    }
    Lanes *lanes = timeline->lanes[view->events.len && view->events.at[0].part->plan.is_capture];
    VEC_EACH (event, view->events) {
        if (!lanes_place(lanes, event))
            return fail(&view->error, "%s: it has over %u pids, which is the limit for one source",
                        event->part->input->location.path, timeline->most_pids);
        if (UNLIKELY(event->time < timeline->base_ns && event->kind != RECORD_METADATA))
            return fail_as(&view->error, ERROR_REPLAN, "%s has a record long before its first",
                           event->part->input->location.path);
        *records += event_is_record(event) && !event->dropped;
    }
    return true;
}

void timeline_free(Timeline *timeline) {
    free_lanes(timeline);
    names_free(&timeline->titles);
    vec_free(&timeline->title_uses);
}

/* Decodes Chrome trace JSON into events. A block starts at an event, and takes each with the comma after it. */
#include "formats/chrome/jax.h"
#include "formats/chrome/labels.h"
#include "formats/chrome/probe.h"
#include "formats/common/trace_metadata.h"
#include "model/event_parse.h"
#include "model/event_templates.h"
#include "syntax/json_repair.h"
#include "syntax/scanners.h"

#include <inttypes.h>

#define CUT_OFF "the trace is cut off at byte %" PRIu64 ", as when a job is killed or a disk fills"

/* The last "}, {". */
static size_t chrome_boundary(Str text) {
    for (const char *open = text.at + text.len; (open = memrchr(text.at, '{', (size_t)(open - text.at)));) {
        const char *p = open;
        int commas = 0;
        while (p > text.at && (is_space(p[-1]) || p[-1] == ','))
            commas += *--p == ',';
        if (commas == 1 && p > text.at && p[-1] == '}')
            return (size_t)(open - text.at);
    }
    return 0;
}

typedef struct {
    Batch *batch;
    JsonScanner *scanner;
    const char *end;
    char *copies; /* where the next event's text goes */
    bool final;
    bool dropped_rest; /* damage reached to the end of the text */
} Decoder;

/* Scans the object at `*at`, strictly or else mended, and moves past it. */
static JsonStatus scan_object(Decoder *decoder, const char **at, bool *mended) {
    Batch *batch = decoder->batch;
    JsonScan *scan = &batch->scan;
    if (**at != '{')
        return JSON_INVALID;
    scan->at = *at;
    scan->copy = decoder->copies;
    JsonStatus status = decoder->scanner(scan);
    /* A name such as a"} ends an object early, which shows in what follows. */
    const char *next = json_skip_space(scan->at);
    *mended = status != JSON_OK || (*next != ',' && *next != ']' && next < decoder->end);
    if (LIKELY(!*mended)) {
        *at = scan->at;
        decoder->copies += scan->length;
        return status;
    }
    if (status == JSON_TOO_DEEP || status == JSON_TOO_WIDE)
        return status;
    if (status != JSON_OK && scan->at >= decoder->end && !decoder->final)
        return JSON_UNFINISHED;
    batch->scratch.len = 0;
    status = json_repair(at, decoder->end, decoder->final, &batch->scratch);
    scan->at = batch->scratch.at;
    scan->copy = arena_alloc(&batch->arena, status == JSON_OK ? batch->scratch.len + PADDING : 0);
    return status == JSON_OK ? decoder->scanner(scan) : status;
}

/* The next whole event after damage, the end of the text if there is none, or NULL if more text must tell. */
static const char *next_event(Decoder *decoder, const char *p) {
    while ((p = memchr(p + 1, '{', (size_t)(decoder->end - p - 1)))) {
        Decoder trial = *decoder;
        const char *at = p;
        bool mended = false;
        Event event;
        JsonStatus status = scan_object(&trial, &at, &mended);
        if (status == JSON_OK && !event_from_scan(decoder->batch, 0, &event))
            return p;
        if (status == JSON_UNFINISHED && !decoder->final)
            return NULL;
    }
    return decoder->final ? decoder->end : NULL;
}

/* Checks what follows the bracket that closes the events. */
static void take_trailer(Batch *batch, const char *bracket, const char *end) {
    const char *at = bracket + 1;
    Learning learning = {0};
    MembersStatus status = batch->input->facts.trace->bare ? MEMBERS_CLOSED : trace_read_members(&at, end, &learning);
    at = json_skip_space(at);
    if (status == MEMBERS_UNFINISHED)
        batch_damage(batch, end, CUT_OFF, batch_offset(batch, end));
    else if (status == MEMBERS_TOO_DEEP)
        batch_refuse(batch, at, METADATA_TOO_DEEP);
    else if (status != MEMBERS_CLOSED || at < end)
        batch_damage(
            batch, at,
            "at byte %" PRIu64
            ", something else than metadata follows the events, as when several processes share one output file",
            batch_offset(batch, at));
    if (learning.repaired && status == MEMBERS_CLOSED)
        incident_note(&batch->repaired, batch_offset(batch, bracket), "the metadata is invalid JSON");
    batch->trailer = batch->input->facts.trace->bare ? (Str){0} : str_between(bracket + 1, end);
}

static bool chrome_learn_trailer(Input *input, Str trailer, Error *error) {
    Learning learning = {.facts = trace_learning(input), .lost_records = &input->learning.lost_records};
    trace_read_members(&trailer.at, trailer.at + trailer.len, &learning);
    if (input->facts.trace->merged_sources && !input->facts.rocmerge_wrote)
        learning.problem = "its \"rocmerge\" key was moved below the events; move it back above them";
    if (learning.problem)
        input_error(input, 0, learning.problem, false, error);
    return learning.changed;
}

/* Takes the event at `p`. Returns where the next starts, or NULL if decoding ends here. */
static const char *take_event(Decoder *decoder, const char *p) {
    Batch *batch = decoder->batch;
    const char *at = p, *problem = "the JSON is invalid";
    bool mended = false;
    JsonStatus status = scan_object(decoder, &at, &mended);
    const char *next = json_skip_space(at);
    bool at_end = status == JSON_OK && next >= decoder->end;
    if (UNLIKELY((status == JSON_UNFINISHED && !decoder->final) || (at_end && batch->follows == FOLLOWS_MORE) ||
                 (size_t)(at - p) > MAX_RECORD_BYTES))
        return NULL;
    if (LIKELY(status == JSON_OK && (*next == ',' || *next == ']' || at_end))) {
        vec_reserve(&batch->events, 1);
        Event *event = &batch->events.at[batch->events.len];
        problem = batch->scan.members.len ? event_from_scan(batch, batch->input->facts.trace->base_ns, event) : NULL;
        event->offset = batch_offset(batch, p);
        batch->events.len += !problem && batch->scan.members.len;
        if (mended && !problem)
            incident_note(&batch->repaired, event->offset,
                          "an event is invalid JSON, such as a name with unescaped quotes");
        if (LIKELY(!problem) || batch_damage(batch, p, "%s", problem))
            return next + (*next == ',');
        return NULL;
    }
    if (status == JSON_TOO_DEEP || status == JSON_TOO_WIDE) {
        batch_refuse(batch, p, "%s",
                     status == JSON_TOO_DEEP ? EVENT_TOO_DEEP : "an event has over 1,000,000 keys, which is the limit");
        return NULL;
    }
    const char *resumed = batch->salvage ? next_event(decoder, p) : decoder->end;
    if (!resumed)
        return NULL;
    decoder->dropped_rest = resumed == decoder->end;
    if (status == JSON_UNFINISHED)
        return batch_damage(batch, p, CUT_OFF, batch_offset(batch, decoder->end)) ? resumed : NULL;
    return batch_damage(batch, next, "%s at byte %" PRIu64, problem, batch_offset(batch, next)) ? resumed : NULL;
}

static void decode_events(Batch *batch) {
    const char *p = buf_text(&batch->in);
    Decoder decoder = {batch,
                       best_scanners(batch->portable)->scan_json,
                       p + batch->in.len,
                       arena_alloc(&batch->arena, batch->in.len + PADDING),
                       batch->follows == FOLLOWS_NOTHING,
                       false};

    bool is_stuck = false; /* the templates stopped at this event */
    templates_begin(batch);
    for (p = json_skip_space(p); p < decoder.end && *p != ']';) {
        const char *taken = LIKELY(!is_stuck) ? events_from_templates(batch, p, &decoder.copies) : p;
        is_stuck = taken != p;
        taken = is_stuck ? taken : take_event(&decoder, p);
        if (!taken) {
            batch->consumed = (size_t)(p - batch->in.at);
            return;
        }
        p = json_skip_space(taken);
        if (UNLIKELY(*p == ']' && taken[-1] == ','))
            incident_note(&batch->repaired, batch_offset(batch, taken), "a comma follows the last event");
    }
    bool has_trailer = p < decoder.end;
    batch->consumed = (size_t)((has_trailer && !decoder.final ? p : decoder.end) - batch->in.at);
    if (has_trailer && decoder.final)
        take_trailer(batch, p, decoder.end);
    /* The format lets a bare array go unclosed, as TAU's is. */
    else if (decoder.final && !batch->input->facts.trace->bare && !batch->excerpt && !decoder.dropped_rest)
        batch_damage(batch, p, CUT_OFF, batch_offset(batch, p));
}

static void chrome_decode(Batch *batch) {
    batch->scan.limits_members = true;
    decode_events(batch);
    batch->scan.limits_members = false;
}

static void jax_decode(Batch *batch) {
    chrome_decode(batch);
    jax_respell(batch);
}

static void labelled_decode(Batch *batch) {
    chrome_decode(batch);
    labels_restore_pids(batch);
}

const Reader chrome_reader = {.probe = chrome_probe,
                              .boundary = chrome_boundary,
                              .decode = chrome_decode,
                              .learn_trailer = chrome_learn_trailer,
                              .parse_name = chrome_parse_name,
                              .skip_before_probing = jax_skip_xplanes,
                              .skip_after_probing = jax_skip_copies,
                              .describe_merged = trace_describe_part};

const Reader jax_reader = {.boundary = chrome_boundary,
                           .decode = jax_decode,
                           .learn_trailer = chrome_learn_trailer,
                           .learn_totals = jax_learn_totals};

const Reader labelled_reader = {.boundary = chrome_boundary,
                                .decode = labelled_decode,
                                .learn_trailer = chrome_learn_trailer,
                                .process_key = labels_process,
                                .describe_process = labels_describe};

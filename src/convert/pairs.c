#include "convert/pairs.h"

#include "model/event_parse.h"
#include "syntax/json_text.h"
#include "syntax/json_walk.h"

static size_t top_of(const Pairs *pairs, uint64_t thread) {
    uint64_t stored = intmap_get(&pairs->tops, thread);
    return stored ? (size_t)stored - 1 : 0;
}

static void open_slice(Pairs *pairs, const Event *event) {
    if (!pairs->first_free) {
        vec_push(&pairs->slices, (OpenSlice){0});
        pairs->first_free = pairs->slices.len;
    }
    size_t number = pairs->first_free;
    OpenSlice *slice = &pairs->slices.at[number - 1];
    pairs->first_free = slice->below;
    buf_add_str(&slice->text, event->text);
    slice->offset = event->offset;
    slice->time = event->time;
    slice->below = top_of(pairs, event_thread(event));
    intmap_put(&pairs->tops, event_thread(event), number + 1);
}

/* The slice's begin event again, from its text. */
static Event revive(OpenSlice *slice, Batch *batch, Part *part) {
    Event event;
    event_from_text(batch, &slice->text, &event);
    event.time = slice->time;
    event.offset = slice->offset;
    event.part = part;
    slice->text.len = 0;
    return event;
}

/* Appends one object with the members of both. Where both have a key, the end's value counts, as in viewers. */
static void add_joined(Str begin, Str end, Buf *out) {
    Names keys = {0};
    Str key, value;
    for (Str rest = end; json_next_member(&rest, &key, &value);)
        names_add(&keys, key);
    buf_add_text(out, ",\"args\":{");
    while (json_next_member(&begin, &key, &value))
        if (names_find(&keys, key) == NOT_FOUND)
            buf_printf(out, "\"%.*s\":%.*s,", STR_ARG(key), STR_ARG(value));
    buf_add_str(out, str_from(end, 1));
    names_free(&keys);
}

static void complete_text(OpenSlice *slice, const Event *end, Batch *batch) {
    Event begin = revive(slice, batch, end->part);
    Buf *text = &slice->text;
    bool joins_args = begin.args.len > 2 && begin.args.at[0] == '{' && end->args.len > 2 && end->args.at[0] == '{' &&
                      !str_eq(begin.args, end->args);
    buf_add_text(text, "{\"ph\":\"X\"");
    VEC_EACH (member, batch->scan.members) {
        Str key = member_key(begin.text.at, member);
        if (member->depth == 1 && !str_is(key, "ph") && !str_is(key, "dur") && !str_is(key, "args")) {
            buf_add_char(text, ',');
            buf_add_str(text, str_between(key.at - 1, begin.text.at + member->end));
        }
    }
    int64_t duration = 0;
    if (__builtin_sub_overflow(end->time, begin.time, &duration))
        duration = 0;
    buf_add_text(text, ",\"dur\":");
    json_add_micros(text, duration);
    if (joins_args)
        add_joined(begin.args, end->args, text);
    else if (begin.args.len || end->args.len)
        buf_printf(text, ",\"args\":%.*s", STR_ARG(begin.args.len > 2 || !end->args.len ? begin.args : end->args));
    buf_add_char(text, '}');
}

static Event close_slice(Pairs *pairs, size_t number, const Event *end, Batch *batch) {
    OpenSlice *slice = &pairs->slices.at[number - 1];
    complete_text(slice, end, batch);
    intmap_put(&pairs->tops, event_thread(end), slice->below + 1);
    slice->below = pairs->first_free;
    pairs->first_free = number;
    return revive(slice, batch, end->part);
}

void pairs_join(Pairs *pairs, Batch *batch, Part *part, bool keeps_unpaired) {
    if (!pairs->slices.len && !batch->has_begins)
        return;
    batch->has_unpaired = keeps_unpaired;
    batch->unpaired.len = 0;
    for (size_t i = 0; keeps_unpaired && i < batch->events.len; i++)
        vec_push(&batch->unpaired, batch->events.at[i]);
    size_t kept = 0;
    VEC_EACH (event, batch->events) {
        size_t top = event->phase == 'E' ? top_of(pairs, event_thread(event)) : 0;
        if (event->phase == 'B')
            open_slice(pairs, event);
        else if (top)
            batch->events.at[kept++] = close_slice(pairs, top, event, batch);
        else if (event != &batch->events.at[kept++])
            batch->events.at[kept - 1] = *event;
    }
    batch->events.len = kept;
    if (batch->follows == FOLLOWS_MORE)
        return;
    VEC_EACH (slice, pairs->slices)
        if (slice->text.len)
            vec_push(&batch->events, revive(slice, batch, part));
    pairs_free(pairs);
}

void pairs_free(Pairs *pairs) {
    VEC_EACH (slice, pairs->slices)
        buf_free(&slice->text);
    vec_free(&pairs->slices);
    intmap_free(&pairs->tops);
    pairs->first_free = 0;
}

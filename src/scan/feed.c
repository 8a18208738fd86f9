#include "scan/feed.h"

#include "model/container.h"
#include "scan/facts.h"

/* A block that grew past this held a long record. */
#define LARGE_BLOCK ((size_t)4 << 20)

Feed *feeds_add(Feeds *feeds, Input *input, Part *part) {
    vec_push(feeds, (Feed){.input = input, .part = part, .counts = !part || !input->surveyed, .stream.fd = -1});
    return &feeds->at[feeds->len - 1];
}

static bool is_regrouped(const Feed *feed) {
    return feed->part && feed->part->regrouped.spill;
}
static bool is_range(const Feed *feed) {
    return feed->part && feed->input->parts.len > 1 && !is_regrouped(feed);
}

uint64_t feed_size(const Feed *feed) {
    if (feed->input->member)
        return feed->input->member->size;
    uint64_t size = is_regrouped(feed) ? feed->part->regrouped.size : feed->input->location.size;
    return is_range(feed) && feed->input->seekable ? MIN(feed->part->end, size) - feed->part->begin : size;
}

double feed_progress(const Feed *feed) {
    if (!feed->opened || feed->input->member)
        return feed->opened ? feed->cursor.progress : -1;
    double done = (double)feed->stream.file_offset - (double)feed->stream.unread.len;
    return (done - (double)feed->first_file_offset) / ((double)feed_size(feed) + 1);
}

/* Where the feed's records end in the file's content. */
static uint64_t end_of(const Feed *feed) {
    return feed->input->member ? (uint64_t)feed->input->member->end : is_range(feed) ? feed->part->end : UINT64_MAX;
}

static uint64_t member_bytes_done(const Feed *feed) {
    return (uint64_t)(MIN(MAX(feed->cursor.progress, 0), 1) * (double)feed->input->member->size);
}

static void cut_by_reader(const Run *run, Feed *feed, Batch *batch) {
    uint64_t before = member_bytes_done(feed);
    batch->offset = 0;
    feed->input->reader->cut(batch, &feed->cursor, run->settings.block_size);
    batch->file_bytes = member_bytes_done(feed) - before;
    feed->opened = feed->cursor.begun = true;
    feed->exhausted = batch->follows != FOLLOWS_MORE;
}

static void advance_member(Feed *feed, Batch *batch) {
    const ContainerMember *member = feed->input->member;
    uint64_t before = member_bytes_done(feed);
    feed->cursor.progress =
        (double)((int64_t)feed->stream.offset - member->begin) / (double)(member->end - member->begin);
    batch->file_bytes = member_bytes_done(feed) - before;
}

static bool open_feed(Feed *feed, Error *error) {
    feed->opened = true;
    stream_init(&feed->stream, is_regrouped(feed) ? feed->part->regrouped : feed->input->location);
    if (is_regrouped(feed) || feed->input->seekable)
        stream_assume_plain(&feed->stream);
    bool ok = is_regrouped(feed) ||
              stream_skip_to(&feed->stream, is_range(feed) ? feed->part->begin : feed->input->data_offset, error);
    feed->first_file_offset = feed->input->seekable ? feed->stream.file_offset : 0;
    return ok;
}

/* Otherwise each batch in turn would keep the memory that a long record took. */
static void shed_memory(const Run *run, Batch *batch) {
    if (batch->in.cap <= MAX(LARGE_BLOCK, 4 * run->settings.block_size))
        return;
    buf_free(&batch->in);
    buf_free(&batch->scratch);
    buf_free(&batch->fragments);
    arena_free(&batch->arena);
    vec_free(&batch->scan.members);
    piece_free(&batch->out);
}

bool feed_cut(const Run *run, Feed *feed, Batch *batch) {
    Stream *stream = &feed->stream;
    batch->feed = feed;
    batch->input = feed->input;
    batch->excerpt = is_range(feed) || is_regrouped(feed);
    batch->salvage = run->options->salvage;
    batch->portable = run->options->portable;
    batch->error.kind = ERROR_NONE;
    batch->in.len = 0;
    shed_memory(run, batch);
    if (!run_may_go_on(run, &batch->error))
        return false;
    if (feed->input->reader->cut) {
        cut_by_reader(run, feed, batch);
        return true;
    }
    bool ok = feed->opened || open_feed(feed, &batch->error);
    uint64_t end = end_of(feed), file_offset = stream->file_offset;
    buf_add_str(&batch->in, buf_str(&feed->carry));
    batch->offset = stream->offset - feed->carry.len;
    ok = ok &&
         stream_read(stream, &batch->in, (size_t)MIN(run->settings.block_size, end - stream->offset), &batch->error);
    if (!ok && batch->error.kind != ERROR_DAMAGED)
        return false;
    batch->file_bytes = stream->file_offset - file_offset;
    if (feed->input->member)
        advance_member(feed, batch);
    batch->follows = !ok ? FOLLOWS_DAMAGE : stream->ended || stream->offset >= end ? FOLLOWS_NOTHING : FOLLOWS_MORE;
    feed->exhausted = batch->follows != FOLLOWS_MORE;
    feed->carry.len = 0;
    if (feed->exhausted) {
        stream_close(stream);
        buf_free(&feed->carry);
        return true;
    }
    size_t cut = feed->input->reader->boundary(buf_str(&batch->in));
    if (cut) {
        buf_add_str(&feed->carry, str_from(buf_str(&batch->in), cut));
        batch->in.len = cut;
    }
    return true;
}

/* Decodes the unfinished record with the block after it. A long record is tried again only once it has doubled. */
static void continue_tail(Batch *batch, Decode *decode) {
    Feed *feed = batch->feed;
    batch->offset -= feed->tail.len;
    buf_add_str(&feed->tail, buf_str(&batch->in));
    batch_clear(batch);
    if (feed->tail.len < feed->retry_at && batch->follows == FOLLOWS_MORE) {
        batch->in.len = 0;
        return;
    }
    buf_free(&batch->in);
    batch->in = feed->tail;
    feed->tail = (Buf){0};
    decode(batch);
}

static void add_incident(Incident *sum, const Incident *more) {
    if (more->count) {
        incident_note(sum, more->offset, more->what);
        sum->count += more->count - 1;
    }
}

static bool check_faults(Batch *batch) {
    const Input *input = batch->input;
    uint64_t rest = batch->offset + batch->consumed;
    /* SQLite takes what is missing of a page for zeros. */
    if (input_is_database(input) && size_changed(input->location.path, input->location.size))
        return fail(&batch->error, "%s: " SIZE_CHANGED, input->location.path);
    if (!batch->fault.count && batch->in.len - batch->consumed > MAX_RECORD_BYTES)
        batch_refuse(batch, batch->in.at + batch->consumed,
                     "a record is over 64 MiB, which is the limit; look for an unclosed quote");
    if (!batch->fault.count && batch->follows == FOLLOWS_DAMAGE) {
        incident_note(batch->salvage ? &batch->dropped : &batch->fault, rest, batch->error.text);
        batch->salvageable = true;
    }
    batch->error.kind = ERROR_NONE;
    if (batch->fault.count)
        input_error(input, batch->fault.offset, batch->fault.what, batch->salvageable, &batch->error);
    else if (batch->surprised && batch->feed->counts)
        error_set(&batch->error, ERROR_REPLAN, "%s holds more than its head shows", input->location.path);
    else if (batch->surprised)
        error_set(&batch->error, ERROR_FAILED, "%s: it changed while it was read; wait for the profiler to finish",
                  input->location.path);
    return batch->error.kind == ERROR_NONE;
}

bool feed_confirm(Batch *batch, Decode *decode) {
    Feed *feed = batch->feed;
    Input *input = feed->input;
    if (feed->abandoned) {
        batch_clear(batch);
        batch->in.len = 0;
    } else if (feed->tail.len) {
        continue_tail(batch, decode);
    }
    /* Only now: a block that had to be decoded again needed all of its text. */
    feed->abandoned |= batch->abandons;
    if (batch->abandons)
        batch->in.len = batch->consumed;
    if (!check_faults(batch))
        return false;
    if (batch->consumed < batch->in.len && batch->follows == FOLLOWS_MORE) {
        buf_add_str(&feed->tail, str_from(buf_str(&batch->in), batch->consumed));
        feed->retry_at = MIN(2 * feed->tail.len, MAX_RECORD_BYTES + 1);
    }
    if (!feed->counts)
        return true;
    if (!feed->begun)
        facts_begin(input);
    feed->begun = true;
    add_incident(&input->repaired, &batch->repaired);
    add_incident(&input->dropped, &batch->dropped);
    if (batch->trailer.len && input->reader->learn_trailer(input, batch->trailer, &batch->error)) {
        input->misread = true;
        if (feed->part && !batch->error.kind)
            error_set(&batch->error, ERROR_REPLAN, "%s has more metadata after its events", input->location.path);
    }
    if (batch->error.kind)
        return false;
    if (feed->part) {
        tally_add(&feed->part->tally, &batch->tally);
        VEC_EACH (step, batch->steps)
            intset_add(&feed->part->steps, *step);
    }
    if (feed->part && batch->follows != FOLLOWS_MORE)
        facts_end(input);
    return true;
}

bool feeds_run(Run *run, const Stage *stages, size_t count, void *context) {
    size_t slot_count = 2 * (size_t)run->settings.threads;
    void **slots = mem_new(slot_count, sizeof *slots);
    for (size_t i = 0; i < slot_count; i++)
        slots[i] = &run->batches[i];
    const Batch *failed = ring_run(stages, count, slots, slot_count, run->settings.threads, context);
    free(slots);
    if (failed)
        run->error = failed->error;
    return !failed;
}

void feeds_free(Feeds *feeds) {
    VEC_EACH (feed, *feeds) {
        stream_close(&feed->stream);
        buf_free(&feed->carry);
        buf_free(&feed->tail);
        pairs_free(&feed->pairs);
    }
    vec_free(feeds);
}

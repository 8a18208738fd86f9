#include "reading/block_reader.h"

#include "model/container.h"
#include "reading/collective_sample.h"
#include "reading/facts.h"
#include "reading/host_copies.h"
#include "reading/overlong.h"

/* A block that grew past this held a long record. */
#define LARGE_BLOCK ((size_t)4 << 20)

BlockReader *block_readers_add(BlockReaders *readers, Input *input, Part *part) {
    vec_push(readers, (BlockReader){
                          .input = input, .part = part, .counts = !part || !input->totals.fully_read, .stream.fd = -1});
    return &readers->at[readers->len - 1];
}

static bool is_regrouped(const BlockReader *reader) {
    return reader->part && reader->part->totals.rare->regrouped.spill;
}
static bool is_range(const BlockReader *reader) {
    return reader->part && reader->input->parts.len > 1 && !is_regrouped(reader);
}

uint64_t block_reader_size(const BlockReader *reader) {
    if (reader->input->facts.member)
        return reader->input->facts.member->size;
    uint64_t size = is_regrouped(reader) ? reader->part->totals.rare->regrouped.size : reader->input->location.size;
    return is_range(reader) && reader->input->facts.seekable
               ? MIN(reader->part->facts.end, size) - reader->part->facts.begin
               : size;
}

void reading_size_add(ReadingSize *size, const BlockReader *reader) {
    const Input *input = reader->input;
    size->files += !size->last || size->last->location.path != input->location.path;
    size->bytes += block_reader_size(reader);
    size->last = input;
}

double block_reader_progress(const BlockReader *reader) {
    if (!reader->opened || reader->input->facts.member)
        return reader->opened ? reader->cursor.progress : -1;
    double done = (double)stream_file_bytes_used(&reader->stream);
    return (done - (double)reader->first_file_offset) / ((double)block_reader_size(reader) + 1);
}

/* Where the reader's records end in the file's content. */
static uint64_t end_of(const BlockReader *reader) {
    return reader->input->facts.member ? (uint64_t)reader->input->facts.member->end
           : is_range(reader)          ? reader->part->facts.end
                                       : UINT64_MAX;
}

static uint64_t member_bytes_done(const BlockReader *reader) {
    return (uint64_t)(MIN(MAX(reader->cursor.progress, 0), 1) * (double)reader->input->facts.member->size);
}

static void cut_by_reader(const Run *run, BlockReader *reader, Batch *batch) {
    uint64_t before = member_bytes_done(reader);
    batch->offset = 0;
    reader->input->facts.reader->cut(batch, &reader->cursor, run->settings.block_size);
    batch->file_bytes = member_bytes_done(reader) - before;
    reader->opened = reader->cursor.begun = true;
}

static void advance_member(BlockReader *reader, Batch *batch) {
    const ContainerMember *member = reader->input->facts.member;
    uint64_t before = member_bytes_done(reader);
    reader->cursor.progress =
        (double)((int64_t)reader->stream.offset - member->begin) / (double)(member->end - member->begin);
    batch->file_bytes = member_bytes_done(reader) - before;
}

static bool open_stream(BlockReader *reader, Error *error) {
    reader->opened = true;
    stream_init(&reader->stream, is_regrouped(reader) ? reader->part->totals.rare->regrouped : reader->input->location);
    if (is_regrouped(reader) || reader->input->facts.seekable)
        stream_assume_plain(&reader->stream);
    bool ok = is_regrouped(reader) || reader->input->facts.reader->cut ||
              stream_skip_to(&reader->stream,
                             is_range(reader) ? reader->part->facts.begin : reader->input->facts.data_offset, error);
    reader->first_file_offset = reader->input->facts.seekable ? reader->stream.file_offset : 0;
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
    VEC_EACH (view, batch->views)
        view_free(view);
    batch->views.len = 0;
}

/* Reads a block of text, and carries what follows its last likely record boundary over to the next block. */
static void cut_text(BlockReader *reader, Batch *batch, size_t block_size) {
    Stream *stream = &reader->stream;
    uint64_t end = end_of(reader);
    buf_add_str(&batch->in, buf_str(&reader->carry));
    batch->offset = stream->offset - reader->carry.len;
    reader->carry.len = 0;
    bool ok = !batch->error.kind &&
              stream_read(stream, &batch->in, (size_t)MIN(block_size, end - stream->offset), &batch->error);
    batch->follows = !ok ? FOLLOWS_DAMAGE : stream->ended || stream->offset >= end ? FOLLOWS_NOTHING : FOLLOWS_MORE;
    size_t cut = batch->follows == FOLLOWS_MORE ? reader->input->facts.reader->boundary(buf_str(&batch->in)) : 0;
    if (cut) {
        buf_add_str(&reader->carry, str_from(buf_str(&batch->in), cut));
        batch->in.len = cut;
    }
}

/* Lets the format cut a block of a binary file. Offsets then count the bytes of the blocks, not those of the file. Such
 * a file cannot be entered in the middle, so the blocks before a part's range are cut too, but left empty. */
static void cut_binary(BlockReader *reader, Batch *batch, size_t block_size) {
    Cursor *cursor = &reader->cursor;
    cursor->stream = &reader->stream;
    cursor->is_regrouped = is_regrouped(reader);
    batch->offset = (uint64_t)cursor->next;
    reader->input->facts.reader->cut(batch, cursor, block_size);
    cursor->next += (int64_t)batch->in.len;
    if (is_range(reader) && (uint64_t)cursor->next <= reader->part->facts.begin)
        batch->in.len = 0;
    if (batch->follows == FOLLOWS_MORE && (uint64_t)cursor->next >= end_of(reader))
        batch->follows = FOLLOWS_NOTHING;
}

static void close_reader(BlockReader *reader) {
    stream_close(&reader->stream);
    cursor_free(&reader->cursor);
    buf_free(&reader->carry);
}

static bool read_block(const Run *run, BlockReader *reader, Batch *batch) {
    Stream *stream = &reader->stream;
    batch->reader = reader;
    batch->input = reader->input;
    batch->excerpt = is_range(reader) || is_regrouped(reader);
    batch->salvage = run->options->salvage;
    batch->portable = run->options->portable;
    batch->error.kind = ERROR_NONE;
    batch->in.len = 0;
    shed_memory(run, batch);
    if (!run_may_go_on(run, &batch->error))
        return false;
    bool format_cuts = reader->input->facts.reader->cut;
    if (format_cuts && reader->input->facts.member) {
        cut_by_reader(run, reader, batch);
        return true;
    }
    bool is_first = !reader->opened;
    if (is_first && !open_stream(reader, &batch->error) && batch->error.kind != ERROR_DAMAGED)
        return false;
    uint64_t file_offset = is_first ? reader->first_file_offset : stream->file_offset;
    (format_cuts ? cut_binary : cut_text)(reader, batch, run->settings.block_size);
    if (batch->follows == FOLLOWS_DAMAGE && batch->error.kind != ERROR_DAMAGED)
        return false;
    batch->file_bytes = stream->file_offset - file_offset;
    if (reader->input->facts.member)
        advance_member(reader, batch);
    if (batch->follows != FOLLOWS_MORE)
        close_reader(reader);
    return true;
}

bool block_reader_cut(const Run *run, BlockReader *reader, Batch *batch) {
    batch->needs_text = true;
    if (!read_block(run, reader, batch))
        return false;
    reader->exhausted = batch->follows != FOLLOWS_MORE;
    return true;
}

bool block_reader_put_off(const Run *run, BlockReader *reader, Batch *batch) {
    const Input *input = reader->input;
    if (reader->opened || reader->join || !input->facts.seekable || input->facts.reader->cut || input->facts.member ||
        is_regrouped(reader) || location_is_far(&input->location) || input->location.size >= run->settings.block_size)
        return false;
    batch->reader = reader;
    batch->needs_text = true;
    return reader->exhausted = reader->is_put_off = true;
}

bool block_reader_catch_up(const Run *run, Batch *batch) {
    return !batch->reader->is_put_off || read_block(run, batch->reader, batch);
}

/* Decodes the unfinished record with the block after it. A long record is tried again only once it has doubled. */
static void continue_tail(Batch *batch, Decode *decode) {
    BlockReader *reader = batch->reader;
    batch->offset -= reader->tail.len;
    buf_add_str(&reader->tail, buf_str(&batch->in));
    batch_clear(batch);
    if (reader->tail.len < reader->retry_at && batch->follows == FOLLOWS_MORE) {
        batch->in.len = 0;
        return;
    }
    buf_free(&batch->in);
    batch->in = reader->tail;
    reader->tail = (Buf){0};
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
    if (input_is_database(input) && size_changed(&input->location))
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
    else if (batch->surprised && batch->reader->counts)
        error_set(&batch->error, ERROR_REPLAN, "%s holds more than its head shows", input->location.path);
    else if (batch->surprised)
        error_set(&batch->error, ERROR_FAILED, "%s: it changed while it was read; wait for the profiler to finish",
                  input->location.path);
    return batch->error.kind == ERROR_NONE;
}

bool block_reader_confirm(Batch *batch, Decode *decode) {
    BlockReader *reader = batch->reader;
    Input *input = reader->input;
    if (reader->abandoned) {
        batch_clear(batch);
        batch->in.len = 0;
    } else if (reader->tail.len) {
        continue_tail(batch, decode);
    }
    /* Only now: a block that had to be decoded again needed all of its text. */
    reader->abandoned |= batch->abandons;
    if (batch->abandons)
        batch->in.len = batch->consumed;
    reader->window_ends += batch->window_ends;
    batch->surprised |= reader->window_ends > 1;
    if (!check_faults(batch))
        return false;
    if (batch->consumed < batch->in.len && batch->follows == FOLLOWS_MORE) {
        buf_add_str(&reader->tail, str_from(buf_str(&batch->in), batch->consumed));
        reader->retry_at = MIN(2 * reader->tail.len, MAX_RECORD_BYTES + 1);
    }
    if (!reader->counts)
        return !reader->part || host_copies_place(reader, batch);
    if (!reader->begun)
        facts_begin(input);
    reader->begun = true;
    if (batch->repaired.count || batch->dropped.count) {
        add_incident(&input_counting(input)->repaired, &batch->repaired);
        add_incident(&input_counting(input)->dropped, &batch->dropped);
    }
    if (batch->trailer.len && input->facts.reader->learn_trailer(input, batch->trailer, &batch->error)) {
        input->counting.misread = true;
        if (reader->part && !batch->error.kind)
            error_set(&batch->error, ERROR_REPLAN, "%s has more metadata after its events", input->location.path);
    }
    if (batch->error.kind)
        return false;
    if (reader->part) {
        tally_add(tally_counting(reader->part), &batch->tally);
        FOR_EACH (step, batch->steps)
            intset_add(&part_counting(reader->part)->steps, step);
        collective_sample_keep(batch, batch->checked_rows);
        overlong_watch(batch, batch->checked_rows);
        if (!host_copies_place(reader, batch))
            return fail_as(&batch->error, ERROR_REPLAN, "%s must be read to its end to tell the GPU of a copy",
                           input->location.path);
    }
    if (reader->part && batch->follows != FOLLOWS_MORE)
        facts_end(input);
    return true;
}

bool block_readers_run(Run *run, const Stage *stages, size_t count, void *context) {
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

void block_readers_free(BlockReaders *readers) {
    VEC_EACH (reader, *readers) {
        close_reader(reader);
        buf_free(&reader->tail);
        pairs_free(&reader->pairs);
    }
    vec_free(readers);
}

#include "reading/full_scan.h"

#include "io/sorter.h"
#include "model/container.h"
#include "model/reader.h"
#include "options/divider.h"
#include "reading/block_reader.h"
#include "reading/facts.h"

/* How many times over a file may be read, part by part, before it is regrouped. */
#define MOST_PASSES 3

typedef struct {
    Run *run;
    BlockReaders readers;
    size_t next, finished;
    size_t shared_parts; /* how many parts it has found beside the first of each file */
    Sorter *regrouper;   /* takes each record's bytes, by part */
} FullScan;

static Step cut(void *context, void *slot) {
    FullScan *scan = context;
    if (scan->next == scan->readers.len)
        return STEP_END;
    BlockReader *reader = &scan->readers.at[scan->next];
    if (!block_reader_put_off(scan->run, reader, slot) && !block_reader_cut(scan->run, reader, slot))
        return STEP_FAILED;
    /* Of all that a scan learns about events, only the columns of kernels come from their text. */
    ((Batch *)slot)->needs_text = reader->input->facts.layout || reader->input->plan.needs_digest;
    scan->next += reader->exhausted;
    return STEP_NEXT;
}

static void decode_batch(Batch *batch) {
    batch_clear(batch);
    batch->input->facts.reader->decode(batch);
}

static Step decode(void *context, void *slot) {
    if (!block_reader_catch_up(((const FullScan *)context)->run, slot))
        return STEP_FAILED;
    decode_batch(slot);
    return STEP_NEXT;
}

static bool regroup_batch(Sorter *sorter, Batch *batch) {
    size_t count = batch_size(batch);
    for (size_t i = 0; i < count; i++) {
        Origin origin = batch_origin(batch, i);
        uint64_t end = i + 1 < count ? batch_origin(batch, i + 1).offset : batch->offset + batch->consumed;
        Str bytes = {batch->in.at + (origin.offset - batch->offset), (size_t)(end - origin.offset)};
        if (!sorter_add(sorter, (SortKey){{origin.part->facts.begin}}, bytes, &batch->error))
            return false;
    }
    return true;
}

/* Reads the file once more, and keeps only a hash for each part. Any fault is left for the scan to meet. */
static void count_parts(Run *run, Input *input, IntMap *hashes) {
    /* The files of one process share a folder and a stem. */
    uint64_t home = input->facts.rocmerge_wrote
                        ? 0
                        : str_hash(path_folder(input->absolute), str_hash(file_name_parse(input->name).stem, 0));
    BlockReaders readers = {0};
    BlockReader *reader = block_readers_add(&readers, input, NULL);
    Batch batch = {0};
    reader->counts = false;
    while (hashes->count <= MAX_SOURCES && !reader->exhausted && block_reader_cut(run, reader, &batch)) {
        decode_batch(&batch);
        if (!block_reader_confirm(&batch, decode_batch))
            break;
        facts_collect_keys(&batch, home, hashes);
    }
    batch_free(&batch);
    block_readers_free(&readers);
}

/* A part takes kilobytes, so once there are many, all are counted before more are kept. `known` is how many the batch's
 * file had before. */
static bool check_sources(FullScan *scan, Batch *batch, size_t known) {
    const Input *input = batch->reader->input;
    bool had_few = scan->shared_parts < MANY_SOURCES;
    scan->shared_parts += MAX(input->parts.len, 1) - MAX(known, 1);
    bool too_many = input->parts.len > MAX_SOURCES;
    if (had_few && scan->shared_parts >= MANY_SOURCES) {
        IntMap hashes = {0};
        run_say(scan->run, RM_INFO, "reading the files once more, to count their sources");
        for (size_t i = 0; i < scan->readers.len && !too_many; i++) {
            count_parts(scan->run, scan->readers.at[i].input, &hashes);
            too_many = hashes.count > MAX_SOURCES;
            input = scan->readers.at[i].input;
        }
        intmap_free(&hashes);
    }
    return !too_many ||
           fail(&batch->error, "%s: with it there are over 900,000 sources, which is the limit", input->location.path);
}

static Step learn(void *context, void *slot) {
    FullScan *scan = context;
    Batch *batch = slot;
    Input *input = batch->reader->input;
    if (!block_reader_confirm(batch, decode_batch))
        return STEP_FAILED;
    size_t known = input->parts.len;
    if (!facts_learn(input, batch, input->plan.needs_digest) || !check_sources(scan, batch, known))
        return STEP_FAILED;
    if (batch->follows != FOLLOWS_MORE) {
        facts_end(input);
        scan->finished++;
        input->counting.digested = input->plan.needs_digest;
    }
    run_advance(scan->run, batch->file_bytes);
    return !scan->regrouper || regroup_batch(scan->regrouper, batch) ? STEP_NEXT : STEP_FAILED;
}

static void announce(Run *run, const Inputs *inputs, const char *purpose) {
    ReadingSize size = {0};
    FOR_EACH (input, *inputs)
        reading_size_add(&size, &(BlockReader){.input = input});
    run_begin_reading(run, "reading", purpose, size.files, size.bytes);
}

static bool run_scan(FullScan *scan) {
    static const Stage stages[] = {{cut, true}, {decode, false}, {learn, true}};
    bool ok = !scan->readers.len || block_readers_run(scan->run, stages, COUNT_OF(stages), scan);
    block_readers_free(&scan->readers);
    return ok;
}

static bool is_due(const Input *input) {
    return input->facts.reader &&
           (input->totals.misread || input->totals.has_new_suspects ||
            ((input->facts.head_is_unclear || input->plan.needs_full_scan) && !input->totals.fully_read) ||
            (input->plan.needs_digest && !input->totals.digested));
}

bool full_scan_is_needed(const Profile *profile) {
    FOR_EACH (input, profile->inputs)
        if (is_due(input))
            return true;
    return false;
}

static size_t scan_each(Run *run, Profile *profile, const Inputs *inputs) {
    FullScan scan = {.run = run};
    (void)profile;
    FOR_EACH (input, *inputs) {
        if (input->totals.misread)
            input_forget_parts(input);
        input->counting.misread = false;
        block_readers_add(&scan.readers, input, NULL);
    }
    return run_scan(&scan) ? inputs->len : scan.finished;
}

bool full_scan_run(Run *run, Profile *profile) {
    Inputs due = {0};
    FOR_EACH (input, profile->inputs)
        if (is_due(input))
            vec_push(&due, input);
    announce(run, &due, "to scan for what the first records do not tell");
    bool ok = work_on_inputs(run, profile, &due, scan_each);
    vec_free(&due);
    return ok;
}

static bool needs_regrouping(const Input *input) {
    if (!input->facts.reader || input->parts.len <= MOST_PASSES || input->parts.at[0]->totals.rare->regrouped.spill)
        return false;
    uint64_t length = 0, cost = 0;
    FOR_EACH (part, input->parts)
        length = MAX(length, part->facts.end == UINT64_MAX ? part->facts.begin : part->facts.end);
    FOR_EACH (part, input->parts)
        if (part->plan.gives && part->plan.source->selected)
            cost += MIN(part->facts.end, length) - (input->facts.seekable ? part->facts.begin : 0);
    return cost > MOST_PASSES * length;
}

static bool regroup(Run *run, Profile *profile, Input *input, Sorter *sorter) {
    FullScan scan = {.run = run, .regrouper = sorter};
    block_readers_add(&scan.readers, input, NULL);
    announce(run, &(Inputs){&input, 1, 1}, "to regroup the records by source");
    if (!run_scan(&scan) || !sorter_start(sorter, &run->error))
        return false;
    /* Parts are in order of their first records, which are the keys. */
    FOR_EACH (part, input->parts) {
        uint64_t begin = profile->spill.size;
        for (const Sorted *record = NULL; (record = sorter_peek(sorter)) && record->key.part[0] == part->facts.begin;)
            if (!run_may_go_on(run, &run->error) || !spill_add(&profile->spill, record->bytes, &run->error) ||
                !sorter_next(sorter, &run->error))
                return false;
        part_counting(part)->regrouped =
            (Location){input->location.path, profile->spill.size - begin, &profile->spill, .offset = begin};
    }
    return spill_flush(&profile->spill, &run->error);
}

bool regroup_files(Run *run, Profile *profile) {
    bool ok = true;
    FOR_EACH (input, profile->inputs) {
        if (!ok || !needs_regrouping(input))
            continue;

        Sorter *sorter = sorter_new(MIN(run->settings.memory, (size_t)32 << 20));
        ok = regroup(run, profile, input, sorter);
        sorter_free(sorter);
    }
    return ok;
}

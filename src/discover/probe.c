/* Reads each file's first bytes, to find its format and guess the rest. */
#include "discover/discover.h"
#include "io/unpacker.h"
#include "model/reader.h"
#include "reading/facts.h"
#include "reading/full_scan.h"

/* How much of a long counter file is read to guess its counters. */
#define LEAST_LONG_SAMPLE ((size_t)16 << 10)
/* A sample doubles until it tells enough. */
#define FIRST_SAMPLE ((size_t)2 << 10)
#define MOST_SAMPLE ((size_t)4 << 20)
#define MOST_SAMPLED_PARTS 4

typedef struct {
    Run *run;
    Profile *profile;
    const Inputs *inputs;
    Lock lock;
    size_t first_failed;
} Probing;

static bool is_all_nuls(Head *head) {
    for (Buf *text = &head->text; text->len; text->len = 0, stream_read(&head->stream, text, 1 << 16, &head->error)) {
        if (text->at[0] || memcmp(text->at, text->at + 1, text->len - 1) != 0)
            return false;
        if (head->stream.ended)
            break;
    }
    return true;
}

/* What stands in the place of a profile's content, where that is a known accident; or NULL. */
static const char *find_stand_in(const Input *input, Head *head) {
    static const struct {
        const char *magic, *what;
    } signs[] = {
        {"version https://git-lfs.", "a Git LFS pointer, not the file itself; fetch that with `git lfs pull`"},
        {"\x04\x22\x4d\x18", "compressed with lz4; unpack it first"},
        {"7z\xbc\xaf", "a 7-Zip archive; unpack it first"},
    };
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (str_starts(buf_str(&head->text), signs[i].magic))
            return signs[i].what;
    if (!head->text.len || head->text.at[0])
        return NULL;
    Head whole = {0};
    stream_init(&whole.stream, input->location);
    head_grow(&whole);
    bool all_nuls = is_all_nuls(&whole) && !whole.error.kind;
    if (whole.error.kind == ERROR_FAILED)
        head->error = whole.error;
    stream_close(&whole.stream);
    buf_free(&whole.text);
    return all_nuls ? "nothing but NUL bytes, as a crash or a full disk leaves a file; profile again" : NULL;
}

static FileName name_without_packing(Str path) {
    static const char *const endings[] = {".lz4", ".7z", ".zip"};
    for (size_t i = 0; i < COUNT_OF(endings) && !str_strip_suffix(&path, endings[i]);)
        i++;
    return file_name_parse(path);
}

/* SQLite must seek, so a compressed database is read from a copy. */
static bool spill_database(Probing *probing, Input *input, Head *head, Error *error) {
    head_grow(head);
    if (!stream_compression(&head->stream) || !str_starts(buf_str(&head->text), "SQLite format 3"))
        return true;
    stream_close(&head->stream);
    lock_take(&probing->lock);
    bool ok = location_decompress(&input->location, &probing->profile->spill, error);
    lock_release(&probing->lock);
    stream_init(&head->stream, input->location);
    head->text.len = 0;
    head->error.kind = ERROR_NONE;
    if (ok || error->kind != ERROR_DAMAGED)
        return ok;
    Error damage = *error;
    input->learning.is_binary = true;
    if (!head->salvage)
        return input_error(input, 0, damage.text, true, error), false;
    incident_note(&input_learning(input)->dropped_above, 0, damage.text);
    return true;
}

/* Finds the file's reader by its content, or the reason to skip it. */
static bool find_reader(Input *input, Head *head, Error *error) {
    FileName name = file_name_parse(input->name);
    bool expected = name.is_data || input->named;
    if (!head->text.len)
        head_grow(head);
    input->learning.seekable = !stream_compression(&head->stream) && head->stream.encoding == ENCODING_BYTES;
    FileName inner = name_without_packing(input->name);
    Str stem = input->name;
    bool is_archive = archive_kind_of(buf_str(&head->text)), named_as_archive = strip_archive_suffix(&stem);
    const char *stand_in = is_archive && name.is_data
                               ? "an archive under a profile's name; end its name in .tar or .zip"
                           : is_archive ? "an archive that could not be read at first; try again"
                           : inner.is_data || input->named || named_as_archive ? find_stand_in(input, head)
                                                                               : NULL;
    if (stand_in) {
        input_skip(input, stand_in,
                   is_archive || input->named || inner.is_profile || inner.may_be_profile || inner.is_perfetto);
        input->learning.is_unread = true;
        return true;
    }
    for (size_t i = 0; input_formats[i] && head->error.kind != ERROR_FAILED; i++) {
        input->learning.reader = input_formats[i];
        Verdict verdict = input_formats[i]->probe ? input_formats[i]->probe(input, head, error) : PROBE_OTHER;
        /* What a probe makes of a head that could not be read is not to be trusted. */
        if (verdict != PROBE_OTHER && head->error.kind == ERROR_FAILED) {
            *error = head->error;
            return false;
        }
        if (verdict != PROBE_OTHER)
            return verdict == PROBE_MINE;
    }
    input_skip(input, named_as_archive ? "named like an archive, but it does not start like one" : "not profile data",
               name.may_be_profile || named_as_archive);
    if (head->error.kind == ERROR_FAILED && expected) {
        *error = head->error;
        return false;
    }
    if (head->error.kind == ERROR_FAILED)
        input_skip(input, "cannot be read", true);
    else if (head->error.kind == ERROR_DAMAGED && expected)
        return input_unreadable(input, head, head->error.text, error);
    else if (head->stream.ended && !str_trim(head_text(head)).len)
        input_skip(input, "empty", false), input->learning.empty = expected;
    else if (name.is_profile)
        return input_unreadable(input, head, "it is named like a profile, but does not start like one", error);
    return true;
}

bool probe_recognises(Str name, Location location) {
    Arena arena = {0};
    Layouts layouts = {.lock = LOCK_INIT};
    Head head = {.layouts = &layouts};
    Error error = {0};
    Input *input = input_new(&arena, location.path, name, name);
    input->location = location;
    stream_init(&head.stream, location);
    /* A format that finds fault with a file knows it. A head too short for the first compressed block may hide any. */
    bool ok = find_reader(input, &head, &error);
    bool is_known = input->facts.reader || input->facts.dialect || (!ok && !head.text.len);
    stream_close(&head.stream);
    buf_free(&head.text);
    input_free(input);
    layouts_free(&layouts);
    arena_free(&arena);
    return is_known;
}

static bool sample_suffices(const Batch *batch) {
    /* A trace's first events may all be a GPU's, or metadata, which do not tell the process's pid. */
    VEC_EACH (event, batch->events)
        if (event_is_record(event) && !event_is_on_gpu(event))
            return true;
    if (!batch->rows.len)
        return false;
    const Row *first = &batch->rows.at[0], *last = &batch->rows.at[batch->rows.len - 1];
    return !layout_is_long(first->layout) ||
           (batch->in.len >= LEAST_LONG_SAMPLE && !str_eq(row_cell(first, ROLE_ID), row_cell(last, ROLE_ID)));
}

static void sample(Input *input, Head *head, Batch *batch) {
    batch->input = input;
    batch->offset = input->facts.data_offset;
    batch->excerpt = false;
    batch->needs_text = true;
    batch->salvage = head->salvage;
    batch->portable = head->portable;
    batch->in.len = 0;
    const Reader *reader = input->facts.reader;
    Cursor cursor = {.stream = &head->stream};
    for (bool more = true; more;) {
        if (reader->cut) {
            reader->cut(batch, &cursor, MAX(2 * batch->in.len, FIRST_SAMPLE));
        } else {
            batch->follows = head->stream.ended && !head->error.kind ? FOLLOWS_NOTHING : FOLLOWS_MORE;
            buf_add_str(&batch->in, str_from(buf_str(&head->text), (size_t)batch->offset + batch->in.len));
        }
        batch_clear(batch);
        reader->decode(batch);
        more = (reader->cut ? batch->follows == FOLLOWS_MORE : !head->stream.ended) && !batch->fault.count &&
               batch->in.len < MOST_SAMPLE && !sample_suffices(batch);
        if (more && !reader->cut)
            head_grow(head);
    }
    cursor_free(&cursor);
    bool learnt = facts_learn(input, batch, false);
    if (learnt && !batch->trailer.len && batch->follows == FOLLOWS_NOTHING && !batch->fault.count &&
        !batch->dropped.count && !batch->repaired.count)
        facts_end(input);
    /* The plan needs all of an agent file, and cannot guess where several processes' records lie. */
    input->learning.head_is_unclear |=
        input->parts.len != 1 || input->facts.rocmerge_wrote || input->parts.at[0]->facts.rare->agents.len ||
        !input->parts.at[0]->facts.tables ||
        (!input->facts.layout && !input->facts.trace->lacks_pid && input->parts.at[0]->facts.recorded.pid < 0);
    /* The full scan finds them again, and checks the limit on sources before they fill the memory. */
    if (input->parts.len > MOST_SAMPLED_PARTS)
        input_forget_parts(input);
    input_pack_tallies(input);
}

static void probe_one(void *context, size_t index, unsigned worker) {
    Probing *probing = context;
    Run *run = probing->run;
    Profile *profile = probing->profile;
    Input *input = probing->inputs->at[index];
    Batch *batch = &run->batches[worker];
    if (input->facts.skipped && !input->is_target)
        return;
    const char *excluded = input->facts.skipped;
    Head head = {.layouts = &profile->layouts,
                 .salvage = run->options->salvage,
                 .portable = run->options->portable,
                 .cancelled = run->options->cancel};
    stream_init(&head.stream, input->location);
    bool ok = run_may_go_on(run, &batch->error) && spill_database(probing, input, &head, &batch->error) &&
              find_reader(input, &head, &batch->error);
    if (ok && input->facts.reader && !excluded && !input->facts.container)
        sample(input, &head, batch);
    stream_close(&head.stream);
    buf_free(&head.text);
    if (ok)
        return;
    lock_take(&probing->lock);
    if (index < probing->first_failed) {
        probing->first_failed = index;
        run->error = batch->error;
    }
    lock_release(&probing->lock);
}

/* A merged file that is named both as input and as output may be replaced only if nothing is lost with it. */
static bool check_replaced_merge(Run *run, Profile *profile, Input *target) {
    target->learning.head_is_unclear = true;
    if (!full_scan_run(run, profile))
        return false;
    Names others = {0};
    FOR_EACH (input, profile->inputs)
        if (input->facts.reader && input != target)
            names_add(&others, input->name);
    bool covered = true;
    FOR_EACH (part, target->parts)
        covered &= names_find(&others, part->file) != NOT_FOUND;
    names_free(&others);
    return covered ||
           fail(&run->error, "%s: it is both an input and the output; write to another name", target->location.path);
}

static bool is_own_output(const Input *input) {
    return input->facts.rocmerge_wrote || input->facts.is_summary;
}

/* Takes the files that the run will replace out of the inputs, unless one is a profiler's. */
static bool remove_targets(Run *run, Profile *profile) {
    FOR_EACH (input, profile->inputs) {
        bool is_listed_summary = input->is_artifact && str_starts(path_base(input->name), "summary");
        if (input->is_target && !is_own_output(input) && !is_listed_summary && input->facts.dialect)
            return fail(&run->error,
                        "%s: the output would replace this file, which a profiler wrote; write to another name",
                        input->location.path);
        if (input->is_target && input->named && input->facts.reader && !check_replaced_merge(run, profile, input))
            return false;
    }
    size_t kept = 0;
    FOR_EACH (input, profile->inputs) {
        if (input->is_target)
            input_free(input);
        else
            profile->inputs.at[kept++] = input;
    }
    profile->inputs.len = kept;
    return true;
}

static void skip_own_outputs(Run *run, Profile *profile) {
    bool has_raw = false;
    FOR_EACH (input, profile->inputs)
        has_raw |= input->facts.reader && !is_own_output(input) && !input->named;
    FOR_EACH (input, profile->inputs) {
        /* A summary of kernels can also be read as stats. */
        bool is_wanted =
            input->named && input->facts.reader && input->facts.layout &&
            (run->settings.is_baseline || layout_find(input->facts.layout, "TotalDurationNs") != NO_COLUMN);
        if (input->facts.reader && input->facts.is_summary && !is_wanted)
            input_skip(input, SAVED_SUMMARY, false);
        else if (has_raw && input->facts.reader && input->facts.rocmerge_wrote && !input->named)
            input_skip(input, "written by rocmerge; name it directly to merge it", false);
    }
}

/* A file that cannot be read, and whose name says little, is taken for a profile if it is placed like one: in the
 * folder of a readable one, or under the same name in another. */
static void judge_unread_by_place(const Profile *profile) {
    Names places = {0};
    bool any = false;
    FOR_EACH (input, profile->inputs)
        any |= input->facts.is_unread;
    for (int judging = 0; any && judging < 2; judging++) {
        FOR_EACH (input, profile->inputs) {
            Str keys[] = {path_folder(input->absolute), name_without_packing(input->name).stem};
            for (size_t i = 0; i < COUNT_OF(keys); i++)
                if (!judging && input->facts.reader)
                    names_add(&places, keys[i]);
                else if (judging && input->facts.is_unread)
                    input->learning.loud |= names_find(&places, keys[i]) != NOT_FOUND;
        }
    }
    names_free(&places);
}

static void say_long_probes(Run *run, Profile *profile) {
    size_t files = 0;
    uint64_t bytes = 0;
    FOR_EACH (input, profile->inputs) {
        files += input->facts.probed_to_end;
        bytes += input->facts.probed_to_end ? input->location.size : 0;
    }
    run_begin_reading(run, "reading", "for metadata that lies behind the records", files, bytes);
}

size_t probe_each(Run *run, Profile *profile, const Inputs *inputs) {
    Probing probing = {run, profile, inputs, .lock = LOCK_INIT, .first_failed = inputs->len};
    parallel_for(run->settings.threads, inputs->len, probe_one, &probing);
    for (size_t i = 0; run->options->work && i < inputs->len; i++)
        run->options->work->read += inputs->at[i]->facts.probed_to_end ? inputs->at[i]->location.size : 0;
    return probing.first_failed;
}

bool probe_inputs(Run *run, Profile *profile) {
    for (size_t i = 0; input_formats[i]; i++)
        if (input_formats[i]->skip_before_probing)
            input_formats[i]->skip_before_probing(&profile->inputs);
    if (!work_on_inputs(run, profile, &profile->inputs, probe_each))
        return false;
    say_long_probes(run, profile);
    judge_unread_by_place(profile);
    if (!members_expand(run, profile))
        return false;
    skip_own_outputs(run, profile);
    for (size_t i = 0; input_formats[i]; i++)
        if (input_formats[i]->skip_after_probing)
            input_formats[i]->skip_after_probing(&profile->inputs);
    return remove_targets(run, profile);
}

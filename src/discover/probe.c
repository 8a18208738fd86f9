#include "discover/probe.h"

#include "discover/members.h"
#include "formats/perfetto/reader.h"
#include "formats/registry.h"
#include "reading/facts.h"
#include "reading/full_scan.h"

/* How much of a long counter file is read to guess its counters. */
#define LEAST_LONG_SAMPLE ((size_t)16 << 10)
#define MOST_SAMPLE ((size_t)4 << 20)

typedef struct {
    Run *run;
    Lock lock;
    size_t first_failed;
} Probing;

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
    batch->salvage = head->salvage;
    batch->portable = head->portable;
    for (bool more = true; more;) {
        batch->follows = head->stream.ended && !head->error.kind ? FOLLOWS_NOTHING : FOLLOWS_MORE;
        batch->in.len = 0;
        buf_add_str(&batch->in, str_from(buf_str(&head->text), (size_t)input->facts.data_offset));
        batch_clear(batch);
        input->facts.reader->decode(batch);
        more = !head->stream.ended && !batch->fault.count && batch->in.len < MOST_SAMPLE && !sample_suffices(batch);
        if (more)
            head_grow(head);
    }
    bool learnt = facts_learn(input, batch, false);
    if (learnt && !batch->trailer.len && batch->follows == FOLLOWS_NOTHING && !batch->fault.count &&
        !batch->dropped.count && !batch->repaired.count)
        facts_end(input);
    /* The plan needs all of an agent file, and cannot guess where several processes' records lie. */
    input->learning.head_is_unclear |= input->parts.len != 1 || input->facts.rocmerge_wrote ||
                                       input->parts.at[0]->facts.agents.len || !input->parts.at[0]->facts.tables ||
                                       (!input->facts.layout && input->parts.at[0]->facts.recorded.pid < 0);
}

static void probe_one(void *context, size_t index, unsigned worker) {
    Probing *probing = context;
    Run *run = probing->run;
    Input *input = run->inputs.at[index];
    Batch *batch = &run->batches[worker];
    if (input->facts.skipped && !input->is_target)
        return;
    const char *excluded = input->facts.skipped;
    Head head = {.layouts = &run->layouts,
                 .salvage = run->options->salvage,
                 .portable = run->options->portable,
                 .cancelled = run->options->cancel};
    stream_init(&head.stream, input->location);
    bool ok = run_may_go_on(run, &batch->error) && reader_probe(input, &head, &batch->error);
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
static bool check_replaced_merge(Run *run, Input *target) {
    target->learning.head_is_unclear = true;
    if (!full_scan_run(run))
        return false;
    Names others = {0};
    VEC_EACH (input, run->inputs)
        if ((*input)->facts.reader && *input != target)
            names_add(&others, (*input)->name);
    bool covered = true;
    VEC_EACH (part, target->parts)
        covered &= names_find(&others, (*part)->file) != NOT_FOUND;
    names_free(&others);
    return covered ||
           fail(&run->error, "%s: it is both an input and the output; write to another name", target->location.path);
}

static bool is_own_output(const Input *input) {
    return input->facts.rocmerge_wrote || input->facts.is_summary;
}

/* Takes the files that the run will replace out of the inputs, unless one is a profiler's. */
static bool remove_targets(Run *run) {
    VEC_EACH (each, run->inputs) {
        Input *input = *each;
        if (input->is_target && !is_own_output(input) && input->facts.dialect)
            return fail(&run->error,
                        "%s: the output would replace this file, which a profiler wrote; write to another name",
                        input->location.path);
        if (input->is_target && input->named && input->facts.reader && !check_replaced_merge(run, input))
            return false;
    }
    size_t kept = 0;
    VEC_EACH (input, run->inputs) {
        if ((*input)->is_target)
            input_free(*input);
        else
            run->inputs.at[kept++] = *input;
    }
    run->inputs.len = kept;
    return true;
}

static void skip_own_outputs(Run *run) {
    bool has_raw = false;
    VEC_EACH (input, run->inputs)
        has_raw |= (*input)->facts.reader && !is_own_output(*input) && !(*input)->named;
    VEC_EACH (each, run->inputs) {
        Input *input = *each;
        /* A summary of kernels can also be read as stats. */
        bool is_wanted = input->named && input->facts.reader && input->facts.layout &&
                         (run->is_baseline || layout_find(input->facts.layout, "TotalDurationNs") != NO_COLUMN);
        if (input->facts.reader && input->facts.is_summary && !is_wanted)
            input_skip(input, "a summary that rocmerge wrote; --baseline reads it", false);
        else if (has_raw && input->facts.reader && input->facts.rocmerge_wrote && !input->named)
            input_skip(input, "written by rocmerge; name it directly to merge it", false);
    }
}

/* SGLang can join its ranks' traces into one more file beside them. */
static void skip_sglang_merges(Run *run) {
    Names folders = {0};
    for (int merges = 0; merges < 2; merges++) {
        VEC_EACH (each, run->inputs) {
            Input *input = *each;
            Str base = path_base(input->name);
            if (input->facts.reader != &chrome_reader || str_starts(base, "merged-") != merges)
                continue;
            if (!merges && str_contains(base, "-TP-"))
                names_add(&folders, path_folder(input->name));
            else if (merges && !input->facts.rocmerge_wrote &&
                     names_find(&folders, path_folder(input->name)) != NOT_FOUND)
                input_skip(input, "SGLang's own merge of the traces beside it", false);
        }
    }
    names_free(&folders);
}

bool probe_inputs(Run *run) {
    Probing probing = {.run = run, .lock = LOCK_INIT, .first_failed = SIZE_MAX};
    parallel_for(run->settings.threads, run->inputs.len, probe_one, &probing);
    if (probing.first_failed != SIZE_MAX)
        return false;
    members_expand(run);
    skip_own_outputs(run);
    skip_sglang_merges(run);
    perfetto_skip_joined(&run->inputs);
    return remove_targets(run);
}

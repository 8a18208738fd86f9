/* Turns each container among the inputs into an Input for each of its members. */
#include "discover/discover.h"
#include "model/container.h"
#include "model/reader.h"
#include "reading/block_reader.h"
#include "reading/facts.h"

typedef struct {
    const Run *run;
    const Inputs *inputs;
} Sampling;

/* Learns from a member's first block. A fault is left for the full scan, which reports faults in the input's order. */
static void sample(void *context, size_t index, unsigned worker) {
    const Run *run = ((Sampling *)context)->run;
    Input *input = ((Sampling *)context)->inputs->at[index];
    Batch *batch = &run->batches[worker];
    BlockReaders readers = {0};
    bool clean = block_reader_cut(run, block_readers_add(&readers, input, NULL), batch);
    if (clean) {
        batch_clear(batch);
        input->facts.reader->decode(batch);
        clean = facts_learn(input, batch, false) && !batch->fault.count && !batch->dropped.count;
    }
    if (clean && batch->follows == FOLLOWS_NOTHING)
        facts_end(input);
    block_readers_free(&readers);
    /* A database mixes markers with API calls, so the first marker may come after any number of calls. */
    input->learning.head_is_unclear |=
        !clean || !input->parts.len ||
        (input->facts.layout && input->facts.layout->route && input->facts.container->is_database);
}

static size_t sample_each(Run *run, Profile *profile, const Inputs *inputs) {
    (void)profile;
    parallel_for(run->settings.threads, inputs->len, sample, &(Sampling){run, inputs});
    return inputs->len;
}

static Input *member_input(Profile *profile, Input *file, ContainerMember *member) {
    Input *input = file;
    if (member != file->facts.container->members.at) {
        input = input_copy(&profile->arena, file);
        input->facts.container->users++;
    }
    input->learning.member = member;
    input->learning.reader = member->reader;
    input->learning.layout = member->layout;
    input->learning.dialect = member->dialect;
    input->learning.rocmerge_wrote = member->merged != NULL;
    if (member->base_ns)
        trace_learning(input)->base_ns = member->base_ns;
    input->learning.data_offset = (uint64_t)member->begin;
    return member->input = input;
}

bool members_expand(Run *run, Profile *profile) {
    Inputs all = {0};
    FOR_EACH (file, profile->inputs) {
        Container *container = file->facts.container;
        if (container && container->unread.len && !file->facts.skipped)
            run_say(run, RM_WARNING, "%s: records that fit no table were not read: %s", file->location.path,
                    buf_text(&container->unread));
        if (container && !container->members.len && !file->facts.skipped) {
            input_skip(file, "no records", false);
            file->learning.empty = !container->unread.len && !file->facts.rare->dropped_above.count;
        }
        if (!container || file->facts.skipped)
            vec_push(&all, file);
        else
            VEC_EACH (member, container->members)
                vec_push(&all, member_input(profile, file, member));
    }
    vec_free(&profile->inputs);
    profile->inputs = all;
    Inputs members = {0};
    FOR_EACH (input, all)
        if (input->facts.member)
            vec_push(&members, input);
    bool ok = work_on_inputs(run, profile, &members, sample_each);
    vec_free(&members);
    return ok;
}

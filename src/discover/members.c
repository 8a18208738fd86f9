#include "discover/members.h"

#include "model/container.h"
#include "model/reader.h"
#include "reading/block_reader.h"
#include "reading/facts.h"

/* A fault is left for the scan to report, in the order of the input. */
static void sample(void *context, size_t index, unsigned worker) {
    Run *run = context;
    Input *input = run->inputs.at[index];
    if (!input->member)
        return;
    Batch *batch = &run->batches[worker];
    BlockReaders readers = {0};
    bool clean = block_reader_cut(run, block_readers_add(&readers, input, NULL), batch);
    if (clean) {
        batch_clear(batch);
        input->reader->decode(batch);
        clean = facts_learn(input, batch, false) && !batch->fault.count && !batch->dropped.count;
    }
    if (clean && batch->follows == FOLLOWS_NOTHING)
        facts_end(input);
    block_readers_free(&readers);
    /* Markers may first show after any number of API calls. */
    input->needs_full_scan |= !clean || !input->parts.len || (input->layout->route && input->container->is_database);
}

static Input *member_input(Run *run, Input *file, ContainerMember *member) {
    Input *input = file;
    if (member != file->container->members.at) {
        input = arena_alloc(&run->arena, sizeof *input);
        *input = *file;
        input->dropped_above = (Incident){0};
        input->container->users++;
    }
    input->member = member;
    input->reader = member->reader;
    input->layout = member->layout;
    input->dialect = member->dialect;
    input->data_offset = (uint64_t)member->begin;
    return member->input = input;
}

void members_expand(Run *run) {
    Inputs all = {0};
    VEC_EACH (each, run->inputs) {
        Input *file = *each;
        Container *container = file->container;
        if (container && container->unread.len && !file->skipped)
            run_say(run, RM_WARNING, "%s: records that fit no table were not read: %s", file->location.path,
                    buf_text(&container->unread));
        if (container && !container->members.len && !file->skipped) {
            input_skip(file, "no records", false);
            file->empty = !container->unread.len && !file->dropped_above.count;
        }
        if (!container || file->skipped)
            vec_push(&all, file);
        else
            VEC_EACH (member, container->members)
                vec_push(&all, member_input(run, file, member));
    }
    vec_free(&run->inputs);
    run->inputs = all;
    parallel_for(run->settings.threads, all.len, sample, run);
}

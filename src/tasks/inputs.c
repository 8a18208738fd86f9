/* Divides the probes and the full scans, file by file. */
#include "reading/block_reader.h"
#include "tasks/sites.h"
#include "tasks/tasks.h"
#include "tasks/team.h"

/* Opening a file costs about as much as reading this many bytes. */
#define COST_OF_FILE 4096

/* One task's inputs, and the index that each has among all. */
typedef struct {
    Inputs inputs;
    VEC(size_t) places;
} Share;

static void share_free(Share *share) {
    vec_free(&share->inputs);
    vec_free(&share->places);
}

uint32_t input_site(const Input *input) {
    /* What was piped or unpacked lies on one task, which should not have to read it all. */
    return input->location.spill ? 0 : input->location.site;
}

static void work_on_share(Task *task, Wire *order, Wire *answer) {
    Run *run = &task->merge.run;
    InputWork *work = NULL;
    Share share = {0};
    WIRE_FIXED(order, work);
    size_t most_collectives = wire_number(order, 0);
    for (size_t i = 0; i < 2 * (size_t)run->settings.threads; i++)
        run->batches[i].most_collectives = most_collectives;
    Shipment in = {order, .store = &task->store}, out = {answer, .store = &task->store};
    ship_listings(&in);
    for (uint32_t other = 0; other < team_task(); other++) {
        size_t length = wire_number(order, 0);
        order->used += length;
    }
    wire_number(order, 0);
    WIRE_VEC(order, share.places);
    ship_inputs(&in, &share.inputs);

    size_t done = containers_restore(&task->containers, run, &task->merge.profile, &share.inputs);
    done = done == share.inputs.len ? work(run, &task->merge.profile, &share.inputs) : done;
    containers_keep(&task->containers, &share.inputs);
    containers_disconnect(run);
    answer_outcome(answer, done == share.inputs.len ? NO_FAILURE : share.places.at[done], &run->error);
    FOR_EACH (input, share.inputs) {
        bool is_new = input->facts.container && !container_is_shipped(input->facts.container);
        if (done == share.inputs.len)
            ship_news(&out, input, wire_number(answer, is_new));
    }
    FOR_EACH (input, share.inputs)
        input_free(input);
    share_free(&share);
    shipment_free(&in);
    shipment_free(&out);
}

/* Returns each task's share. */
static Share *deal(const Leader *leader, const Inputs *inputs) {
    Load *loads = mem_new(inputs->len, sizeof *loads);
    FOR_EACH (input, *inputs)
        loads[input_index] =
            (Load){COST_OF_FILE + (input->facts.skipped ? 0 : block_reader_size(&(BlockReader){.input = input})),
                   input_site(input),
                   .prefers = input->facts.member ? (uint32_t)intmap_get(&leader->probers, input_file_key(input)) : 0};
    loads_deal(loads, inputs->len);
    Share *shares = mem_new(team_size(), sizeof *shares);
    FOR_EACH (input, *inputs) {
        vec_push(&shares[loads[input_index].task].inputs, input);
        vec_push(&shares[loads[input_index].task].places, input_index);
    }
    free(loads);
    return shares;
}

static void give_shares(Leader *leader, const Run *run, Share *shares, InputWork *work) {
    Wire order = order_new(work_on_share);
    WIRE_FIXED(&order, work);
    wire_number(&order, run->batches[0].most_collectives);
    ship_listings(&(Shipment){&order, .store = &leader->store});
    for (uint32_t task = 0; task < team_size(); task++) {
        Wire share = {0};
        Shipment shipment = {&share, .store = &leader->store};
        WIRE_VEC(&share, shares[task].places);
        ship_inputs(&shipment, &shares[task].inputs);
        wire_buf(&order, &share.bytes);
        shipment_free(&shipment);
        buf_free(&share.bytes);
    }
    order_give(leader, &order);
}

bool tasks_work_on_inputs(Run *run, Profile *profile, const Inputs *inputs, InputWork *work) {
    Leader *leader = leader_of(run);
    Share *shares = deal(leader, inputs);
    (void)profile;
    leader_forget_plan(leader);
    give_shares(leader, run, shares, work);
    bool ok = answers_first_failure(leader, &run->error, NULL) == NO_FAILURE;
    for (uint32_t task = 0; task < team_size(); task++) {
        Shipment shipment = {&leader->answers[task], .store = &leader->store};
        for (size_t i = 0; ok && i < shares[task].inputs.len; i++) {
            bool has_probed_container = wire_number(shipment.wire, 0);
            ship_news(&shipment, shares[task].inputs.at[i], has_probed_container);
            if (has_probed_container)
                intmap_put(&leader->probers, input_file_key(shares[task].inputs.at[i]), task + 1);
        }
        shipment_free(&shipment);
        share_free(&shares[task]);
    }
    free(shares);
    return ok;
}

/* Gives all tasks the plan and each its sources, looks ahead for them, and brings back what their readings count. */
#include "tasks/sources.h"

#include "pipeline/lookahead.h"
#include "plan/planner.h"
#include "reading/block_reader.h"
#include "reading/full_scan.h"
#include "tasks/sites.h"
#include "tasks/team.h"

static bool is_read(const Part *part) {
    return part->plan.source && part->plan.source->selected && part->plan.gives;
}

/* A check that all tasks have come to the same plan. A part without a source may keep what an earlier plan said. */
static uint64_t plan_hash(const Plan *plan) {
    uint64_t hash = hash_mix(plan->sources.len, plan->main.reads);
    FOR_EACH (part, plan->parts) {
        if (!part->plan.source)
            continue;
        uint64_t decided[] = {part->plan.number, part->plan.source->id, part->plan.gives,
                              part->plan.pass,   part->plan.attachment, selection_use(&plan->main, part)->streams};
        hash = str_hash(BYTES_OF(decided), hash);
    }
    FOR_EACH (layout, plan->main.layouts)
        for (uint32_t i = 0; i < layout->count; i++)
            hash = str_hash(layout->columns[i].name, hash);
    return hash;
}

/* A source goes to a task that sees its largest file. Any others that it does not see, it fetches. */
static uint32_t *deal(const Leader *leader, const Plan *plan) {
    Load *loads = mem_new(plan->sources.len, sizeof *loads);
    FOR_EACH (source, plan->sources) {
        uint64_t most = 0;
        Load *load = &loads[source->id];
        FOR_EACH (part, source->parts) {
            Input *input = part->input;
            uint64_t bytes = 1;
            if (selection_use(&plan->main, part)->streams)
                bytes += block_reader_size(&(BlockReader){.input = input, .part = part});
            load->bytes += bytes;
            if (bytes <= most)
                continue;
            most = bytes;
            load->site = input_site(input);
            load->prefers = input->facts.member ? (uint32_t)intmap_get(&leader->probers, input_file_key(input)) : 0;
        }
    }
    loads_deal(loads, plan->sources.len);
    uint32_t *readers = mem_new(plan->sources.len, sizeof *readers);
    for (size_t id = 0; id < plan->sources.len; id++)
        readers[id] = loads[id].task;
    free(loads);
    return readers;
}

static void make_plan(Task *task, Wire *order, Wire *answer) {
    Merge *merge = &task->merge;
    Plan *plan = &merge->plan;
    containers_disconnect(&merge->run);
    filter_free(&merge->filter);
    plan_free(plan);
    store_forget_replaced(&task->store);
    FOR_EACH (input, merge->profile.inputs)
        input_free(input);
    merge->profile.inputs.len = 0;
    Shipment shipment = {order, .store = &task->store};
    ship_surroundings(&shipment);
    ship_inputs(&shipment, &merge->profile.inputs);
    shipment_free(&shipment);
    WIRE(order, plan->request);
    WIRE(order, plan->rank_from_matched);
    free(task->readers);
    task->readers = wire_array(order, NULL, wire_number(order, 0));
    bool ok = plan_build(plan, &merge->run.error) &&
              (plan_hash(plan) == wire_number(order, 0) ||
               fail(&merge->run.error,
                    "task %u has come to another plan than task 0; please report this, and use "
                    "rocmerge-nodes meanwhile",
                    team_task()));
    Inputs own = {0};
    FOR_EACH (part, plan->parts)
        if (ok && is_read(part) && task->readers[part->plan.source->id] == team_task())
            vec_push(&own, part->input);
    ok = ok && containers_restore(&task->containers, &merge->run, &merge->profile, &own) == own.len;
    vec_free(&own);
    answer_outcome(answer, ok ? NO_FAILURE : 0, &merge->run.error);
}

static bool share_plan(Leader *leader, Merge *merge) {
    Plan *plan = &merge->plan;
    leader->readers = deal(leader, plan);
    Wire order = order_new(make_plan);
    Shipment shipment = {&order, .store = &leader->store};
    ship_surroundings(&shipment);
    ship_inputs(&shipment, &merge->profile.inputs);
    shipment_free(&shipment);
    WIRE(&order, plan->request);
    WIRE(&order, plan->rank_from_matched);
    wire_array(&order, leader->readers, wire_number(&order, plan->sources.len * sizeof *leader->readers));
    wire_number(&order, plan_hash(plan));
    order_give(leader, &order);
    leader->tasks_have_plan = answers_first_failure(leader, &merge->run.error, NULL) == NO_FAILURE;
    return leader->tasks_have_plan;
}

void leader_forget_plan(Leader *leader) {
    leader->tasks_have_plan = false;
    leader->filter_place = leader->filter_place == FILTER_OF_TASKS ? FILTER_UNREADY : leader->filter_place;
    VEC_EACH (news, leader->news)
        buf_free(news);
    vec_free(&leader->news);
    free(leader->readers);
    free(leader->counts);
    leader->readers = NULL;
    leader->counts = NULL;
}

/* A file of several parts was scanned before the plan was made, and other tasks may be reading the rest of it. */
static void ship_source(Shipment *shipment, Source *source) {
    if (shipment->wire->receives)
        incident_clear(&source->unmatched);
    wire_incident(shipment->wire, &source->unmatched);
    FOR_EACH (part, source->parts)
        if (part->input->parts.len == 1)
            ship_news(shipment, part->input, false);
        else
            ship_totals(shipment, part);
}

/* Takes the news of the sources up to `last`. */
static void take_news(Buf news, Names *texts, Store *store, const Plan *plan, size_t last) {
    Wire wire = {news, true, .texts = texts};
    Shipment shipment = {&wire, .store = store};
    for (size_t id = 0; wire.used < news.len && (id = wire_number(&wire, 0)) <= last;)
        ship_source(&shipment, plan->sources.at[id]);
    shipment_free(&shipment);
}

static void wire_clocks(Wire *wire, const Plan *plan) {
    FOR_EACH (source, plan->sources) {
        WIRE(wire, source->offset_ns);
        WIRE(wire, source->drift);
        WIRE(wire, source->drift_origin);
        WIRE(wire, source->aligned);
    }
}

Wire reading_order_new(Leader *leader, Order *order, const Plan *plan, bool is_fresh) {
    Wire wire = order_new(order);
    wire_clocks(&wire, plan);
    wire_number(&wire, is_fresh ? leader->news.len : 0);
    for (size_t i = 0; is_fresh && i < leader->news.len; i++) {
        wire_buf(&wire, &leader->news.at[i]);
        buf_free(&leader->news.at[i]);
    }
    leader->news.len = is_fresh ? 0 : leader->news.len;
    return wire;
}

void turns_open(Turns *self, Task *task, Wire *order) {
    *self = (Turns){{turns_begin, turns_end}, task, .shipment = {&self->news, .store = &task->store}};
    wire_clocks(order, &task->merge.plan);
    for (size_t count = wire_number(order, 0); count--;) {
        Buf news = {0};
        wire_buf(order, &news);
        take_news(news, &task->texts, &task->store, &task->merge.plan, SIZE_MAX);
        buf_free(&news);
    }
    task->merge.run.turns = &self->turns;
}

bool turns_begin(SourceTurns *turns, const Source *source) {
    Turns *self = (Turns *)turns;
    bool is_own = source->selected && self->task->readers[source->id] == team_task();
    self->place = is_own ? source->id : self->place;
    return is_own;
}

bool turns_end(SourceTurns *turns, const Source *source, Error *error) {
    Turns *self = (Turns *)turns;
    (void)error;
    wire_number(&self->news, source->id);
    ship_source(&self->shipment, (Source *)source);
    self->place = self->task->merge.plan.sources.len;
    return true;
}

void turns_close(Turns *self, bool ok, Wire *answer) {
    Merge *merge = &self->task->merge;
    answer_outcome(answer, ok ? NO_FAILURE : self->place, &merge->run.error);
    /* What contradicted the plan is news too. */
    if (!ok && self->place < merge->plan.sources.len)
        turns_end(&self->turns, merge->plan.sources.at[self->place], NULL);
    WIRE(answer, merge->joins_by_sorting);
    wire_buf(answer, &self->news.bytes);
    buf_free(&self->news.bytes);
    shipment_free(&self->shipment);
    merge->run.turns = NULL;
}

/* One run would not have come to the sources after a failure, so what the tasks found there is dropped. */
bool answers_take_news(Leader *leader, Run *run, const Plan *plan, bool *joins_by_sorting) {
    uint32_t failed = ANY_TASK;
    size_t failure = answers_first_failure(leader, &run->error, &failed);
    for (uint32_t task = 0; task < team_size(); task++) {
        bool sorts = false;
        Buf news = {0};
        WIRE(&leader->answers[task], sorts);
        if (joins_by_sorting && task == failed)
            *joins_by_sorting |= sorts;
        wire_buf(&leader->answers[task], &news);
        take_news(news, &leader->texts, &leader->store, plan, failure);
        vec_push(&leader->news, news);
    }
    if (failure != NO_FAILURE)
        leader_forget_plan(leader);
    return failure == NO_FAILURE;
}

static void look_for_filter(Task *task, Wire *order, Wire *answer) {
    Merge *merge = &task->merge;
    Turns turns;
    turns_open(&turns, task, order);
    filter_free(&merge->filter);
    turns_close(&turns, look_ahead(&merge->run, &merge->plan, &merge->filter, false), answer);
}

static bool begin_none(SourceTurns *turns, const Source *source) {
    (void)turns, (void)source;
    return false;
}

/* The leader's own filter only has to know the window of --time. */
static bool prepare_filters(Leader *leader, Merge *merge) {
    merge->run.turns = &(SourceTurns){.begin = begin_none};
    bool ok = look_ahead(&merge->run, &merge->plan, &merge->filter, false);
    merge->run.turns = NULL;
    if (!ok || !merge->filter.criteria)
        return ok;
    Wire order = reading_order_new(leader, look_for_filter, &merge->plan, true);
    order_give(leader, &order);
    return answers_take_news(leader, &merge->run, &merge->plan, NULL);
}

/* The leader reads a file itself to regroup it, and all files if the reading is not divided. */
static bool restore_containers(Leader *leader, Merge *merge, bool all) {
    Inputs own = {0};
    FOR_EACH (part, merge->plan.parts)
        if (is_read(part) && (all || part->input->parts.len > 1))
            vec_push(&own, part->input);
    bool ok = containers_restore(&leader->containers, &merge->run, &merge->profile, &own) == own.len;
    vec_free(&own);
    return ok;
}

bool tasks_look_ahead(Merge *merge, Destination *const *destinations, size_t count) {
    Run *run = &merge->run;
    Leader *leader = leader_of(run);
    bool divides = count && !run->options->share && !run->options->carry.len;
    for (size_t i = 0; i < count; i++) {
        const Division *division = destination_division(merge, destinations[i]);
        divides &= division && (count == 1 || !destinations[i]->output);
    }
    leader->divider.divides_reading = divides;
    if (!merge->looked_ahead) {
        leader_forget_plan(leader);
        store_forget_replaced(&leader->store);
        leader->filter_place = FILTER_UNREADY;
    }
    if (!divides)
        leader_forget_plan(leader);
    if (!restore_containers(leader, merge, !divides) || !regroup_files(run, &merge->profile) ||
        (divides && !leader->tasks_have_plan && !share_plan(leader, merge)))
        return false;
    FilterPlace place = divides ? FILTER_OF_TASKS : FILTER_OF_LEADER;
    if (leader->filter_place == place)
        return true;
    filter_free(&merge->filter);
    bool ok =
        !divides ? look_ahead(run, &merge->plan, &merge->filter, !merge->looked_ahead)
                 : (merge->looked_ahead || look_ahead(run, &merge->plan, NULL, true)) && prepare_filters(leader, merge);
    leader->filter_place = ok ? place : FILTER_UNREADY;
    return ok;
}

/* Each struct goes whole, and then each member that points to something. So a new number or flag needs nothing here,
 * and tests/e2e/test_layers.py fails on a new pointer that is not named here. */
#include "tasks/facts.h"

#include "model/container.h"
#include "tasks/sites.h"
#include "tasks/team.h"

#include <jansson.h>

#define SWAP(a, b) swap_bytes(&(a), &(b), sizeof(a))

static void swap_bytes(void *a, void *b, size_t size) {
    for (char *x = a, *y = b; size--; x++, y++) {
        char kept = *x;
        *x = *y;
        *y = kept;
    }
}

/* For a member that the receiver starts afresh. */
#define LEAVE(wire, member)                                                                                            \
    ((wire)->receives ? (void)memset((void *)&(member), 0, sizeof(__typeof__(member))) : (void)0)

/* For what most inputs lack. Returns NULL if it is the shared blank, and else the object, without its const. */
#define WIRE_UNLESS_BLANK(wire, pointer)                                                                               \
    (wire_if_fixed(wire, (void *)&(pointer))                                                                           \
         ? NULL                                                                                                        \
         : (void *)((pointer) = wire_array(wire, (void *)(pointer), sizeof *(pointer))))

/* For an object that several may point to. Returns true the first time, when its content must follow; the receiver
 * then says where it has put that, with keep_shared(). */
static bool ship_shared(Shipment *shipment, void *pointer, size_t *number) {
    void *object = NULL;
    memcpy((void *)&object, pointer, sizeof object);
    if (!shipment->wire->receives && object && !intmap_get(&shipment->numbers, (uintptr_t)object))
        intmap_put(&shipment->numbers, (uintptr_t)object, shipment->objects.len + 1);
    *number = wire_number(shipment->wire, intmap_get(&shipment->numbers, (uintptr_t)object));
    bool is_new = *number > shipment->objects.len;
    if (is_new)
        vec_push(&shipment->objects, object);
    object = *number ? shipment->objects.at[*number - 1] : NULL;
    memcpy(pointer, (void *)&object, sizeof object);
    return is_new;
}

static void *keep_shared(Shipment *shipment, size_t number, const void *object) {
    return shipment->objects.at[number - 1] = (void *)object;
}

static void ship_layout(Shipment *shipment, const Layout **layout) {
    Wire *wire = shipment->wire;
    size_t number = 0;
    if (!ship_shared(shipment, (void *)layout, &number))
        return;
    Layout draft = wire->receives ? (Layout){0} : **layout;
    WIRE(wire, draft);
    wire_text(wire, &draft.dialect);
    Column *columns = wire_array(wire, (void *)draft.columns, draft.count * sizeof *columns);
    for (uint32_t i = 0; i < draft.count; i++) {
        wire_str(wire, &columns[i].name);
        wire_str(wire, &columns[i].native);
        wire_text(wire, &columns[i].heading);
    }
    if (!wire->receives)
        return;
    draft.columns = columns;
    *layout = keep_shared(shipment, number, layouts_add(&shipment->store->profile->layouts, &draft));
    free(columns);
}

/* `spill` keeps its value, since only the task of its site follows it. */
static void ship_location(Shipment *shipment, Location *location) {
    Wire *wire = shipment->wire;
    Location copy = *location;
    copy.site = copy.spill && !copy.site ? site_of_task(team_task()) : copy.site;
    WIRE(wire, copy);
    wire_text(wire, &copy.path);
    wire_text(wire, &copy.archive);
    size_t listing = wire_number(wire, intmap_get(&shipment->store->listing_numbers, (uintptr_t)copy.listing));
    copy.listing = listing ? shipment->store->profile->listings.at[listing - 1] : NULL;
    if (wire->receives)
        *location = copy;
}

void ship_listings(Shipment *shipment) {
    Wire *wire = shipment->wire;
    Store *store = shipment->store;
    Profile *profile = store->profile;
    size_t known = store->listing_numbers.count, count = wire_number(wire, profile->listings.len);
    for (size_t i = known; i < count; i++) {
        if (wire->receives)
            vec_push(&profile->listings, arena_new(&profile->arena, 1, sizeof(Listing)));
        intmap_put(&store->listing_numbers, (uintptr_t)profile->listings.at[i], i + 1);
    }
    for (size_t i = known; i < count; i++) {
        Listing *listing = profile->listings.at[i];
        wire_names(wire, &listing->paths);
        WIRE_VEC(wire, listing->files);
        VEC_EACH (file, listing->files)
            ship_location(shipment, file);
    }
}

void wire_incident(Wire *wire, Incident *incident) {
    WIRE(wire, *incident);
    incident->what = wire_array(wire, incident->what,
                                wire_number(wire, !wire->receives && incident->what ? strlen(incident->what) + 1 : 0));
}

static void wire_masks(Wire *wire, Str masks[MASK_COUNT]) {
    for (MaskKind kind = 0; kind < MASK_COUNT; kind++)
        wire_str(wire, &masks[kind]);
}

static void wire_agents(Wire *wire, Agents *agents) {
    WIRE_VEC(wire, *agents);
    VEC_EACH (agent, *agents)
        wire_str(wire, &agent->model);
}

static void wire_json(Wire *wire, json_t **json) {
    char *own = wire->receives || !*json ? NULL : json_dumps(*json, JSON_COMPACT | JSON_ENCODE_ANY);
    Buf text = {.at = own, .len = own ? strlen(own) : 0};
    wire_buf(wire, &text);
    if (wire->receives)
        *json = text.len ? json_loadb(text.at, text.len, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL) : NULL;
    buf_free(&text);
}

/* For a piece of a tree that something else owns. */
static void ship_branch(Shipment *shipment, const json_t **branch) {
    size_t number = 0;
    if (!ship_shared(shipment, (void *)branch, &number))
        return;
    json_t *tree = (json_t *)*branch;
    wire_json(shipment->wire, &tree);
    *branch = keep_shared(shipment, number, tree);
    if (shipment->wire->receives)
        vec_push(&shipment->store->trees, tree);
}

static void free_shipped(ContainerProcess *process) {
    vec_free(&process->agents);
    free(process);
}

bool container_is_shipped(const Container *container) {
    return container->free_process == free_shipped;
}

static void wire_process(Wire *wire, ContainerProcess *process) {
    wire_str(wire, &process->recorded.host);
    wire_masks(wire, process->environment.masks);
    wire_str(wire, &process->guid);
    wire_agents(wire, &process->agents);
    LEAVE(wire, process->arena);
    WIRE_FIXED(wire, process->describe_merged);
}

static void ship_container(Shipment *shipment, Container **pointer) {
    Wire *wire = shipment->wire;
    size_t number = 0;
    if (!ship_shared(shipment, (void *)pointer, &number))
        return;
    Container *container = *pointer = keep_shared(shipment, number, wire_array(wire, *pointer, sizeof **pointer));
    if (wire->receives)
        container->free_process = free_shipped, container->users = 0;
    wire_buf(wire, &container->unread);
    WIRE_VEC(wire, container->processes);
    VEC_EACH (process, container->processes)
        wire_process(wire, *process = wire_array(wire, *process, sizeof **process));
    WIRE_VEC(wire, container->members);
    VEC_EACH (member, container->members) {
        WIRE_FIXED(wire, member->reader);
        ship_layout(shipment, &member->layout);
        wire_text(wire, &member->dialect);
        ship_branch(shipment, &member->merged);
        size_t process = wire_number(wire, wire->receives ? 0 : member->process->number);
        if (wire->receives)
            member->process = container->processes.at[process], member->container = container, member->input = NULL;
    }
}

static void ship_csv(Shipment *shipment, CsvStyle *csv) {
    Wire *wire = shipment->wire;
    ship_layout(shipment, &csv->layout);
    KernelSymbols *symbols = csv->symbols = wire_array(wire, csv->symbols, sizeof *symbols);
    if (!symbols)
        return;
    ship_location(shipment, &symbols->location);
    wire_intmap(wire, &symbols->places);
    WIRE_VEC(wire, symbols->cells);
    VEC_EACH (cell, symbols->cells)
        wire_str(wire, cell);
    LEAVE(wire, symbols->arena);
}

static void wire_trace(Wire *wire, InputFacts *facts) {
    TraceFacts *trace = WIRE_UNLESS_BLANK(wire, facts->trace);
    if (!trace)
        return;
    wire_buf(wire, &trace->host);
    WIRE_VEC(wire, trace->seams.at);
    wire_intmap(wire, &trace->seams.pids);
    wire_intmap(wire, &trace->gpu_of_pid);
    wire_intmap(wire, &trace->derived_lines);
    wire_names(wire, &trace->keys);
    wire_buf(wire, &trace->metadata);
    wire_json(wire, &trace->merged_sources);
}

static void wire_file_name(Wire *wire, FileName *name) {
    wire_str(wire, &name->stem);
    wire_str(wire, &name->kind);
    wire_str(wire, &name->pass);
    wire_str(wire, &name->host);
}

static void ship_part_totals(Shipment *shipment, PartTotals *own) {
    Wire *wire = shipment->wire;
    const RarePartTotals *rare = own->rare;
    own->unpacked = wire_array(wire, own->unpacked, sizeof *own->unpacked);
    RarePartTotals *totals = WIRE_UNLESS_BLANK(wire, rare);
    own->rare = rare;
    if (!totals)
        return;
    wire_intmap(wire, &totals->steps);
    WIRE_VEC(wire, totals->collectives);
    WIRE_VEC(wire, totals->repeats);
    totals->overlong = wire_array(wire, totals->overlong, sizeof *totals->overlong);
    ship_location(shipment, &totals->regrouped);
    wire_str(wire, &totals->spread_repaired_in);
    wire_str(wire, &totals->spread_lost_in);
    wire_intmap(wire, &totals->launches.calls);
    wire_intmap(wire, &totals->launches.gpu_work);
    wire_intmap(wire, &totals->launches.item_launches);
    wire_names(wire, &totals->kernel_columns);
    LEAVE(wire, totals->arena);
}

static void ship_part(Shipment *shipment, Input *input, Part *part) {
    Wire *wire = shipment->wire;
    part->input = input;
    ship_layout(shipment, &part->layout);
    wire_str(wire, &part->key);
    wire_str(wire, &part->file);
    LEAVE(wire, part->plan);
    wire_str(wire, &part->learning.recorded.host);
    ship_part_totals(shipment, &part->counting);
    RarePartFacts *facts = WIRE_UNLESS_BLANK(wire, part->learning.rare);
    if (!facts)
        return;
    wire_masks(wire, facts->environment.masks);
    wire_str(wire, &facts->guid);
    wire_names(wire, &facts->counters);
    wire_names(wire, &facts->odd_ids);
    wire_agents(wire, &facts->agents);
    wire_str(wire, &facts->recorded_pass);
    ship_branch(shipment, &facts->merged_entry);
    LEAVE(wire, facts->carried);
    LEAVE(wire, facts->arena);
}

static void ship_parts(Shipment *shipment, Input *input) {
    Wire *wire = shipment->wire;
    if (input->parts.len == 1)
        input->parts.at = &input->only_part;
    else
        WIRE_VEC(wire, input->parts);
    VEC_EACH (part, input->parts)
        ship_part(shipment, input, *part = wire_array(wire, *part, sizeof **part));
    LEAVE(wire, input->current);
}

static void wire_rare_of_input(Wire *wire, Input *input) {
    RareInputFacts *facts = WIRE_UNLESS_BLANK(wire, input->learning.rare);
    if (facts) {
        wire_incident(wire, &facts->dropped_above);
        wire_intmap(wire, &facts->rows_of_sums);
        wire_str(wire, &facts->unpacked_name);
        wire_names(wire, &facts->part_keys);
    }
    RareInputTotals *totals = WIRE_UNLESS_BLANK(wire, input->counting.rare);
    if (totals) {
        wire_incident(wire, &totals->repaired);
        wire_incident(wire, &totals->dropped);
    }
}

static void ship_membership(Shipment *shipment, Input *input) {
    Wire *wire = shipment->wire;
    InputFacts *facts = &input->learning;
    ship_container(shipment, &facts->container);
    size_t member = wire_number(
        wire, !wire->receives && facts->member ? (size_t)(facts->member - facts->container->members.at) + 1 : 0);
    if (!wire->receives || !facts->container)
        return;
    facts->container->users++;
    facts->member = member ? &facts->container->members.at[member - 1] : NULL;
    if (member)
        facts->container->members.at[member - 1].input = input;
}

static void ship_input(Shipment *shipment, Input *input, bool with_container) {
    Wire *wire = shipment->wire;
    InputFacts *facts = &input->learning;
    WIRE(wire, *input);
    ship_location(shipment, &input->location);
    wire_str(wire, &input->name);
    wire_str(wire, &input->absolute);
    WIRE_FIXED(wire, facts->reader);
    wire_text(wire, &facts->dialect);
    wire_text(wire, &facts->skipped);
    wire_text(wire, &facts->lost_records);
    ship_layout(shipment, &facts->layout);
    facts->name = wire_array(wire, facts->name, sizeof *facts->name);
    if (facts->name)
        wire_file_name(wire, facts->name);
    ship_csv(shipment, &facts->csv);
    wire_trace(wire, facts);
    wire_rare_of_input(wire, input);
    if (with_container)
        ship_membership(shipment, input);
    else
        LEAVE(wire, facts->container), LEAVE(wire, facts->member);
    ship_parts(shipment, input);
}

void ship_inputs(Shipment *shipment, Inputs *inputs) {
    Wire *wire = shipment->wire;
    for (size_t i = 0, count = wire_number(wire, inputs->len); i < count; i++) {
        if (wire->receives)
            vec_push(inputs, arena_new(&shipment->store->profile->arena, 1, sizeof(Input)));
        ship_input(shipment, inputs->at[wire->receives ? inputs->len - 1 : i], true);
    }
}

static Input *new_replaced(Store *store) {
    vec_push(&store->replaced, input_new(&store->replaced_arena, "", STR(""), STR("")));
    return store->replaced.at[store->replaced.len - 1];
}

/* The plan points to inputs and parts, so those stay where they are, and trade their contents with the new ones. */
void ship_news(Shipment *shipment, Input *input, bool with_container) {
    Input *other = shipment->wire->receives ? new_replaced(shipment->store) : input;
    ship_input(shipment, other, with_container);
    if (other == input)
        return;
    swap_bytes(input, other, sizeof *input);
    input->parts.at = input->parts.len == 1 ? &input->only_part : input->parts.at;
    other->parts.at = other->parts.len == 1 ? &other->only_part : other->parts.at;
    if (!with_container) {
        SWAP(input->learning.container, other->learning.container);
        SWAP(input->learning.member, other->learning.member);
    }
    for (size_t i = 0; i < MIN(input->parts.len, other->parts.len); i++) {
        Part *fresh = input->parts.at[i], *kept = other->parts.at[i];
        if (!str_eq(fresh->key, kept->key))
            continue;
        swap_bytes(kept, fresh, sizeof *kept);
        swap_bytes((void *)&kept->plan, (void *)&fresh->plan, sizeof kept->plan);
        input->parts.at[i] = kept;
        other->parts.at[i] = fresh;
    }
    FOR_EACH (part, input->parts)
        part->input = input;
}

void ship_totals(Shipment *shipment, Part *part) {
    Part *other = shipment->wire->receives ? input_part(new_replaced(shipment->store), STR("")) : part;
    WIRE(shipment->wire, other->counting);
    ship_part_totals(shipment, &other->counting);
    SWAP(part->counting, other->counting);
}

void ship_surroundings(Shipment *shipment) {
    Wire *wire = shipment->wire;
    Profile *profile = shipment->store->profile;
    if (wire->receives) {
        names_free(&profile->workloads);
        vec_free(&profile->workload_hosts);
        rules_free(&profile->rules);
        profile->rules = (SourceRules){0};
    }
    wire_names(wire, &profile->workloads);
    WIRE_VEC(wire, profile->workload_hosts);
    VEC_EACH (host, profile->workload_hosts)
        wire_str(wire, host);
    WIRE_VEC(wire, profile->rules.list);
    VEC_EACH (rule, profile->rules.list) {
        wire_text(wire, &rule->glob);
        wire_str(wire, &rule->who.host);
        wire_masks(wire, rule->masks);
        LEAVE(wire, rule->next);
    }
    if (wire->receives)
        rules_index(&profile->rules);
}

void shipment_free(Shipment *shipment) {
    intmap_free(&shipment->numbers);
    vec_free(&shipment->objects);
}

void store_forget_replaced(Store *store) {
    FOR_EACH (input, store->replaced)
        input_free(input);
    arena_free(&store->replaced_arena);
    vec_free(&store->replaced);
}

void store_free(Store *store) {
    store_forget_replaced(store);
    FOR_EACH (tree, store->trees)
        json_decref(tree);
    vec_free(&store->trees);
    intmap_free(&store->listing_numbers);
    *store = (Store){0};
}

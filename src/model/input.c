#include "model/input.h"

#include "model/container.h"

#include <jansson.h>
#include <stdatomic.h>

static const RareInputFacts blank_input_facts;
static const TraceFacts blank_trace;
static const RareInputTotals blank_input_totals;
static const RarePartFacts blank_part_facts = {.recorded_source = -1};
static const RarePartTotals blank_part_totals;

/* Evaluates to `pointer` without its const, after making it a copy of `blank` if it pointed to that. */
#define OWN(pointer, blank)                                                                                            \
    (void *)((pointer) != &(blank) ? (pointer)                                                                         \
                                   : ((pointer) = memcpy(mem_new(1, sizeof(blank)), &(blank), sizeof(blank))))

RareInputFacts *input_learning(Input *input) {
    return OWN(input->learning.rare, blank_input_facts);
}

TraceFacts *trace_learning(Input *input) {
    return OWN(input->learning.trace, blank_trace);
}

RareInputTotals *input_counting(Input *input) {
    return OWN(input->counting.rare, blank_input_totals);
}

RarePartFacts *part_learning(Part *part) {
    return OWN(part->learning.rare, blank_part_facts);
}

RarePartTotals *part_counting(Part *part) {
    const RarePartTotals *rare = part->totals.rare;
    if (rare != &blank_part_totals)
        return (RarePartTotals *)rare;
    RarePartTotals *own = mem_new(1, sizeof *own);
    if (atomic_compare_exchange_strong(&part->counting.rare, &rare, own))
        return own;
    free(own);
    return (RarePartTotals *)rare;
}

void part_unpack_tally(Part *part) {
    part->counting.unpacked = mem_resize(NULL, sizeof(Tally));
    *part->counting.unpacked = tally_unpack(&part->totals.packed);
}

/* A trace's stays as it is, since there are few traces, and its reader looks at it. */
void input_pack_tallies(Input *input) {
    FOR_EACH (part, input->parts) {
        if (!part->layout || !part->totals.unpacked || !tally_pack(part->totals.unpacked, &part->counting.packed))
            continue;
        free(part->totals.unpacked);
        part->counting.unpacked = NULL;
    }
}

void input_restart_totals(Input *input) {
    if (input->totals.rare != &blank_input_totals) {
        incident_clear(&input_counting(input)->repaired);
        incident_clear(&input_counting(input)->dropped);
    }
    FOR_EACH (part, input->parts) {
        part->counting.packed.present = 0;
        *tally_counting(part) = (Tally){0};
        if (part->facts.rare->agents.len)
            part_learning(part)->agents.len = 0;
        if (part->totals.rare == &blank_part_totals)
            continue;
        RarePartTotals *rare = part_counting(part);
        rare->digest = (Digest){0};
        rare->collectives.len = 0;
        rare->has_more_collectives = false;
        rare->last_kernel.stream = 0;
    }
}

static Input *make_blank(Input *input) {
    input->learning.rare = &blank_input_facts;
    input->learning.trace = &blank_trace;
    input->counting.rare = &blank_input_totals;
    return input;
}

Input *input_new(Arena *arena, const char *path, Str name, Str absolute) {
    Input *input = arena_new(arena, 1, sizeof *input);
    input->location.path = path;
    input->name = name;
    input->absolute = absolute;
    return make_blank(input);
}

Input *input_copy(Arena *arena, const Input *original) {
    Input *input = memcpy(arena_alloc(arena, sizeof *input), original, sizeof *input);
    input->learning.name = NULL;
    input->learning.csv = (CsvStyle){0};
    make_blank(input);
    if (original->facts.rare->unpacked_name.at)
        input_learning(input)->unpacked_name = original->facts.rare->unpacked_name;
    return input;
}

static Part *part_new(Input *input, Str key) {
    Part *part = mem_new(1, sizeof *part + key.len + 1);
    part->input = input;
    part->layout = input->facts.layout;
    part->file = input->name;
    part->key = (Str){memcpy(part->key_text, key.len ? key.at : "", key.len), key.len};
    part->learning =
        (PartFacts){.recorded = UNKNOWN_IDENTITY, .first_time = NO_TIME, .first_tid = -1, .rare = &blank_part_facts};
    atomic_init(&part->counting.rare, &blank_part_totals);
    return part;
}

Part *input_part(Input *input, Str key) {
    /* Most files have one part, and are spared the hash table. */
    if (input->parts.len == 1) {
        if (str_eq(input->parts.at[0]->key, key))
            return input->parts.at[0];
        names_add(&input_learning(input)->part_keys, input->parts.at[0]->key);
    }
    uint32_t number = input->parts.len ? names_add(&input_learning(input)->part_keys, key) : 0;
    if (!input->parts.len) {
        input->only_part = part_new(input, key);
        input->parts = (Parts){&input->only_part, 1, 1};
    } else if (number == input->parts.len) {
        if (number == 1) {
            input->parts = (Parts){0};
            vec_push(&input->parts, input->only_part);
        }
        vec_push(&input->parts, part_new(input, key));
    }
    return input->parts.at[number];
}

Part *input_enter_part(Input *input, Str key, uint64_t offset) {
    if (!input->current || !str_eq(input->current->key, key)) {
        if (input->current)
            input->current->learning.end = offset;
        size_t known = input->parts.len;
        input->current = input_part(input, key);
        if (input->parts.len > known)
            input->current->learning.begin = offset;
        input->current->learning.end = UINT64_MAX;
    }
    return input->current;
}

void input_skip(Input *input, const char *reason, bool loud) {
    input->learning.reader = NULL;
    input->learning.skipped = reason;
    input->learning.loud = loud;
}

const char *input_skip_reason(const Input *input) {
    const char *reason = input->facts.skipped;
    if (input->facts.member && container_gives(input->facts.container))
        return NULL;
    for (size_t i = 0; !input->facts.skipped && i < input->parts.len; i++) {
        const Part *part = input->parts.at[i];
        if (part->plan.gives || part->plan.also_in_timeline)
            return NULL;
        reason = part->plan.left_out ? part->plan.left_out : part->plan.duplicates ? "a duplicate" : "no records";
    }
    return reason;
}

static void part_free(Part *part) {
    if (part->facts.rare != &blank_part_facts) {
        RarePartFacts *facts = part_learning(part);
        arena_free(&facts->arena);
        names_free(&facts->counters);
        names_free(&facts->odd_ids);
        vec_free(&facts->agents);
        free(facts);
    }
    if (part->totals.rare != &blank_part_totals) {
        RarePartTotals *totals = part_counting(part);
        arena_free(&totals->arena);
        vec_free(&totals->repeats);
        names_free(&totals->kernel_columns);
        intmap_free(&totals->launches.calls);
        intmap_free(&totals->launches.gpu_work);
        intmap_free(&totals->launches.item_launches);
        intmap_free(&totals->steps);
        vec_free(&totals->collectives);
        free(totals->overlong);
        free(totals);
    }
    free(part->totals.unpacked);
    free(part);
}

void input_forget_parts(Input *input) {
    FOR_EACH (part, input->parts)
        part_free(part);
    if (input->parts.len > 1)
        free((void *)input->parts.at);
    input->parts = (Parts){0};
    if (input->facts.rare != &blank_input_facts)
        names_free(&input_learning(input)->part_keys);
    input->current = NULL;
    input->counting.fully_read = input->counting.digested = input->counting.has_new_suspects = false;
}

const char *part_lost_records(const Part *part) {
    if (json_is_true(json_object_get(part->facts.rare->merged_entry, "lost_records")))
        return "the profiler dropped data of a trace that it was merged from";
    return part->plan.is_set_aside ? NULL : part->input->facts.lost_records;
}

static void trace_free(TraceFacts *trace) {
    names_free(&trace->keys);
    buf_free(&trace->metadata);
    buf_free(&trace->host);
    seams_free(&trace->seams);
    intmap_free(&trace->gpu_of_pid);
    intmap_free(&trace->derived_lines);
    json_decref(trace->merged_sources);
    free(trace);
}

void input_free(Input *input) {
    input_forget_parts(input);
    if (input->facts.member)
        input->facts.container->members.at[input->facts.member - input->facts.container->members.at].input = NULL;
    container_release(input->facts.container);
    KernelSymbols *symbols = input->facts.csv.symbols;
    if (symbols) {
        intmap_free(&symbols->places);
        vec_free(&symbols->cells);
        arena_free(&symbols->arena);
    }
    free(symbols);
    free(input->facts.name);
    if (input->facts.trace != &blank_trace)
        trace_free(trace_learning(input));
    if (input->facts.rare != &blank_input_facts) {
        RareInputFacts *facts = input_learning(input);
        intmap_free(&facts->rows_of_sums);
        incident_clear(&facts->dropped_above);
        free(facts);
    }
    input_restart_totals(input);
    if (input->totals.rare != &blank_input_totals)
        free(input_counting(input));
    make_blank(input);
}

void seams_free(Seams *seams) {
    vec_free(&seams->at);
    intmap_free(&seams->pids);
    *seams = (Seams){0};
}

void trace_holds_several(TraceFacts *trace) {
    trace->holds_several = trace->has_rank = true;
    trace->rank = -1;
    trace->world_size = 0;
    trace->host.len = 0;
    names_add(&trace->keys, STR("distributedInfo"));
    names_add(&trace->keys, STR("host_name"));
}

void incident_note(Incident *incident, uint64_t offset, const char *what) {
    if (incident->count++)
        return;
    incident->offset = offset;
    incident->what = memcpy(mem_new(strlen(what) + 1, 1), what, strlen(what));
}

void incident_clear(Incident *incident) {
    free(incident->what);
    *incident = (Incident){0};
}

Tally source_tally(const Source *source) {
    Tally sum = {0};
    FOR_EACH (part, source->parts) {
        Tally own = part_tally(part);
        for (Table table = 0; table < TABLE_COUNT; table++)
            own.records[table] *= (part->plan.gives & TABLE_BIT(table)) != 0;
        if (part->plan.gives)
            tally_add(&sum, &own);
    }
    return sum;
}

void part_each_counter(const Part *part, Arena *arena, void (*visit)(void *context, Str name), void *context) {
    FOR_EACH (cell, part->facts.rare->counters.list)
        visit(context, cell_value(cell, arena));
    for (uint32_t i = 0; part->layout && part->layout->counters && i < part->layout->count; i++)
        if (part->layout->columns[i].role == ROLE_COUNTER)
            visit(context, part->layout->columns[i].name);
}

uint64_t part_counter_hash(const Part *part) {
    uint64_t sum = part->layout ? part->layout->counter_hash : 0;
    FOR_EACH (cell, part->facts.rare->counters.list)
        sum += str_hash(cell_inside(cell), 0);
    return sum;
}

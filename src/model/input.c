#include "model/input.h"

#include "model/container.h"

#include <jansson.h>

Input *input_new(Arena *arena, const char *path, Str name, Str absolute) {
    Input *input = arena_new(arena, 1, sizeof *input);
    input->location.path = path;
    input->name = input->unpacked_name = name;
    input->absolute = absolute;
    return input;
}

Part *input_part(Input *input, Str key) {
    /* Most files have one part, and are spared the hash table. */
    if (input->parts.len == 1) {
        if (str_eq(input->parts.at[0]->key, key))
            return input->parts.at[0];
        names_add(&input->part_keys, input->parts.at[0]->key);
    }
    uint32_t number = input->parts.len ? names_add(&input->part_keys, key) : 0;
    if (number == input->parts.len) {
        Part *part = mem_new(1, sizeof *part);
        part->input = input;
        part->layout = input->facts.layout;
        part->file = input->name;
        part->learning =
            (PartFacts){.recorded = UNKNOWN_IDENTITY, .recorded_source = -1, .first_time = NO_TIME, .first_tid = -1};
        part->key = arena_copy(&part->arena, key);
        vec_push(&input->parts, part);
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

void input_forget_parts(Input *input) {
    FOR_EACH (part, input->parts) {
        arena_free(&part->arena);
        names_free(&part->learning.counters);
        names_free(&part->learning.odd_ids);
        vec_free(&part->counting.repeats);
        vec_free(&part->learning.agents);
        names_free(&part->counting.kernel_columns);
        intmap_free(&part->counting.launches.calls);
        intmap_free(&part->counting.launches.gpu_work);
        intmap_free(&part->counting.launches.item_launches);
        intmap_free(&part->counting.steps);
        vec_free(&part->counting.collectives);
        free(part->totals.overlong);
        free(part);
    }
    vec_free(&input->parts);
    names_free(&input->part_keys);
    input->current = NULL;
    input->counting.fully_read = input->counting.digested = input->counting.has_new_suspects = false;
}

const char *part_lost_records(const Part *part) {
    if (json_is_true(json_object_get(part->facts.merged_entry, "lost_records")))
        return "the profiler dropped data of a trace that it was merged from";
    return part->plan.is_set_aside ? NULL : part->input->facts.lost_records;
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
    intmap_free(&input->learning.csv.rows_of_sums);
    free(input->facts.name);
    names_free(&input->learning.trace.keys);
    buf_free(&input->learning.trace.metadata);
    buf_free(&input->learning.trace.host);
    seams_free(&input->learning.trace.seams);
    intmap_free(&input->learning.trace.gpu_of_pid);
    intmap_free(&input->learning.trace.derived_lines);
    json_decref(input->facts.trace.merged_sources);
    incident_clear(&input->counting.repaired);
    incident_clear(&input->counting.dropped);
    incident_clear(&input->learning.dropped_above);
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
        Tally own = part->totals.tally;
        for (Table table = 0; table < TABLE_COUNT; table++)
            own.records[table] *= (part->plan.gives & TABLE_BIT(table)) != 0;
        if (part->plan.gives)
            tally_add(&sum, &own);
    }
    return sum;
}

void part_each_counter(const Part *part, Arena *arena, void (*visit)(void *context, Str name), void *context) {
    FOR_EACH (cell, part->facts.counters.list)
        visit(context, cell_value(cell, arena));
    for (uint32_t i = 0; part->layout && part->layout->counters && i < part->layout->count; i++)
        if (part->layout->columns[i].role == ROLE_COUNTER)
            visit(context, part->layout->columns[i].name);
}

uint64_t part_counter_hash(const Part *part) {
    uint64_t sum = part->layout ? part->layout->counter_hash : 0;
    FOR_EACH (cell, part->facts.counters.list)
        sum += str_hash(cell_inside(cell), 0);
    return sum;
}

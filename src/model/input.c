#include "model/input.h"

#include "model/container.h"

#include <jansson.h>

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
        *part = (Part){.input = input,
                       .layout = input->layout,
                       .recorded = UNKNOWN_IDENTITY,
                       .file = input->name,
                       .recorded_source = -1,
                       .first_time = NO_TIME,
                       .first_tid = -1};
        part->key = arena_copy(&part->arena, key);
        vec_push(&input->parts, part);
    }
    return input->parts.at[number];
}

Part *input_enter_part(Input *input, Str key, uint64_t offset) {
    if (!input->current || !str_eq(input->current->key, key)) {
        if (input->current)
            input->current->end = offset;
        size_t known = input->parts.len;
        input->current = input_part(input, key);
        if (input->parts.len > known)
            input->current->begin = offset;
        input->current->end = UINT64_MAX;
    }
    return input->current;
}

void input_skip(Input *input, const char *reason, bool loud) {
    input->reader = NULL;
    input->skipped = reason;
    input->loud = loud;
}

const char *input_skip_reason(const Input *input) {
    const char *reason = input->skipped;
    if (input->member && container_gives(input->container))
        return NULL;
    for (size_t i = 0; !input->skipped && i < input->parts.len; i++) {
        const Part *part = input->parts.at[i];
        if (part->gives || part->also_in_timeline)
            return NULL;
        reason = part->duplicates ? "a duplicate" : part->left_out ? part->left_out : "no records";
    }
    return reason;
}

void input_forget_parts(Input *input) {
    VEC_EACH (each, input->parts) {
        Part *part = *each;
        arena_free(&part->arena);
        names_free(&part->counters);
        names_free(&part->odd_ids);
        vec_free(&part->repeats);
        vec_free(&part->agents);
        names_free(&part->kernel_columns);
        intmap_free(&part->api_calls);
        intmap_free(&part->gpu_work);
        intmap_free(&part->item_launches);
        intmap_free(&part->steps);
        free(part);
    }
    vec_free(&input->parts);
    names_free(&input->part_keys);
    input->current = NULL;
    input->fully_read = input->digested = false;
}

void input_free(Input *input) {
    input_forget_parts(input);
    if (input->member)
        input->container->members.at[input->member - input->container->members.at].input = NULL;
    container_release(input->container);
    names_free(&input->trace.keys);
    buf_free(&input->trace.metadata);
    json_decref(input->trace.merged_sources);
    incident_clear(&input->repaired);
    incident_clear(&input->dropped);
    incident_clear(&input->dropped_above);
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
    VEC_EACH (part, source->parts) {
        Tally own = (*part)->tally;
        for (Table table = 0; table < TABLE_COUNT; table++)
            own.records[table] *= ((*part)->gives & TABLE_BIT(table)) != 0;
        if ((*part)->gives)
            tally_add(&sum, &own);
    }
    return sum;
}

void part_each_counter(const Part *part, Arena *arena, void (*visit)(void *context, Str name), void *context) {
    VEC_EACH (cell, part->counters.list)
        visit(context, cell_value(*cell, arena));
    for (uint32_t i = 0; part->layout && part->layout->counters && i < part->layout->count; i++)
        if (part->layout->columns[i].role == ROLE_COUNTER)
            visit(context, part->layout->columns[i].name);
}

uint64_t part_counter_hash(const Part *part) {
    uint64_t sum = part->layout ? part->layout->counter_hash : 0;
    VEC_EACH (cell, part->counters.list)
        sum += str_hash(cell_inside(*cell), 0);
    return sum;
}

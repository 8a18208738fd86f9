#include "reading/facts.h"

#include "activity/collectives.h"
#include "model/container.h"
#include "model/ids.h"
#include "reading/event_facts.h"

static const Role linking_roles[] = {ROLE_CORRELATION, ROLE_KERNEL_ID};

void facts_begin(Input *input) {
    incident_clear(&input->counting.repaired);
    incident_clear(&input->counting.dropped);
    input->current = NULL;
    VEC_EACH (each, input->parts) {
        Part *part = *each;
        part->counting.tally = (Tally){0};
        part->counting.digest = (Digest){0};
        part->learning.agents.len = part->counting.collectives.len = 0;
        part->counting.has_more_collectives = false;
    }
}

void facts_end(Input *input) {
    if (!input->parts.len)
        input_part(input, STR(""));
    input->counting.fully_read = true;
}

/* The cells that tell one process's rows from another's. */
static Str row_key(const Row *row, Buf *scratch) {
    static const Role merged[] = {ROLE_SOURCE_ID, ROLE_SOURCE_HOST, ROLE_SOURCE_RANK, ROLE_SOURCE_PID},
                      raw[] = {ROLE_GUID, ROLE_PID};
    bool is_merged = layout_is_merged(row->layout);
    if (!is_merged && !layout_has(row->layout, ROLE_GUID))
        return row_cell(row, ROLE_PID);
    scratch->len = 0;
    for (size_t i = 0; i < (is_merged ? COUNT_OF(merged) : COUNT_OF(raw)); i++) {
        buf_add_str(scratch, row_cell(row, is_merged ? merged[i] : raw[i]));
        buf_add_char(scratch, ',');
    }
    return buf_str(scratch);
}

static Str kept_value(Part *part, const Row *row, Role role) {
    return arena_copy(&part->arena, cell_value(row_cell(row, role), &part->arena));
}

static uint64_t record_hash(const Row *row) {
    if (row->table == TABLE_STATS)
        return str_hash(row_cell(row, ROLE_NAME),
                        str_hash(row_named(row, "Calls"), str_hash(row_named(row, "TotalDurationNs"), 0)));
    if (row->table >= TABLE_AGENTS && !layout_is_merged(row->layout))
        return str_hash(row_text(row), 0);
    Role id = layout_has(row->layout, ROLE_SOURCE_DISPATCH) ? ROLE_SOURCE_DISPATCH : ROLE_ID;
    return str_hash(row_cell(row, ROLE_NAME), hash_mix(hash_mix((uint64_t)row->start, (uint64_t)row->end),
                                                       (uint64_t)int_or(row_cell(row, id), -1)));
}

static void learn_first(Part *part, const Row *row) {
    part->learning.begin = row->offset;
    part->learning.first_time = row->start;
    part->learning.first_hash = record_hash(row);
    part->learning.first_tid = int_or(row_cell(row, ROLE_TID), -1);
    Role gpu = row_cell(row, ROLE_GPU).len ? ROLE_GPU : ROLE_AGENT;
    part->learning.first_gpu = row_cell(row, gpu).len ? arena_copy(&part->arena, row_cell(row, gpu)) : STR("");
    if (!layout_is_merged(row->layout)) {
        part->learning.recorded.pid = int_or(row_cell(row, ROLE_PID), -1);
        if (layout_has(row->layout, ROLE_GUID))
            part->learning.guid = kept_value(part, row, ROLE_GUID);
        if (part->input->facts.member)
            member_identify(part->input->facts.member, part);
        return;
    }
    Str host = kept_value(part, row, ROLE_SOURCE_HOST);
    part->learning.recorded =
        (Identity){str_is(host, "unknown") ? STR("") : host, int_or(row_cell(row, ROLE_SOURCE_RANK), -1),
                   int_or(row_cell(row, ROLE_SOURCE_PID), -1)};
    part->learning.recorded_source = int_or(row_cell(row, ROLE_SOURCE_ID), 0);
    part->learning.recorded_pass = kept_value(part, row, ROLE_SOURCE_PASS);
    part->file = kept_value(part, row, ROLE_SOURCE_FILE);
}

static void learn_agent(Part *part, const Row *row) {
    int64_t node = int_or(row_named(row, "Node_Id"), -1);
    vec_push(&part->learning.agents,
             (Agent){.node = node,
                     .uuid = part->input->facts.member ? member_agent_uuid(part->input->facts.member, node) : 0,
                     .pci_domain = (uint32_t)int_or(row_named(row, "Domain"), 0),
                     .pci_location = (uint32_t)int_or(row_named(row, "Location_Id"), 0),
                     .logical_node = int_or(row_named(row, "Logical_Node_Id"), node),
                     .is_gpu = str_is_nocase(row_named(row, "Agent_Type"), "GPU"),
                     .name_hash = str_hash(row_named(row, "Name"), 0)});
}

static void add_to_digest(Digest *digest, const Row *row) {
    const Layout *layout = row->layout;
    uint64_t record = record_hash(row);
    digest->rows += record;
    if (layout_is_long(layout))
        digest->counters += str_hash(row_cell(row, ROLE_COUNTER_VALUE),
                                     str_hash(cell_inside(row_cell(row, ROLE_COUNTER_NAME)), record));
    for (uint32_t i = 0; layout->counters && i < layout->count; i++)
        if (layout->columns[i].role == ROLE_COUNTER && row_column(row, i).len)
            digest->counters += str_hash(row_column(row, i), str_hash(layout->columns[i].name, record));
}

/* The id in this role, if it does not fit a source's range. */
static bool has_odd_id(const Row *row, Role role, Str *id) {
    int64_t local = 0;
    *id = row_cell(row, role);
    bool short_number = id->len < 10 && id->len && is_digit(id->at[0]) && parse_digits(*id, &local);
    if (LIKELY(short_number || !id->len))
        return false;
    *id = cell_inside(*id);
    return !id_local(*id, layout_is_merged(row->layout), &local);
}

void facts_collect_keys(Batch *batch, IntMap *hashes) {
    VEC_EACH (row, batch->rows)
        intmap_put(hashes, str_hash(row_key(row, &batch->scratch), 0), 1);
    event_facts_collect_keys(batch, hashes);
}

static void learn_link(Part *part, const Row *row) {
    int64_t id = 0;
    RecordKind kind = row_kind(row);
    bool is_work = kind >= RECORD_KERNEL;
    if ((is_work || kind == RECORD_API_CALL) && row->start != NO_TIME &&
        id_local(row_cell(row, ROLE_CORRELATION), layout_is_merged(row->layout), &id))
        intset_add(is_work ? &part->counting.launches.gpu_work : &part->counting.launches.calls, id);
}

/* Counting makes kernels run one at a time, so such rows tell nothing of who waited. */
static bool is_timed_collective(const Row *row, Collective *collective) {
    return !row->layout->counters && !layout_is_long(row->layout) && row_collective(row, collective);
}

static void keep_collective(Part *part, Collective collective, size_t most) {
    part->counting.has_more_collectives |= part->totals.collectives.len == most;
    if (!part->totals.has_more_collectives)
        vec_push(&part->counting.collectives, collective);
}

static void learn_collectives(const Batch *batch) {
    Collective collective;
    VEC_EACH (row, batch->rows)
        if (!row->part->totals.has_more_collectives && is_timed_collective(row, &collective))
            keep_collective(row->part, collective, batch->most_collectives);
    VEC_EACH (event, batch->events)
        if (!event->part->totals.has_more_collectives && event_collective(event, &collective))
            keep_collective(event->part, collective, batch->most_collectives);
}

static void find_collectives(Batch *batch) {
    Collective collective;
    VEC_EACH (row, batch->rows)
        if (is_timed_collective(row, &collective))
            vec_push(&batch->collectives, collective);
    VEC_EACH (event, batch->events)
        if (event_collective(event, &collective))
            vec_push(&batch->collectives, collective);
}

void facts_keep_collectives(Part *part, Batch *batch) {
    VEC_EACH (collective, batch->collectives)
        keep_collective(part, *collective, batch->most_collectives);
}

bool facts_learn(Input *input, Batch *batch, bool digest) {
    VEC_EACH (row, batch->rows) {
        Part *part = row->part = input_enter_part(input, row_key(row, &batch->scratch), row->offset);
        if (!part->facts.tables)
            learn_first(part, row);
        part->learning.tables |= TABLE_BIT(row->table);
        tally_row(&part->counting.tally, row);
        if (layout_is_long(row->layout) &&
            names_add(&part->learning.counters, row_cell(row, ROLE_COUNTER_NAME)) >= MAX_COLUMNS)
            return fail(&batch->error, "%s: its counters would make over 65,536 columns, which is the limit",
                        input->location.path);
        if (row->table == TABLE_AGENTS)
            learn_agent(part, row);
        Str id;
        for (size_t i = 0; i < COUNT_OF(linking_roles); i++)
            if (has_odd_id(row, linking_roles[i], &id))
                names_add(&part->learning.odd_ids, id);
        if (digest) {
            add_to_digest(&part->counting.digest, row);
            learn_link(part, row);
        }
    }
    if (!event_facts_learn(input, batch, digest))
        return false;
    if (batch->most_collectives)
        learn_collectives(batch);
    return true;
}

void facts_check(Part *part, Batch *batch, bool sole) {
    size_t kept = 0;
    Tally tally = {0};
    bool is_own = false;
    VEC_EACH (row, batch->rows) {
        is_own = row->continues ? is_own : str_eq(row_key(row, &batch->scratch), part->key);
        if (!is_own) {
            batch->surprised |= sole;
            continue;
        }
        Str id;
        for (size_t i = 0; !row->continues && i < COUNT_OF(linking_roles); i++)
            batch->surprised |=
                has_odd_id(row, linking_roles[i], &id) && names_find(&part->facts.odd_ids, id) == NOT_FOUND;
        batch->surprised |= !(part->facts.tables & TABLE_BIT(row->table));
        tally_row(&tally, row);
        row->part = part;
        if (row != &batch->rows.at[kept])
            batch->rows.at[kept] = *row;
        kept++;
    }
    batch->rows.len = kept;
    batch->tally = tally;
    event_facts_check(part, batch, sole);
    if (sole && batch->most_collectives)
        find_collectives(batch);
}

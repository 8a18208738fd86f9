#include "reading/facts.h"

#include "activity/launches.h"
#include "model/container.h"
#include "model/ids.h"
#include "model/reader.h"
#include "reading/collective_sample.h"
#include "reading/event_facts.h"
#include "reading/overlong.h"
#include "reading/seams.h"

static const Role linking_roles[] = {ROLE_CORRELATION, ROLE_KERNEL_ID};

void facts_begin(Input *input) {
    input->current = NULL;
    input_restart_totals(input);
    seams_begin(input);
    overlong_begin(input);
}

void facts_end(Input *input) {
    if (!input->parts.len)
        input_part(input, STR(""));
    input->counting.fully_read = true;
    seams_end(input);
    overlong_end(input);
    if (input->facts.reader && input->facts.reader->learn_totals)
        input->facts.reader->learn_totals(input);
    input_pack_tallies(input);
}

static inline void tally_gpu(Tally *tally, const Row *row) {
    Value gpu = row_value(row, ROLE_GPU);
    if (!value_is_empty(gpu)) {
        tally->gpus |= gpu_bit(value_or(gpu, NO_GPU));
        return;
    }
    bool among_gpus = false;
    uint64_t bit = gpu_bit(agent_number(value_inside(row_value(row, ROLE_AGENT)), &among_gpus));
    *(among_gpus ? &tally->gpu_agents : &tally->agents) |= bit;
}

__attribute__((always_inline)) static inline void tally_row(Tally *tally, const Row *row, Arena *arena) {
    tally->records[row->table]++;
    if (row->table == TABLE_DISPATCHES) {
        if (!row->continues)
            tally_gpu(tally, row);
        if (!layout_has_counters(row->layout))
            tally_kernel_run(tally, row_value(row, ROLE_CORRELATION));
        tally_counters(tally, row, arena);
        tally->last_gpu_work = MAX(tally->last_gpu_work, row->end);
    } else if (row->table == TABLE_API) {
        tally_call(tally, value_inside(row_value(row, ROLE_NAME)), row->start);
    } else if (row->table == TABLE_EVENTS) {
        tally->kernels += str_is(value_inside(row_value(row, ROLE_CATEGORY)), "kernel");
    }
    if (row->start == NO_TIME)
        return;
    int64_t end = row->end == NO_TIME ? row->start : row->end;
    tally->extra_rows += row->is_extra;
    if (!row->is_extra)
        tally_span(tally, row->start, MAX(row->start, end));
    if (row->start && !row->is_extra)
        tally_sound_start(tally, row->start);
    tally->zero_times += row->table != TABLE_EVENTS && (!end || !row->start);
    tally->reversed_times += end && end < row->start;
    tally->rounded_times += row->rounded;
}

/* One cell of a row of either form. Keys and hashes are made of cells, so that they agree between formats. */
static inline Str role_cell(const Row *row, Role role, Arena *arena) {
    return LIKELY(row->text) ? row_cell(row, role) : value_spell(row_value(row, role), arena);
}

/* The cells that tell one process's rows from another's. */
static inline Str row_key(const Row *row, Batch *batch) {
    static const Role merged[] = {ROLE_SOURCE_ID, ROLE_SOURCE_HOST, ROLE_SOURCE_RANK, ROLE_SOURCE_PID,
                                  ROLE_SOURCE_CAPTURE},
                      raw[] = {ROLE_GUID, ROLE_PID};
    bool is_merged = layout_is_merged(row->layout);
    if (!is_merged && !layout_has(row->layout, ROLE_GUID))
        return role_cell(row, ROLE_PID, &batch->arena);
    Buf *scratch = &batch->scratch;
    scratch->len = 0;
    for (size_t i = 0; i < (is_merged ? COUNT_OF(merged) : COUNT_OF(raw)); i++) {
        buf_add_str(scratch, role_cell(row, is_merged ? merged[i] : raw[i], &batch->arena));
        buf_add_char(scratch, ',');
    }
    return buf_str(scratch);
}

static Str kept_value(Part *part, const Row *row, Role role) {
    return arena_copy(&part_learning(part)->arena, cell_value(row_cell(row, role), &part_learning(part)->arena));
}

static uint64_t record_hash(const Row *row, Arena *arena) {
    if (row->table == TABLE_STATS)
        return str_hash(row_cell(row, ROLE_NAME),
                        str_hash(row_named(row, "Calls"), str_hash(row_named(row, "TotalDurationNs"), 0)));
    if (row->table >= TABLE_AGENTS && !layout_is_merged(row->layout))
        return str_hash(row_text(row), 0);
    Role id = layout_has(row->layout, ROLE_SOURCE_DISPATCH) ? ROLE_SOURCE_DISPATCH : ROLE_ID;
    uint64_t times = hash_mix((uint64_t)row->start, (uint64_t)row->end);
    return str_hash(role_cell(row, ROLE_NAME, arena), hash_mix(times, (uint64_t)value_or(row_value(row, id), -1)));
}

static void learn_first(Part *part, Row first, Arena *arena) {
    const Row *row = &first;
    rows_spell(&first, 1, arena);
    part->learning.begin = row->offset;
    part->learning.first_time = row->start;
    part->learning.first_hash = record_hash(row, arena);
    part->learning.first_id = int_or(row_cell(row, ROLE_ID), -1);
    part->learning.first_tid = int_or(row_cell(row, ROLE_TID), -1);
    Role gpu = row_cell(row, ROLE_GPU).len ? ROLE_GPU : ROLE_AGENT;
    Str agent = cell_inside(row_cell(row, gpu));
    if (agent.len && agent.len < sizeof part->facts.first_gpu)
        memcpy(part->learning.first_gpu, agent.at, agent.len);
    if (!layout_is_merged(row->layout)) {
        part->learning.recorded.pid = int_or(row_cell(row, ROLE_PID), -1);
        if (layout_has(row->layout, ROLE_GUID))
            part_learning(part)->guid = kept_value(part, row, ROLE_GUID);
        if (part->input->facts.member)
            member_identify(part->input->facts.member, part);
        return;
    }
    Str host = kept_value(part, row, ROLE_SOURCE_HOST);
    part->learning.recorded =
        (Identity){str_is(host, "unknown") ? STR("") : host, int_or(row_cell(row, ROLE_SOURCE_RANK), -1),
                   int_or(row_cell(row, ROLE_SOURCE_PID), -1)};
    part_learning(part)->recorded_source = int_or(row_cell(row, ROLE_SOURCE_ID), 0);
    part_learning(part)->recorded_pass = kept_value(part, row, ROLE_SOURCE_PASS);
    part->learning.marked_capture = int_or(row_cell(row, ROLE_SOURCE_CAPTURE), 0) != 0;
    part->file = kept_value(part, row, ROLE_SOURCE_FILE);
}

static void learn_agent(Part *part, const Row *row) {
    int64_t node = int_or(row_named(row, "Node_Id"), -1);
    vec_push(&part_learning(part)->agents,
             (Agent){.node = node,
                     .uuid = part->input->facts.member ? member_agent_uuid(part->input->facts.member, node) : 0,
                     .pci_domain = (uint32_t)int_or(row_named(row, "Domain"), 0),
                     .pci_location = (uint32_t)int_or(row_named(row, "Location_Id"), 0),
                     .logical_node = int_or(row_named(row, "Logical_Node_Id"), node),
                     .is_gpu = str_is_nocase(row_named(row, "Agent_Type"), "GPU"),
                     .model = arena_copy(&part_learning(part)->arena, row_named(row, "Product_Name")),
                     .name_hash = str_hash(row_named(row, "Name"), 0)});
}

static void add_to_digest(Digest *digest, const Row *row, Arena *arena) {
    const Layout *layout = row->layout;
    uint64_t record = record_hash(row, arena);
    digest->rows += record;
    if (layout_is_long(layout))
        digest->counters += str_hash(role_cell(row, ROLE_COUNTER_VALUE, arena),
                                     str_hash(cell_inside(role_cell(row, ROLE_COUNTER_NAME, arena)), record));
    for (uint32_t i = 0; layout->counters && i < layout->count; i++)
        if (layout->columns[i].role == ROLE_COUNTER && row_column(row, i).len)
            digest->counters += str_hash(row_column(row, i), str_hash(layout->columns[i].name, record));
}

static bool is_first_counter(const Part *part, const Row *row, Arena *arena) {
    return names_find(&part->facts.rare->counters, role_cell(row, ROLE_COUNTER_NAME, arena)) == 0;
}

/* A long file's dispatch counts once, at its first counter. */
static void add_to_work(Part *part, const Row *row, Arena *arena) {
    if (row->table != TABLE_DISPATCHES || (layout_is_long(row->layout) && !is_first_counter(part, row, arena)))
        return;
    uint64_t name = str_hash(kernel_stem(cell_inside(role_cell(row, ROLE_NAME, arena))), 0);
    part_counting(part)->digest.kernels += name;
    part_counting(part)->digest.grids += hash_mix(name, (uint64_t)row_grid(row));
}

static inline bool is_of_later_pass(const Part *part, const Row *row) {
    return part->facts.rare->later_passes && row->offset >= part->facts.rare->later_passes;
}

/* rocprofiler-compute may write its passes one after another into a long file that names no process. The second pass
 * begins where the first dispatch's id comes again, at another time and with another counter. */
static void find_later_passes(Part *part, Row *row, Arena *arena) {
    const Layout *layout = row->layout;
    if (!layout_is_long(layout) || layout_has(layout, ROLE_PID) || layout_has(layout, ROLE_GUID) ||
        layout_is_merged(layout))
        return;
    if (!part->facts.rare->later_passes && row->start != part->facts.first_time &&
        value_or(row_value(row, ROLE_ID), -2) == part->facts.first_id && !is_first_counter(part, row, arena))
        part_learning(part)->later_passes = row->offset;
    row->is_extra = is_of_later_pass(part, row);
}

/* Gives the text of the id in this role, if that id does not fit a source's range. */
static inline bool has_odd_id(const Row *row, Role role, Arena *arena, Str *text) {
    int64_t local = 0;
    Value id = row_value(row, role);
    if (LIKELY(value_is_empty(id) || id_of_value(id, layout_is_merged(row->layout), &local)))
        return false;
    *text = cell_inside(value_spell(id, arena));
    return !id_local(*text, layout_is_merged(row->layout), &local);
}

void facts_collect_keys(Batch *batch, uint64_t seed, IntMap *hashes) {
    VEC_EACH (row, batch->rows)
        intmap_put(hashes, str_hash(row_key(row, batch), seed), 1);
    event_facts_collect_keys(batch, seed, hashes);
}

static bool has_text_for_tid(const Row *row) {
    Value tid = row_value(row, ROLE_TID);
    int64_t number = 0;
    return !value_is_empty(tid) && !value_number(tid, &number);
}

bool facts_learn(Input *input, Batch *batch, bool digest) {
    VEC_EACH (row, batch->rows) {
        Part *part = row->part = input_enter_part(input, row_key(row, batch), row->offset);
        if (!part->facts.tables)
            learn_first(part, *row, &batch->arena);
        part->learning.tables |= TABLE_BIT(row->table);
        find_later_passes(part, row, &batch->arena);
        tally_row(tally_counting(part), row, &batch->arena);
        if (layout_is_long(row->layout) &&
            names_add(&part_learning(part)->counters, role_cell(row, ROLE_COUNTER_NAME, &batch->arena)) >= MAX_COLUMNS)
            return fail(&batch->error, "%s: its counters would make over 65,536 columns, which is the limit",
                        input->location.path);
        if (input->facts.rocmerge_wrote && has_text_for_tid(row))
            part_learning(part)->names_threads = true;
        if (row->table == TABLE_AGENTS)
            learn_agent(part, row);
        Str id;
        for (size_t i = 0; i < COUNT_OF(linking_roles); i++)
            if (has_odd_id(row, linking_roles[i], &batch->arena, &id))
                names_add(&part_learning(part)->odd_ids, id);
        if (digest) {
            add_to_digest(&part_counting(part)->digest, row, &batch->arena);
            add_to_work(part, row, &batch->arena);
            launch_ids_add_row(&part_counting(part)->launches, row);
        }
    }
    if (!event_facts_learn(input, batch, digest))
        return false;
    overlong_watch(batch, batch->rows.len);
    collective_sample_find(batch, batch->rows.len);
    collective_sample_keep(batch, batch->rows.len);
    return true;
}

void facts_check(Part *part, Batch *batch, bool sole) {
    size_t kept = 0;
    Tally tally = {0};
    bool is_own = false;
    VEC_EACH (row, batch->rows) {
        is_own = row->continues ? is_own : str_eq(row_key(row, batch), part->key);
        if (!is_own) {
            batch->surprised |= sole;
            continue;
        }
        Str id;
        for (size_t i = 0; !row->continues && i < COUNT_OF(linking_roles); i++)
            batch->surprised |= has_odd_id(row, linking_roles[i], &batch->arena, &id) &&
                                names_find(&part->facts.rare->odd_ids, id) == NOT_FOUND;
        batch->surprised |= !(part->facts.tables & TABLE_BIT(row->table));
        row->is_extra |= is_of_later_pass(part, row);
        tally_row(&tally, row, &batch->arena);
        row->part = part;
        if (row != &batch->rows.at[kept])
            batch->rows.at[kept] = *row;
        kept++;
    }
    batch->rows.len = batch->checked_rows = kept;
    batch->tally = tally;
    event_facts_check(part, batch, sole);
    if (sole)
        collective_sample_find(batch, kept);
}

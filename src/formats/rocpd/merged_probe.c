/* Finds the sources of a database that rocmerge wrote. Each range of ids that one lists is a member. */
#include "convert/to_rows.h"
#include "formats/common/trace_metadata.h"
#include "formats/rocpd/merged.h"
#include "model/dialects.h"
#include "syntax/json_tree.h"
#include "syntax/json_walk.h"

#define NOT_AS_WRITTEN "its table " SOURCES_TABLE " is not as rocmerge writes it"

static void describe(const ContainerMember *member, Part *part) {
    trace_describe_source(((const RocpdProcess *)member->process)->description, part);
    part->file = tree_text_at(member->merged, "file");
    part_learning(part)->recorded_pass = tree_text_at(member->merged, "pass");
    part->learning.marked_capture = json_is_true(json_object_get(member->merged, "graph_capture"));
}

/* NULL unless the columns are those of a profiler's table of records. */
static const Layout *table_layout(Layouts *layouts, const json_t *columns) {
    Strs header = {0};
    bool has_counters = false;
    for (size_t i = 0; i < json_array_size(columns); i++) {
        const json_t *column = json_array_get(columns, i);
        has_counters |= json_is_array(column);
        vec_push(&header, str_of(tree_text(json_is_array(column) ? json_array_get(column, 0) : column)));
    }
    const Layout *layout = !header.len || header.len > MAX_COLUMNS
                               ? NULL
                               : (has_counters ? dialect_layout_of_args : dialect_layout)(layouts, &header);
    vec_free(&header);
    return layout && (TIMED_TABLES & TABLE_BIT(layout->table)) && !layout_is_long(layout) && !layout_is_merged(layout)
               ? layout
               : NULL;
}

/* A user may have deleted some rows, or trimmed the file in ROCm Optiq. */
static bool has_records(DbProbe *probe, const json_t *entry) {
    bool found = false;
    for (DbTable table = 0; table < RECORD_TABLES && !found; table++)
        found = probe_ask(probe, probe_prepare(probe, "SELECT 1 FROM \"%s$\" WHERE id BETWEEN %lld AND %lld LIMIT 1",
                                               db_tables[table].name, (long long)tree_number_at(entry, "first"),
                                               (long long)tree_number_at(entry, "last")));
    return found;
}

static bool add_member(DbProbe *probe, RocpdProcess *process, const json_t *entry, unsigned number) {
    Container *container = probe->input->facts.container;
    const json_t *columns = json_object_get(entry, "columns");
    Str form = tree_text_at(entry, "form");
    const Layout *layout =
        str_is(form, "events") ? events_layout(probe->head->layouts) : table_layout(probe->head->layouts, columns);
    if (str_is(form, "agents")) {
        v3_add_agents_member(container, &process->db.base, probe->head->layouts);
        if (process->db.base.agents.len)
            container->members.at[container->members.len - 1].merged = entry;
        return true;
    }
    if ((!layout && !str_is(form, "trace")) || tree_text_at(entry, "decimals").len > DOUBLE_CHARS)
        return false;
    if (!has_records(probe, entry))
        return true;
    MergedPart *part = &process->merged_parts[number];
    *part = (MergedPart){arena_new(&process->db.base.facts.arena, layout ? layout->count : 0, sizeof(Field)),
                         .first_value = (uint64_t)tree_number_at(entry, "first_value"), tree_text_at(entry, "pid"),
                         tree_text_at(entry, "guid"), tree_text_at(entry, "decimals")};
    if (layout)
        fields_of_layout(layout, part->fields);
    for (size_t i = 0; layout && i < layout->count; i++) {
        bool is_counter = json_is_array(json_array_get(columns, i));
        part->fields[i] = is_counter ? ROLE_COUNTER : part->fields[i] == ROLE_COUNTER ? ROLE_OTHER : part->fields[i];
        part->counters += is_counter;
    }
    vec_push(&container->members, (ContainerMember){.container = container,
                                                    .reader = &rocpd_merged_reader,
                                                    .layout = layout,
                                                    .dialect = "merged database",
                                                    .process = &process->db.base.facts,
                                                    .kind = number,
                                                    .begin = tree_number_at(entry, "first"),
                                                    .end = tree_number_at(entry, "last"),
                                                    .merged = entry,
                                                    .base_ns = tree_number_at(entry, "lost_time")});
    return true;
}

static void read_agents(DbProbe *probe, RocpdProcess *process, Str agents) {
    sqlite3_stmt *recorded = probe_prepare(probe, "SELECT extdata FROM \"rocpd_info_agent$\" WHERE id = ?");
    for (Str rest = agents, agent; recorded && json_next_item(&rest, &agent);) {
        sqlite3_reset(recorded);
        sqlite3_bind_int64(recorded, 1, int_or(json_find(agent, "row"), 0));
        v3_add_agent(&process->db.base, agent,
                     database_step(&probe->database, recorded) ? database_text(recorded, 0) : STR(""));
    }
    sqlite3_finalize(recorded);
}

static int compare_ranges(const void *a, const void *b) {
    return ORDER(((const RowRange *)a)->first, ((const RowRange *)b)->first);
}

/* Whether the ranges of these parts follow `last` without overlapping. Moves `last` to their end. */
static bool ranges_follow(const json_t *parts, int64_t *last) {
    VEC(RowRange) ranges = {0};
    bool follow = true;
    for (size_t i = 0; i < json_array_size(parts); i++) {
        const json_t *entry = json_array_get(parts, i);
        if (!str_is(tree_text_at(entry, "form"), "agents"))
            vec_push(&ranges,
                     (RowRange){.first = tree_number_at(entry, "first"), .last = tree_number_at(entry, "last")});
    }
    vec_sort(&ranges, compare_ranges);
    VEC_EACH (range, ranges) {
        follow &= range->first > *last && range->last >= range->first;
        *last = range->last;
    }
    follow &= json_array_size(parts) <= ranges.len + 1;
    vec_free(&ranges);
    return follow;
}

static void read_process(DbProbe *probe, Str description, Str agents, int64_t *last) {
    RocpdProcess *process = probe_add_process(probe, sizeof *process);
    ContainerProcess *facts = &process->db.base.facts;
    process->description = json_loadb(description.at, description.len, JSON_ALLOW_NUL, NULL);
    const json_t *parts = json_object_get(process->description, "parts");
    facts->describe_merged = describe;
    facts->recorded.pid = tree_number_at(process->description, "pid");
    process->merged_parts = arena_new(&facts->arena, json_array_size(parts), sizeof(MergedPart));
    read_agents(probe, process, agents);
    bool is_sound = json_is_array(parts) && ranges_follow(parts, last);
    for (unsigned i = 0; is_sound && i < json_array_size(parts); i++)
        is_sound = add_member(probe, process, json_array_get(parts, i), i);
    if (!is_sound)
        database_fail(&probe->database, NOT_AS_WRITTEN);
}

static void check_format(DbProbe *probe) {
    probe_check_table(probe, SOURCES_TABLE, "id");
    probe_check_table(probe, db_tables[DB_EXTRA_DISPATCHES].name, "id");
    int64_t format = probe_ask(
        probe, probe_prepare(probe, "SELECT value FROM \"rocpd_metadata$\" WHERE tag = '" MERGED_FORMAT_TAG "'"));
    if (format > int_or(STR(MERGED_FORMAT), 0) && !probe->database.failed) {
        database_fail(&probe->database, "a later version of rocmerge wrote it; upgrade to read it");
        probe->database.damaged = false;
    }
    probe_limit_processes(probe, probe_count_rows(probe, SOURCES_TABLE));
}

void merged_read_run(DbProbe *probe) {
    check_format(probe);
    sqlite3_stmt *rows = probe_prepare(probe, "SELECT description, agents FROM \"" SOURCES_TABLE "$\" ORDER BY id");
    int64_t last = 0;
    while (database_step(&probe->database, rows))
        read_process(probe, database_text(rows, 0), database_text(rows, 1), &last);
    sqlite3_finalize(rows);
    /* Rows that were added since belong to no source. */
    for (DbTable table = 0; table < RECORD_TABLES; table++) {
        const char *name = db_tables[table].name;
        sqlite3_stmt *count =
            probe_prepare(probe, "SELECT count(*) FROM \"%s$\" WHERE id > %lld", name, (long long)last);
        container_note_unread(probe->input->facts.container, (uint64_t)probe_ask(probe, count), str_of(name));
    }
}

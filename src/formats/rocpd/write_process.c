/* Writes what describes one source: its node, process, threads and agents, and our own row about it. */
#include "activity/arrivals.h"
#include "formats/common/timeline.h"
#include "formats/rocpd/write.h"
#include "model/sheet.h"
#include "syntax/json_text.h"
#include "syntax/json_walk.h"

#include <inttypes.h>
#include <stdio.h>

bool writer_number(Writer *writer, DbTable table, Str key, int64_t *id) {
    Numbering *numbering = &writer->numberings[table];
    uint32_t known = names_count(&numbering->keys), number = names_add(&numbering->keys, key);
    *id = numbering->before + 1 + number;
    return number == known;
}

SqlValue writer_string(Writer *writer, Str text) {
    int64_t id = 0;
    if (writer_number(writer, DB_STRINGS, text, &id))
        ADD_ROW(writer, DB_STRINGS, id, sql_text(text));
    return sql_int(id);
}

Str process_keep(Process *process, Str text) {
    return names_get(&process->texts, names_add(&process->texts, text));
}

/* A thread that has only a name gets a number that no real one has, and one that has neither gets 0. */
int64_t process_thread(Writer *writer, int64_t tid, Str name) {
    Process *process = &writer->process;
    int64_t id = 0;
    if (!writer_number_pair(writer, DB_THREADS, tid, name.len ? 1 + (int64_t)names_add(&process->texts, name) : 0, &id))
        return id;
    tid = name.len ? FIRST_SPARE_TID + (int64_t)process->threads.len : tid;
    vec_push(&process->threads, (Thread){tid, tid ? process_keep(process, name) : STR("unknown")});
    return id;
}

int64_t process_agent(Writer *writer, AgentKey key) {
    int64_t id = 0;
    if (writer_number_pair(writer, DB_AGENTS, key.index, key.gpu, &id))
        vec_push(&writer->process.agents, key);
    return id;
}

static void list_agent(Writer *writer, Str json) {
    vec_push(&writer->process.listed_agents, process_keep(&writer->process, json));
}

/* Its keys are those of the agents in rocprofv3's JSON. */
void process_list_agent(Writer *writer, const Row *row, Arena *arena) {
    Buf *json = &writer->text;
    json->len = 0;
    for (uint32_t i = 0; i < row->layout->count; i++) {
        Str name = row->layout->columns[i].name, value = value_plain(row_column_value(row, i), arena);
        if (!value.len || row->layout->columns[i].role != ROLE_OTHER)
            continue;
        buf_add_char(json, json->len ? ',' : '{');
        size_t start = json->len;
        json_add_string(json, str_is(name, "Agent_Type") ? STR("type") : name);
        for (; start < json->len; start++)
            json->at[start] = to_lower(json->at[start]);
        buf_add_char(json, ':');
        (json_is_number(value) ? buf_add_str : json_add_string)(json, value);
    }
    buf_add_text(json, json->len ? "}" : "{}");
    list_agent(writer, buf_str(json));
    writer->process.agents_part = row->part;
}

static const Part *agents_part(const Process *process) {
    return process->agents_part ? process->agents_part : process->source->parts.at[0];
}

/* Processes whose files share a name also share one file of agents, which only the first of them gives. */
static void list_shared_agents(Writer *writer) {
    const Part *part = writer->process.source->parts.at[0];
    for (size_t i = 0; part->plan.gpus && i < part->plan.gpus->len; i++) {
        const Agent *agent = &part->plan.gpus->at[i];
        writer->text.len = 0;
        buf_printf(&writer->text,
                   "{\"node_id\":%" PRId64 ",\"logical_node_id\":%" PRId64
                   ",\"type\":\"%s\",\"location_id\":%u,\"domain\":%u}",
                   agent->node, agent->logical_node, agent->is_gpu ? "GPU" : "CPU", agent->pci_location,
                   agent->pci_domain);
        list_agent(writer, buf_str(&writer->text));
    }
}

static int64_t logical_index(Str agent) {
    return int_or(json_find(agent, "logical_node_id"), int_or(json_find(agent, "node_id"), UNKNOWN));
}

/* Gives an id to each listed agent that no record has named. */
static void number_listed_agents(Writer *writer) {
    const Part *part = agents_part(&writer->process);
    int64_t gpus = 0;
    FOR_EACH (json, writer->process.listed_agents) {
        AgentKey key = {logical_index(json), str_is_nocase(json_find(json, "type"), "\"GPU\"") ? gpus++ : A_CPU};
        bool is_named = false;
        VEC_EACH (agent, writer->process.agents)
            is_named |= agent->index == key.index;
        for (size_t i = 0; key.gpu >= 0 && part->plan.gpus && i < part->plan.gpus->len; i++)
            key.gpu = part->plan.gpus->at[i].logical_node == key.index ? part->plan.gpus->at[i].gpu_id : key.gpu;
        if (!is_named)
            process_agent(writer, key);
    }
}

static SqlValue property(Str json, const char *key, Str otherwise, Arena *arena) {
    Str value = json_plain(json_find(json, key), arena);
    return sql_text(value.len ? value : otherwise);
}

/* `rocpd convert` fails on extdata that lacks any of the profiler's keys, so an agent has the profiler's own or none.
 */
static void write_agents(Writer *writer) {
    Process *process = &writer->process;
    const ContainerMember *member = process->agents_part ? process->agents_part->input->facts.member : NULL;
    Arena arena = {0};
    int64_t cpus = 0;
    if (!process->listed_agents.len)
        list_shared_agents(writer);
    number_listed_agents(writer);
    VEC_EACH (agent, process->agents) {
        Str json = STR("{}"), type = agent->gpu == A_CPU ? STR("CPU") : STR("GPU");
        FOR_EACH (listed, process->listed_agents)
            json = logical_index(listed) == agent->index ? listed : json;
        int64_t node = int_or(json_find(json, "node_id"), agent->index);
        SqlValue product = property(json, "product_name", type, &arena);
        ADD_ROW(writer, DB_AGENTS, writer->numberings[DB_AGENTS].before + 1 + (int64_t)agent_index, OWNER(writer),
                sql_text(type), sql_int(node), sql_int(agent->index),
                sql_known(agent->gpu == A_CPU ? cpus++ : agent->gpu), sql_int(0), property(json, "name", type, &arena),
                property(json, "model_name", STR(""), &arena), property(json, "vendor_name", STR(""), &arena), product,
                product, sql_text(member ? v3_recorded_agent(member->process, node) : STR("{}")));
    }
    arena_free(&arena);
}

static void write_threads(Writer *writer) {
    const Process *process = &writer->process;
    VEC_EACH (thread, process->threads) {
        uint64_t named = intmap_get(&process->thread_names, (uint64_t)thread->tid);
        char numbered[16 + INT_CHARS];
        snprintf(numbered, sizeof numbered, "thread %" PRId64, thread->tid);
        Str name = named ? names_get(&process->texts, (uint32_t)named - 1) : thread->name;
        ADD_ROW(writer, DB_THREADS, writer->numberings[DB_THREADS].before + 1 + (int64_t)thread_index,
                sql_int(process->source->id), NO_VALUE, sql_int(process->source->id), sql_int(thread->tid),
                sql_text(name.len ? name : str_of(numbered)), NO_VALUE, NO_VALUE, NO_EXTDATA);
    }
}

static void add_text_member(Buf *out, const char *key, Str text) {
    if (!text.len)
        return;
    buf_printf(out, ",\"%s\":", key);
    json_add_string(out, text);
}

/* A counter's column is a list of its one name. */
static void add_columns(Buf *out, const Layout *layout) {
    const char *joint = "";
    buf_add_text(out, ",\"columns\":[");
    for (uint32_t i = 0; i < layout->count; i++) {
        const Column *column = &layout->columns[i];
        bool is_counter = column->role == ROLE_COUNTER;
        if (!column_is_kept(layout, i))
            continue;
        buf_add_text(out, joint);
        /* A GPU's number depends on the other processes of its host, which a later run may lack. */
        if (column->role == ROLE_AGENT && layout->table == TABLE_DISPATCHES && !layout_has(layout, ROLE_GPU))
            buf_add_text(out, "\"GPU_ID\",");
        buf_add(out, "[", is_counter);
        json_add_string(out, column->native);
        buf_add(out, "]", is_counter);
        joint = ",";
    }
    buf_add_char(out, ']');
}

static void add_stretch(Buf *out, const Stretch *stretch) {
    const Part *part = stretch->part;
    buf_printf(out, "{\"first\":%" PRId64 ",\"last\":%" PRId64 ",\"form\":\"%s\"", stretch->first, stretch->last,
               !stretch->layout                         ? "trace"
               : stretch->layout->table == TABLE_EVENTS ? "events"
               : stretch->layout->table == TABLE_AGENTS ? "agents"
                                                        : "table");
    add_text_member(out, "file", part->file);
    add_text_member(out, "pass", part->plan.pass_label);
    add_text_member(out, "pid", stretch->pid);
    add_text_member(out, "guid", stretch->guid);
    add_text_member(out, "decimals", stretch->decimals);
    if (part->plan.is_capture)
        buf_add_text(out, ",\"graph_capture\":true");
    if (stretch->lost_time)
        buf_printf(out, ",\"lost_time\":%" PRId64, stretch->lost_time);
    if (stretch->layout && stretch->layout->counters)
        buf_printf(out, ",\"first_value\":%" PRId64, stretch->first_value);
    if (stretch->layout && stretch->layout->table != TABLE_EVENTS && stretch->layout->table != TABLE_AGENTS)
        add_columns(out, stretch->layout);
    buf_add_char(out, '}');
}

/* A source's later recordings follow its first. */
static uint64_t place_in_source(const Part *part) {
    return (uint64_t)part->plan.attachment << 32 | part->plan.number;
}

static int compare_stretches(const void *a, const void *b) {
    const Stretch *x = a, *y = b;
    return x->part != y->part ? ORDER(place_in_source(x->part), place_in_source(y->part)) : ORDER(x->first, y->first);
}

/* What a timeline says of a source, and then its ranges of ids. */
static void add_description(Process *process, Buf *out) {
    static const Layout of_agents = {.table = TABLE_AGENTS};
    bool has_counters = false;
    timeline_describe_source(process->source, out);
    out->len--;
    add_text_member(out, "path", first_timed_file(process->source));
    if (process->listed_agents.len)
        vec_push(&process->stretches, (Stretch){.part = agents_part(process), .layout = &of_agents});
    vec_sort(&process->stretches, compare_stretches);
    buf_add_text(out, ",\"parts\":[");
    VEC_EACH (stretch, process->stretches) {
        buf_add(out, ",", stretch_index > 0);
        add_stretch(out, stretch);
        has_counters |= stretch->layout && stretch->layout->counters;
    }
    buf_add_text(out,
                 has_counters && !source_is_serialised(process->source) ? "],\"timed_without_counters\":true}" : "]}");
}

/* Each has the id of its row among rocpd's agents. */
static void add_listed_agents(const Writer *writer, Buf *out) {
    const Process *process = &writer->process;
    buf_add_char(out, '[');
    FOR_EACH (json, process->listed_agents) {
        size_t number = 0;
        while (number < process->agents.len && process->agents.at[number].index != logical_index(json))
            number++;
        buf_printf(out, "%s{\"row\":%" PRId64 "%s%s", json_index ? "," : "",
                   writer->numberings[DB_AGENTS].before + 1 + (int64_t)number, json.len > 2 ? "," : "", json.at + 1);
    }
    buf_add_char(out, ']');
}

static void write_source(Writer *writer) {
    Process *process = &writer->process;
    const Source *source = process->source;
    Buf gpus = {0}, description = {0}, agents = {0};
    for (int64_t gpu = 0; gpu < MOST_TALLIED_GPUS; gpu++)
        if (process->gpus & gpu_bit(gpu))
            buf_printf(&gpus, "%s%" PRId64, gpus.len ? "," : "", gpu);
    add_description(process, &description);
    add_listed_agents(writer, &agents);
    ADD_ROW(writer, DB_SOURCES, source->id, sql_known(source->who.rank),
            source->who.host.len ? sql_text(source->who.host) : NO_VALUE, sql_known(source->who.pid),
            gpus.len ? sql_text(buf_str(&gpus)) : NO_VALUE, sql_text(first_timed_file(source)),
            sql_text(buf_str(&description)), sql_text(buf_str(&agents)));
    buf_free(&gpus);
    buf_free(&description);
    buf_free(&agents);
}

/* An unknown pid gets a number that no real one has. AMD's tools name a process after its command, so that holds the
 * source's title. */
static void write_process(Writer *writer) {
    const Process *process = &writer->process;
    int64_t pid = process->source->who.pid < 0 ? FIRST_SPARE_TID + process->source->id : process->source->who.pid;
    Arena arena = {0};
    writer->text.len = 0;
    timeline_add_title(process->source, &writer->text);
    bool is_timed = process->span.start <= process->span.end;
    SqlValue start = sql_int(is_timed ? process->span.start : 0), end = sql_int(is_timed ? process->span.end : 0);
    ADD_ROW(writer, DB_PROCESSES, process->source->id, sql_int(process->source->id), NO_VALUE, sql_int(pid), start, end,
            start, end, sql_text(json_unescape(buf_str(&writer->text), &arena)), NO_EXTDATA, NO_EXTDATA);
    arena_free(&arena);
}

void process_free(Process *process) {
    vec_free(&process->stretches);
    vec_free(&process->threads);
    vec_free(&process->agents);
    vec_free(&process->listed_agents);
    intmap_free(&process->thread_names);
    intmap_free(&process->counted);
    names_free(&process->texts);
    *process = (Process){0};
}

static void end_process_rows(Writer *writer) {
    write_threads(writer);
    write_agents(writer);
    write_process(writer);
    write_source(writer);
    for (Numbering *each = writer->numberings; each < writer->numberings + DB_TABLE_COUNT; each++) {
        each->before += names_count(&each->keys);
        names_free(&each->keys);
    }
    writer->counted_layout = NULL;
    process_free(&writer->process);
}

static void begin_process(Writer *writer, const Source *source) {
    Str host = host_or_unknown(source->who.host);
    Process *process = &writer->process;
    *process = (Process){.source = source, .span = {INT64_MAX, INT64_MIN}};
    snprintf(process->guid, sizeof process->guid, "%016" PRIx64, writer->hash + source->id);
    process->category_id = process->no_name = writer_string(writer, STR("")).number;
    ADD_ROW(writer, DB_NODES, source->id, sql_int(source->id), sql_text(host), NO_TEXT, sql_text(host), NO_TEXT,
            NO_TEXT, NO_TEXT, NO_TEXT);
}

void process_move_to(Writer *writer, const Source *source) {
    const Sources *sources = &writer->selection->plan->sources;
    do {
        if (writer->process.source)
            end_process_rows(writer);
        while (writer->next_source < sources->len && !sources->at[writer->next_source]->selected)
            writer->next_source++;
        if (writer->next_source < sources->len)
            begin_process(writer, sources->at[writer->next_source++]);
    } while (writer->process.source && writer->process.source != source);
}

/* Walks rocprofv3's JSON once, to keep each process's tables of names and note where its arrays of records lie. */
#include "formats/rocprof_json/rocprof_json.h"
#include "syntax/json_scan.h"
#include "syntax/json_walk.h"

#include <stdio.h>

#define TOP_KEY "rocprofiler-sdk-tool"
#define CUT_OFF "the file is cut off, as when a job is killed or a disk fills"
#define CHUNK ((size_t)256 << 10)

/* A place in the file. Only the value at hand is in memory. */
typedef struct {
    Input *input;
    Head *head;
    size_t at; /* in the head's text, which is dropped as it is passed */
    const char *fault;
    bool over_limit;
    JsonProcess *process;
    uint64_t index; /* of the item at hand */
    Arena scratch;
} Walk;

static Str rest_of(const Walk *walk) {
    return str_from(buf_str(&walk->head->text), walk->at);
}
static uint64_t offset_of(const Walk *walk) {
    return walk->head->stream.offset - rest_of(walk).len;
}

static bool stop(Walk *walk, const char *fault) {
    walk->fault = walk->fault ? walk->fault : fault;
    return false;
}

static bool read_more(Walk *walk) {
    Head *head = walk->head;
    buf_drop(&head->text, walk->at);
    walk->at = 0;
    size_t before = head->text.len;
    walk->over_limit = before > MAX_RECORD_BYTES;
    if (walk->over_limit)
        return stop(walk, "a record is over 64 MiB, which is the limit");
    if (head->cancelled && *head->cancelled)
        error_set(&head->error, ERROR_CANCELLED, "interrupted");
    else if (!head->stream.ended)
        stream_read(&head->stream, &head->text, MAX(before, CHUNK), &head->error);
    return head->text.len > before;
}

/* The next byte other than whitespace; 0 at the end, and after a fault. */
static char peek(Walk *walk) {
    while (!walk->fault && (rest_of(walk).len || read_more(walk))) {
        if (!is_space(rest_of(walk).at[0]))
            return rest_of(walk).at[0];
        walk->at++;
    }
    return 0;
}

static bool stop_here(Walk *walk) {
    return stop(walk, rest_of(walk).len ? "this is not the JSON that rocprofv3 writes" : CUT_OFF);
}

static bool expect(Walk *walk, char mark) {
    if (peek(walk) != mark)
        return stop_here(walk);
    walk->at++;
    return true;
}

/* The next value, valid until the walk goes on. Empty after a fault. */
static Str take(Walk *walk) {
    char first = peek(walk);
    if (!first || !strchr("\"{[-0123456789tfnNI", first))
        stop_here(walk);
    size_t length = 0;
    while (!walk->fault && !(length = json_value_length(rest_of(walk))))
        if (!read_more(walk))
            stop(walk, CUT_OFF);
    Str value = str_head(rest_of(walk), length);
    walk->at += length;
    return value;
}

/* Moves to the element with this index, of the array or object that `opener` starts. False after the last. */
static bool reach(Walk *walk, char opener, uint64_t index) {
    if (!index && !expect(walk, opener))
        return false;
    if (peek(walk) == opener + 2) {
        walk->at++;
        return false;
    }
    return index ? expect(walk, ',') : !walk->fault;
}

typedef void Visit(Walk *walk, const char *key);

static void each_member(Walk *walk, Visit *visit) {
    for (uint64_t i = 0; reach(walk, '{', i); i++) {
        char key[64];
        Str text = json_unquoted(peek(walk) == '"' ? take(walk) : STR(""));
        snprintf(key, sizeof key, "%.*s", STR_BRIEF(text));
        if (expect(walk, ':'))
            visit(walk, key);
    }
}

/* Calls `learn`, unless it is NULL, for each item of the array that comes next. */
static void each_item(Walk *walk, void (*learn)(Walk *walk, Str item)) {
    for (walk->index = 0; reach(walk, '[', walk->index); walk->index++) {
        Str item = take(walk);
        if (learn && item.len)
            learn(walk, item);
        arena_reset(&walk->scratch);
    }
}

static void skip(Walk *walk, const char *key) {
    (void)key;
    if (peek(walk) == '[')
        each_item(walk, NULL);
    else
        take(walk);
}

static void put_text(Walk *walk, TextTable table, uint64_t id, Str value) {
    JsonProcess *process = walk->process;
    if (value.len)
        intmap_put(&process->text_numbers[table], id,
                   1 + names_add(&process->texts, json_plain(value, &walk->scratch)));
}

static void put_text_by_id(Walk *walk, TextTable table, Str id, Str value) {
    uint64_t handle = 0;
    if (parse_handle(id, &handle))
        put_text(walk, table, handle, value);
}

/* The number in a mask's GPU-<uuid> is the first eight bytes of the agent's uuid, read as little-endian. */
static uint64_t uuid_of(Str agent) {
    uint64_t uuid = 0;
    for (Str rest = json_find(agent, "uuid.bytes"), key, byte; json_next_member(&rest, &key, &byte);) {
        int64_t place = str_strip_prefix(&key, "value") ? int_or(key, -1) : -1;
        if (place >= 0 && place < 8)
            uuid |= ((uint64_t)int_or(byte, 0) & 0xff) << 8 * place;
    }
    return uuid;
}

static void learn_agent(Walk *walk, Str item) {
    V3Process *process = &walk->process->base;
    v3_add_agent(process, item, STR(""));
    int64_t node = process->agents.at[process->agents.len - 1].node;
    vec_push(&process->facts.agents, (Agent){.node = node, .uuid = uuid_of(item)});
    char label[8 + INT_CHARS] = "Agent ";
    char *end = put_int(label + strlen(label), int_or(json_find(item, "logical_node_id"), node));
    put_text_by_id(walk, TEXT_AGENT, json_find(item, "id.handle"), str_between(label, end));
}

static void learn_counter(Walk *walk, Str item) {
    put_text_by_id(walk, TEXT_COUNTER, json_find(item, "id.handle"), json_find(item, "name"));
}

static void learn_symbol(Walk *walk, Str item) {
    static const char *const keys[] = {
        "formatted_kernel_name", "group_segment_size", "arch_vgpr_count", "accum_vgpr_count", "sgpr_count",
        "kernel_name",           "kernel_id"};
    enum { MANGLED = SYMBOL_VALUES, ID };
    JsonProcess *process = walk->process;
    Str found[COUNT_OF(keys)] = {{0}};
    for (Str key, value; json_next_member(&item, &key, &value);)
        for (size_t i = 0; i < COUNT_OF(keys); i++)
            found[i] = str_is(key, keys[i]) ? value : found[i];
    uint64_t id = 0;
    if (!parse_handle(found[ID], &id))
        return;
    intmap_put(&process->symbol_places, id, 1 + process->symbols.len);
    bool formatted = found[0].len > 2 && found[0].at[0] == '"';
    uint32_t name = names_add(&process->texts, json_plain(found[formatted ? 0 : MANGLED], &walk->scratch));
    vec_push(&process->symbols, value_text(names_get(&process->texts, name)));
    for (int i = 1; i < SYMBOL_VALUES; i++) {
        int64_t number = 0;
        vec_push(&process->symbols, parse_digits(found[i], &number) ? value_int(number) : (Value){0});
    }
}

static void learn_kind(Walk *walk, Str item) {
    put_text(walk, TEXT_KIND, walk->index, json_find(item, "kind"));
    uint64_t operation = 0;
    for (Str rest = json_find(item, "operations"), name; json_next_item(&rest, &name);)
        put_text(walk, TEXT_OPERATION, operation_key(walk->index, operation++), name);
}

static void learn_marker(Walk *walk, Str item) {
    put_text_by_id(walk, TEXT_MARKER, json_find(item, "key"), json_find(item, "value"));
}
static void learn_instruction(Walk *walk, Str item) {
    put_text(walk, TEXT_INSTRUCTION, walk->index, item);
}
static void learn_comment(Walk *walk, Str item) {
    put_text(walk, TEXT_COMMENT, walk->index, item);
}

static void visit_strings(Walk *walk, const char *key) {
    if (!strcmp(key, "buffer_records"))
        each_item(walk, learn_kind);
    else if (!strcmp(key, "marker_api"))
        each_item(walk, learn_marker);
    else if (!strcmp(key, "pc_sample_instructions"))
        each_item(walk, learn_instruction);
    else if (!strcmp(key, "pc_sample_comments"))
        each_item(walk, learn_comment);
    else if (!strcmp(key, "correlation_id"))
        for (Str rest = json_find(take(walk), "external"), item; json_next_item(&rest, &item);)
            put_text_by_id(walk, TEXT_NEW_NAME, json_find(item, "key"), json_find(item, "value"));
    else
        skip(walk, key);
}

static void learn_metadata(Walk *walk, Str metadata) {
    ContainerProcess *facts = &walk->process->base.facts;
    facts->recorded.pid = MAX(int_or(json_find(metadata, "pid"), -1), -1);
    facts->recorded.host = arena_copy(&facts->arena, json_plain(json_find(metadata, "node.hostname"), &walk->scratch));
    for (Str rest = json_find(metadata, "environment"), name, value; json_next_member(&rest, &name, &value);)
        environment_take(&facts->environment, &facts->recorded, &facts->arena, name, json_unquoted(value));
}

static V3Kind kind_named(Str key) {
    static const char *const names[V3_KIND_COUNT] = {[V3_KERNELS] = "kernel_dispatch",
                                                     [V3_COUNTERS] = "counter_collection",
                                                     [V3_COPIES] = "memory_copy",
                                                     [V3_ALLOCATIONS] = "memory_allocation",
                                                     [V3_SCRATCH] = "scratch_memory"};
    for (V3Kind kind = 0; kind < V3_KIND_COUNT; kind++)
        if (names[kind] && str_is(key, names[kind]))
            return kind;
    return str_starts(key, "pc_sample_") ? V3_SAMPLES : str_strip_suffix(&key, "_api") ? V3_CALLS : V3_KIND_COUNT;
}

/* Makes a member of an array of records. After a fault, it covers the records that were whole. */
static void visit_records(Walk *walk, const char *key) {
    Input *input = walk->input;
    uint64_t count = 0, begin = 0, end = 0;
    for (; reach(walk, '[', count) && peek(walk); count++) {
        begin = count ? begin : offset_of(walk);
        if (!take(walk).len)
            break;
        end = offset_of(walk);
    }
    V3Kind kind = kind_named(str_of(key));
    if (kind == V3_KIND_COUNT || !count) {
        container_note_unread(input->facts.container, count, str_of(key));
        return;
    }
    ContainerMember *member =
        v3_add_member(input->facts.container, &walk->process->base.facts, kind, walk->head->layouts);
    member->reader = &rocprof_json_reader;
    member->begin = (int64_t)begin;
    member->end = (int64_t)end;
    member->size = end - begin;
}

static void visit_process(Walk *walk, const char *key) {
    if (!strcmp(key, "metadata"))
        learn_metadata(walk, take(walk));
    else if (!strcmp(key, "agents"))
        each_item(walk, learn_agent);
    else if (!strcmp(key, "counters"))
        each_item(walk, learn_counter);
    else if (!strcmp(key, "kernel_symbols"))
        each_item(walk, learn_symbol);
    else if (!strcmp(key, "strings"))
        each_member(walk, visit_strings);
    else if (!strcmp(key, "buffer_records") || !strcmp(key, "callback_records"))
        each_member(walk, visit_records);
    else
        skip(walk, key);
}

/* Skips an object one member at a time, since the whole of it may be over the limit for a record. */
static void skip_process_member(Walk *walk, const char *key) {
    if (peek(walk) == '{')
        each_member(walk, skip);
    else
        skip(walk, key);
}

/* Reads ahead from the process with this index, to tell whether the file has more than MAX_SOURCES of them. */
static bool has_too_many(const Walk *walk, uint64_t index) {
    Head head = {.cancelled = walk->head->cancelled};
    Walk ahead = {.input = walk->input, .head = &head};
    stream_init(&head.stream, walk->input->location);
    bool more = stream_skip_to(&head.stream, offset_of(walk), &head.error);
    for (; more && index < MAX_SOURCES; more = reach(&ahead, '[', ++index))
        each_member(&ahead, skip_process_member);
    stream_close(&head.stream);
    buf_free(&head.text);
    return more;
}

static void visit_top(Walk *walk, const char *key) {
    if (strcmp(key, TOP_KEY) != 0) {
        skip(walk, key);
        return;
    }
    for (uint64_t i = 0; reach(walk, '[', i); i++) {
        walk->over_limit = i == MANY_SOURCES && has_too_many(walk, i);
        if (walk->over_limit && !stop(walk, "it holds over 900,000 sources, which is the limit"))
            return;
        walk->process = v3_process_new(walk->input->facts.container, sizeof *walk->process);
        each_member(walk, visit_process);
        v3_add_agents_member(walk->input->facts.container, &walk->process->base, walk->head->layouts);
    }
}

static void free_process(ContainerProcess *facts) {
    JsonProcess *process = (JsonProcess *)facts;
    names_free(&process->texts);
    for (TextTable table = 0; table < TEXT_TABLE_COUNT; table++)
        intmap_free(&process->text_numbers[table]);
    intmap_free(&process->symbol_places);
    vec_free(&process->symbols);
    v3_process_free(facts);
}

static bool starts_like_it(Head *head) {
    Str text = str_trim(head_text(head));
    return str_strip_prefix(&text, "{") && str_starts(str_trim(text), "\"" TOP_KEY "\"");
}

Verdict v3_json_probe(Input *input, Head *head, Error *error) {
    if (!starts_like_it(head))
        return PROBE_OTHER;
    Walk walk = {.input = input, .head = head, .at = head->text.len - head_text(head).len};
    input->learning.dialect = "rocprofv3 JSON";
    input->learning.container = container_new(false, free_process);
    input->learning.probed_to_end = true;
    each_member(&walk, visit_top);
    if (peek(&walk) || rest_of(&walk).len)
        stop(&walk, "more follows the end of the JSON, as when several processes share one output file");
    arena_free(&walk.scratch);
    if (head->error.kind && head->error.kind != ERROR_DAMAGED) {
        *error = head->error;
        return PROBE_FAILED;
    }
    const char *fault = head->error.kind ? head->error.text : walk.fault;
    if (fault && (!head->salvage || walk.over_limit)) {
        input_error(input, offset_of(&walk), fault, !walk.over_limit, error);
        return PROBE_FAILED;
    }
    if (fault)
        incident_note(&input_learning(input)->dropped_above, offset_of(&walk), fault);
    /* Progress counts the bytes of the file, which are not those of its content if it is gzipped. */
    VEC_EACH (member, input->facts.container->members)
        member->size = (uint64_t)((double)member->size / (double)head->stream.offset * (double)input->location.size);
    return PROBE_MINE;
}

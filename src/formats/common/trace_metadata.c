#include "formats/common/trace_metadata.h"

#include "model/ids.h"
#include "syntax/json_repair.h"
#include "syntax/json_tree.h"
#include "syntax/json_walk.h"

/* Nothing else is kept: other keys may hold a command line, an environment or a user's paths. */
static const char *const harmless_keys[] = {
    "schemaVersion",       "deviceProperties",        "distributedInfo", "displayTimeUnit",    "trace_id",
    "record_shapes",       "profile_memory",          "with_stack",      "with_flops",         "with_modules",
    "cuda_driver_version", "cuda_runtime_version",    "cupti_version",   "hip_driver_version", "hip_runtime_version",
    "roctracer_version",   "rocprofiler-sdk_version",
};

static const char *const harmless_distributed_keys[] = {"backend",  "rank",      "world_size",
                                                        "pg_count", "pg_config", "nccl_version"};

static const char *among(const char *const *keys, size_t count, Str key) {
    for (size_t i = 0; i < count; i++)
        if (str_is(key, keys[i]))
            return keys[i];
    return NULL;
}

static int64_t integer_of(const json_t *value, int64_t otherwise) {
    if (json_is_string(value))
        return int_or(str_of(json_string_value(value)), otherwise);
    double real = json_real_value(value);
    return json_is_integer(value) ? json_integer_value(value)
           : json_is_real(value) && real >= 0 && real < 1e15 && real == (double)(int64_t)real ? (int64_t)real
                                                                                              : otherwise;
}

static json_t *load(Str text) {
    return json_loadb(text.at, text.len, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
}

static void learn_distributed(TraceFacts *facts, Str text) {
    json_t *all = load(text), *kept = json_object(), *value = NULL;
    const char *key = NULL;
    json_object_foreach(all, key, value) {
        if (among(harmless_distributed_keys, COUNT_OF(harmless_distributed_keys), str_of(key)))
            tree_set(kept, key, json_incref(value));
    }
    facts->rank = integer_of(json_object_get(all, "rank"), -1);
    facts->world_size = integer_of(json_object_get(all, "world_size"), 0);
    facts->has_rank = true;
    tree_dump(kept, false, &facts->metadata);
    json_decref(all);
}

static void learn_merged(Learning *learning, Str text) {
    /* They are counted first, since a tree of them takes far more memory than their text. */
    size_t count = 0;
    for (Str rest = json_find(text, "sources"), source; json_next_item(&rest, &source);)
        count++;
    if (count > MAX_SOURCES) {
        learning->problem = "it lists over 900,000 sources, which is the limit";
        return;
    }
    json_t *merged = load(text);
    json_int_t format = json_integer_value(json_object_get(merged, "format"));
    learning->facts->merged_sources = json_incref(json_object_get(merged, "sources"));
    for (size_t i = 0; i < json_array_size(learning->facts->merged_sources); i++)
        learning->facts->has_capture_lanes |=
            json_object_get(json_array_get(learning->facts->merged_sources, i), "capture_files") != NULL;
    if (format > TRACE_FORMAT)
        learning->problem = "a later version of rocmerge wrote it; upgrade to read it";
    else if (format < 1 || !json_is_array(learning->facts->merged_sources))
        learning->problem = "its \"rocmerge\" key is not as rocmerge writes it";
    json_decref(merged);
}

/* ROCm builds of PyTorch say "cuda" too, so only CUPTI and the devices' names tell. */
static unsigned signs_in(Str key, Str value) {
    if (!str_is(key, "deviceProperties"))
        return str_is(key, "cupti_version")             ? SIGN_CUDA
               : str_is(key, "roctracer_version")       ? SIGN_ROCTRACER
               : str_is(key, "rocprofiler-sdk_version") ? SIGN_ROCPROFILER_SDK
                                                        : 0;
    bool names_nvidia = str_contains(value, "NVIDIA") || str_contains(value, "Tesla") ||
                        str_contains(value, "GeForce") || str_contains(value, "Quadro");
    return names_nvidia ? SIGN_CUDA : str_contains(value, "AMD") ? SIGN_AMD : 0;
}

static void learn_host(TraceFacts *facts, Str value) {
    Arena arena = {0};
    if (str_starts(value, "\""))
        buf_add_str(&facts->host, json_plain(value, &arena));
    arena_free(&arena);
}

/* Until mid-2026, PyTorch copied its profiler's log into the trace. */
static bool logs_a_loss(Str key, Str value) {
    return (str_is(key, "WARNING") || str_is(key, "ERROR")) &&
           (str_contains(value, "Exceeded max GPU buffer count") || str_contains(value, "stopped by GPU profiler"));
}

/* The first value of each key counts. */
static void learn(Learning *learning, Str key, Str value) {
    TraceFacts *facts = learning->facts;
    if (learning->lost_records && logs_a_loss(key, value))
        *learning->lost_records = "the profiler's GPU buffer filled, so GPU tracing stopped early";
    const char *harmless = among(harmless_keys, COUNT_OF(harmless_keys), key);
    if ((!harmless && !str_is(key, "baseTimeNanoseconds") && !str_is(key, "rocmerge") && !str_is(key, "host_name")) ||
        !names_add_new(&facts->keys, key))
        return;
    learning->changed = true;
    facts->signs |= signs_in(key, value);
    if (str_is(key, "rocmerge")) {
        learn_merged(learning, value);
    } else if (str_is(key, "host_name")) {
        learn_host(facts, value);
    } else if (!harmless) {
        facts->has_base = true;
        if (!parse_int(json_unquoted(value), &facts->base_ns))
            learning->problem = "its baseTimeNanoseconds is not a whole number";
    } else {
        buf_printf(&facts->metadata, "%s\"%s\":", facts->metadata.len ? "," : "", harmless);
        if (str_is(key, "distributedInfo"))
            learn_distributed(facts, value);
        else
            buf_add_str(&facts->metadata, value);
    }
}

/* Reads a value into `copy`, mending it if need be. */
static JsonStatus read_value(const char **at, const char *end, Learning *learning, Buf *copy) {
    JsonScan scan = {.at = *at, .copy = buf_reserve(copy, (size_t)(end - *at)), .skips_members = true};
    JsonStatus status = json_scan_portable(&scan);
    const char *next = json_skip_space(scan.at);
    if (status == JSON_OK && (*next == ',' || *next == '}' || *next == ':')) {
        copy->len += scan.length;
        *at = scan.at;
        return status;
    }
    if (scan.at >= end || (status == JSON_OK && next >= end))
        return JSON_UNFINISHED;
    learning->repaired = true;
    return json_repair(at, end, false, copy);
}

MembersStatus trace_read_members(const char **at, const char *end, Learning *learning) {
    Buf key = {0}, value = {0};
    JsonStatus status = JSON_OK;
    MembersStatus found = MEMBERS_INVALID;
    for (const char *p = *at; status == JSON_OK; *at = p) {
        p = json_skip_space(p);
        p = json_skip_space(p + (*p == ','));
        key.len = value.len = 0;
        if (*p == '}') {
            *at = p + 1;
            found = MEMBERS_CLOSED;
            break;
        }
        status = *p == '"' ? read_value(&p, end, learning, &key) : p >= end ? JSON_UNFINISHED : JSON_INVALID;
        p = json_skip_space(p);
        if (status != JSON_OK || *p != ':') {
            status = status == JSON_OK ? JSON_INVALID : status;
            continue;
        }
        p = json_skip_space(p + 1);
        if (*p == '[' && str_is(buf_str(&key), "\"traceEvents\"")) {
            *at = p + 1;
            found = MEMBERS_AT_EVENTS;
            break;
        }
        status = read_value(&p, end, learning, &value);
        if (status == JSON_OK && learning->facts)
            learn(learning, json_unquoted(buf_str(&key)), buf_str(&value));
    }
    buf_free(&key);
    buf_free(&value);
    return status == JSON_UNFINISHED ? MEMBERS_UNFINISHED : status == JSON_TOO_DEEP ? MEMBERS_TOO_DEEP : found;
}

const char *trace_find_trailer(Str tail) {
    const char *end = tail.at + tail.len;
    for (const char *p = tail.at; (p = memchr(p, ']', (size_t)(end - p))); p++) {
        /* The events end in "}]", and no list within one is followed by members up to the end of the file. */
        const char *before = p, *at = p + 1;
        while (before > tail.at && (is_space(before[-1]) || before[-1] == ','))
            before--;
        if (before > tail.at && before[-1] == '}' && trace_read_members(&at, end, &(Learning){0}) == MEMBERS_CLOSED &&
            json_skip_space(at) == end)
            return p + 1;
    }
    return NULL;
}

static Str kept_string(Part *part, const json_t *value) {
    return arena_copy(&part_learning(part)->arena, json_is_string(value) ? str_of(json_string_value(value)) : STR(""));
}

/* The first file of a source's graph capture, or the first of its others. */
static const json_t *first_file(const json_t *entry, bool of_capture) {
    const json_t *all = json_object_get(entry, "files"), *capture = json_object_get(entry, "capture_files");
    size_t first = 0;
    /* Both lists are in the same order. */
    while (!of_capture && json_equal(json_array_get(all, first), json_array_get(capture, first)))
        first++;
    return json_array_get(of_capture ? capture : all, first);
}

void trace_describe_source(const json_t *entry, Part *part) {
    Str host = kept_string(part, json_object_get(entry, "host"));
    part->learning.recorded =
        (Identity){str_is(host, "unknown") ? STR("") : host, integer_of(json_object_get(entry, "rank"), -1),
                   integer_of(json_object_get(entry, "pid"), -1)};
    part_learning(part)->recorded_source = integer_of(json_object_get(entry, "id"), 0);
    part->file = kept_string(part, first_file(entry, part->facts.marked_capture));
    part_learning(part)->merged_entry = entry;
    json_t *metadata = json_object_get(entry, "metadata");
    Str device = tree_text_at(json_array_get(json_object_get(metadata, "deviceProperties"), 0), "name");
    for (void *member = json_object_iter(metadata); member; member = json_object_iter_next(metadata, member))
        part_learning(part)->merged_signs |= signs_in(str_of(json_object_iter_key(member)), device);
    part_learning(part)->environment.world_size =
        integer_of(json_object_get(json_object_get(metadata, "distributedInfo"), "world_size"), 0);
}

bool trace_describe_part(const TraceFacts *facts, int64_t source, Part *part) {
    /* The list is in order of id. */
    size_t low = 0, high = json_array_size(facts->merged_sources);
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (integer_of(json_object_get(json_array_get(facts->merged_sources, middle), "id"), -1) < source)
            low = middle + 1;
        else
            high = middle;
    }
    const json_t *entry = json_array_get(facts->merged_sources, low);
    if (source < 0 || integer_of(json_object_get(entry, "id"), -1) != source)
        return false;
    trace_describe_source(entry, part);
    return true;
}

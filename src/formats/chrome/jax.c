#include "formats/chrome/jax.h"

#include "formats/chrome/probe.h"
#include "model/event_parse.h"
#include "syntax/json_walk.h"

#include <inttypes.h>

#define GPU_PREFIX "/device:GPU:"

static Str member(Str event, const char *path) {
    return json_unquoted(json_find(event, path));
}

/* The text that follows `label`, up to a space. */
static Str after(Str text, const char *label) {
    const char *found = text.len ? memmem(text.at, text.len, label, strlen(label)) : NULL;
    Str rest = found ? str_between(found + strlen(label), text.at + text.len) : STR(""), word = STR("");
    str_split(&rest, ' ', &word);
    return word;
}

/* A GPU's lines such as XLA Ops, XLA Modules and Framework Name Scope cover its kernels again. */
static bool is_derived(Str line) {
    return str_starts(line, "XLA ") || str_starts(line, "Framework ") || str_starts(line, "TensorFlow ") ||
           str_is(line, "Steps");
}

void jax_learn_lane(TraceFacts *facts, Str event) {
    Str kind = member(event, "name"), name = member(event, "args.name"), pid = member(event, "pid");
    int64_t gpu = 0;
    facts->lacks_pid |=
        str_is(kind, "process_name") && (str_contains(name, GPU_PREFIX) || str_contains(name, "/host:CPU"));
    if (str_is(kind, "process_name") && parse_digits(after(name, GPU_PREFIX), &gpu))
        intmap_put(&facts->gpu_of_pid, lane_key(pid), (uint64_t)gpu + 1);
    else if (str_is(kind, "thread_name") && is_derived(name))
        intmap_put(&facts->derived_lines, thread_key(pid, member(event, "tid")), 1);
}

/* What is read of an event's args. */
typedef struct {
    Str correlation, kernel, copy, memset;
    bool is_allocation, is_graph, is_step;
} Details;

static Details details_of(const Event *event) {
    Details details = {0};
    for (Str rest = event->args, key, value; json_next_member(&rest, &key, &value);) {
        Str *text = str_is(key, "correlation_id")          ? &details.correlation
                    : str_is(key, "kernel_details")        ? &details.kernel
                    : str_is(key, "memcpy_details")        ? &details.copy
                    : str_is_nocase(key, "Memset_details") ? &details.memset
                                                           : NULL;
        if (text)
            *text = json_unquoted(value);
        details.is_allocation |= str_is(key, "memalloc_details") || str_is(key, "MemFree_details");
        details.is_graph |= str_is(key, "cuda_graph_exec_id");
        details.is_step |= str_is(key, "step_num");
    }
    return details;
}

static const char *gpu_category(const Event *event, const Details *details, const TraceFacts *facts) {
    if (intmap_get(&facts->derived_lines, event_thread(event)))
        return "gpu_user_annotation";
    /* A graph that was traced as a whole stands for its kernels. */
    return details->kernel.at || details->is_graph ? "kernel"
           : details->copy.at                      ? "gpu_memcpy"
           : details->memset.at                    ? "gpu_memset"
                                                   : "gpu_user_annotation";
}

/* On CUDA a launch has the name of its work, and any other call that of its function. */
static bool is_function(Str name, const char *prefix) {
    size_t length = strlen(prefix);
    return str_starts(name, prefix) && name.len > length && name.at[length] >= 'A' && name.at[length] <= 'Z';
}

/* XLA's own spans and the program's TraceAnnotations look alike. Both keep no category, and so serve as operators and
 * as ranges. */
static const char *cpu_category(const Event *event, const Details *details) {
    if (!details->correlation.len)
        return details->is_step ? "user_annotation" : str_starts(event->name, "$") ? "python_function" : NULL;
    if (is_function(event->name, "hip") || is_function(event->name, "cu"))
        return event->name.at[0] == 'h' ? "hip_api" : "cuda_driver";
    return details->copy.at || details->memset.at || details->is_allocation ? "api" : NAMED_LAUNCH;
}

static bool starts_work(const Event *event, const Details *details) {
    if (!is_function(event->name, "hip") && !is_function(event->name, "cu"))
        return !details->is_allocation;
    return str_contains(event->name, "Launch") || str_contains(event->name, "Memcpy") ||
           str_contains(event->name, "Memset");
}

static void add_arg(Buf *args, const char *key, int64_t value) {
    if (value >= 0)
        buf_printf(args, ",\"%s\":%" PRId64, key, value);
}

/* The product of a list like 128,1,1 and `factor`, or -1. */
static int64_t volume(Str list, int64_t factor) {
    for (Str side; factor > 0 && str_split(&list, ',', &side);)
        if (__builtin_mul_overflow(factor, int_or(side, -1), &factor))
            return -1;
    return factor > 0 ? factor : -1;
}

/* XLA's grid counts blocks, on ROCm too, whichever function launched it. */
static void add_sizes(Buf *args, const Details *details) {
    int64_t block = details->kernel.len ? volume(after(details->kernel, "block:"), 1) : -1, shared = 0;
    if (__builtin_add_overflow(int_or(after(details->kernel, "static_shared:"), -1),
                               int_or(after(details->kernel, "dynamic_shared:"), 0), &shared))
        shared = -1;
    add_arg(args, "shared memory", int_or(after(details->kernel, "group_mem:"), shared));
    add_arg(args, "Workgroup_Size", block);
    add_arg(args, "Grid_Size", volume(after(details->kernel, "grid:"), block));
    add_arg(args, "bytes", int_or(after(details->copy, "size:"), int_or(after(details->memset, "num_bytes:"), -1)));
}

/* Appends the event that `batch->scratch` spells, in the place and at the time of `original`. */
static void push(Batch *batch, const Event *original, Events *events) {
    Event event;
    if (!event_from_text(batch, &batch->scratch, &event))
        event = *original;
    event.time = original->time;
    event.offset = original->offset;
    vec_push(events, event);
}

static void push_arrow(Batch *batch, int64_t id, Events *events) {
    Event slice = events->at[events->len - 1];
    Buf *text = &batch->scratch;
    text->len = 0;
    buf_printf(text,
               "{\"ph\":%s,\"cat\":\"ac2g\",\"name\":\"ac2g\",\"id\":%" PRId64
               ",\"pid\":\"%.*s\",\"tid\":\"%.*s\",\"ts\":0}",
               event_is_on_gpu(&slice) ? "\"f\",\"bp\":\"e\"" : "\"s\"", id, STR_ARG(slice.pid), STR_ARG(slice.tid));
    push(batch, &slice, events);
}

static void respell(Batch *batch, const Event *event, Events *events) {
    const TraceFacts *facts = batch->input->facts.trace;
    int64_t gpu = (int64_t)intmap_get(&facts->gpu_of_pid, lane_key(event->pid)) - 1;
    Details details = details_of(event);
    const char *category = gpu >= 0 ? gpu_category(event, &details, facts) : cpu_category(event, &details);
    bool has_args = str_starts(event->args, "{");
    if (event->phase != 'X' || event->category.len || !category || (event->args.len && !has_args)) {
        vec_push(events, *event);
        return;
    }
    RecordKind kind = category_kind(str_of(category));
    int64_t link = kind == RECORD_API_CALL || kind >= RECORD_KERNEL ? int_or(details.correlation, -1) : -1;
    /* The new args go before the brace that closes the old ones. */
    const char *end = event->text.at + event->text.len,
               *joint = has_args ? event->args.at + event->args.len - 1 : end - 1;
    Buf *text = &batch->scratch;
    text->len = 0;
    buf_printf(text, "{\"cat\":\"%s\",", category);
    buf_add_str(text, str_between(event->text.at + 1, joint));
    buf_add_text(text, has_args ? "" : ",\"args\":{");
    size_t first = text->len;
    add_arg(text, "device", gpu);
    add_arg(text, "correlation", link);
    if (kind >= RECORD_KERNEL) {
        add_arg(text, "stream", event->stream.len ? -1 : int_or(event->tid, -1));
        add_sizes(text, &details);
    }
    if (text->len > first && text->at[first - 1] == '{')
        text->at[first] = ' ';
    buf_add_text(text, has_args ? "" : "}");
    buf_add_str(text, str_between(joint, end));
    push(batch, event, events);
    if (link > 0 && (gpu >= 0 || starts_work(event, &details)))
        push_arrow(batch, link, events);
}

void jax_respell(Batch *batch) {
    Events recorded = batch->events;
    batch->events = (Events){0};
    vec_reserve(&batch->events, recorded.len);
    VEC_EACH (event, recorded)
        respell(batch, event, &batch->events);
    vec_free(&recorded);
}

/* XLA keeps only the earliest events, 1,000,000 or 5,000,000 by version, and leaves no other sign of that. */
void jax_learn_totals(Input *input) {
    uint64_t events = part_tally(input->parts.at[0]).records[TABLE_EVENTS];
    if (events == 1000000 || events == 5000000)
        input->learning.lost_records = "XLA reached its cap on a trace's events, and dropped the later ones; raise "
                                       "TF_PROFILER_TRACE_VIEWER_MAX_EVENTS";
}

void jax_skip_xplanes(const Inputs *inputs) {
    Names traces = {0};
    bool any = false;
    FOR_EACH (input, *inputs)
        any |= str_contains(path_base(input->name), ".xplane.pb");
    for (int skipping = 0; any && skipping < 2; skipping++) {
        FOR_EACH (input, *inputs) {
            Str path = input->absolute, stem = file_name_parse(path).stem;
            if (!skipping && str_strip_suffix(&stem, ".trace"))
                names_add(&traces, str_between(path.at, stem.at + stem.len));
            if (!skipping || input->facts.skipped || !str_strip_suffix(&path, ".xplane.pb"))
                continue;
            bool is_lost = input->learning.is_unread = names_find(&traces, path) == NOT_FOUND;
            input_skip(input,
                       is_lost ? "in XLA's own format, which rocmerge does not read; give it the HOST.trace.json.gz "
                                 "that JAX writes too"
                               : "XLA's own form of the .trace.json.gz beside it",
                       is_lost);
        }
    }
    names_free(&traces);
}

void jax_skip_copies(const Inputs *inputs) {
    IntMap originals = {0};
    for (int copies = 0; copies < 2; copies++) {
        FOR_EACH (input, *inputs) {
            if (input->facts.reader != &jax_reader || !input->parts.len || !input->parts.at[0]->facts.tables ||
                str_starts(path_base(input->name), "perfetto_trace.json") != copies)
                continue;
            uint64_t key = str_hash(path_folder(input->absolute), input->parts.at[0]->facts.first_hash);
            if (!copies)
                intmap_put(&originals, key, 1);
            else if (intmap_get(&originals, key))
                input_skip(input, "JAX's copy, for Perfetto, of the trace beside it", false);
        }
    }
    intmap_free(&originals);
}

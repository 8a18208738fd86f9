#include "formats/chrome/labels.h"

#include "syntax/json_walk.h"

static Str skip_any(Str text, const char *bytes) {
    while (text.len && strchr(bytes, text.at[0]))
        text = str_from(text, 1);
    return text;
}

/* Takes the label and its rank off a pid. The label is empty if there is none. */
static Str take_label(Str *pid, int64_t *rank) {
    Str rest = *pid;
    bool is_bracketed = str_strip_prefix(&rest, "[");
    if (!str_strip_prefix(&rest, "rank") && !(is_bracketed && str_strip_prefix(&rest, "TP")))
        return STR("");
    Str number = skip_any(rest, " _-");
    rest = skip_any(number, "0123456789");
    const char *bracket = is_bracketed ? memchr(rest.at, ']', rest.len) : NULL;
    if (!parse_digits(str_between(number.at, rest.at), rank) || (is_bracketed && !bracket))
        return STR("");
    Str label = str_between(pid->at, bracket ? bracket + 1 : rest.at);
    *pid = skip_any(str_from(*pid, label.len), " _-:/");
    if (str_strip_prefix(pid, "pid"))
        *pid = skip_any(*pid, " _-:");
    return label;
}

bool labels_are_on(Str event) {
    Str pid = json_unquoted(json_find(event, "pid"));
    int64_t rank = 0;
    return take_label(&pid, &rank).len || (json_find(event, "args.pid_raw").len && json_find(event, "args.rank").len);
}

/* The value of the member "pid", which `event->pid` may no longer be. */
static Str written_pid(const Event *event) {
    for (const Edit *edit = event->edits; edit < event->edits + event->edit_count; edit++)
        if (edit->kind == EDIT_PID)
            return json_unquoted(edit_value(event, edit));
    return STR("");
}

Str labels_process(const Event *event) {
    Str pid = written_pid(event);
    int64_t rank = 0;
    Str label = take_label(&pid, &rank);
    return label.len ? label : event_arg(event, "rank");
}

void labels_describe(Part *part) {
    Str key = part->key;
    if (!take_label(&key, &part->learning.recorded.rank).len)
        part->learning.recorded.rank = MAX(int_or(key, -1), -1);
    part_learning(part)->guid = part->key;
}

static void restore_pid(Event *event) {
    Str pid = event->pid;
    int64_t rank = 0;
    bool is_on_gpu = event_is_on_gpu(event) || (event->phase == 'f' && str_is(event->category, "ac2g"));
    bool has_label = take_label(&pid, &rank).len;
    pid = has_label ? pid : event_arg(event, "pid_raw");
    /* Where the label is all of the pid, it stays on the GPU's events, which keeps their lane apart. */
    if (event->pid.at && (pid.len || (has_label && !is_on_gpu)))
        event->pid = pid;
    if (event_is_on_gpu(event) && !event_arg(event, "device").len) {
        event->gpu = int_or(pid, -1);
        event->hints |= HINT_BIT(HINT_GPU);
    }
}

void labels_restore_pids(Batch *batch) {
    size_t kept = 0;
    VEC_EACH (event, batch->events) {
        /* The merging tool's own names for lanes are of no process. */
        if (event->kind == RECORD_METADATA && !labels_process(event).len)
            continue;
        restore_pid(event);
        batch->events.at[kept++] = *event;
    }
    batch->events.len = kept;
}

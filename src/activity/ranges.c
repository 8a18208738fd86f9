#include "activity/ranges.h"

#include "activity/launches.h"

static bool is_module(const Record *record) {
    return record->kind == RECORD_OTHER && record->is_slice && str_starts(record_name_inside(record), MODULE_PREFIX);
}

bool record_is_range(const Record *record) {
    /* Before 2022, PyTorch's annotations were operators, or had no category. */
    return record->is_slice &&
           (record->kind == RECORD_ANNOTATION || str_is(record->category, "Operator") ||
            (!record->category.len && record->kind == RECORD_OTHER) || record_step(record) >= 0 || is_module(record));
}

bool record_is_operator(const Record *record) {
    static const char *const others[] = {"python_function", "Trace", "overhead", "allocation", "scratch", "sample"};
    if (record->kind != RECORD_OTHER || !record->is_slice)
        return record->is_slice && (record->kind == RECORD_OPERATOR || record->kind == RECORD_ANNOTATION);
    Str category = record_category(record);
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (str_is(category, others[i]))
            return false;
    if (record_is_rocprofs_call(record))
        return false;
    /* The oldest PyTorch repeats each operator under this pid, timed by GPU events. */
    return !record->event || !str_is(record->event->pid, "CUDA functions");
}

bool record_is_host_slice(const Record *record) {
    return record->kind == RECORD_API_CALL ? record->is_placed : is_module(record) || record_is_operator(record);
}

bool record_is_profilers_mark(const Record *record) {
    Str name = record_name_inside(record);
    return record->kind == RECORD_OTHER && (str_is(record->category, "Trace") || str_is(record->category, "overhead") ||
                                            str_is(name, "Record Window End") || str_starts(name, "Iteration Start: "));
}

bool record_spans_recording(const Record *record) {
    return record->kind == RECORD_OTHER && record->is_slice && record->is_placed && str_is(record->category, "Trace") &&
           str_starts(record_name_inside(record), "PyTorch Profiler");
}

bool record_is_metric(const Record *record) {
    return !record->is_slice &&
           (record->event ? record->event->phase == 'C' : str_is(record->category, COUNTER_CATEGORY));
}

Str module_class(Str name) {
    size_t length = name.len;
    while (length && is_digit(name.at[length - 1]))
        length--;
    bool is_numbered = str_starts(name, MODULE_PREFIX) && length < name.len && name.at[length - 1] == '_';
    return is_numbered ? str_head(name, length - 1) : name;
}

StepKind note_host_slice(HostThreads *threads, Steps *steps, const Labels *labels, const Record *record, uint32_t label,
                         TimeSpan span) {
    const Label *meaning = &labels->list.at[label];
    uint32_t number = host_threads_add(threads, record->thread);
    HostThread *thread = &threads->list.at[number];
    if (!thread->slices++)
        thread->is_first = record_is_on_first_thread(record);
    if (record->kind == RECORD_API_CALL)
        return NOT_A_STEP;
    StepKind kind = steps_take(steps, labels->settings, record, meaning->step_kind, span);
    thread->has_steps |= kind != NOT_A_STEP;
    thread->has_ranges = thread->has_ranges || record_is_range(record);
    thread->is_autograd |= meaning->is_autograd;
    threads->has_operators |= record->kind == RECORD_OPERATOR;
    return kind;
}

#include "activity/collectives.h"

#include "syntax/json_scan.h"
#include "syntax/json_walk.h"

#define GROUP_KEY "Process Group Name"

/* Not as the end of a longer word, as in small_reduce. */
static bool has_word(Str name, const char *word) {
    for (const char *at = name.at; name.len && (at = memmem(at, (size_t)(name.at + name.len - at), word, strlen(word)));
         at++)
        if (at == name.at || !is_letter(at[-1]))
            return true;
    return false;
}

bool kernel_is_collective(Str name) {
    str_strip_prefix(&name, "void ");
    /* A mangled name starts with its length. */
    if (str_starts(name, "_Z"))
        for (name = str_from(name, 2); name.len && is_digit(name.at[0]);)
            name = str_from(name, 1);
    if (str_starts(name, "nccl") || str_starts(name, "rccl") || str_starts(name, "msccl"))
        return true;
    /* Inductor names a kernel after all that it fused, and after a collective beside it too. */
    if (!str_contains(name, "educe") || str_starts(name, "triton_"))
        return false;
    return has_word(name, "all_reduce") || has_word(name, "allreduce") || str_contains(name, "AllReduce") ||
           str_contains(name, "cross_device_reduce");
}

bool name_is_communication(Str name) {
    return kernel_is_collective(name) || str_starts(name, "gloo:") || str_starts(name, "c10d::") ||
           str_is(name, "record_param_comms");
}

static bool is_collective(RecordKind kind, Str name) {
    return kind == RECORD_KERNEL ? kernel_is_collective(name) : kind < RECORD_FLOW && str_starts(name, "gloo:");
}

static bool describe(Str name, Str args, TimeSpan span, Collective *collective) {
    Str group = args.len ? json_find(args, GROUP_KEY) : STR("");
    *collective = (Collective){str_hash(kernel_stem(name), str_hash(group, 0)), span.start, span.end};
    return span_is_sound(span);
}

bool event_collective(const Event *event, Collective *collective) {
    return event->phase == 'X' && is_collective(event->kind, event->name) &&
           describe(event->name, event->args, event_exact_span(event), collective);
}

bool row_collective(const Row *row, Collective *collective) {
    Str name = cell_inside(row_name(row));
    if (!is_collective(row_kind(row), name))
        return false;
    Arena arena = {0};
    bool sound =
        describe(name, cell_value(row_cell(row, ROLE_ARGS), &arena), (TimeSpan){row->start, row->end}, collective);
    arena_free(&arena);
    return sound;
}

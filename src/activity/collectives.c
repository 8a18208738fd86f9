#include "activity/collectives.h"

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

bool record_collective(const Record *record, Collective *collective) {
    Str name = record_name_inside(record);
    TimeSpan span = {record->span.start, record->recorded_end};
    if (!record->is_slice || !may_be_collective(record->kind, name) || !span_is_sound(span))
        return false;
    Arena arena = {0};
    uint64_t group = str_hash(record_arg(record, GROUP_KEY, &arena), 0);
    *collective = (Collective){str_hash(kernel_stem(name), group), span.start, span.end};
    arena_free(&arena);
    return true;
}

/* The names that profilers give their CSV files. */
#include "formats/csv/probe.h"

#include <strings.h>

/* rocprofv3 and rocpd write PREFIX_KIND.csv. Where one kind ends in another, the longer comes first. */
static const char v3_kinds[] =
    "kernel_trace native_counter_collection counter_collection agent_info hip_api_trace hsa_api_trace marker_api_trace "
    "rccl_api_trace "
    "rocdecode_api_trace rocjpeg_api_trace regions_trace hip_trace rccl_trace scratch_memory_trace "
    "memory_copy_trace memory_allocation_trace pc_sampling_host_trap pc_sampling_stochastic kernel_stats "
    "domain_stats hip_api_stats hsa_api_stats marker_api_stats rccl_api_stats rocdecode_api_stats rocjpeg_api_stats "
    "scratch_memory_stats memory_copy_stats memory_allocation_stats counter_collection_stats "
    "pc_sampling_host_trap_stats pc_sampling_stochastic_stats streaming_performance_monitor";
/* rocprofv2 writes KIND_PID.csv. */
static const char v2_kinds[] =
    "results hip_api_trace hsa_api_trace hcc_ops_trace async_copy_trace roctx_trace pcs_trace";
/* rocprof writes NAME.KIND.csv. */
static const char v1_kinds[] = "stats hip_stats hsa_stats copy_stats roctx_stats";

static bool spells(Str text, Str kind) {
    return text.len == kind.len && !strncasecmp(text.at, kind.at, kind.len);
}

/* Takes the stem and the kind from a name that is one of `kinds`, or ends in `joint` and one of them. */
static bool parse_suffixed(Str base, const char *kinds, char joint, FileName *name) {
    /* No kind ends in a digit, and most other names do. */
    if (base.len && is_digit(base.at[base.len - 1]))
        return false;
    for (Str rest = str_of(kinds), kind; str_split(&rest, ' ', &kind);) {
        Str stem = str_head(base, base.len - MIN(kind.len, base.len));
        if (spells(str_from(base, stem.len), kind) && (!stem.len || stem.at[--stem.len] == joint)) {
            name->stem = stem;
            name->kind = kind;
            return true;
        }
    }
    return false;
}

/* Each library that rocprofv3 learns to trace adds PREFIX_LIBRARY_api_trace.csv and its stats. */
static bool parse_new_api(Str base, FileName *name) {
    Str stem = base;
    if (!str_strip_suffix(&stem, "_api_trace") && !str_strip_suffix(&stem, "_api_stats"))
        return false;
    const char *joint = stem.len ? memrchr(stem.at, '_', stem.len) : NULL;
    if (!joint)
        return false;
    name->stem = str_between(base.at, joint);
    name->kind = str_from(base, name->stem.len + 1);
    return name->may_be_profile = true;
}

/* For --torch-trace, rocprofiler-compute keeps each pass's markers and counters under the name of that pass. */
static void parse_operator_trace(FileName *name) {
    Str pass = name->stem;
    if ((str_strip_prefix(&pass, "ml_api_trace_") && !str_all_digits(pass)) ||
        (str_strip_prefix(&pass, "torch_trace_") && (str_starts(pass, "pmc_perf") || str_starts(pass, "SQ"))))
        name->stem = name->pass = pass;
}

/* rocprofiler-compute writes KIND_PASS_PID.csv for each process. */
bool parse_per_process(Str base, const char *kind, FileName *name) {
    FileName halves = {.pid = -1};
    if (!str_strip_prefix(&base, kind) || !str_strip_prefix(&base, "_"))
        return false;
    parse_host_and_pid(base, &halves);
    if (halves.host.len)
        *name = (FileName){base, str_of(kind), halves.host, .pid = halves.pid, .pid_is_certain = true, .is_csv = true};
    return halves.host.len > 0;
}

static bool parse_v2(Str base, FileName *name) {
    for (Str rest = str_of(v2_kinds), kind; str_split(&rest, ' ', &kind);) {
        if (base.len > kind.len && base.at[kind.len] == '_' && spells(str_head(base, kind.len), kind)) {
            name->stem = str_from(base, kind.len + 1);
            name->kind = kind;
            name->pid_is_certain = parse_digits(name->stem, &name->pid);
            name->is_profile = name->pid_is_certain || !str_is(kind, "results");
            name->may_be_profile = true;
            name->pass = str_starts(name->stem, "pmc_perf_") ? name->stem : STR("");
            return true;
        }
    }
    return false;
}

bool csv_parse_name(Str base, FileName *name) {
    name->is_csv = str_strip_suffix(&base, ".csv") || str_strip_suffix(&base, ".tsv");
    if (!name->is_csv)
        return false;
    name->stem = base;
    name->is_profile = parse_suffixed(base, v3_kinds, '_', name);
    if (name->is_profile || parse_new_api(base, name)) {
        parse_operator_trace(name);
        name->pid_is_certain = name->in_host_folder = parse_digits(name->stem, &name->pid);
        if (!name->pass.len)
            parse_host_and_pid(name->stem, name);
    } else if (str_contains(base, "_pmc_perf_") &&
               (parse_per_process(base, "counters", name) || parse_per_process(base, "dispatch", name))) {
        name->is_profile = true;
    } else if (!parse_v2(base, name) && !parse_suffixed(base, v1_kinds, '.', name)) {
        name->is_profile = str_is(base, "pmc_perf") || name_is_numbered(base, "pmc_perf_");
        name->may_be_profile = str_starts(base, "result") || str_starts(base, "SQ_") || str_is(base, "timestamps");
    }
    return true;
}

Str csv_base_name(const Input *input) {
    Str base = path_base(input->name);
    while (!str_strip_suffix(&base, ".csv") && !str_strip_suffix(&base, ".tsv")) {
        const char *dot = base.len ? memrchr(base.at, '.', base.len) : NULL;
        if (!dot)
            return path_base(input->name);
        base = str_between(base.at, dot);
    }
    return base;
}

void input_rename(Input *input, const FileName *name) {
    free(input->facts.name);
    input->learning.name = name ? memcpy(mem_new(1, sizeof *name), name, sizeof *name) : NULL;
}

Str process_stem(const Input *input) {
    FileName name = input_file_name(input);
    if (!name.is_csv)
        str_strip_suffix(&name.stem, "_results");
    return name.stem;
}

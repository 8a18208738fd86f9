/* The names that profilers give their CSV files. */
#include "formats/csv/probe.h"

/* rocprofv3 and rocpd: PREFIX_KIND.csv. Where one ends in another, the longer comes first. */
static const char *const v3_kinds[] = {
    "kernel_trace",
    "counter_collection",
    "agent_info",
    "hip_api_trace",
    "hsa_api_trace",
    "marker_api_trace",
    "rccl_api_trace",
    "rocdecode_api_trace",
    "rocjpeg_api_trace",
    "regions_trace",
    "hip_trace",
    "rccl_trace",
    "scratch_memory_trace",
    "memory_copy_trace",
    "memory_allocation_trace",
    "pc_sampling_host_trap",
    "pc_sampling_stochastic",
    "kernel_stats",
    "domain_stats",
    "hip_api_stats",
    "hsa_api_stats",
    "marker_api_stats",
    "rccl_api_stats",
    "rocdecode_api_stats",
    "rocjpeg_api_stats",
    "scratch_memory_stats",
    "memory_copy_stats",
    "memory_allocation_stats",
};

/* rocprofv2: KIND_PID.csv. */
static const char *const v2_kinds[] = {"results",          "hip_api_trace", "hsa_api_trace", "hcc_ops_trace",
                                       "async_copy_trace", "roctx_trace",   "pcs_trace"};

/* rocprof: NAME.KIND.csv. */
static const char *const v1_kinds[] = {"stats", "hip_stats", "hsa_stats", "copy_stats", "roctx_stats"};

static bool parse_suffixed(Str base, const char *const *kinds, size_t count, char joint, FileName *name) {
    for (size_t i = 0; i < count; i++) {
        Str stem = base;
        if (str_strip_suffix(&stem, kinds[i]) && (!stem.len || stem.at[--stem.len] == joint)) {
            name->stem = stem;
            name->kind = str_of(kinds[i]);
            return true;
        }
    }
    return false;
}

static bool parse_v2(Str base, FileName *name) {
    for (size_t i = 0; i < COUNT_OF(v2_kinds); i++) {
        Str stem = base;
        if (str_strip_prefix(&stem, v2_kinds[i]) && str_strip_prefix(&stem, "_")) {
            name->stem = stem;
            name->kind = str_of(v2_kinds[i]);
            name->pid_is_certain = parse_digits(stem, &name->pid);
            name->is_profile = name->pid_is_certain || i > 0;
            name->may_be_profile = true;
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
    if (parse_suffixed(base, v3_kinds, COUNT_OF(v3_kinds), '_', name)) {
        name->is_profile = true;
        name->pid_is_certain = name->in_host_folder = parse_digits(name->stem, &name->pid);
        parse_host_and_pid(name->stem, name);
    } else if (!parse_v2(base, name) && !parse_suffixed(base, v1_kinds, COUNT_OF(v1_kinds), '.', name)) {
        name->is_profile = str_is(base, "pmc_perf") || name_is_numbered(base, "pmc_perf_");
        name->may_be_profile = str_starts(base, "result") || str_starts(base, "SQ_") || str_is(base, "timestamps");
    }
    return true;
}

/* A workload's profiling_config.yaml and perfmon/. The former holds the command line, so only known keys are copied. */
#include "formats/rocprof_compute/parts.h"

static bool is_trace_flag(Str key) {
    return str_is(key, "torch_trace") || str_is(key, "triton_trace") || str_is(key, "ml_api_trace");
}

void config_parse(Str text, Config *config) {
    bool keeping = false;
    for (Str line; str_split(&text, '\n', &line);) {
        str_strip_suffix(&line, "\r");
        if (line.len && line.at[0] != ' ' && line.at[0] != '-') {
            Str value = line, key = {0};
            str_split(&value, ':', &key);
            value = str_trim(value);
            bool multiplexing = str_is(key, "iteration_multiplexing");
            keeping = (multiplexing || str_is(key, "filter_blocks")) && !str_is(value, "null") &&
                      !str_is(value, "[]") && !str_is(value, "{}") && !str_starts(value, "*");
            if (multiplexing && keeping)
                config->multiplexing = str_is(value, "kernel") ? BY_KERNEL : BY_KERNEL_AND_SIZES;
            config->is_rocpd |= str_is(key, "format_rocprof_output") && str_is(value, "rocpd");
            if (is_trace_flag(key) && str_is(value, "true"))
                buf_printf(&config->trace_flags, "%.*s: true\n", STR_ARG(key));
        }
        if (keeping && line.len)
            buf_printf(&config->settings, "%.*s\n", STR_ARG(line));
    }
}

void config_free(Config *config) {
    buf_free(&config->settings);
    buf_free(&config->trace_flags);
}

/* A name that is safe in the list of files, which is YAML. */
static bool is_plain_name(Str name) {
    for (size_t i = 0; i < name.len; i++)
        if (!is_letter(name.at[i]) && !is_digit(name.at[i]) && (!i || !strchr("_.-", name.at[i])))
            return false;
    return true;
}

void perfmon_find(const Inputs *inputs, Str workload, Machine *machine) {
    Names names = {0};
    FOR_EACH (input, *inputs) {
        Str folder = path_folder(input->absolute), name = file_base(input->absolute), stem = name;
        bool is_text = str_strip_suffix(&stem, ".txt");
        if (!str_is(path_base(folder), PERFMON) || !str_eq(path_folder(folder), workload) || !is_plain_name(name) ||
            !(is_text || str_strip_suffix(&stem, ".yaml")) || !names_add_new(&names, name))
            continue;
        vec_push(&machine->perfmon, input);
        machine->counter_sets += is_text || str_starts(name, "pmc_perf_");
    }
    names_free(&names);
}

#include "discover/workloads.h"

/* A sysinfo.csv is mostly its command line, which Linux limits to about this. */
#define MOST_SYSINFO_BYTES ((size_t)4 << 20)

bool sysinfo_parse(Str text, Arena *arena, Sysinfo *info) {
    str_strip_prefix(&text, "\xef\xbb\xbf");
    Str header = str_head(text, csv_record_length(text)), rest = str_trim(str_from(text, header.len));
    char separator = csv_guess_separator(header);
    return rest.len && csv_line_values(header, separator, arena, &info->names) &&
           csv_line_values(str_head(rest, csv_record_length(rest)), separator, arena, &info->values) &&
           info->names.len == info->values.len;
}

Str sysinfo_value(const Sysinfo *info, Str name) {
    for (size_t i = 0; i < info->names.len; i++)
        if (str_eq_loosely(info->names.at[i], name))
            return info->values.at[i];
    return STR("");
}

void sysinfo_free(Sysinfo *info) {
    vec_free(&info->names);
    vec_free(&info->values);
}

/* Any other text could be a piece of the command line, in a file whose cells have shifted. */
static bool is_host_name(Str text) {
    for (size_t i = 0; i < text.len; i++)
        if (!is_letter(text.at[i]) && !is_digit(text.at[i]) && text.at[i] != '.' && text.at[i] != '-' &&
            text.at[i] != '_')
            return false;
    return text.len && text.len < 256 && !str_is(text, "None") && !str_is(text, "NA");
}

/* A file that is torn or damaged just gives no host. */
static bool read_host(Profile *profile, const Input *input, Str *host, Error *error) {
    Buf text = {0};
    Arena arena = {0};
    Sysinfo info = {0};
    Error fault = {0};
    location_read_content(input->location, MOST_SYSINFO_BYTES, &text, &fault);
    if (!fault.kind && sysinfo_parse(buf_str(&text), &arena, &info)) {
        /* Omniperf 1 spelled it host_name, which matches too. */
        Str name = sysinfo_value(&info, STR("hostname"));
        if (is_host_name(name))
            *host = arena_copy(&profile->arena, name);
    }
    sysinfo_free(&info);
    arena_free(&arena);
    buf_free(&text);
    if (fault.kind == ERROR_FAILED)
        *error = fault;
    return fault.kind != ERROR_FAILED;
}

bool workloads_find(Profile *profile, Error *error) {
    FOR_EACH (input, profile->inputs) {
        Str base = file_base(input->name);
        bool is_sysinfo = str_is(base, "sysinfo.csv");
        if (!is_sysinfo && !(str_starts(base, "pmc_perf") && file_name_parse(base).is_profile))
            continue;
        uint32_t number = names_add(&profile->workloads, path_folder(input->absolute));
        if (number == profile->workload_hosts.len)
            vec_push(&profile->workload_hosts, STR(""));
        if (is_sysinfo && !input->facts.skipped &&
            !read_host(profile, input, &profile->workload_hosts.at[number], error))
            return false;
    }
    return true;
}

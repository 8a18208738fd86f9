/* Reads what the input says about its machine, and checks that all sources ran on one kind of GPU. */
#include "discover/workloads.h"
#include "formats/rocprof_compute/parts.h"
#include "model/secrets.h"

#define MOST_SIDE_BYTES ((size_t)4 << 20)

/* Metrics are scaled by these, so one workload cannot hold two values. The last three are Omniperf 1's names. */
static const char hardware[] = "gpu_arch gpu_model compute_partition memory_partition cu_per_gpu simd_per_cu "
                               "se_per_gpu wave_size max_waves_per_cu total_l2_chan lds_banks_per_cu sqc_per_gpu "
                               "pipes_per_gpu num_xcd num_hbm_channels gpu_soc numSE numCU";
/* These change only the peaks that metrics are compared with, so a difference is a warning. */
static const char clocks[] = "max_sclk max_mclk hbm_bw";

Str folder_or_dot(const char *path) {
    return !strchr(path, '/') ? STR(".") : path_folder(str_of(path)).len ? path_folder(str_of(path)) : STR("/");
}

bool small_file_read(Location location, Buf *text, Error *error) {
    bool ok = location_read_content(location, MOST_SIDE_BYTES + 1, text, error);
    if (str_starts(buf_str(text), "\xef\xbb\xbf"))
        buf_drop(text, 3);
    if (ok ? text->len > MOST_SIDE_BYTES : error->kind == ERROR_DAMAGED)
        return fail(error, "%s: it is damaged, or too large to be what its name says; remove it", location.path);
    return ok;
}

bool side_file_read(const Location *near, Str folder, const char *name, Buf *text, Error *error) {
    Buf path = {0};
    Location location;
    buf_printf(&path, "%.*s/%s", STR_ARG(folder), name);
    bool ok = !location_find_near(near, &path, &location) || small_file_read(location, text, error);
    buf_free(&path);
    return ok;
}

/* The message quotes nothing: in a row that does not fit its header, any cell could be the command line. */
static bool read_sysinfo(Merge *merge, const Input *input, Sysinfo *info) {
    Buf text = {0};
    info->input = input;
    info->names.len = info->values.len = 0;
    bool ok = small_file_read(input->location, &text, &merge->run.error);
    if (ok && !sysinfo_parse(buf_str(&text), &merge->profile.arena, info))
        ok = fail(&merge->run.error,
                  "%s: it is not a header and a row of as many cells; mend it, or leave it out with "
                  "--exclude",
                  input->location.path);
    buf_free(&text);
    return ok;
}

/* Returns the first of `names` for which the two have different values, or else an empty name. */
static Str first_difference(const Sysinfo *a, const Sysinfo *b, const char *names) {
    for (Str rest = str_of(names), name; str_split(&rest, ' ', &name);) {
        Str x = sysinfo_value(a, name), y = sysinfo_value(b, name);
        if (x.len && y.len && !str_eq(x, y) && int_or(x, -1) != int_or(y, -2))
            return name;
    }
    return STR("");
}

static bool compare(Merge *merge, const Sysinfo *first, const Sysinfo *other, bool *clocks_said) {
    Str name = first_difference(first, other, hardware);
    if (name.len)
        return fail(&merge->run.error,
                    "%s: %.*s is %.*s, but %.*s in %s, and a workload describes one kind of GPU; write one for each "
                    "kind, with --rank or --include",
                    other->input->location.path, STR_ARG(name), STR_BRIEF(sysinfo_value(other, name)),
                    STR_BRIEF(sysinfo_value(first, name)), first->input->location.path);
    name = first_difference(first, other, clocks);
    if (name.len && !*clocks_said)
        run_say(&merge->run, RM_WARNING, "%s: %.*s is %.*s, but peaks will be worked out from the %.*s in %s",
                other->input->location.path, STR_ARG(name), STR_BRIEF(sysinfo_value(other, name)),
                STR_BRIEF(sysinfo_value(first, name)), first->input->location.path);
    *clocks_said |= name.len > 0;
    return true;
}

static void write_sysinfo(const Sysinfo *info, Buf *out) {
    FOR_EACH (name, info->names)
        csv_add_name(out, name, true);
    csv_end_line(out);
    VEC_EACH (value, info->values)
        csv_add_value(out, mentions_secret(info->names.at[value_index]) ? STR("") : text_unguarded(*value), true);
    csv_end_line(out);
}

static bool read_config(Merge *merge, const Input *sysinfo, Config *config) {
    Buf text = {0};
    bool ok = side_file_read(&sysinfo->location, folder_or_dot(sysinfo->location.path), COMPUTE_CONFIG, &text,
                             &merge->run.error);
    config_parse(buf_str(&text), config);
    buf_free(&text);
    return ok;
}

static bool compare_multiplexing(Merge *merge, const Input *first, const Input *other, const Machine *machine) {
    Config config = {0};
    bool ok = read_config(merge, other, &config) &&
              (config.multiplexing == machine->config.multiplexing ||
               fail(&merge->run.error,
                    "%.*s: its iteration_multiplexing is not that of %.*s, and a workload has one setting; write one "
                    "for each, with --rank or --include",
                    STR_ARG(folder_or_dot(other->location.path)), STR_ARG(folder_or_dot(first->location.path))));
    config_free(&config);
    return ok;
}

static bool describe(Merge *merge, const Sysinfo *info, bool own, Machine *machine) {
    write_sysinfo(info, &machine->sysinfo);
    if (!sysinfo_value(info, STR("version")).len)
        run_say(&merge->run, RM_WARNING,
                "%s has no version, so rocprof-compute will refuse it as too old; replace the output's with a current "
                "one from the same kind of GPU",
                info->input->location.path);
    const Location *location = &info->input->location;
    bool ok =
        side_file_read(location, folder_or_dot(location->path), ROOFLINE, &machine->roofline, &merge->run.error) &&
        read_config(merge, info->input, &machine->config);
    if (own) {
        perfmon_find(&merge->profile.inputs, path_folder(info->input->absolute), machine);
        return ok;
    }
    /* A workload that only lends its sysinfo.csv says nothing of these counters, but shows what `analyze` expects. */
    config_free(&machine->config);
    machine->config = (Config){.is_rocpd = machine->config.is_rocpd};
    return ok;
}

/* The number of the nearest of `folders` that holds the part's file, or NOT_FOUND. */
static uint32_t nearest(const Names *folders, const Part *part) {
    uint32_t number = NOT_FOUND;
    for (Str folder = part->input->absolute; folder.len && number == NOT_FOUND;)
        number = names_find(folders, folder = path_folder(folder));
    return number;
}

static const Part *dispatch_part(const Source *source) {
    FOR_EACH (part, source->parts)
        if (source->selected && (part->plan.gives & TABLE_BIT(TABLE_DISPATCHES)))
            return part;
    return NULL;
}

bool machine_read(Merge *merge, const Inputs *candidates, Machine *machine) {
    Names folders = {0};
    Inputs by_folder = {0};
    uint32_t named = NOT_FOUND;
    FOR_EACH (input, *candidates) {
        if (!names_add_new(&folders, path_folder(input->absolute)))
            continue;
        named = named == NOT_FOUND && input->named ? (uint32_t)by_folder.len : named;
        vec_push(&by_folder, input);
    }
    Sysinfo first = {0}, other = {0};
    IntSet read = {0};
    const Part *without = NULL;
    bool ok = true, clocks_said = false;
    FOR_EACH (source, merge->plan.sources) {
        const Part *part = dispatch_part(source);
        uint32_t own = part ? nearest(&folders, part) : NOT_FOUND, number = own == NOT_FOUND ? named : own;
        without = !without && number == NOT_FOUND ? part : without;
        if (!ok || !part || number >= by_folder.len || !intset_add(&read, number))
            continue;
        if (first.input)
            ok = read_sysinfo(merge, by_folder.at[number], &other) && compare(merge, &first, &other, &clocks_said) &&
                 (own == NOT_FOUND || compare_multiplexing(merge, first.input, other.input, machine));
        else
            ok =
                read_sysinfo(merge, by_folder.at[number], &first) && describe(merge, &first, own != NOT_FOUND, machine);
    }
    if (ok && first.input && without)
        run_say(&merge->run, RM_WARNING, "%s has no " SYSINFO ", so it is taken to be from the kind of GPU in %s",
                without->input->location.path, first.input->location.path);
    sysinfo_free(&first);
    sysinfo_free(&other);
    intmap_free(&read);
    vec_free(&by_folder);
    names_free(&folders);
    return ok;
}

void machine_free(Machine *machine) {
    buf_free(&machine->sysinfo);
    buf_free(&machine->roofline);
    config_free(&machine->config);
    vec_free(&machine->perfmon);
}

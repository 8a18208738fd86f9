/* Files that lie among a profile's, and may even look like them, but never hold its data. */
#include "discover/discover.h"
#include "model/file_names.h"

static bool lies_in(Str path, const char *folder) {
    for (Str rest = path_folder(path), name; str_split(&rest, '/', &name);)
        if (str_is(name, folder))
            return true;
    return false;
}

/* Whether a workload folder holds the file, at any depth. */
static bool is_in_workload(const Profile *profile, Str path) {
    while (names_count(&profile->workloads) && (path = path_folder(path)).len)
        if (names_find(&profile->workloads, path) != NOT_FOUND)
            return true;
    return false;
}

/* `rocprof-compute analyze` names its tables after their panels, as in 1.1.csv and 0.2_Dispatch_List.csv, and
 * keeps those about operators in a folder. */
static bool is_saved_by_analyze(const Profile *profile, const Input *input) {
    Str title = file_base(input->name), panel = {0}, section = {0}, folder = path_folder(input->absolute);
    if ((str_is(path_base(folder), "ml_api_trace") || str_is(path_base(folder), "torch_trace")) &&
        names_find(&profile->workloads, path_folder(folder)) != NOT_FOUND && file_name_parse(title).is_csv)
        return !file_name_parse(title).is_profile;
    if (!is_digit(title.at[0]) || file_name_parse(title).is_profile || !str_strip_suffix(&title, ".csv"))
        return false;
    str_split(&title, '_', &panel);
    str_split(&panel, '.', &section);
    return str_all_digits(section) && str_all_digits(panel) &&
           (str_is(title, "Dispatch_List") || is_in_workload(profile, input->absolute));
}

/* A backup whose original is gone may be all that is left of a process, so it is read. */
static bool is_backup(const Input *input, const Names *files) {
    Str name = without_compression(input->name), base = path_base(name);
    if (str_starts(base, ".") ? str_strip_suffix(&base, ".swp") || str_strip_suffix(&base, ".swo")
                              : str_starts(base, "#") && str_strip_suffix(&base, "#"))
        return true;
    return (str_strip_suffix(&name, "~") || str_strip_suffix(&name, ".bak") || str_strip_suffix(&name, ".orig")) &&
           names_find(files, without_compression(name)) != NOT_FOUND;
}

static const char *kind_of_clutter(const Profile *profile, const Input *input, const Names *files) {
    Str base = path_base(input->name), folder = path_folder(input->absolute);
    if (str_starts(base, "._") || lies_in(input->name, "__MACOSX"))
        return "macOS's record of another file's attributes";
    if (str_starts(base, "~$") || str_starts(base, ".~lock."))
        return "an office program's lock file";
    if (lies_in(input->name, ".ipynb_checkpoints") || is_backup(input, files))
        return "an editor's backup";
    if (str_is(path_base(folder), "perfmon") && is_in_workload(profile, folder) && !file_name_parse(base).is_data)
        return "rocprofiler-compute's list of counters to collect";
    return is_saved_by_analyze(profile, input) ? "a table that `rocprof-compute analyze` saved" : NULL;
}

void skip_clutter(const Profile *profile) {
    Names files = {0};
    bool has_backups = false;
    FOR_EACH (input, profile->inputs)
        has_backups |= !file_name_parse(input->name).is_data;
    for (size_t i = 0; has_backups && i < profile->inputs.len; i++)
        names_add(&files, without_compression(profile->inputs.at[i]->name));
    FOR_EACH (input, profile->inputs) {
        /* A shell's `*` names clutter too, but a file that is the only PATH is surely meant. */
        bool is_meant = input->named && profile->inputs.len == 1;
        const char *reason = input->facts.skipped || is_meant ? NULL : kind_of_clutter(profile, input, &files);
        if (reason)
            input_skip(input, reason, false);
        input->learning.is_clutter = reason != NULL;
    }
    names_free(&files);
}

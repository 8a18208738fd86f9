#include "formats/rocprof_compute/folder.h"

#include "formats/registry.h"
#include "formats/rocprof_compute/sysinfo.h"
#include "formats/rocprof_compute/tables.h"
#include "model/file_names.h"

#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#define LIST_KEY "rocmerge_files:\n"

/* `analyze` leaves these in a workload, and would take some for current. */
static bool is_from_analyze(Str name) {
    return str_is(name, "pmc_perf.csv.gz") || str_is(name, "pmc_kernel_top.csv") ||
           str_is(name, "pmc_dispatch_info.csv");
}

/* The files of the output in `folder`; none if it is no output. */
static void read_list(Str folder, Names *files) {
    Buf text = {0};
    Error ignored;
    Str rest = side_file_read(folder, COMPUTE_CONFIG, &text, &ignored) ? buf_str(&text) : STR("");
    if (str_strip_prefix(&rest, LIST_KEY))
        for (Str line; str_split(&rest, '\n', &line) && str_strip_prefix(&line, "- ");)
            names_add(files, line);
    buf_free(&text);
}

/* Skips the files of rocmerge's earlier workloads that repeat the pmc_perf.csv beside them. */
static void skip_repeats(const Inputs *inputs) {
    Str folder = {0};
    Names listed = {0};
    VEC_EACH (each, *inputs) {
        Input *input = *each;
        Str name = path_base(input->name);
        if (input->facts.skipped ||
            !(str_starts(name, "SQ") || str_is(name, COMPUTE_LONG_TABLE) || is_from_analyze(name)))
            continue;
        if (!str_eq(folder, folder_or_dot(input->location.path))) {
            names_free(&listed);
            listed = (Names){0};
            read_list(folder = folder_or_dot(input->location.path), &listed);
        }
        if (names_find(&listed, name) != NOT_FOUND || (names_count(&listed) && is_from_analyze(name)))
            input_skip(input, "it repeats the " COMPUTE_TABLE " that rocmerge wrote beside it", false);
    }
    names_free(&listed);
}

/* A workload's own files are CSV, which that format reads. */
const Reader workload_reader = {.skip_before_probing = skip_repeats};

static bool is_ours(const ComputeFolder *folder, Str name) {
    return names_find(&folder->earlier, name) != NOT_FOUND || (names_count(&folder->earlier) && is_from_analyze(name));
}

/* Whether a file that is not rocmerge's may lie in the folder. Beside an earlier output, that is all but what looks
 * like a profile: `analyze` would mix that in, from any depth. */
static bool may_stay(const ComputeFolder *folder, Str name) {
    FileName parsed = file_name_parse(name);
    if (names_count(&folder->earlier))
        return !parsed.is_profile && !parsed.may_be_profile && !(parsed.is_csv && str_starts(name, "SQ"));
    return name.at[0] == '.' || str_is(name, SYSINFO) || str_is(name, ROOFLINE);
}

static bool refuse(const char *path, Error *error) {
    return fail(error, "%s: it is in the output folder, and rocmerge did not write it; write to a new or empty folder",
                path);
}

static bool inspect(ComputeFolder *folder, const char *path, bool top, Error *error) {
    struct dirent **entries = NULL;
    int count = scandir(path, &entries, NULL, alphasort);
    bool ok = count >= 0 || fail_errno(error, path, "open the folder");
    for (int i = 0; i < count; i++) {
        Str name = str_of(entries[i]->d_name);
        const char *entry = folder_join(&folder->out, str_of(path), name);
        struct stat status;
        if (ok && !str_is(name, ".") && !str_is(name, "..") && !lstat(entry, &status)) {
            if (top)
                names_add(&folder->present, name);
            if (top && is_ours(folder, name))
                ok = S_ISREG(status.st_mode) || refuse(entry, error);
            else if (S_ISDIR(status.st_mode) && names_count(&folder->earlier))
                ok = inspect(folder, entry, false, error);
            else
                ok = may_stay(folder, name) || refuse(entry, error);
        }
        free(entries[i]);
    }
    free(entries);
    return ok;
}

/* Whether `path` is the folder whose real path is `real`, or lies in it. */
static bool lies_in(const char *real, const char *path) {
    char *own = mem_checked(realpath(path, NULL));
    size_t length = strlen(real);
    bool inside = own && !strncmp(own, real, length) && (!own[length] || own[length] == '/');
    free(own);
    return inside;
}

static void leave_unscanned(ComputeFolder *folder, Merge *merge, const char *real) {
    Str last = {0};
    bool inside = false;
    size_t kept = 0;
    VEC_EACH (input, merge->profile.inputs) {
        Str parent = folder_or_dot((*input)->location.path);
        if (!str_eq(parent, last))
            inside = lies_in(real, (last = arena_copy(&folder->out.arena, parent)).at);
        if (inside && !(*input)->location.spill)
            input_free(*input);
        else
            merge->profile.inputs.at[kept++] = *input;
    }
    merge->profile.inputs.len = kept;
}

bool compute_folder_claim(ComputeFolder *folder, Merge *merge) {
    const char *path = merge->run.settings.output;
    folder->out.path = str_of(path);
    char *real = realpath(path, NULL);
    if (!real)
        return errno == ENOENT || fail_errno(&merge->run.error, path, "open the folder");
    bool ok = true;
    VEC_EACH (each, merge->run.options->paths)
        if (ok && lies_in(real, *each))
            ok = fail(&merge->run.error,
                      "%s: it is an input, and the output folder is or holds it; write to another folder", *each);
    read_list(folder->out.path, &folder->earlier);
    ok = ok && inspect(folder, path, true, &merge->run.error);
    if (ok)
        leave_unscanned(folder, merge, real);
    free(real);
    return ok;
}

bool compute_folder_keeps(const ComputeFolder *folder, const char *name) {
    return names_find(&folder->present, str_of(name)) != NOT_FOUND && !is_ours(folder, str_of(name));
}

FolderFile *compute_folder_add(ComputeFolder *folder, Str name, Error *error) {
    if (names_find(&folder->present, name) == NOT_FOUND || is_ours(folder, name))
        return folder_add(&folder->out, name, error);
    refuse(folder_join(&folder->out, folder->out.path, name), error);
    return NULL;
}

bool compute_folder_put(ComputeFolder *folder, const char *name, Str text, Error *error) {
    FolderFile *file = compute_folder_add(folder, str_of(name), error);
    return file && output_fill(&file->output, file->path, false, text, error);
}

bool compute_folder_seal(ComputeFolder *folder, Str settings, Error *error) {
    FolderFile *config = compute_folder_add(folder, STR(COMPUTE_CONFIG), error);
    Buf text = {0};
    buf_add_text(&text, LIST_KEY);
    VEC_EACH (file, folder->out.files)
        buf_printf(&text, "- %s\n", (*file)->name.at);
    buf_add_str(&text, settings);
    bool ok = config && output_fill(&config->output, config->path, false, buf_str(&text), error);
    buf_free(&text);
    return ok;
}

/* Stale files go first and the new list next, so that whenever this stops, the list covers all that is there. */
bool compute_folder_publish(ComputeFolder *folder, Error *error) {
    VEC_EACH (name, folder->present.list)
        if (is_ours(folder, *name) && !folder_has(&folder->out, *name) && !folder_remove(&folder->out, *name, error))
            return false;
    for (size_t i = folder->out.files.len; i-- > 0;)
        if (!output_publish(&folder->out.files.at[i]->output, error))
            return false;
    return true;
}

void compute_folder_close(ComputeFolder *folder) {
    folder_close(&folder->out);
    names_free(&folder->earlier);
    names_free(&folder->present);
}

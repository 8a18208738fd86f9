/* The folder of a workload: what may be in it already, and how its files replace those of an earlier run. */
#include "formats/registry.h"
#include "formats/rocprof_compute/markers.h"

#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#define LIST_KEY "rocmerge_files:\n"

/* `analyze` leaves these files in a workload. They must go when it is replaced, or it would take some for current. */
static bool is_from_analyze(Str name) {
    return str_is(name, "pmc_perf.csv.gz") || str_is(name, "pmc_kernel_top.csv") ||
           str_is(name, "pmc_dispatch_info.csv");
}

/* Adds the names of the files that rocmerge wrote in `folder`, if it wrote a workload there. */
static void read_list(const Location *near, Str folder, Names *files) {
    Buf text = {0};
    Error ignored;
    Str rest = side_file_read(near, folder, COMPUTE_CONFIG, &text, &ignored) ? buf_str(&text) : STR("");
    if (str_strip_prefix(&rest, LIST_KEY))
        for (Str line; str_split(&rest, '\n', &line) && str_strip_prefix(&line, "- ");)
            names_add(files, line);
    buf_free(&text);
}

/* Skips the files of rocmerge's earlier workloads that repeat the dispatches or markers beside them. */
static void skip_repeats(const Inputs *inputs) {
    Str folder = {0};
    Names listed = {0};
    FOR_EACH (input, *inputs) {
        Str name = path_base(input->name), inner = name;
        /* Someone may have compressed the files since. Some of the names end in .gz to begin with. */
        strip_compression(&inner);
        bool is_main = str_is(inner, COMPUTE_TABLE);
        if (input->facts.skipped || !(is_main || str_starts(name, "SQ") || str_starts(name, "results_rocmerge.") ||
                                      operator_file_prefix(name) || is_from_analyze(inner)))
            continue;
        /* Under rocmerge-mpi, one path can lead to another folder on each node. */
        if (!folder.at || !str_eq(folder, path_folder(input->absolute))) {
            folder = path_folder(input->absolute);
            names_free(&listed);
            listed = (Names){0};
            read_list(&input->location, folder_or_dot(input->location.path), &listed);
        }
        bool is_listed = names_find(&listed, name) != NOT_FOUND || names_find(&listed, inner) != NOT_FOUND;
        if (names_find(&listed, STR(OWN_DISPATCHES)) != NOT_FOUND && (is_listed || is_from_analyze(name)))
            input_skip(input, "it repeats the rocmerge_*.csv beside it", false);
        else if ((is_listed && !is_main) || (names_count(&listed) && is_from_analyze(name)))
            input_skip(input, "it repeats the " COMPUTE_TABLE " that rocmerge wrote beside it", false);
    }
    names_free(&listed);
}

/* A workload's own files are CSV, which that format reads. */
const Reader workload_reader = {.skip_before_probing = skip_repeats};

static bool is_ours(const Workload *workload, Str name) {
    return names_find(&workload->earlier, name) != NOT_FOUND ||
           (names_count(&workload->earlier) && is_from_analyze(name));
}

/* Whether a file that is not rocmerge's may lie in the folder. Beside an earlier output, that is all but what looks
 * like a profile: `analyze` would mix that in, from any depth. */
static bool may_stay(const Workload *workload, Str name) {
    FileName parsed = file_name_parse(name);
    if (names_count(&workload->earlier))
        return !parsed.is_profile && !parsed.may_be_profile && !(parsed.is_csv && str_starts(name, "SQ"));
    return name.at[0] == '.' || str_is(name, SYSINFO) || str_is(name, ROOFLINE);
}

static bool refuse(const char *path, Error *error) {
    return fail(error, "%s: it is in the output folder, and rocmerge did not write it; write to a new or empty folder",
                path);
}

/* `within` is the path of this folder in the output folder, or empty. */
static bool inspect(Workload *workload, const char *path, Str within, Error *error) {
    struct dirent **entries = NULL;
    int count = scandir(path, &entries, NULL, alphasort);
    bool ok = count >= 0 || fail_errno(error, path, "open the folder");
    for (int i = 0; i < count; i++) {
        Str name = str_of(entries[i]->d_name);
        const char *entry = folder_join(&workload->out, str_of(path), name);
        struct stat status;
        if (ok && !str_is(name, ".") && !str_is(name, "..") && !lstat(entry, &status)) {
            Str inner = within.len ? str_of(folder_join(&workload->out, within, name)) : name;
            if (!(str_is(inner, PERFMON) && S_ISDIR(status.st_mode)))
                names_add(&workload->present, inner);
            if (is_ours(workload, inner))
                ok = S_ISREG(status.st_mode) || refuse(entry, error);
            else if (S_ISDIR(status.st_mode) && names_count(&workload->earlier))
                ok = inspect(workload, entry, inner, error);
            else
                ok = may_stay(workload, name) || refuse(entry, error);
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

/* Takes out of the inputs the files in the output folder, whose real path is `real` or NULL if it is new. It also takes
 * out each sysinfo.csv, which is put to use here and so must not be reported as skipped. */
static void take_inputs(Workload *workload, Inputs *inputs, const char *real) {
    Str last = {0};
    bool inside = false;
    size_t kept = 0;
    FOR_EACH (input, *inputs) {
        Str parent = folder_or_dot(input->location.path);
        if (real && !str_eq(parent, last))
            inside = lies_in(real, (last = arena_copy(&workload->out.arena, parent)).at);
        if (inside && !input->location.spill)
            input_free(input);
        else if (!input->facts.skipped && str_is(file_base(input->name), SYSINFO))
            vec_push(&workload->sysinfos, input);
        else
            inputs->at[kept++] = input;
    }
    inputs->len = kept;
}

bool workload_prepare(Workload *workload, Merge *merge) {
    if (merge->run.settings.format->kind != OUTPUT_WORKLOAD)
        return true;
    const char *path = merge->run.settings.output;
    workload->out.path = str_of(path);
    char *real = realpath(path, NULL);
    bool ok = real || errno == ENOENT || fail_errno(&merge->run.error, path, "open the folder");
    FOR_EACH (each, merge->run.options->paths)
        if (ok && real && lies_in(real, each))
            ok = fail(&merge->run.error,
                      "%s: it is an input, and the output folder is or holds it; write to another folder", each);
    if (real)
        read_list(NULL, workload->out.path, &workload->earlier);
    ok = ok && (!real || inspect(workload, path, STR(""), &merge->run.error));
    if (ok)
        take_inputs(workload, &merge->profile.inputs, real);
    free(real);
    return ok;
}

/* Whether the folder has a file of this name that rocmerge did not write. */
static bool is_foreign(const Workload *workload, Str name) {
    return names_find(&workload->present, name) != NOT_FOUND && !is_ours(workload, name);
}

FolderFile *workload_add(Workload *workload, Str name, Error *error) {
    Str obstacle = is_foreign(workload, path_folder(name)) ? path_folder(name) : name;
    if (!is_foreign(workload, obstacle))
        return folder_add(&workload->out, name, error);
    refuse(folder_join(&workload->out, workload->out.path, obstacle), error);
    return NULL;
}

/* Adds a finished file, unless its text is empty. */
static bool add_text(Workload *workload, const char *name, const Buf *text, Error *error) {
    FolderFile *file = text->len ? workload_add(workload, str_of(name), error) : NULL;
    return !text->len || (file && output_fill(&file->output, file->path, COMPRESSION_NONE, buf_str(text), error));
}

static bool add_perfmon(Workload *workload, const Input *input, Error *error) {
    Buf text = {0}, name = {0};
    buf_printf(&name, PERFMON "/%.*s", STR_ARG(file_base(input->absolute)));
    FolderFile *file =
        small_file_read(input->location, &text, error) ? workload_add(workload, buf_str(&name), error) : NULL;
    bool ok = file && output_fill(&file->output, file->path, COMPRESSION_NONE, buf_str(&text), error);
    buf_free(&text);
    buf_free(&name);
    return ok;
}

bool workload_add_machine(Workload *workload, Merge *merge, const Machine *machine, Str settings) {
    Error *error = &merge->run.error;
    if (!machine->sysinfo.len && !is_foreign(workload, STR(SYSINFO)))
        run_say(&merge->run, RM_WARNING,
                "the input has no " SYSINFO ", and `rocprof-compute analyze` needs one for the GPU's figures; take it "
                "from any rocprof-compute workload of the same GPU model and partition mode, and give it as another "
                "PATH or copy it into %s",
                workload->out.path.at);
    bool ok = add_text(workload, SYSINFO, &machine->sysinfo, error) &&
              add_text(workload, ROOFLINE, &machine->roofline, error);
    workload->has_perfmon = machine->perfmon.len > 0;
    FOR_EACH (input, machine->perfmon)
        ok = ok && add_perfmon(workload, input, error);
    Buf config = {0};
    buf_add_text(&config, LIST_KEY);
    FOR_EACH (file, workload->out.files)
        buf_printf(&config, "- %s\n", file->name.at);
    buf_add_text(&config, "- " COMPUTE_CONFIG "\n");
    buf_add_str(&config, settings);
    ok = ok && add_text(workload, COMPUTE_CONFIG, &config, error);
    buf_free(&config);
    return ok;
}

/* Stale files are removed first, and the new list is published next. So even if this is cut short, the list in the
 * folder covers every file of rocmerge's. */
bool workload_publish(Workload *workload, Error *error) {
    FOR_EACH (name, workload->present.list)
        if (is_ours(workload, name) && !folder_has(&workload->out, name) && !folder_remove(&workload->out, name, error))
            return false;
    /* This leaves a folder that holds anything else. */
    if (names_count(&workload->earlier) && !workload->has_perfmon)
        rmdir(folder_join(&workload->out, workload->out.path, STR(PERFMON)));
    for (size_t i = workload->out.files.len; i-- > 0;)
        if (!output_publish(&workload->out.files.at[i]->output, error))
            return false;
    return true;
}

void workload_close(Workload *workload) {
    folder_close(&workload->out);
    names_free(&workload->earlier);
    names_free(&workload->present);
    FOR_EACH (input, workload->sysinfos)
        input_free(input);
    vec_free(&workload->sysinfos);
}

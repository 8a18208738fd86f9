#include "merge/discover.h"

#include "read/file_names.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    Str path, absolute;
    uint32_t argument;
} Place;

typedef struct {
    uint64_t device, inode;
} FileId;

typedef VEC(Place) Places;

typedef struct {
    Run *run;
    Str root;     /* the deepest folder that holds every PATH, with its last '/' */
    Names seen;   /* FileIds */
    Places links; /* followed last, so that a file keeps its own name */
    FileId targets[2], sources_file;
    Buf scratch;
} Walk;

static FileId id_of(const struct stat *status) {
    return (FileId){status->st_dev, status->st_ino};
}
static bool same_file(FileId a, FileId b) {
    return a.inode == b.inode && a.device == b.device;
}

static FileId id_at(const char *path) {
    struct stat status;
    return path && !stat(path, &status) ? id_of(&status) : (FileId){0};
}

static Str join(Walk *walk, Str folder, Str name) {
    walk->scratch.len = 0;
    buf_add_str(&walk->scratch, folder);
    if (!folder.len || folder.at[folder.len - 1] != '/')
        buf_add_char(&walk->scratch, '/');
    buf_add_str(&walk->scratch, name);
    return arena_copy(&walk->run->arena, buf_str(&walk->scratch));
}

/* The absolute path without "." and "..". Links keep their names, except where ".." leaves one. */
static Str make_absolute(Walk *walk, const char *path) {
    char *start = *path == '/' ? NULL : getcwd(NULL, 0);
    Str absolute = arena_copy(&walk->run->arena, str_of(start ? start : "/"));
    free(start);
    for (Str rest = str_of(path), name; str_split(&rest, '/', &name);) {
        if (name.len && !str_is(name, "."))
            absolute = join(walk, absolute, name);
        char *real = str_is(name, "..") ? realpath(absolute.at, NULL) : NULL;
        if (real)
            absolute = arena_copy(&walk->run->arena, str_of(real));
        free(real);
    }
    return absolute;
}

static bool any_matches(const RmStrings *globs, const Input *input) {
    VEC_EACH (glob, *globs)
        if (glob_matches_path(*glob, input->name.at) ||
            (strchr(*glob, '/') && glob_matches_path(*glob, input->location.path)))
            return true;
    return false;
}

static Input *add_input(Walk *walk, Place place, Str name, bool named) {
    Run *run = walk->run;
    Input *input = arena_new(&run->arena, 1, sizeof *input);
    *input = (Input){.location.path = place.path.at,
                     .absolute = place.absolute,
                     .name = name,
                     .argument = place.argument,
                     .named = named};
    /* The shares have chosen among their own files. */
    bool chooses = !run->options->carry.len;
    if (chooses && any_matches(&run->options->exclude, input))
        input_skip(input, "left out by --exclude", false);
    else if (chooses && run->options->include.len && !any_matches(&run->options->include, input))
        input_skip(input, "not matched by --include", false);
    vec_push(&run->inputs, input);
    return input;
}

static Input *add_file(Walk *walk, Place place, bool named) {
    return add_input(walk, place, str_from(place.absolute, walk->root.len), named);
}

static bool add_pipe(Walk *walk, Place place) {
    Input *input = add_input(walk, place, str_is(place.path, "-") ? STR("stdin") : path_base(place.path), true);
    return location_of(place.path.at, &walk->run->spill, &input->location, &walk->run->error);
}

static bool visit(Walk *walk, Place place, const struct stat *status, bool named, bool linked);

static int compare_places(const void *a, const void *b) {
    return str_compare_natural(((const Place *)a)->absolute, ((const Place *)b)->absolute);
}

typedef struct {
    Place place;
    struct stat status;
    int failure;
} Entry;

static void stat_entry(void *entries, size_t index, unsigned worker) {
    (void)worker;
    Entry *entry = (Entry *)entries + index;
    entry->failure = lstat(entry->place.path.at, &entry->status) ? errno : 0;
}

static bool visit_folder(Walk *walk, Place place) {
    Run *run = walk->run;
    DIR *folder = opendir(place.path.at);
    if (!folder) {
        int failure = errno;
        return add_file(walk, place, false)->skipped ||
               (errno = failure, fail_errno(&run->error, place.path.at, "open the folder"));
    }
    VEC(Entry) entries = {0};
    for (const struct dirent *entry = NULL; errno = 0, (entry = readdir(folder));) {
        Str name = str_of(entry->d_name);
        if (!str_is(name, ".") && !str_is(name, "..") && !str_starts(name, TEMPORARY_PREFIX))
            vec_push(&entries, (Entry){.place = {join(walk, place.path, name), join(walk, place.absolute, name),
                                                 place.argument}});
    }
    bool ok = (!errno || fail_errno(&run->error, place.path.at, "read the folder")) && run_may_go_on(run, &run->error);
    closedir(folder);
    parallel_for(entries.len > 256 ? run->settings.threads : 1, entries.len, stat_entry, entries.at);
    for (size_t i = 0; ok && i < entries.len; i++) {
        const Entry *entry = &entries.at[i];
        if (entry->failure)
            ok = (errno = entry->failure, fail_errno(&run->error, entry->place.path.at, "read it"));
        else if (S_ISLNK(entry->status.st_mode))
            vec_push(&walk->links, entry->place);
        else
            ok = visit(walk, entry->place, &entry->status, false, false);
    }
    vec_free(&entries);
    return ok;
}

static bool visit(Walk *walk, Place place, const struct stat *status, bool named, bool linked) {
    Run *run = walk->run;
    FileId id = id_of(status);
    /* Hard links are files of their own: if they hold the same process, they are found as duplicates. */
    bool hard_link = S_ISREG(status->st_mode) && status->st_nlink > 1 && !linked;
    if (!names_add_new(&walk->seen, BYTES_OF(id)) && !hard_link)
        return true;
    if ((hard_link && !names_add_new(&walk->seen, place.absolute)) || same_file(id, walk->sources_file))
        return true;
    if (S_ISDIR(status->st_mode))
        return visit_folder(walk, place);
    Input *input = add_file(walk, place, named);
    input->location.size = (uint64_t)status->st_size;
    input->is_target = same_file(id, walk->targets[0]) || same_file(id, walk->targets[1]);
    if (!S_ISREG(status->st_mode))
        input_skip(input, "not a regular file", file_name_parse(input->name).is_data);
    if (run->inputs.len > MAX_FILES)
        return fail(&run->error,
                    "there are over 900,000 files, which is the limit; merge them in parts, then merge the parts");
    return true;
}

static bool follow_links(Walk *walk) {
    bool ok = true;
    while (ok && walk->links.len) {
        Places links = walk->links;
        walk->links = (Places){0};
        vec_sort(&links, compare_places);
        VEC_EACH (link, links) {
            struct stat status;
            if (!stat(link->path.at, &status))
                ok = ok && visit(walk, *link, &status, false, true);
            else
                input_skip(add_file(walk, *link, false), "a link that leads nowhere",
                           file_name_parse(link->path).is_data);
        }
        vec_free(&links);
    }
    return ok;
}

static void narrow_root(Walk *walk, Str absolute, bool is_folder) {
    Str folder = is_folder ? join(walk, absolute, STR("")) : str_head(absolute, absolute.len - path_base(absolute).len);
    size_t common = 0;
    while (walk->root.at && common < MIN(folder.len, walk->root.len) && folder.at[common] == walk->root.at[common])
        common++;
    walk->root = walk->root.at ? str_head(folder, common - path_base(str_head(folder, common)).len) : folder;
}

static bool walk_paths(Walk *walk, Entry *entries) {
    Run *run = walk->run;
    const RmStrings *paths = &run->options->paths;
    for (uint32_t i = 0; i < paths->len; i++) {
        Entry *entry = &entries[i];
        entry->place = (Place){str_of(paths->at[i]), make_absolute(walk, paths->at[i]), i};
        if (!str_is(entry->place.path, "-") && stat(paths->at[i], &entry->status))
            return fail_errno(&run->error, paths->at[i], "open it");
        if (S_ISDIR(entry->status.st_mode) || S_ISREG(entry->status.st_mode))
            narrow_root(walk, entry->place.absolute, S_ISDIR(entry->status.st_mode));
    }
    /* Files before folders, so that one that is named counts as named wherever else it is found. */
    for (int folders = 0; folders < 2; folders++) {
        for (const Entry *entry = entries; entry < entries + paths->len; entry++) {
            mode_t mode = entry->status.st_mode;
            if (S_ISDIR(mode) == folders &&
                !(folders || S_ISREG(mode) ? visit(walk, entry->place, &entry->status, !folders, false)
                                           : add_pipe(walk, entry->place)))
                return false;
        }
    }
    return follow_links(walk);
}

static int compare_inputs(const void *a, const void *b) {
    const Input *x = *(Input *const *)a, *y = *(Input *const *)b;
    int order = str_compare_natural(x->name, y->name);
    return order ? order : ORDER(x->argument, y->argument);
}

bool discover(Run *run) {
    Walk walk = {.run = run,
                 .targets = {id_at(run->settings.output), id_at(run->options->report)},
                 .sources_file = id_at(run->options->sources)};
    /* A shell creates the file for `> combined.csv` before the scan. */
    struct stat status;
    if (!run->settings.output && !fstat(STDOUT_FILENO, &status) && S_ISREG(status.st_mode))
        walk.targets[0] = id_of(&status);
    Entry *entries = mem_new(run->options->paths.len, sizeof *entries);
    bool ok = walk_paths(&walk, entries);
    vec_sort(&run->inputs, compare_inputs);
    VEC_EACH (input, run->inputs) {
        Str base = path_base((*input)->name);
        if (str_is(base, "sysinfo.csv") || (str_starts(base, "pmc_perf") && file_name_parse(base).is_profile))
            names_add(&run->workloads, path_folder((*input)->absolute));
    }
    free(entries);
    names_free(&walk.seen);
    vec_free(&walk.links);
    buf_free(&walk.scratch);
    return ok;
}

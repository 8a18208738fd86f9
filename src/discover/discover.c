/* Walks the PATHs, and lists the files under them. */
#include "discover/discover.h"
#include "discover/workloads.h"
#include "model/reader.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

/* `path` starts with the PATH that led here. */
typedef struct {
    Str path;
    uint32_t argument;
} Place;

typedef struct {
    uint64_t device, inode;
} FileId;

/* What a scan needs of `struct stat`. */
typedef struct {
    Place place;
    FileId id;
    uint64_t size;
    mode_t mode;
    int failure;
    bool has_hard_links;
} Entry;

/* A file that was found. An Input takes several times the memory, so none is made until the files are known to be
 * within the limit. */
typedef struct {
    Place place;
    uint64_t size;
    const char *skipped;
    bool named, is_target;
} Found;

typedef struct {
    Place place;
    Str absolute;
} Link;

typedef VEC(Link) Links;

typedef struct {
    Run *run;
    Profile *profile;
    Str *absolutes; /* of each PATH */
    VEC(Found) found;
    Str root;    /* the deepest folder that holds every PATH, with its last '/' */
    Names seen;  /* FileIds */
    Links links; /* followed last, so that a file keeps its own name */
    FileId targets[2], sources_file;
    Buf scratch;
    const PathKind *kinds; /* see discover_own() */
    bool is_first;
    Arena places; /* their paths, and whatever else no Input keeps */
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
    return arena_copy(&walk->places, buf_str(&walk->scratch));
}

static Str absolute_of(Walk *walk, Place place) {
    Str given = str_of(walk->run->options->paths.at[place.argument]), start = walk->absolutes[place.argument];
    Str rest = str_from(place.path, given.len);
    str_strip_prefix(&rest, "/");
    return !rest.len ? start : str_eq(given, start) ? place.path : join(walk, start, rest);
}

/* The absolute path without "." and "..". Links keep their names, except where ".." leaves one. */
static Str make_absolute(Walk *walk, const char *path) {
    char *start = *path == '/' ? NULL : mem_checked(getcwd(NULL, 0));
    Str absolute = arena_copy(&walk->places, str_of(start ? start : "/"));
    free(start);
    for (Str rest = str_of(path), name; str_split(&rest, '/', &name);) {
        if (name.len && !str_is(name, "."))
            absolute = join(walk, absolute, name);
        char *real = str_is(name, "..") ? mem_checked(realpath(absolute.at, NULL)) : NULL;
        if (real)
            absolute = arena_copy(&walk->places, str_of(real));
        free(real);
    }
    return absolute;
}

static bool any_matches(const RmStrings *globs, const char *name, const char *path) {
    FOR_EACH (glob, *globs)
        if (glob_matches_path(glob, name) || (strchr(glob, '/') && glob_matches_path(glob, path)))
            return true;
    return false;
}

const char not_included[] = "not matched by --include";

const char *reason_to_leave_out(const Run *run, const char *name, const char *path) {
    const RmOptions *options = run->options;
    /* Under --carry, the tasks have already applied --include and --exclude. */
    if (options->carry.len)
        return NULL;
    if (any_matches(&options->exclude, name, path))
        return "left out by --exclude";
    return options->include.len && !any_matches(&options->include, name, path) ? not_included : NULL;
}

/* A file's path and its name are mostly the end of its absolute path, which then serves for them too. */
static Str keep_text(Arena *arena, Str text, Str absolute) {
    Str end = str_from(absolute, absolute.len - MIN(text.len, absolute.len));
    return str_eq(end, text) ? end : arena_copy(arena, text);
}

static Input *add_input_at(Walk *walk, Place place, bool named, Str name, Str absolute) {
    Run *run = walk->run;
    Arena *arena = &walk->profile->arena;
    Str kept = arena_copy(arena, absolute);
    Input *input = input_new(arena, keep_text(arena, place.path, kept).at, keep_text(arena, name, kept), kept);
    input->argument = place.argument;
    input->named = named;
    /* A baseline takes the run's globs, which are not about a file that it names. */
    const char *reason =
        named && run->settings.is_baseline ? NULL : reason_to_leave_out(run, input->name.at, place.path.at);
    if (reason)
        input_skip(input, reason, false);
    vec_push(&walk->profile->inputs, input);
    return input;
}

static Input *add_input(Walk *walk, Place place, bool named, Str name) {
    Str absolute = absolute_of(walk, place);
    return add_input_at(walk, place, named, name.len ? name : str_from(absolute, walk->root.len), absolute);
}

static void add_found(Walk *walk, const Found *found) {
    Input *input = add_input(walk, found->place, found->named, STR(""));
    input->location.size = found->size;
    input->is_target = found->is_target;
    if (found->skipped)
        input_skip(input, found->skipped, file_name_parse(input->name).is_data);
}

static bool add_pipe(Walk *walk, Place place) {
    Input *input = add_input(walk, place, true, str_is(place.path, "-") ? STR("stdin") : path_base(place.path));
    return location_of(input->location.path, &walk->profile->spill, &input->location, &walk->run->error);
}

/* A place that cannot be looked into might hold profiles, so it is an error unless the user has excluded it. */
static bool must_be_excluded(Walk *walk, Place place, int failure, const char *action) {
    return add_input(walk, place, false, STR(""))->facts.skipped ||
           (errno = failure, fail_errno(&walk->run->error, place.path.at, action));
}

static bool find(Walk *walk, Found found) {
    vec_push(&walk->found, found);
    return walk->found.len <= MAX_FILES || fail(&walk->run->error, TOO_MANY_FILES);
}

static bool look_at(Entry *entry, bool follows) {
    struct stat status;
    entry->failure = fstatat(AT_FDCWD, entry->place.path.at, &status, follows ? 0 : AT_SYMLINK_NOFOLLOW) ? errno : 0;
    if (!entry->failure)
        *entry =
            (Entry){entry->place, id_of(&status), (uint64_t)status.st_size, status.st_mode, 0, status.st_nlink > 1};
    return !entry->failure;
}

static void look_at_entry(void *entries, size_t index, unsigned worker) {
    (void)worker;
    look_at((Entry *)entries + index, false);
}

static bool visit(Walk *walk, const Entry *entry, bool named, bool linked);

static bool visit_folder(Walk *walk, Place place) {
    Run *run = walk->run;
    DIR *folder = mem_checked(opendir(place.path.at));
    if (!folder)
        return must_be_excluded(walk, place, errno, "open the folder");
    VEC(Entry) entries = {0};
    /* Some entries may turn out to be links to known files, but twice the limit is surely too many. */
    size_t files = 0;
    for (const struct dirent *entry = NULL; errno = 0, files < 2 * (size_t)MAX_FILES && (entry = readdir(folder));) {
        Str name = str_of(entry->d_name);
        if (str_is(name, ".") || str_is(name, "..") || str_starts(name, TEMPORARY_PREFIX))
            continue;
        vec_push(&entries, (Entry){.place = {join(walk, place.path, name), place.argument}});
        files += entry->d_type == DT_REG;
    }
    bool ok = (!errno || fail_errno(&run->error, place.path.at, "read the folder")) && run_may_go_on(run, &run->error);
    closedir(folder);
    parallel_for(entries.len > 256 ? run->settings.threads : 1, entries.len, look_at_entry, entries.at);
    for (size_t i = 0; ok && i < entries.len; i++) {
        const Entry *entry = &entries.at[i];
        if (entry->failure)
            ok = (errno = entry->failure, fail_errno(&run->error, entry->place.path.at, "read it"));
        else if (S_ISLNK(entry->mode))
            vec_push(&walk->links, (Link){entry->place, absolute_of(walk, entry->place)});
        else
            ok = visit(walk, entry, false, false);
    }
    vec_free(&entries);
    return ok;
}

static bool visit(Walk *walk, const Entry *entry, bool named, bool linked) {
    FileId id = entry->id;
    /* Hard links are files of their own: if they hold the same process, they are found as duplicates. */
    bool hard_link = S_ISREG(entry->mode) && entry->has_hard_links && !linked;
    if (!names_add_new(&walk->seen, BYTES_OF(id)) && !hard_link)
        return true;
    if ((hard_link && !names_add_new(&walk->seen, absolute_of(walk, entry->place))) ||
        same_file(id, walk->sources_file))
        return true;
    if (S_ISDIR(entry->mode))
        return visit_folder(walk, entry->place);
    return find(walk, (Found){entry->place, entry->size, S_ISREG(entry->mode) ? NULL : "not a regular file", named,
                              same_file(id, walk->targets[0]) || same_file(id, walk->targets[1])});
}

static int compare_links(const void *a, const void *b) {
    return str_compare_natural(((const Link *)a)->absolute, ((const Link *)b)->absolute);
}

static bool follow_links(Walk *walk) {
    bool ok = true;
    while (ok && walk->links.len) {
        Links links = walk->links;
        walk->links = (Links){0};
        vec_sort(&links, compare_links);
        for (size_t i = 0; ok && i < links.len; i++) {
            Entry entry = {.place = links.at[i].place};
            if (look_at(&entry, true))
                ok = visit(walk, &entry, false, true);
            else if (entry.failure == EACCES)
                ok = must_be_excluded(walk, entry.place, entry.failure, "follow the link");
            else
                ok = find(walk, (Found){entry.place, .skipped = "a link that leads nowhere"});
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
        entry->place = (Place){str_of(paths->at[i]), i};
        walk->absolutes[i] = make_absolute(walk, paths->at[i]);
        bool is_there = str_is(entry->place.path, "-") || look_at(entry, true);
        PathKind kind = S_ISDIR(entry->mode) ? PATH_FOLDER : S_ISREG(entry->mode) ? PATH_FILE : PATH_ABSENT;
        bool is_left_to_others = walk->kinds && !kind && (walk->kinds[i] || !walk->is_first) &&
                                 (is_there || errno == ENOENT || errno == ENOTDIR);
        if (!is_there && !is_left_to_others)
            return fail_errno(&run->error, paths->at[i], "open it");
        entry->failure = is_left_to_others ? ENOENT : 0;
        kind = walk->kinds ? walk->kinds[i] : kind;
        if (kind)
            narrow_root(walk, walk->absolutes[i], kind == PATH_FOLDER);
    }
    /* Files before folders, so that one that is named counts as named wherever else it is found. */
    for (int folders = 0; folders < 2; folders++) {
        for (const Entry *entry = entries; entry < entries + paths->len; entry++) {
            mode_t mode = entry->mode;
            if (!entry->failure && S_ISDIR(mode) == folders &&
                !(folders || S_ISREG(mode) ? visit(walk, entry, !folders, false) : add_pipe(walk, entry->place)))
                return false;
        }
    }
    return follow_links(walk);
}

/* Adds a file that an index lists. It may lie outside the root, and its name then starts with "../". */
static Input *add_listed(Walk *walk, const Input *index, const char *path) {
    Str absolute = make_absolute(walk, path), shared = walk->root.len ? walk->root : STR("/");
    Buf *name = &walk->scratch;
    for (name->len = 0; shared.len > absolute.len || !str_eq(shared, str_head(absolute, shared.len));) {
        shared.len -= 1 + path_base(str_head(shared, shared.len - 1)).len;
        buf_add_text(name, "../");
    }
    buf_add_str(name, str_from(absolute, shared.len));
    return add_input_at(walk, (Place){str_of(path), index->argument}, false, buf_str(name), absolute);
}

static void add_missing(Walk *walk, const Input *index, const char *path) {
    Input *input = add_listed(walk, index, path);
    if (input->facts.skipped)
        return;
    walk->scratch.len = 0;
    buf_printf(&walk->scratch, "listed in %s, but there is no such file", index->name.at);
    input_skip(input, arena_copy(&walk->profile->arena, buf_str(&walk->scratch)).at, true);
    input->learning.is_unread = true;
}

/* Adds the file, unless the scan met it. False if there is none. */
static bool find_listed(Walk *walk, const Input *index, const char *path) {
    Entry entry = {.place.path = str_of(path)};
    if (!look_at(&entry, true) || !S_ISREG(entry.mode))
        return false;
    if (names_add_new(&walk->seen, BYTES_OF(entry.id))) {
        Input *input = add_listed(walk, index, path);
        input->location.size = entry.size;
        input->is_target = same_file(entry.id, walk->targets[0]) || same_file(entry.id, walk->targets[1]);
    }
    return true;
}

/* By its path, else as a glob. The files may have been compressed since the index was written. */
static bool find_on_disk(Walk *walk, const Input *index, Buf *path, Buf *pattern) {
    Location file;
    if (location_find(NULL, path, &file))
        return find_listed(walk, index, file.path);
    bool found = false;
    size_t length = pattern->len, next = 0;
    for (const char *suffix = ""; suffix; suffix = compression_suffix(next++), pattern->len = length) {
        glob_t matches = {0};
        buf_add_text(pattern, suffix);
        if (glob(buf_text(pattern), 0, NULL, &matches) == GLOB_NOSPACE)
            mem_exhausted();
        for (size_t i = 0; i < matches.gl_pathc; i++)
            found |= find_listed(walk, index, matches.gl_pathv[i]);
        globfree(&matches);
    }
    return found;
}

/* An index in an archive never leads out of it, and the members are inputs already. They are matched by their last
 * name, since the archive may have been packed from any folder. */
static bool is_in_archive(const Names *bases, Str path) {
    Str base = path_base(path);
    bool found = names_find(bases, base) != NOT_FOUND;
    for (uint32_t i = 0; !found && strpbrk(base.at, "*?[") && i < names_count(bases); i++)
        found = !fnmatch(base.at, names_get(bases, i).at, 0);
    return found;
}

static void follow_index(Walk *walk, const Input *index, const Names *paths) {
    const Listing *listing = index->location.listing;
    Str folder = str_of(index->location.path);
    folder.len -= path_base(folder).len;
    Names bases = {0};
    for (size_t i = 0; listing && i < listing->paths.list.len; i++) {
        names_add(&bases, path_base(listing->paths.list.at[i]));
        names_add(&bases, file_base(listing->paths.list.at[i]));
    }
    Buf path = {0}, pattern = {0};
    FOR_EACH (listed, paths->list) {
        path.len = pattern.len = 0;
        for (size_t i = 0; listed.at[0] != '/' && i < folder.len; i++) {
            buf_add_char(&path, folder.at[i]);
            buf_printf(&pattern, strchr("*?[\\", folder.at[i]) ? "\\%c" : "%c", folder.at[i]);
        }
        buf_add_str(&path, listed);
        buf_add_str(&pattern, listed);
        bool found = listing ? is_in_archive(&bases, listed) : find_on_disk(walk, index, &path, &pattern);
        if (!found)
            add_missing(walk, index, buf_text(&path));
    }
    names_free(&bases);
    buf_free(&path);
    buf_free(&pattern);
}

/* Adds the files that indexes list. Those are not taken for indexes in turn. */
static bool follow_indexes(Walk *walk) {
    const Inputs *inputs = &walk->profile->inputs;
    Error *error = &walk->run->error;
    for (size_t i = 0, count = inputs->len; i < count; i++) {
        Input *input = inputs->at[i];
        bool is_wanted = !input->facts.skipped || input->facts.skipped == not_included;
        for (const Reader *const *format = input_formats; *format && is_wanted; format++) {
            Names paths = {0};
            Verdict verdict = (*format)->list_files ? (*format)->list_files(input, &paths, error) : PROBE_OTHER;
            if (verdict == PROBE_MINE) {
                follow_index(walk, input, &paths);
                input_skip(input, "an index of the files to read", false);
            }
            names_free(&paths);
            if (verdict == PROBE_FAILED)
                return false;
            error->kind = ERROR_NONE;
        }
    }
    return inputs->len <= MAX_FILES || fail(error, TOO_MANY_FILES);
}

static int compare_inputs(const void *a, const void *b) {
    const Input *x = *(Input *const *)a, *y = *(Input *const *)b;
    int order = str_compare_natural(x->name, y->name);
    return order ? order : ORDER(x->argument, y->argument);
}

static int compare_found(const void *a, const void *b) {
    Place x = ((const Found *)a)->place, y = ((const Found *)b)->place;
    return x.argument != y.argument ? ORDER(x.argument, y.argument) : str_compare_natural(x.path, y.path);
}

static void sort_inputs(Inputs *inputs) {
    size_t sorted = 1;
    while (sorted < inputs->len && compare_inputs(&inputs->at[sorted - 1], &inputs->at[sorted]) <= 0)
        sorted++;
    if (sorted < inputs->len)
        vec_sort(inputs, compare_inputs);
}

static bool list_files(Walk *walk) {
    const Run *run = walk->run;
    walk->absolutes = mem_new(run->options->paths.len, sizeof(Str));
    walk->targets[0] = id_at(run->settings.output);
    walk->targets[1] = id_at(run->options->report);
    walk->sources_file = id_at(run->options->sources);
    /* A shell creates the file for `> combined.csv` before the scan. */
    struct stat status;
    if (!run->settings.output && !fstat(STDOUT_FILENO, &status) && S_ISREG(status.st_mode))
        walk->targets[0] = id_of(&status);
    Entry *entries = mem_new(run->options->paths.len, sizeof *entries);
    bool ok = walk_paths(walk, entries);
    /* Inputs then lie in memory in about the order in which every later phase goes over them. */
    if (ok)
        vec_sort(&walk->found, compare_found);
    for (size_t i = 0; ok && i < walk->found.len; i++)
        add_found(walk, &walk->found.at[i]);
    free(entries);
    return ok;
}

static void walk_free(Walk *walk) {
    names_free(&walk->seen);
    free(walk->absolutes);
    vec_free(&walk->found);
    vec_free(&walk->links);
    buf_free(&walk->scratch);
    arena_free(&walk->places);
}

bool discover_own(Run *run, Profile *profile, const PathKind *kinds, bool is_first, Str *root) {
    Walk walk = {.run = run, .profile = profile, .kinds = kinds, .is_first = is_first};
    bool ok = list_files(&walk);
    sort_inputs(&profile->inputs);
    ok = ok && follow_indexes(&walk);
    *root = walk.root.at ? arena_copy(&profile->arena, walk.root) : walk.root;
    walk_free(&walk);
    return ok;
}

bool discover(Run *run, Profile *profile) {
    Walk walk = {.run = run, .profile = profile};
    const Divider *divider = run->options->divider;
    bool ok = divider ? divider->find_files(run, profile, &walk.root) : list_files(&walk);
    /* Which of two archives with the same members counts must not depend on the order of a folder's entries. */
    sort_inputs(&profile->inputs);
    ok = ok && archives_unpack(run, profile);
    ok = ok && follow_indexes(&walk);
    walk_free(&walk);
    sort_inputs(&profile->inputs);
    ok = ok && workloads_find(profile, &run->error);
    skip_clutter(profile);
    return ok;
}

/* Makes one list of the files that the tasks see. A file in a common folder is listed once. Files on the nodes' own
 * disks are listed as if they had been copied into one folder; or, if two of them would then have the same name, as if
 * each node's had been copied into a folder that is named after the node. */
#include "discover/discover.h"
#include "io/unpacker.h"
#include "tasks/far_files.h"
#include "tasks/sites.h"
#include "tasks/tasks.h"
#include "tasks/team.h"

#include <fnmatch.h>
#include <sys/stat.h>
#include <unistd.h>

#define HASHED_BLOCK ((size_t)1 << 20)

/* A file as some tasks see it. */
typedef struct {
    Input *input;
    Str root;
    uint64_t digest; /* of its content, where that had to be compared */
} File;

typedef struct {
    Leader *leader;
    Profile *profile;
    VEC(File) files;
    IntMap numbers; /* from a file's identity, plus 1 */
} Pool;

static void look_at_paths(Task *task, Wire *order, Wire *answer) {
    (void)order;
    FOR_EACH (path, task->options.paths) {
        struct stat status;
        bool is_there = strcmp(path, "-") != 0 && !stat(path, &status);
        wire_number(answer, !is_there                 ? PATH_ABSENT
                            : S_ISDIR(status.st_mode) ? PATH_FOLDER
                            : S_ISREG(status.st_mode) ? PATH_FILE
                                                      : PATH_ABSENT);
    }
}

/* --include may match the name that a file gets in its node's folder. */
static bool may_be_read(const Input *input) {
    return !input->facts.skipped || input->facts.skipped == not_included;
}

static bool is_named_like_data(const Input *input) {
    Str name = input->name;
    return input->named || file_name_parse(name).is_data || strip_archive_suffix(&name);
}

static bool is_log(Str name) {
    return str_strip_suffix(&name, ".out") || str_strip_suffix(&name, ".err") || str_strip_suffix(&name, ".log");
}

/* Equal where tasks see one file, or 0 if there is none. Each node has its own number for a common file system, so
 * that cannot count, and the nodes' own disks may give the same inode numbers. A job's log may be growing. */
static uint64_t identity_of(const Input *input) {
    struct stat status;
    if (input->location.is_piped)
        return input->argument + 1;
    if (stat(input->location.path, &status) && lstat(input->location.path, &status))
        return 0;
    uint64_t identity = str_hash(str_of(input->location.path), status.st_ino);
    uint64_t state[] = {(uint64_t)status.st_size, (uint64_t)status.st_mtim.tv_sec, (uint64_t)status.st_mtim.tv_nsec};
    bool may_grow = !may_be_read(input) || (is_log(input->name) && !input->named);
    return may_grow ? identity : str_hash(BYTES_OF(state), identity);
}

/* Answers with a hash of all that it found, since tasks that see the same need not all send their lists. */
static void walk(Task *task, Wire *order, Wire *answer) {
    Merge *merge = &task->merge;
    PathKind *kinds = wire_array(order, NULL, task->options.paths.len * sizeof *kinds);
    bool ok = discover_own(&merge->run, &merge->profile, kinds, !team_task(), &task->root);
    answer_outcome(answer, ok ? NO_FAILURE : 0, &merge->run.error);
    uint64_t sum = 0;
    FOR_EACH (input, merge->profile.inputs)
        sum += str_hash(input->name, identity_of(input));
    wire_number(answer, sum);
    free(kinds);
}

static void send_list(Task *task, Wire *order, Wire *answer) {
    Inputs *inputs = &task->merge.profile.inputs;
    bool *is_asked = wire_array(order, NULL, team_size() * sizeof *is_asked);
    if (is_asked[team_task()]) {
        Shipment shipment = {answer, .store = &task->store};
        wire_str(answer, &task->root);
        ship_inputs(&shipment, inputs);
        FOR_EACH (input, *inputs)
            wire_number(answer, identity_of(input));
        shipment_free(&shipment);
    }
    FOR_EACH (input, *inputs)
        input_free(input);
    vec_free(inputs);
    free(is_asked);
}

static bool walk_everywhere(Leader *leader, Run *run) {
    Wire order = order_new(look_at_paths);
    order_give(leader, &order);
    PathKind *kinds = mem_new(run->options->paths.len, sizeof *kinds);
    for (uint32_t task = 0; task < team_size(); task++) {
        for (size_t i = 0; i < run->options->paths.len; i++) {
            PathKind kind = (PathKind)wire_number(&leader->answers[task], 0);
            kinds[i] = MAX(kinds[i], kind);
        }
    }
    order = order_new(walk);
    wire_array(&order, kinds, run->options->paths.len * sizeof *kinds);
    free(kinds);
    order_give(leader, &order);
    return answers_first_failure(leader, &run->error, NULL) == NO_FAILURE;
}

/* Only what task 0 sees can be replaced by the output, and its list comes first. */
static void add_list(Pool *pool, uint32_t task, uint32_t site, Str *first_root) {
    Shipment shipment = {&pool->leader->answers[task], .store = &pool->leader->store};
    Inputs inputs = {0};
    Str root = {0};
    wire_str(shipment.wire, &root);
    *first_root = task ? *first_root : root;
    ship_inputs(&shipment, &inputs);
    FOR_EACH (input, inputs) {
        uint64_t identity = wire_number(shipment.wire, 0), key = str_hash(input->name, identity);
        uint64_t known = intmap_get(&pool->numbers, key);
        if (known && task && pool->files.at) {
            Location *location = &pool->files.at[known - 1].input->location;
            location->site = sites_join(location->site, site);
            input_free(input);
            continue;
        }
        input->location.site = input->location.spill ? input->location.site : site;
        input->is_target &= !task;
        vec_push(&pool->files, (File){input, .root = root});
        intmap_put(&pool->numbers, key, pool->files.len);
    }
    vec_free(&inputs);
    shipment_free(&shipment);
}

static void gather_lists(Pool *pool, Str *root) {
    Leader *leader = pool->leader;
    IntMap firsts = {0}; /* from the hash of a list, 1 + the first task that has it */
    uint32_t *sites = mem_new(team_size(), sizeof *sites);
    bool *is_asked = mem_new(team_size(), sizeof *is_asked);
    for (uint32_t task = 0; task < team_size(); task++) {
        uint64_t hash = wire_number(&leader->answers[task], 0), first = intmap_get(&firsts, hash);
        is_asked[task] = !first;
        sites[task] = site_of_task(task);
        if (first)
            sites[first - 1] = sites_join(sites[first - 1], sites[task]);
        else
            intmap_put(&firsts, hash, task + 1);
    }
    Wire order = order_new(send_list);
    wire_array(&order, is_asked, team_size() * sizeof *is_asked);
    order_give(leader, &order);
    for (uint32_t task = 0; task < team_size(); task++)
        if (is_asked[task])
            add_list(pool, task, sites[task], root);
    intmap_free(&firsts);
    free(sites);
    free(is_asked);
}

static uint32_t first_task_of(const File *file) {
    return site_tasks(file->input->location.site).at[0];
}

/* By name, with those that may be read first. */
static int compare_files(const void *a, const void *b) {
    const File *x = a, *y = b;
    int order = str_compare_natural(x->input->name, y->input->name);
    order = order ? order : ORDER(may_be_read(y->input), may_be_read(x->input));
    order = order ? order : ORDER(first_task_of(x), first_task_of(y));
    return order ? order : ORDER(x->input->argument, y->input->argument);
}

/* Whether the file has the name of the one before it, on another node. */
static bool repeats_name(const Pool *pool, const File *file) {
    return file > pool->files.at && str_eq(file->input->name, file[-1].input->name) &&
           file->input->location.site != file[-1].input->location.site;
}

static bool may_be_copy(const Pool *pool, const File *file) {
    return file < pool->files.at + pool->files.len && repeats_name(pool, file) && may_be_read(file->input) &&
           file->input->location.size == file[-1].input->location.size &&
           !strcmp(file->input->location.path, file[-1].input->location.path);
}

static bool is_compared(const Pool *pool, const File *file) {
    return may_be_copy(pool, file) || may_be_copy(pool, file + 1);
}

static bool is_copy(const Pool *pool, const File *file) {
    return may_be_copy(pool, file) && file->digest == file[-1].digest;
}

/* A file that cannot be read gets a digest of its own, and its error comes later. */
static void digest_files(Task *task, Wire *order, Wire *answer) {
    Buf block = {0};
    (void)task;
    for (uint64_t reader = 0; (reader = wire_number(order, 0)) != ANY_TASK;) {
        Location file = {.size = wire_number(order, 0)};
        wire_text(order, &file.path);
        uint64_t length = wire_number(order, 0), digest = 0;
        int fd = -1;
        for (uint64_t at = 0; reader == team_task() && at < length; at += HASHED_BLOCK, block.len = 0)
            digest = location_read(&file, &fd, at, MIN(file.size - at, HASHED_BLOCK), &block, &(Error){0})
                         ? str_hash(buf_str(&block), digest)
                         : reader;
        if (fd >= 0)
            close(fd);
        if (reader == team_task())
            wire_number(answer, digest);
    }
    buf_free(&block);
}

/* Of what is unlikely to be a profile, such as a checkpoint, the start is enough. */
static void find_digests(Pool *pool) {
    Wire order = order_new(digest_files);
    VEC_EACH (file, pool->files) {
        if (!is_compared(pool, file))
            continue;
        Location *location = &file->input->location;
        wire_number(&order, first_task_of(file));
        wire_number(&order, location->size);
        wire_text(&order, &location->path);
        wire_number(&order, is_named_like_data(file->input) ? location->size : MIN(location->size, HASHED_BLOCK));
    }
    wire_number(&order, ANY_TASK);
    order_give(pool->leader, &order);
    VEC_EACH (file, pool->files)
        if (is_compared(pool, file))
            file->digest = wire_number(&pool->leader->answers[first_task_of(file)], 0);
}

static bool clashes(const Pool *pool, const File *file) {
    return repeats_name(pool, file) && may_be_read(file->input) && is_named_like_data(file->input);
}

/* Whether profiles of one name differ. If none do, they were copied to each node, and each is one file. */
static bool names_clash(Pool *pool) {
    VEC_EACH (file, pool->files)
        if (clashes(pool, file) && !may_be_copy(pool, file))
            return true;
    find_digests(pool);
    VEC_EACH (file, pool->files)
        if (clashes(pool, file) && !is_copy(pool, file))
            return true;
    return false;
}

static Str joined(Pool *pool, Str first, Str second) {
    Buf text = {0};
    buf_add_str(&text, first);
    buf_add_str(&text, second);
    Str both = arena_copy(&pool->profile->arena, buf_str(&text));
    buf_free(&text);
    return both;
}

/* A relative PATH leads to one folder for all, though tasks may start in different places. */
static void move_to_root(Pool *pool, File *file, Str root) {
    Input *input = file->input;
    if (root.len && file->root.len && !str_eq(root, file->root) &&
        str_eq(path_base(str_head(root, root.len - 1)), path_base(str_head(file->root, file->root.len - 1))) &&
        str_eq(str_head(input->absolute, MIN(input->absolute.len, file->root.len)), file->root)) {
        input->absolute = joined(pool, root, str_from(input->absolute, file->root.len));
        file->root = root;
    }
}

static bool is_on_some_nodes(const File *file) {
    return !file->input->location.is_piped && site_tasks(file->input->location.site).len < team_size();
}

/* A folder gets the name of its node, and also the number of its first task where one node has several. */
static void put_in_folders(Pool *pool, const Run *run) {
    const Leader *leader = pool->leader;
    uint32_t *folders = mem_new(names_count(&leader->hosts), sizeof *folders);
    IntSet firsts = {0};
    Buf folder = {0};
    VEC_EACH (file, pool->files)
        if (is_on_some_nodes(file) && intset_add(&firsts, first_task_of(file)))
            folders[leader->host_of.at[first_task_of(file)]]++;
    VEC_EACH (file, pool->files) {
        Input *input = file->input;
        uint32_t task = first_task_of(file), host = leader->host_of.at[task];
        if (!is_on_some_nodes(file))
            continue;
        folder.len = 0;
        buf_printf(&folder, folders[host] > 1 ? "%s-task%u/" : "%s/", names_get(&leader->hosts, host).at, task);
        input->name = joined(pool, buf_str(&folder), input->name);
        input->absolute = joined(pool, file->root, input->name);
        if (may_be_read(input) && !(input->named && run->settings.is_baseline))
            input_skip(input, reason_to_leave_out(run, input->name.at, input->location.path), false);
    }
    buf_free(&folder);
    intmap_free(&firsts);
    free(folders);
}

/* An index may list a file, or a glob, that only other nodes have, and they may have compressed it. */
static bool is_missed_in_vain(const Pool *pool, const Input *missed) {
    Buf name = {0};
    bool is_found = false;
    for (size_t i = 0; missed->facts.is_unread && !is_found && i < pool->files.len; i++) {
        const Input *other = pool->files.at[i].input;
        name.len = 0;
        buf_add_str(&name, without_compression(other->name));
        is_found = !other->facts.is_unread && (str_eq(missed->name, buf_str(&name)) ||
                                               !fnmatch(missed->name.at, buf_text(&name), FNM_PATHNAME | FNM_PERIOD));
    }
    buf_free(&name);
    return is_found;
}

static void learn_sites(Task *task, Wire *order, Wire *answer) {
    (void)task, (void)answer;
    sites_wire(order);
}

bool tasks_find_files(Run *run, Profile *profile, Str *root) {
    Leader *leader = leader_of(run);
    if (!tasks_open_merge(leader, run, profile) || !walk_everywhere(leader, run))
        return false;
    Pool pool = {leader, .profile = profile};
    gather_lists(&pool, root);
    vec_sort(&pool.files, compare_files);
    leader->names_nodes = names_clash(&pool);
    VEC_EACH (file, pool.files)
        move_to_root(&pool, file, *root);
    if (leader->names_nodes)
        put_in_folders(&pool, run);
    Inputs dropped = {0};
    for (size_t i = pool.files.len; i-- > 0;) {
        File *file = &pool.files.at[i];
        bool is_same = !leader->names_nodes && is_copy(&pool, file);
        if (is_same)
            file[-1].input->location.site = sites_join(file[-1].input->location.site, file->input->location.site);
        /* A link, or an index, in a common folder may lead to a file that only one node has. */
        bool is_stand_in = !leader->names_nodes && !may_be_read(file->input) &&
                           (repeats_name(&pool, file) || is_missed_in_vain(&pool, file->input));
        vec_push(is_same || is_stand_in ? &dropped : &profile->inputs, file->input);
    }
    FOR_EACH (input, dropped)
        input_free(input);
    vec_free(&dropped);
    FOR_EACH (input, profile->inputs)
        if (!leader->names_nodes)
            far_files_list(input->location.path, input->location.site);
    vec_free(&pool.files);
    intmap_free(&pool.numbers);
    Wire order = order_new(learn_sites);
    sites_wire(&order);
    order_give(leader, &order);
    return profile->inputs.len <= MAX_FILES || fail(&run->error, TOO_MANY_FILES);
}

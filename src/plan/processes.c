#include "model/container.h"
#include "plan/planner.h"
#include "plan/steps.h"

#define MOST_OPEN_RUNS 64

/* The files whose names say that they belong together. */
typedef struct {
    Process *first;
    const Agents *agents;
    int64_t first_pid;
    uint32_t pids; /* how many it has, each with a first run */
} Bundle;

typedef struct {
    Plan *plan;
    Processes *processes;
    Names folders, bundle_keys;
    Names pid_keys; /* of each bundle's pids after its first */
    VEC(Bundle) bundles;
    Processes by_pid_key;
    Buf key;
} Grouping;

static void add_to_key(Buf *key, Str text) {
    buf_add_str(key, text);
    buf_add_char(key, 0);
}

static bool is_pytorch(const Part *part) {
    return !part->layout && part->facts.tables && !part->input->facts.trace->from_rocprof &&
           !part->input->facts.rocmerge_wrote && !part->plan.same_process &&
           !(part_recording(part) == AS_PERFETTO && part_file_name(part).kind.len);
}

static Bundle *bundle_of(Grouping *grouping, const Part *part) {
    Buf *key = &grouping->key;
    key->len = 0;
    part = part->plan.same_process ? part->plan.same_process : part;
    /* The first byte keeps the three kinds of key apart. */
    if (part->input->facts.rocmerge_wrote) {
        buf_add_char(key, 'm');
        buf_add(key, (int64_t[]){part->facts.rare->recorded_source, part->facts.recorded.rank}, 2 * sizeof(int64_t));
        add_to_key(key, part->facts.recorded.host);
    } else if (is_pytorch(part) && part->plan.who.pid >= 0 && (part->plan.who.rank >= 0 || part->plan.who.host.len)) {
        /* One process's traces may lie in several folders, under any names. */
        buf_add_char(key, 't');
        buf_add(key, &part->plan.who.rank, sizeof part->plan.who.rank);
        add_to_key(key, part->plan.who.rank < 0 ? part->plan.who.host : STR(""));
    } else {
        uint32_t folder = names_add(&grouping->folders, path_folder(part->input->absolute));
        buf_add_char(key, 'f');
        buf_add(key, &folder, sizeof folder);
        add_to_key(key, part_file_name(part).stem);
        add_to_key(key, part->facts.rare->guid);
        buf_add(key, (uint64_t[]){input_process_number(part->input), part->plan.other_run ? part_recording(part) : 0},
                2 * sizeof(uint64_t));
    }
    uint32_t number = names_add(&grouping->bundle_keys, buf_str(key));
    if (number == grouping->bundles.len)
        vec_push(&grouping->bundles, (Bundle){0});
    return &grouping->bundles.at[number];
}

static Process *new_process(Grouping *grouping, uint32_t bundle) {
    Process *process = arena_new(&grouping->plan->scratch, 1, sizeof *process);
    process->bundle = bundle;
    vec_push(grouping->processes, process);
    return process;
}

/* Whether one process could not have written both. */
static bool clash(const Part *a, const Part *b) {
    if (part_is_merged_member(a) && part_is_merged_member(b) &&
        a->input->facts.member->process == b->input->facts.member->process)
        return false;
    if (a->input->facts.rocmerge_wrote)
        return (a->facts.rare->carried && b->facts.rare->carried) ||
               ((a->facts.tables & b->facts.tables) && a->plan.is_capture == b->plan.is_capture &&
                !parts_have_other_steps(a, b));
    return a->layout && b->layout && part_recording(a) == part_recording(b) &&
           layout_is_long(a->layout) == layout_is_long(b->layout) &&
           layout_is_nameless(a->layout) == layout_is_nameless(b->layout) &&
           (a->facts.tables & b->facts.tables & TABLE_BIT(TABLE_DISPATCHES)) && a->layout->route == b->layout->route;
}

static bool admits(const Process *process, const Part *part) {
    if (is_pytorch(part))
        return !process->traces || trace_series_admits(process->traces, part);
    FOR_EACH (other, process->parts)
        if (clash(other, part))
            return false;
    return true;
}

/* Adds the part to the first of this pid's runs that could have written it, or else to a new one. Only the latest runs
 * are tried, since there may be thousands. */
static void add_to_run(Grouping *grouping, Process *first, Part *part) {
    Process *process = first->oldest_open ? first->oldest_open : first, *oldest = process;
    size_t tried = 0;
    for (; !admits(process, part); process = process->next_run, tried++)
        if (!process->next_run)
            process->next_run = new_process(grouping, first->bundle);
    first->oldest_open = tried < MOST_OPEN_RUNS ? oldest : oldest->next_run;
    vec_push(&process->parts, part);
    if (is_pytorch(part) && !process->traces)
        process->traces = arena_new(&grouping->plan->scratch, 1, sizeof(TraceSeries));
    if (is_pytorch(part))
        trace_series_add(process->traces, part);
}

static Process *process_with_pid(Grouping *grouping, Bundle *bundle, int64_t pid, bool create) {
    uint32_t bundle_number = (uint32_t)(bundle - grouping->bundles.at);
    if (create && !bundle->pids)
        *bundle = (Bundle){new_process(grouping, bundle_number), bundle->agents, pid, 1};
    if (bundle->pids && bundle->first_pid == pid)
        return bundle->first;
    int64_t key[] = {bundle_number, pid};
    uint32_t number =
        create ? names_add(&grouping->pid_keys, BYTES_OF(key)) : names_find(&grouping->pid_keys, BYTES_OF(key));
    if (create && number == grouping->by_pid_key.len) {
        vec_push(&grouping->by_pid_key, new_process(grouping, bundle_number));
        bundle->pids++;
    }
    return number == NOT_FOUND ? NULL : grouping->by_pid_key.at[number];
}

/* A part that records no pid belongs with the only pid of its bundle, or with the one that its name or thread gives. */
static Process *process_for(Grouping *grouping, Bundle *bundle, const Part *part) {
    if (part->facts.recorded.pid >= 0 || part->input->facts.rocmerge_wrote)
        return process_with_pid(grouping, bundle, part->facts.recorded.pid, true);
    if (bundle->pids == 1 || (bundle->pids && !(part->facts.tables & TIMED_TABLES)))
        return bundle->first;
    Process *process = process_with_pid(grouping, bundle, file_name_parse(part->file).pid, false);
    process = process ? process : process_with_pid(grouping, bundle, part->facts.first_tid, false);
    return process ? process : process_with_pid(grouping, bundle, -1, true);
}

static int compare_parts(const void *a, const void *b) {
    return ORDER((*(Part *const *)a)->plan.number, (*(Part *const *)b)->plan.number);
}

static uint64_t pass_and_pid(const Part *part, Str pass, int64_t pid) {
    return str_hash(path_folder(part->input->absolute), str_hash(pass, (uint64_t)pid));
}

/* A workload's file of markers holds all processes of a pass. Each goes with the files that have its pid in their name.
 */
static void link_markers(Plan *plan) {
    IntMap named = {0};
    FOR_EACH (part, plan->parts) {
        const FileName *name = part->input->facts.name;
        if (name && name->pass.len && !part->plan.duplicates)
            intmap_put(&named, pass_and_pid(part, name->pass, name->pid), 1 + part->plan.number);
    }
    for (size_t i = 0; named.count && i < plan->parts.len; i++) {
        Part *part = plan->parts.at[i];
        uint64_t found = intmap_get(&named, pass_and_pid(part, part_file_name(part).pass, part->facts.recorded.pid));
        const Part *other = found ? plan->parts.at[found - 1] : NULL;
        if (other && !part->plan.same_process)
            part->planning.same_process = other->plan.same_process ? other->plan.same_process : other;
    }
    intmap_free(&named);
}

typedef struct {
    Plan *plan;
    const Processes *processes;
    Error *error;
    bool failed;
} Identifying;

static void identify(void *context, size_t index, unsigned worker) {
    (void)worker;
    Identifying *self = context;
    Process *process = self->processes->at[index];
    vec_sort(&process->parts, compare_parts);
    process->place = part_place(self->plan, process->parts.at[0]);
    if (!self->failed && !process_identify(self->plan, process, self->error))
        self->failed = true;
}

bool processes_build(Plan *plan, Processes *processes, Error *error) {
    Grouping grouping = {.plan = plan, .processes = processes};
    recordings_link(plan);
    link_markers(plan);
    for (int without_pid = 0; without_pid < 2; without_pid++) {
        FOR_EACH (part, plan->parts) {
            if (part->plan.duplicates || (part->facts.recorded.pid < 0) != without_pid)
                continue;
            if (is_pytorch(part))
                part->planning.who = part_identity(plan, part);
            Bundle *bundle = bundle_of(&grouping, part);
            add_to_run(&grouping, process_for(&grouping, bundle, part), part);
            if (part->facts.rare->agents.len && !bundle->agents &&
                (!part->input->facts.rocmerge_wrote || part_is_merged_member(part)))
                bundle->agents = &part->facts.rare->agents;
        }
    }
    FOR_EACH (process, *processes)
        process->agents = grouping.bundles.len ? grouping.bundles.at[process->bundle].agents : NULL;
    Identifying identifying = {plan, processes, .error = error};
    bool is_shared_out = processes->len > 256 && !plan->settings->options->sources && !plan->settings->has_rank_from;
    parallel_for(is_shared_out ? plan->settings->threads : 1, processes->len, identify, &identifying);
    FOR_EACH (process, *processes)
        recordings_choose(process);
    bool ok = !identifying.failed;
    if (ok)
        attachments_fold(processes);
    names_free(&grouping.folders);
    names_free(&grouping.bundle_keys);
    names_free(&grouping.pid_keys);
    vec_free(&grouping.bundles);
    vec_free(&grouping.by_pid_key);
    buf_free(&grouping.key);
    return ok;
}

bool sources_hold(const Plan *plan) {
    bool holds = true;
    FOR_EACH (source, plan->sources) {
        TraceSeries series = {0};
        for (size_t i = 0; holds && source->parts.len > 1 && i < source->parts.len; i++) {
            const Part *part = source->parts.at[i];
            holds = !is_pytorch(part) || trace_series_admits(&series, part);
            if (is_pytorch(part))
                trace_series_add(&series, part);
        }
        trace_series_free(&series);
    }
    return holds;
}

void processes_free(Processes *processes) {
    FOR_EACH (process, *processes) {
        vec_free(&process->parts);
        if (process->traces)
            trace_series_free(process->traces);
    }
    vec_free(processes);
}

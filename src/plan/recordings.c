/* rocprofv3 can write one process in several formats at once. These recordings are matched up, so that its records
 * count once. */
#include "model/container.h"
#include "model/reader.h"
#include "plan/steps.h"

Recording part_recording(const Part *part) {
    const Input *input = part->input;
    if (input->facts.member && !input->facts.rocmerge_wrote)
        return input->facts.container->is_database ? AS_ROCPD : AS_JSON;
    if (input->facts.rocmerge_wrote || !part->facts.tables)
        return AS_OTHER;
    if (part->layout)
        return AS_CSV;
    return input->facts.reader && input->facts.reader->prefers_dispatches ? AS_PERFETTO : AS_OTHER;
}

FileName part_file_name(const Part *part) {
    FileName name = part->input->facts.name ? *part->input->facts.name : file_name_parse(part->file);
    bool is_results = part_recording(part) == AS_PERFETTO && str_strip_suffix(&name.stem, "_results");
    if ((part->input->facts.member && !part_is_merged_member(part)) || is_results) {
        if (!is_results)
            str_strip_suffix(&name.stem, "_results");
        name.kind = STR("results");
        name.pid_is_certain = name.in_host_folder = parse_digits(name.stem, &name.pid);
    }
    return name;
}

/* The parts of one format whose names say that they belong together. */
typedef struct {
    const Part *first, *same_process;
    Tally tally, kernels; /* of all its parts, and of those that hold dispatches */
    int64_t pid;          /* or -1 */
    TableSet tables;
    uint32_t home; /* numbers its folder and name, which one process's formats share */
} Group;

typedef struct {
    Names homes, guids;
    IntMap group_numbers, anchors; /* to 1 + a group's or a part's number */
    Parts by_guid;
    VEC(Group) groups;
    Buf key;
} Linking;

static uint64_t group_key(uint32_t home, Recording recording) {
    return (uint64_t)home * (AS_OTHER + 1) + recording;
}

static Group *group_of(Linking *linking, const Part *part) {
    uint64_t process = input_process_number(part->input);
    Buf *key = &linking->key;
    key->len = 0;
    buf_add(key, &process, sizeof process);
    buf_printf(key, "%.*s/%.*s/%.*s", STR_ARG(path_folder(part->input->absolute)), STR_ARG(part_file_name(part).stem),
               STR_ARG(part->facts.rare->guid));
    uint32_t home = names_add(&linking->homes, buf_str(key));
    /* `rocpd convert` writes all processes into one trace, and each is a group of its own. */
    bool is_one_of_several = !part->layout && part->input->parts.len > 1;
    if (is_one_of_several) {
        buf_add_str(key, part->key);
        home = names_add(&linking->homes, buf_str(key));
    }
    uint64_t id = group_key(home, part_recording(part));
    if (!intmap_get(&linking->group_numbers, id)) {
        vec_push(&linking->groups, (Group){.first = part, .pid = -1, .home = home});
        intmap_put(&linking->group_numbers, id, linking->groups.len);
    }
    return &linking->groups.at[intmap_get(&linking->group_numbers, id) - 1];
}

static bool may_be_one_process(Plan *plan, const Part *a, const Part *b) {
    Identity x = part_identity(plan, a), y = part_identity(plan, b);
    return (x.pid < 0 || y.pid < 0 || x.pid == y.pid) && (x.rank < 0 || y.rank < 0 || x.rank == y.rank) &&
           (!a->facts.recorded.host.len || !b->facts.recorded.host.len ||
            str_eq(a->facts.recorded.host, b->facts.recorded.host)) &&
           str_eq(part_place(plan, a).label, part_place(plan, b).label);
}

#define ANY_PID (-2)
#define ANCHORS 4

/* Numbers that two recordings of one process have in common, and others do not: the first record's hash, and some
 * nanoseconds. A trace orders and spells its records otherwise, so only the latter serve there. 0 is none. */
static void find_anchors(const Part *part, uint64_t anchors[ANCHORS]) {
    const Tally *tally = PART_TALLY(part);
    bool is_whole = part->input->totals.fully_read && tally->timed && tally->first > 0;
    anchors[0] = part->layout && part->facts.first_time > 0 ? part->facts.first_hash : 0;
    anchors[1] = is_whole ? (uint64_t)tally->first : 0;
    anchors[2] = is_whole ? (uint64_t)tally->last : 0;
    anchors[3] = is_whole ? (uint64_t)tally->last_gpu_work : 0;
}

static const Part *find_by_anchor(Plan *plan, const Linking *linking, const Part *part, uint64_t anchor, int64_t pid) {
    uint64_t found = anchor ? intmap_get(&linking->anchors, hash_mix(anchor, (uint64_t)pid)) : 0;
    const Part *other = found ? plan->parts.at[found - 1] : NULL;
    return other && part_recording(other) < part_recording(part) && may_be_one_process(plan, part, other) ? other
                                                                                                          : NULL;
}

/* A part in a better format that has this one's guid, as 'rocpd convert' writes it, or shares an anchor with it. */
static const Part *find_same_process(Plan *plan, Linking *linking, Part *part, int64_t pid) {
    Str guid = part->input->facts.member ? part->input->facts.member->process->guid : part->facts.rare->guid;
    if (guid.len && part->input->facts.member && names_add_new(&linking->guids, guid))
        vec_push(&linking->by_guid, part);
    uint32_t number = guid.len && !part->input->facts.member ? names_find(&linking->guids, guid) : NOT_FOUND;
    const Part *found = number < linking->by_guid.len ? linking->by_guid.at[number] : NULL;
    uint64_t anchors[ANCHORS];
    find_anchors(part, anchors);
    for (size_t i = 0; i < ANCHORS; i++) {
        if (!found && (!part->layout || i == 0))
            found = find_by_anchor(plan, linking, part, anchors[i], pid < 0 ? ANY_PID : pid);
        if (!found && !part->layout)
            found = find_by_anchor(plan, linking, part, anchors[i], -1);
        uint64_t keys[] = {hash_mix(anchors[i], (uint64_t)pid), hash_mix(anchors[i], (uint64_t)ANY_PID)};
        for (size_t k = 0; anchors[i] && k < COUNT_OF(keys); k++)
            if (!intmap_get(&linking->anchors, keys[k]))
                intmap_put(&linking->anchors, keys[k], 1 + part->plan.number);
    }
    return found;
}

/* The group of the same name in the best format, which may be itself. */
static const Group *best_at_home(const Linking *linking, const Group *group) {
    uint64_t found = 0;
    for (Recording recording = 0; !found; recording++)
        found = intmap_get(&linking->group_numbers, group_key(group->home, recording));
    return &linking->groups.at[found - 1];
}

/* A rerun under the same name leaves the files of the formats that it did not write. So does one of two processes that
 * were given the same name. */
static bool is_other_run(const Group *group, const Group *best) {
    const Tally *x = &group->kernels, *y = &best->kernels;
    if (x->timed && y->timed && x->first != y->first && x->last != y->last)
        return true;
    return (group->pid >= 0 && best->pid >= 0 && group->pid != best->pid) ||
           ((group->tables & best->tables & TIMED_TABLES) && group->tally.timed && best->tally.timed &&
            (group->tally.last < best->tally.first || best->tally.last < group->tally.first));
}

static bool is_recording(const Part *part) {
    return !part->plan.duplicates && part_recording(part) != AS_OTHER;
}

static void total_groups(Plan *plan, Linking *linking) {
    FOR_EACH (part, plan->parts) {
        if (!is_recording(part))
            continue;
        Group *group = group_of(linking, part);
        group->tables |= part->facts.tables;
        group->pid = MAX(group->pid, part->facts.recorded.pid);
        tally_add(&group->tally, PART_TALLY(part));
        if (part->layout && part->input->totals.fully_read && part->facts.tables == TABLE_BIT(TABLE_DISPATCHES))
            tally_add(&group->kernels, PART_TALLY(part));
    }
}

static void link_groups(Plan *plan, Linking *linking, Recording recording) {
    FOR_EACH (part, plan->parts) {
        if (!is_recording(part) || part_recording(part) != recording)
            continue;
        Group *group = group_of(linking, part);
        const Part *found = find_same_process(plan, linking, part,
                                              part->facts.recorded.pid < 0 ? group->pid : part->facts.recorded.pid);
        const Group *theirs = found && !group->same_process ? group_of(linking, found) : NULL;
        if (theirs)
            group->same_process = theirs->same_process ? theirs->same_process : theirs->first;
    }
}

/* Nothing in a trace's first records tells whether tables hold them too. So where a trace and some tables could be of
 * one process, both are read in full. */
static void scan_rivals_of_traces(const Plan *plan, Linking *linking) {
    IntSet pids[2] = {{0}}; /* of tables, and of traces */
    VEC_EACH (group, linking->groups)
        if (group->tables & TIMED_TABLES)
            intset_add(&pids[!group->first->layout], group->pid);
    FOR_EACH (part, plan->parts) {
        const IntSet *others = &pids[part->layout != NULL];
        int64_t pid = others->count && is_recording(part) ? group_of(linking, part)->pid : ANY_PID;
        part->input->planning.needs_full_scan |=
            pid != ANY_PID && (pid < 0 || intset_has(others, pid) || intset_has(others, -1));
    }
    intmap_free(&pids[0]);
    intmap_free(&pids[1]);
}

void recordings_link(Plan *plan) {
    bool any = false;
    FOR_EACH (part, plan->parts) {
        part->planning.same_process = NULL;
        part->planning.other_run = false;
        part->planning.superseded = 0;
        any |= part->input->facts.member || (!part->layout && part_recording(part) == AS_PERFETTO);
    }
    if (!any)
        return;
    Linking linking = {0};
    total_groups(plan, &linking);
    scan_rivals_of_traces(plan, &linking);
    for (Recording recording = 0; recording < AS_OTHER; recording++)
        link_groups(plan, &linking, recording);
    IntSet contested = {0};
    VEC_EACH (group, linking.groups)
        if (best_at_home(&linking, group) != group)
            intset_add(&contested, group->home);
    FOR_EACH (part, plan->parts) {
        if (!is_recording(part))
            continue;
        const Group *group = group_of(&linking, part), *best = best_at_home(&linking, group);
        part->input->planning.needs_full_scan |= intset_has(&contested, group->home);
        part->planning.other_run = !group->same_process && is_other_run(group, best);
        part->planning.same_process = group->same_process    ? group->same_process
                                      : part->plan.other_run ? NULL
                                                             : best->same_process;
    }
    intmap_free(&contested);
    names_free(&linking.homes);
    names_free(&linking.guids);
    intmap_free(&linking.group_numbers);
    intmap_free(&linking.anchors);
    vec_free(&linking.by_guid);
    vec_free(&linking.groups);
    buf_free(&linking.key);
}

/* Counters are told from the kernel trace, though both are dispatches. */
static bool holds(const Part *part, Table table) {
    if (!part->layout || part_recording(part) > AS_CSV)
        return false;
    return layout_is_long(part->layout) ? table == TABLE_COUNTERS : (part->facts.tables & TABLE_BIT(table)) != 0;
}

/* Returns whether any format has the table. */
static bool choose_for(Process *process, Table table) {
    Table counted = table == TABLE_COUNTERS ? TABLE_DISPATCHES : table;
    uint64_t records[AS_CSV + 1] = {0};
    FOR_EACH (part, process->parts)
        if (holds(part, table))
            records[part_recording(part)] += part_tally(part).records[counted];
    /* CSV wins a tie for these two tables, since only it has all their columns. */
    Recording best = table == TABLE_AGENTS || table == TABLE_SAMPLES ? AS_CSV : AS_ROCPD;
    int formats = 0;
    for (Recording recording = 0; recording <= AS_CSV; recording++) {
        formats += records[recording] > 0;
        best = records[recording] > records[best] ? recording : best;
    }
    FOR_EACH (part, process->parts) {
        if (formats < 2 || !holds(part, table))
            continue;
        part->input->planning.needs_full_scan = true;
        if (part_recording(part) != best)
            part->planning.superseded |= (uint16_t)TABLE_BIT(counted);
    }
    return formats > 0;
}

void recordings_choose(Process *process) {
    TableSet timed = 0;
    for (Table table = 0; table < TABLE_COUNT && process->parts.len > 1; table++)
        timed |= choose_for(process, table) && table < TABLE_AGENTS ? TABLE_BIT(table) : 0;
    TableSet all = 0;
    FOR_EACH (part, process->parts)
        all |= part->facts.tables;
    size_t kept = 0;
    FOR_EACH (part, process->parts) {
        /* A Perfetto trace is taken whole or not at all. It is kept only if the other formats have nothing but kernels,
         * which selections.c then counts once. */
        bool has_more = part_tally(part).event_tables & ~timed & ~TABLE_BIT(TABLE_EVENTS);
        if (timed && part_recording(part) == AS_PERFETTO) {
            part->input->planning.needs_full_scan = true;
            part->planning.superseded =
                has_more && timed == TABLE_BIT(TABLE_DISPATCHES) ? 0 : (uint16_t)part->facts.tables;
        }
        part->planning.loses_records = part->plan.superseded && has_more;
        if (part->plan.loses_records)
            part->planning.left_out = "other formats give only some of its records; name it alone to read all";
        else if (part->plan.superseded)
            part->planning.left_out =
                all == TABLE_BIT(TABLE_AGENTS) ? ONLY_AGENTS : "the same records are read from another format";
        if (!part->plan.superseded || part->plan.superseded != part->facts.tables)
            process->parts.at[kept++] = part;
        /* Only the JSON has the agents' uuids. */
        if (part->facts.rare->agents.len && part_recording(part) == AS_JSON)
            process->agents = &part->facts.rare->agents;
    }
    process->parts.len = kept;
}

/* rocprofv3 can write one process in several formats at once. These recordings are matched up, so that its records
 * count once. */
#include "model/container.h"
#include "plan/steps.h"

Recording part_recording(const Part *part) {
    const Input *input = part->input;
    if (input->facts.member)
        return input->facts.container->is_database ? AS_ROCPD : AS_JSON;
    if (input->facts.rocmerge_wrote || !part->facts.tables)
        return AS_OTHER;
    if (part->layout)
        return AS_CSV;
    FileName name = file_name_parse(part->file);
    return name.is_perfetto && str_strip_suffix(&name.stem, "_results") ? AS_PERFETTO : AS_OTHER;
}

FileName part_file_name(const Part *part) {
    FileName name = file_name_parse(part->file);
    if (part->input->facts.member || (name.is_perfetto && part_recording(part) == AS_PERFETTO)) {
        str_strip_suffix(&name.stem, "_results");
        name.kind = STR("results");
        name.pid_is_certain = name.in_host_folder = parse_digits(name.stem, &name.pid);
    }
    return name;
}

/* The parts of one format whose names say that they belong together. */
typedef struct {
    const Part *first, *same_process;
    Tally tally;
    TableSet tables;
    uint32_t home; /* numbers its folder and name, which one process's formats share */
} Group;

typedef struct {
    Names homes, guids;
    IntMap group_numbers, starts; /* to 1 + a group's or a part's number */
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
               STR_ARG(part->facts.guid));
    uint32_t home = names_add(&linking->homes, buf_str(key));
    uint64_t id = group_key(home, part_recording(part));
    if (!intmap_get(&linking->group_numbers, id)) {
        vec_push(&linking->groups, (Group){.first = part, .home = home});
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

/* A part in a better format that has this one's guid, as 'rocpd convert' writes it, or starts with the same record. */
static const Part *find_same_process(Plan *plan, Linking *linking, Part *part) {
    Str guid = part->input->facts.member ? part->input->facts.member->process->guid : part->facts.guid;
    if (guid.len && part->input->facts.member && names_add_new(&linking->guids, guid))
        vec_push(&linking->by_guid, part);
    uint32_t number = guid.len && !part->input->facts.member ? names_find(&linking->guids, guid) : NOT_FOUND;
    if (number < linking->by_guid.len)
        return linking->by_guid.at[number];
    if (part->facts.first_time <= 0)
        return NULL;
    /* Perfetto records hash differently, so match them by first timestamp. */
    uint64_t start = (uint64_t)part->facts.first_time,
             found = intmap_get(&linking->starts, part->layout ? part->facts.first_hash : start);
    if (!intmap_get(&linking->starts, start))
        intmap_put(&linking->starts, start, 1 + part->plan.number);
    if (!found) {
        intmap_put(&linking->starts, part->facts.first_hash, 1 + part->plan.number);
        return NULL;
    }
    const Part *other = plan->parts.at[found - 1];
    return part_recording(other) < part_recording(part) && may_be_one_process(plan, part, other) ? other : NULL;
}

/* The group of the same name in the best format, which may be itself. */
static const Group *best_at_home(const Linking *linking, const Group *group) {
    uint64_t found = 0;
    for (Recording recording = 0; !found; recording++)
        found = intmap_get(&linking->group_numbers, group_key(group->home, recording));
    return &linking->groups.at[found - 1];
}

/* A rerun under the same name leaves the files of the formats that it did not write. */
static bool is_other_run(const Group *group, const Group *best) {
    return (group->tables & best->tables & TIMED_TABLES) && group->tally.timed && best->tally.timed &&
           (group->tally.last < best->tally.first || best->tally.last < group->tally.first);
}

static bool is_recording(const Part *part) {
    return !part->plan.duplicates && part_recording(part) != AS_OTHER;
}

static void gather(Plan *plan, Linking *linking, Recording recording) {
    FOR_EACH (part, plan->parts) {
        if (!is_recording(part) || part_recording(part) != recording)
            continue;
        const Part *same_process = find_same_process(plan, linking, part);
        const Group *theirs = same_process ? group_of(linking, same_process) : NULL;
        same_process = !theirs ? NULL : theirs->same_process ? theirs->same_process : theirs->first;
        Group *group = group_of(linking, part);
        group->same_process = group->same_process ? group->same_process : same_process;
        group->tables |= part->facts.tables;
        tally_add(&group->tally, &part->totals.tally);
    }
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
    for (Recording recording = 0; recording < AS_OTHER; recording++)
        gather(plan, &linking, recording);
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
    intmap_free(&linking.starts);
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
            records[part_recording(part)] += part->totals.tally.records[counted];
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
        part->planning.superseded |= part_recording(part) == best ? 0 : TABLE_BIT(counted);
    }
    return formats > 0;
}

void recordings_choose(Process *process) {
    TableSet timed = 0;
    for (Table table = 0; table < TABLE_COUNT && process->parts.len > 1; table++)
        timed |= choose_for(process, table) && table < TABLE_AGENTS ? TABLE_BIT(table) : 0;
    size_t kept = 0;
    FOR_EACH (part, process->parts) {
        /* A Perfetto trace is taken whole or not at all. It is kept only if the other formats have nothing but kernels,
         * which selections.c then counts once. */
        bool has_more = part->totals.tally.event_tables & ~timed & ~TABLE_BIT(TABLE_EVENTS);
        if (timed && part_recording(part) == AS_PERFETTO) {
            part->input->planning.needs_full_scan = true;
            part->planning.superseded = has_more && timed == TABLE_BIT(TABLE_DISPATCHES) ? 0 : part->facts.tables;
        }
        part->planning.loses_records = part->plan.superseded && has_more;
        if (part->plan.loses_records)
            part->planning.left_out = "other formats give only some of its records; name it alone to read all";
        else if (part->plan.superseded)
            part->planning.left_out = "the same records are read from another format";
        if (!part->plan.superseded || part->plan.superseded != part->facts.tables)
            process->parts.at[kept++] = part;
        /* Only the JSON has the agents' uuids. */
        if (part->facts.agents.len && part_recording(part) == AS_JSON)
            process->agents = &part->facts.agents;
    }
    process->parts.len = kept;
}

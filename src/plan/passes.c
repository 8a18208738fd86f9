/* Tells which pass each process ran in, and makes one source of a process and its partners in the other passes. */
#include "io/unpacker.h"
#include "plan/pairing.h"
#include "syntax/csv_line.h"

#include <stdio.h>

static uint64_t counter_hash(const Process *process) {
    uint64_t sum = 0;
    FOR_EACH (part, process->parts)
        sum += part_counter_hash(part);
    return sum;
}

static Member new_member(Process *process) {
    Member member = {.process = process,
                     .family = process->place.family,
                     .label = process->place.label,
                     .counts = counter_hash(process) != 0,
                     .derived = process->place.in_workload && str_is(process->place.label, "pmc_perf")};
    FOR_EACH (part, process->parts)
        member.timed |= (part->facts.tables & TABLE_BIT(TABLE_DISPATCHES)) && part->facts.first_time != NO_TIME;
    /* In a workload, the passes that pmc_perf.csv is joined from come first, and that file last. */
    if (process->place.in_workload)
        member.order = member.derived ? 2 : !str_starts(member.label, "pmc_perf");
    return member;
}

/* A label that no earlier pass has. */
static Str unique_label(Plan *plan, Names *taken, Str wanted) {
    Buf label = {0};
    buf_add_str(&label, wanted);
    if (!wanted.len || names_find(taken, wanted) != NOT_FOUND) {
        label.len = 0;
        buf_printf(&label, "pass_%u", names_count(taken) + 1);
    }
    while (!names_add_new(taken, buf_str(&label)))
        buf_add_char(&label, '_');
    Str kept = arena_copy(&plan->arena, buf_str(&label));
    buf_free(&label);
    return kept;
}

static uint32_t argument_of(const Member *member) {
    return member->process->parts.at[0]->input->argument;
}

/* Whether the layout shows several passes within each PATH. */
static bool layout_shows_passes(const Plan *plan, const Members *members) {
    size_t count = plan->settings->options->paths.len;
    Str *first = mem_new(count, sizeof *first);
    bool *several = mem_new(count, sizeof *several), shows = true;
    VEC_EACH (member, *members) {
        Str *seen = &first[argument_of(member)];
        several[argument_of(member)] |= seen->len && !str_eq(*seen, member->label);
        *seen = member->label;
        shows &= member->label.len > 0;
    }
    VEC_EACH (member, *members)
        shows &= several[argument_of(member)] || member->process->place.in_workload;
    free(first);
    free(several);
    return shows;
}

/* For --passes join and stack: each PATH is a pass, or with one PATH, each set of counters. */
static void label_as_told(Plan *plan, Members *members) {
    bool by_path = plan->settings->options->paths.len > 1;
    Names keys = {0}, taken = {0};
    VEC(Str) labels = {0};
    VEC_EACH (member, *members) {
        uint64_t key = by_path ? argument_of(member) : counter_hash(member->process);
        uint32_t number = names_add(&keys, BYTES_OF(key));
        if (number >= labels.len) {
            const Part *part = dispatch_part(member->process);
            Str path = str_of(plan->settings->options->paths.at[argument_of(member)]);
            str_strip_suffix(&path, "/");
            strip_archive_suffix(&path);
            FileName name = file_name_parse(part->file);
            Str own = member->label.len     ? member->label
                      : name.pid_is_certain ? path_base(path_folder(part->file))
                                            : name.stem;
            vec_push(&labels, unique_label(plan, &taken, by_path && !part->input->named ? path_base(path) : own));
        }
        member->family = STR("");
        member->label = labels.at[number];
        member->order = by_path ? argument_of(member) : number;
    }
    names_free(&keys);
    names_free(&taken);
    vec_free(&labels);
}

/* The pass that gives the timestamps: one without counters, whose kernels ran undisturbed, else the first that has any.
 */
static size_t choose_lead(const Member *partners, size_t count) {
    size_t lead = 0;
    for (size_t i = count; i-- > 0;)
        lead = partners[i].timed ? i : lead;
    for (size_t i = count; i-- > 0;)
        lead = partners[i].timed && !partners[i].counts ? i : lead;
    return lead;
}

static void report_missing_passes(Plan *plan, const Source *source, const Member *partners, size_t count,
                                  const Strs *labels) {
    for (size_t pass = 0, i = 0; pass < labels->len; pass++) {
        if (i < count && partners[i].pass == pass)
            i++;
        else
            findings_add(&plan->findings, FINDING_UNMATCHED_DISPATCHES, source,
                         "no process in pass %.*s is the one of %s", STR_ARG(labels->at[pass]), source->path.at);
    }
}

static void join_partners(Plan *plan, const Member *partners, size_t count, const Strs *labels, bool ambiguous) {
    size_t lead = choose_lead(partners, count);
    Source *source = plan_add_source(plan, partners[lead].process);
    source_add_pass(source, partners[lead].process, partners[lead].label);
    for (size_t i = 0; i < count; i++) {
        if (i != lead)
            source_add_pass(source, partners[i].process, partners[i].label);
        if (source->who.rank < 0)
            source->who.rank = partners[i].process->who.rank;
        FOR_EACH (part, partners[i].process->parts) {
            /* In a workload that is written anew, pmc_perf.csv keeps the values that `analyze` read in it. */
            bool leads = partners[i].derived && plan->settings->format->kind == OUTPUT_WORKLOAD;
            part->planning.derived = partners[i].derived && !leads;
            part->planning.pass_order = leads ? 0 : partners[i].order;
            part->planning.job = partners[i].family;
            part->planning.in_workload = partners[i].process->place.in_workload;
        }
    }
    report_missing_passes(plan, source, partners, count, labels);
    if (ambiguous)
        findings_add(
            &plan->findings, FINDING_AMBIGUOUS_PASSES, source,
            "no rank, host, GPU or kernel tells the processes of a pass apart, so they were paired in order of %s",
            source->who.pid >= 0 ? "pid" : "their records");
}

static void stack(Plan *plan, Process *process, Str label) {
    source_add_pass(plan_add_source(plan, process), process, label);
    vec_free(&process->parts);
}

static void join_members(Plan *plan, Member *members, size_t count, const Strs *labels) {
    members_pair(members, count);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && members[end].kind == members[first].kind && members[end].nth == members[first].nth)
            end++;
        bool ambiguous = members[first].nth || (end < count && members[end].kind == members[first].kind);
        join_partners(plan, members + first, end - first, labels, ambiguous);
    }
}

static int compare_ranked_first(const void *a, const void *b) {
    bool x = ((const Member *)a)->process->who.rank < 0, y = ((const Member *)b)->process->who.rank < 0;
    return x != y ? ORDER(x, y) : compare_within_pass(a, b);
}

/* Processes with a rank pair among themselves, unless ranks are known in only one pass. */
static void join_family(Plan *plan, Member *members, size_t count, const Strs *labels) {
    size_t ranked = 0, ranked_passes = 0;
    qsort(members, count, sizeof *members, compare_ranked_first);
    for (; ranked < count && members[ranked].process->who.rank >= 0; ranked++)
        ranked_passes += !ranked || members[ranked].pass != members[ranked - 1].pass;
    if (ranked_passes < 2) {
        ranked = 0;
        qsort(members, count, sizeof *members, compare_within_pass);
    }
    if (ranked)
        join_members(plan, members, ranked, labels);
    if (ranked < count)
        join_members(plan, members + ranked, count - ranked, labels);
}

static void add_name(void *names, Str name) {
    names_add(names, name);
}

/* Whether the raw passes of one workload, in order, hold all the counters of rocprofiler-compute's own join. */
static bool join_is_needless(Plan *plan, const Member *members, size_t count) {
    uint32_t raw_counters = 0;
    Names counters = {0};
    for (size_t i = 0; i < count; i++) {
        FOR_EACH (part, members[i].process->parts)
            part_each_counter(part, &plan->arena, add_name, &counters);
        raw_counters = members[i].derived ? raw_counters : names_count(&counters);
    }
    bool needless = !members[0].derived && names_count(&counters) == raw_counters;
    names_free(&counters);
    return needless;
}

/* The end of the family that starts at `first`, in sorted members. */
static size_t family_end(const Members *members, size_t first) {
    size_t end = first + 1;
    while (end < members->len && str_eq(members->at[end].family, members->at[first].family))
        end++;
    return end;
}

static void drop_needless_joins(Plan *plan, Members *members) {
    size_t kept = 0;
    vec_sort(members, compare_within_pass);
    for (size_t first = 0, end = 0; first < members->len; first = end) {
        end = family_end(members, first);
        bool needless = members->at[end - 1].derived && join_is_needless(plan, members->at + first, end - first);
        for (const Member *member = members->at + first; member < members->at + end; member++) {
            if (!needless || !member->derived)
                members->at[kept++] = *member;
            else
                FOR_EACH (part, member->process->parts)
                    part->planning.left_out = "rocprofiler-compute joined it from the passes beside it";
        }
    }
    members->len = kept;
}

static bool has_all(const Names *names, const Names *others) {
    FOR_EACH (name, others->list)
        if (names_find(names, name) == NOT_FOUND)
            return false;
    return true;
}

/* A long pmc_perf.csv holds its passes one after another, and each process of each pass has a GUID of its own. A new
 * pass begins with other counters. Under iteration multiplexing, one process just has fewer of the same. */
static void find_passes_in_one_file(Plan *plan, Members *members) {
    const Part *fullest = NULL;
    Str label = {0};
    unsigned number = 0;
    bool is_alone = false;
    VEC_EACH (member, *members) {
        const Part *part = dispatch_part(member->process);
        if (!member->derived || !part->facts.rare->guid.len)
            continue;
        if (!fullest || fullest->input != part->input) {
            is_alone = !member_index || !str_eq(member[-1].family, member->family);
            label = member->label;
            number = 1;
            fullest = part;
        } else if (has_all(&part->facts.rare->counters, &fullest->facts.rare->counters)) {
            fullest = part;
        } else if (!has_all(&fullest->facts.rare->counters, &part->facts.rare->counters)) {
            char text[32];
            label = arena_copy(&plan->arena, (Str){text, (size_t)snprintf(text, sizeof text, "pmc_perf.%u", ++number)});
            fullest = part;
        }
        member->label = label;
        member->derived = !is_alone;
    }
}

/* Where each rank has its own folder of passes, all those folders are one job. Only then can a rank be seen to lack a
 * pass. */
static Str job_of(const Member *member) {
    Str folder = path_base(member->family);
    bool is_ranks = name_is_numbered(folder, "rank") || name_is_numbered(folder, "rank_") ||
                    name_is_numbered(folder, "rank-") || (member->process->place.in_workload && str_all_digits(folder));
    return is_ranks && member->process->who.rank >= 0 ? path_folder(member->family) : member->family;
}

static void settle_family(Plan *plan, Member *members, size_t count, bool joins) {

    Strs labels = {0};
    for (size_t i = 0; i < count; i++) {
        if (!i || compare_passes(&members[i - 1], &members[i]))
            vec_push(&labels, members[i].label);
        members[i].pass = (uint32_t)labels.len - 1;
    }
    if (joins && labels.len > 1)
        join_family(plan, members, count, &labels);
    else
        for (size_t i = 0; i < count; i++)
            stack(plan, members[i].process, members[i].label);
    vec_free(&labels);
}

/* Whether there is nothing to pair, since the layout shows at most one pass, and no join of passes. */
static bool has_one_pass(const Plan *plan, const Processes *processes) {
    const PassPlace *first = NULL;
    FOR_EACH (process, *processes) {
        const PassPlace *place = &process->place;
        first = !first && place->label.len ? place : first;
        if (place->label.len && (!str_eq(place->label, first->label) || place->in_workload))
            return false;
    }
    return plan->settings->passes == PASSES_AUTO;
}

void passes_pair(Plan *plan, const Processes *processes) {
    PassMode mode = plan->settings->passes;
    Members members = {0};
    bool may_pair = !has_one_pass(plan, processes);
    FOR_EACH (process, *processes) {
        if (may_pair && dispatch_part(process) && (process->place.label.len || mode != PASSES_AUTO))
            vec_push(&members, new_member(process));
        else
            stack(plan, process,
                  process->place.label.len ? process->place.label : process->parts.at[0]->facts.rare->recorded_pass);
    }
    drop_needless_joins(plan, &members);
    find_passes_in_one_file(plan, &members);
    VEC_EACH (member, members)
        member->family = job_of(member);
    if (mode != PASSES_AUTO && !layout_shows_passes(plan, &members))
        label_as_told(plan, &members);
    VEC_EACH (member, members)
        member->place = member->process->who.pid;
    vec_sort(&members, compare_within_pass);
    for (size_t first = 0, end = 0; first < members.len; first = end) {
        end = family_end(&members, first);
        settle_family(plan, members.at + first, end - first, mode != PASSES_STACK && !plan->settings->options->native);
    }
    vec_free(&members);
}

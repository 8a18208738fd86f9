/* Tells which pass each process ran in, and pairs the processes of one job across its passes. */
#include "model/ids.h"
#include "plan/steps.h"
#include "syntax/csv_line.h"

/* A process, as a member of one pass. */
typedef struct {
    Process *process;
    Str family, label;
    uint32_t order;     /* of its pass, where the labels do not give it */
    bool counts, timed; /* it has counters; it has timestamps */
    uint32_t pass;      /* within its family */
    uint64_t kind;      /* processes can pair only if this is equal */
    int64_t place;      /* its pid, raised if the pids wrapped around before it */
    uint32_t nth;       /* among those of its kind in its pass */
} Member;

typedef VEC(Member) Members;

static const Part *dispatch_part(const Process *process) {
    FOR_EACH (part, process->parts)
        if ((part->facts.tables & TABLE_BIT(TABLE_DISPATCHES)) && part->layout && !part->input->facts.rocmerge_wrote)
            return part;
    return NULL;
}

static uint64_t counter_hash(const Process *process) {
    uint64_t sum = 0;
    FOR_EACH (part, process->parts)
        sum += part_counter_hash(part);
    return sum;
}

static bool is_derived(const Member *member) {
    return member->process->place.in_workload && str_is(member->label, "pmc_perf");
}

static Member new_member(Process *process) {
    Member member = {.process = process,
                     .family = process->place.family,
                     .label = process->place.label,
                     .counts = counter_hash(process) != 0};
    FOR_EACH (part, process->parts)
        member.timed |= (part->facts.tables & TABLE_BIT(TABLE_DISPATCHES)) && part->facts.first_time != NO_TIME;
    /* In a workload, the passes that pmc_perf.csv is joined from come first, and that file last. */
    if (process->place.in_workload)
        member.order = is_derived(&member) ? 2 : !str_starts(member.label, "pmc_perf");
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

static int compare_passes(const Member *x, const Member *y) {
    int order = str_compare_natural(x->family, y->family);
    order = order ? order : ORDER(x->order, y->order);
    return order ? order : str_compare_natural(x->label, y->label);
}

static int compare_within_pass(const void *a, const void *b) {
    const Member *x = a, *y = b;
    int order = compare_passes(x, y);
    order = order ? order : str_compare_natural(x->process->who.host, y->process->who.host);
    order = order ? order : ORDER(x->place, y->place);
    return order ? order : ORDER(x->process->parts.at[0]->plan.number, y->process->parts.at[0]->plan.number);
}

static int compare_partners(const void *a, const void *b) {
    const Member *x = a, *y = b;
    int order = x->kind != y->kind ? ORDER(x->kind, y->kind) : ORDER(x->nth, y->nth);
    return order ? order : ORDER(x->pass, y->pass);
}

/* Pids count up to a power of two, from 32,768, and start again. A gap of over half that range is such a wrap. */
static void unwrap_pids(Member *members, size_t count) {
    for (size_t first = 0, end = 0; first < count; first = end) {
        end = first + 1;
        while (end < count && members[end].pass == members[first].pass &&
               str_eq(members[end].process->who.host, members[first].process->who.host))
            end++;
        int64_t range = 32768;
        while (range <= members[end - 1].place && range < INT32_MAX)
            range *= 2;
        for (size_t i = first + 1; i < end; i++)
            if (members[i - 1].place >= 0 && members[i].place - members[i - 1].place > range / 2)
                for (size_t low = first; low < i; low++)
                    members[low].place += range;
    }
    qsort(members, count, sizeof *members, compare_within_pass);
}

typedef enum { BY_RANK, BY_RANK_AND_GPU, BY_HOST_AND_GPU, BY_GPU, BY_HOST, BY_ORDER, WAY_COUNT } Way;

static uint64_t kind_of(const Member *member, Way way) {
    const Process *process = member->process;
    const Part *part = dispatch_part(process);
    bool by_rank = way <= BY_RANK_AND_GPU && process->who.rank >= 0;
    uint64_t kind = by_rank ? (uint64_t)process->who.rank + 1 : 0;
    if (by_rank && way == BY_RANK)
        return kind;
    if (way != BY_GPU && way != BY_ORDER)
        kind = str_hash(process->who.host, kind);
    return way >= BY_HOST ? kind : hash_mix(kind, (uint64_t)agent_gpu(part, part->facts.first_gpu));
}

typedef struct {
    size_t sources;
    bool ambiguous; /* some had to be told apart by pid */
} Pairing;

static Pairing try_pairing(Member *members, size_t count, Way way) {
    Pairing pairing = {0};
    IntMap in_pass = {0}, most = {0};
    for (Member *member = members; member < members + count; member++) {
        member->kind = kind_of(member, way);
        uint64_t key = hash_mix(member->kind, member->pass);
        member->nth = (uint32_t)intmap_get(&in_pass, key);
        intmap_put(&in_pass, key, member->nth + 1);
        pairing.ambiguous |= member->nth > 0;
        if (member->nth == intmap_get(&most, member->kind)) {
            intmap_put(&most, member->kind, member->nth + 1);
            pairing.sources++;
        }
    }
    intmap_free(&in_pass);
    intmap_free(&most);
    return pairing;
}

/* Processes pair by rank where all have one. Otherwise they pair by the most specific evidence that still finds
 * partners for most of them, since a job may get other hosts or GPUs each time that it runs. */
static Way choose_way(Member *members, size_t count) {
    bool ranked = true;
    for (size_t i = 0; i < count; i++)
        ranked &= members[i].process->who.rank >= 0;
    if (ranked) {
        Pairing by_rank = try_pairing(members, count, BY_RANK);
        return by_rank.ambiguous && try_pairing(members, count, BY_RANK_AND_GPU).sources == by_rank.sources
                   ? BY_RANK_AND_GPU
                   : BY_RANK;
    }
    size_t fullest = try_pairing(members, count, BY_ORDER).sources;
    Way way = BY_HOST_AND_GPU;
    while (way < BY_ORDER && try_pairing(members, count, way).sources >= 2 * fullest)
        way++;
    return way;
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
            bool leads = is_derived(&partners[i]) && plan->settings->format->kind == OUTPUT_WORKLOAD;
            part->planning.derived = is_derived(&partners[i]) && !leads;
            part->planning.pass_order = leads ? 0 : partners[i].order;
            part->planning.job = partners[i].family;
            part->planning.in_workload = partners[i].process->place.in_workload;
        }
    }
    report_missing_passes(plan, source, partners, count, labels);
    if (ambiguous)
        findings_add(&plan->findings, FINDING_AMBIGUOUS_PASSES, source,
                     "no rank, host or GPU tells the processes of a pass apart, so they were paired in order of pid");
}

static void stack(Plan *plan, Process *process, Str label) {
    source_add_pass(plan_add_source(plan, process), process, label);
}

static void join_members(Plan *plan, Member *members, size_t count, const Strs *labels) {
    unwrap_pids(members, count);
    try_pairing(members, count, choose_way(members, count));
    qsort(members, count, sizeof *members, compare_partners);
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
        raw_counters = is_derived(&members[i]) ? raw_counters : names_count(&counters);
    }
    bool needless = !is_derived(&members[0]) && names_count(&counters) == raw_counters;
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
    Members kept = {0};
    vec_sort(members, compare_within_pass);
    for (size_t first = 0, end = 0; first < members->len; first = end) {
        end = family_end(members, first);
        bool needless = is_derived(&members->at[end - 1]) && join_is_needless(plan, members->at + first, end - first);
        for (const Member *member = members->at + first; member < members->at + end; member++) {
            if (!needless || !is_derived(member))
                vec_push(&kept, *member);
            else
                FOR_EACH (part, member->process->parts)
                    part->planning.left_out = "rocprofiler-compute joined it from the passes beside it";
        }
    }
    vec_free(members);
    *members = kept;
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

void passes_pair(Plan *plan, const Processes *processes) {
    PassMode mode = plan->settings->passes;
    Members members = {0};
    FOR_EACH (process, *processes) {
        if (dispatch_part(process) && (process->place.label.len || mode != PASSES_AUTO))
            vec_push(&members, new_member(process));
        else
            stack(plan, process,
                  process->place.label.len ? process->place.label : process->parts.at[0]->facts.recorded_pass);
    }
    drop_needless_joins(plan, &members);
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

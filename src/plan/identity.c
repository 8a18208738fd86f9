/* Who wrote a file, and in which pass: from --sources and --rank-from, the records, and the producers' paths. */
#include "plan/steps.h"

/* Kinds of evidence, best first. */
enum { BY_RULE, BY_PATTERN, BY_RECORDS, BY_LAYOUT, BY_NAME, BY_NOTHING };

typedef struct {
    Identity who;
    int host_by, rank_by, pid_by;
    bool has_offset;
    int64_t offset_ns;
    Str masks[MASK_COUNT];
} Evidence;

static void offer(Evidence *evidence, Identity who, int by) {
    if (who.host.len && by < evidence->host_by) {
        evidence->who.host = who.host;
        evidence->host_by = by;
    }
    if (who.rank >= 0 && by < evidence->rank_by) {
        evidence->who.rank = who.rank;
        evidence->rank_by = by;
    }
    if (who.pid >= 0 && by < evidence->pid_by) {
        evidence->who.pid = who.pid;
        evidence->pid_by = by;
    }
}

/* The last rank3, rank_3, rank-3 or TP-3. */
static int64_t rank_in(Str path) {
    for (size_t i = path.len; i-- > 0;) {
        if ((to_lower(path.at[i]) != 'r' && path.at[i] != 'T') || (i && is_letter(path.at[i - 1])))
            continue;
        Str rest = str_from(path, i);
        if (str_strip_prefix(&rest, "rank_") || str_strip_prefix(&rest, "rank-") || str_strip_prefix(&rest, "rank") ||
            str_strip_prefix(&rest, "TP-")) {
            size_t digits = 0;
            while (digits < rest.len && is_digit(rest.at[digits]))
                digits++;
            if (digits && digits < 10)
                return int_or(str_head(rest, digits), -1);
        }
    }
    return -1;
}

static bool is_pass_folder(Str name) {
    return name_is_numbered(name, "pmc_") || name_is_numbered(name, "pass_") || name_is_numbered(name, "pmc_perf_");
}

static bool take_last_number(Str *text, int64_t *number) {
    const char *dot = text->len ? memrchr(text->at, '.', text->len) : NULL;
    if (!dot || !parse_digits(str_between(dot + 1, text->at + text->len), number))
        return false;
    *text = str_between(text->at, dot);
    return true;
}

/* HOST.PID.RANK, from AMD's guide to rocprofv3 under MPI. */
static bool parse_rank_folder(Str name, Identity *who) {
    who->host = name;
    return take_last_number(&who->host, &who->rank) && take_last_number(&who->host, &who->pid) && who->host.len;
}

static void offer_rank_folder(Evidence *evidence, const Part *part, int64_t own_pid) {
    Str folder = path_folder(part->input->absolute);
    for (int depth = 0; depth < 3 && folder.len; depth++, folder = path_folder(folder)) {
        Identity who;
        /* Without a pid to compare, a small one is more likely part of a version, as in rocm-6.2.1. */
        if (parse_rank_folder(path_base(folder), &who) &&
            (own_pid >= 0 ? who.pid == own_pid : who.pid > 99 || who.pid == part->facts.first_tid)) {
            offer(evidence, who, BY_LAYOUT);
            return;
        }
    }
}

/* What a merged file recorded of a source's file is all that is known of it. */
static Str unpacked_file(const Part *part) {
    return part->input->facts.rocmerge_wrote ? part->file : input_unpacked_name(part->input);
}

/* The host in rocprofv3's HOST/PID_KIND.csv. A folder that was given as PATH could be called anything, so it counts
 * only inside a pass's folder. */
static Str host_folder(const Part *part) {
    Str folder = path_folder(part->input->absolute), name = path_base(folder);
    Identity ignored;
    bool within = path_folder(unpacked_file(part)).len || is_pass_folder(path_base(path_folder(folder)));
    bool other =
        is_pass_folder(name) || str_all_digits(name) || rank_in(name) >= 0 || parse_rank_folder(name, &ignored);
    return within && !other ? name : STR("");
}

/* The number of the workload whose folder holds the part's file, or NOT_FOUND. */
static uint32_t workload_of(const Plan *plan, const Part *part) {
    return names_find(&plan->profile->workloads, path_folder(part->input->absolute));
}

static void offer_path(const Plan *plan, Evidence *evidence, const Part *part) {
    FileName name = part_file_name(part);
    Identity named = {.rank = rank_in(part->file),
                      .pid = name.pid_is_certain || name.pid == part->facts.first_tid ? name.pid : -1};
    if (named.rank < 0 && part->input->location.listing)
        named.rank = rank_in(unpacked_file(part));
    int64_t own_pid = evidence->who.pid >= 0 ? evidence->who.pid : named.pid;
    if (name.in_host_folder)
        named.host = host_folder(part);
    else if (name.pid == own_pid && (own_pid >= 0 || part->input->facts.trace->lacks_pid) && !name.is_csv &&
             rank_in(name.host) < 0)
        named.host = name.host;
    offer(evidence, named, BY_NAME);
    if (name.kind.len)
        offer_rank_folder(evidence, part, own_pid);
    Identity numbered = UNKNOWN_IDENTITY;
    Str folder = path_base(path_folder(part->input->absolute));
    uint32_t workload = workload_of(plan, part);
    if ((workload != NOT_FOUND || name.pass.len) && folder.len < 7 && parse_digits(folder, &numbered.rank))
        offer(evidence, numbered, BY_LAYOUT);
    if (workload != NOT_FOUND)
        offer(evidence, (Identity){plan->profile->workload_hosts.at[workload], -1, -1}, BY_NAME);
}

static void offer_masks(Evidence *evidence, const Str *masks) {
    for (MaskKind kind = 0; kind < MASK_COUNT; kind++)
        evidence->masks[kind] = evidence->masks[kind].at ? evidence->masks[kind] : masks[kind];
}

static void offer_rules(Plan *plan, Evidence *evidence, const Part *part) {
    if (!plan->profile->rules.list.len)
        return;
    const RuleList *rules = rules_find(&plan->profile->rules, part->file.at, part->input);
    FOR_EACH (rule, *rules) {
        offer(evidence, rule->who, BY_RULE);
        offer_masks(evidence, rule->masks);
        if (rule->has_offset && !evidence->has_offset) {
            evidence->has_offset = true;
            evidence->offset_ns = rule->offset_ns;
        }
    }
}

/* False if --rank-from captures something else than a number. */
static bool gather(Plan *plan, Part *const *parts, size_t count, Evidence *evidence, Error *error) {
    *evidence = (Evidence){.who = UNKNOWN_IDENTITY, .host_by = BY_NOTHING, .rank_by = BY_NOTHING, .pid_by = BY_NOTHING};
    for (size_t i = 0; i < count; i++) {
        const TraceFacts *trace = parts[i]->input->facts.trace;
        Identity recorded = parts[i]->facts.recorded;
        recorded.rank =
            plan->slurm_rank_is_shared && rank_is_slurms(&parts[i]->facts.rare->environment) ? -1 : recorded.rank;
        offer(evidence, recorded, BY_RECORDS);
        offer(evidence, (Identity){.rank = trace->has_rank ? trace->rank : -1, .pid = -1}, BY_RECORDS);
    }
    for (size_t i = 0; i < count; i++) {
        const Part *part = parts[i];
        Identity matched = UNKNOWN_IDENTITY;
        Str group;
        offer_rules(plan, evidence, part);
        if (plan->settings->has_rank_from && regex_search(&plan->settings->rank_from, part->file, &group)) {
            if (!parse_digits(group, &matched.rank))
                return fail(error, "%s: --rank-from captures '%.*s', which is not a rank; capture only digits",
                            part->file.at, STR_BRIEF(group));
            plan->rank_from_matched = true;
        }
        offer(evidence, matched, BY_PATTERN);
        if (!part->input->facts.rocmerge_wrote)
            offer_path(plan, evidence, part);
    }
    for (size_t i = 0; i < count; i++)
        offer_masks(evidence, parts[i]->facts.rare->environment.masks);
    return true;
}

/* Processes that ran one after another are several runs, so only those whose kernels overlap in time count. */
bool slurm_rank_is_shared(Plan *plan) {
    IntMap latest = {0}; /* by host, rank and pass: 1 + the number of the last such part */
    bool is_shared = false;
    FOR_EACH (part, plan->parts) {
        Identity who = part->facts.recorded;
        if (!rank_is_slurms(&part->facts.rare->environment) || !(part->facts.tables & TABLE_BIT(TABLE_DISPATCHES)))
            continue;
        uint64_t key = str_hash(who.host, str_hash(part_place(plan, part).label, (uint64_t)who.rank));
        const Part *other = intmap_get(&latest, key) ? plan->parts.at[intmap_get(&latest, key) - 1] : part;
        intmap_put(&latest, key, 1 + part->plan.number);
        if (other->facts.recorded.pid == who.pid)
            continue;
        part->input->planning.needs_full_scan = other->input->planning.needs_full_scan = true;
        const Tally *x = PART_TALLY(part), *y = PART_TALLY(other);
        is_shared |= x->timed && y->timed && x->first <= y->last && y->first <= x->last;
    }
    intmap_free(&latest);
    return is_shared;
}

Identity part_identity(Plan *plan, const Part *part) {
    Evidence evidence;
    Error ignored; /* process_identify() meets it again */
    gather(plan, (Part *[]){(Part *)part}, 1, &evidence, &ignored);
    return evidence.who;
}

bool process_identify(Plan *plan, Process *process, Error *error) {
    Evidence evidence;
    bool ok = gather(plan, process->parts.at, process->parts.len, &evidence, error);
    process->who = evidence.who;
    process->offset_ns = evidence.offset_ns;
    process->has_offset = evidence.has_offset;
    static const Str no_masks[MASK_COUNT];
    static Lock arena_lock = LOCK_INIT;
    process->masks = no_masks;
    for (size_t kind = 0; kind < MASK_COUNT && process->masks == no_masks; kind++) {
        if (!evidence.masks[kind].at)
            continue;
        lock_take(&arena_lock);
        process->masks = memcpy(arena_alloc(&plan->arena, sizeof no_masks), evidence.masks, sizeof no_masks);
        lock_release(&arena_lock);
    }
    return ok;
}

/* A workload's file is named after its pass, and a database that it retains after its pid too. */
static Str workload_pass(const Part *part) {
    Str stem = file_name_parse(part->file).stem;
    FileName halves = {.pid = -1};
    parse_host_and_pid(stem, &halves);
    return part->input->facts.member && halves.host.len && halves.pid == part->facts.recorded.pid ? halves.host : stem;
}

PassPlace part_place(Plan *plan, const Part *part) {
    if (part->input->facts.rocmerge_wrote)
        return (PassPlace){0};
    Str folder = path_folder(part->input->absolute);
    FileName name = part_file_name(part);
    if (name.pass.len)
        return (PassPlace){folder, name.pass, true};
    if (!name.pid_is_certain && workload_of(plan, part) != NOT_FOUND)
        return (PassPlace){folder, workload_pass(part), true};
    while (folder.len && !is_pass_folder(path_base(folder)))
        folder = path_folder(folder);
    /* Each pass of a rank has a HOST.PID.RANK folder of its own. */
    Identity ignored;
    Str family = path_folder(folder);
    return (PassPlace){parse_rank_folder(path_base(family), &ignored) ? path_folder(family) : family, path_base(folder),
                       false};
}

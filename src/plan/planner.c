#include "plan/planner.h"
#include "model/container.h"
#include "plan/jobs.h"
#include "plan/steps.h"

#include <fnmatch.h>
#include <inttypes.h>

void plan_free(Plan *plan) {
    FOR_EACH (source, plan->sources) {
        vec_free(&source->parts);
        if (source->odd_ids)
            names_free(source->odd_ids);
        incident_clear(&source->unmatched);
    }
    vec_free(&plan->sources);
    vec_free(&plan->parts);
    vec_free(&plan->main.layouts);
    for (Table table = 0; table < TABLE_COUNT; table++) {
        vec_free(&plan->tables[table].layouts);
        plan->tables[table].plan = NULL;
    }
    findings_free(&plan->findings);
    plan->clock_reference = NULL;
    arena_free(&plan->arena);
}

static void collect_parts(Plan *plan, const Inputs *inputs) {
    FOR_EACH (input, *inputs) {
        /* An empty file is a source if its name says that a process wrote it. */
        if (input->facts.empty && !input->parts.len && file_name_parse(input->name).is_profile)
            input_part(input, STR(""));
        for (size_t i = 0;
             (input->facts.reader || input->facts.empty || inputs != &plan->profile->inputs) && i < input->parts.len;
             i++) {
            Part *part = input->parts.at[i];
            part->planning.number = (uint32_t)plan->parts.len;
            part->planning.source = NULL;
            part->planning.who = UNKNOWN_IDENTITY;
            part->planning.offers = part->planning.gives = 0;
            part->planning.gpus = NULL;
            part->planning.duplicates = part->planning.overlaps = part->planning.lookalike = NULL;
            part->planning.left_out = NULL;
            part->planning.derived = part->planning.loses_records = false;
            part->planning.job = (Str){0};
            part->planning.paired_by = 0;
            vec_push(&plan->parts, part);
        }
    }
}

static bool is_capture_folder(Str name) {
    return str_is(name, "capture_traces") || str_is(name, "graph_capture_profile");
}

/* Of the folders above the PATH, only the file's own counts: a whole profile may be kept in one of such a name. */
static bool is_named_as_capture(const Part *part) {
    const Input *input = part->input;
    if (part->layout || input->facts.rocmerge_wrote || input->facts.trace->from_rocprof)
        return false;
    for (Str rest = path_folder(input->name), folder; str_split(&rest, '/', &folder);)
        if (is_capture_folder(folder))
            return true;
    return is_capture_folder(path_base(path_folder(input->absolute))) ||
           str_starts(path_base(input->name), "graph_capture_rank");
}

/* vLLM and SGLang can trace the capture of their graphs, at start-up. That is no work that a user waits for. */
static void mark_capture(Plan *plan) {
    bool has_work = false;
    FOR_EACH (part, plan->parts) {
        bool has_records = part->facts.rare->carried ? part_tally(part).timed : part->facts.tables & TIMED_TABLES;
        part->planning.is_capture = part->facts.marked_capture || is_named_as_capture(part);
        has_work |= has_records && !part->plan.is_capture && !part_is_front_end(part);
    }
    FOR_EACH (part, plan->parts)
        part->planning.is_set_aside = part->plan.is_capture && has_work;
}

/* A launcher that ran under the profiler leaves only an agent file. */
static void drop_lone_agents(const Plan *plan, Processes *processes, Processes *dropped) {
    Processes kept = {0};
    FOR_EACH (process, *processes) {
        bool lone = true;
        FOR_EACH (part, process->parts)
            lone &= part->facts.tables == TABLE_BIT(TABLE_AGENTS) &&
                    (!part->input->facts.rocmerge_wrote || part_is_merged_member(part));
        vec_push(lone ? dropped : &kept, process);
    }
    vec_free(processes);
    *processes = kept;
    if (!kept.len && plan->settings->table == TABLE_AGENTS) {
        *processes = *dropped;
        *dropped = kept;
    }
    FOR_EACH (process, *dropped)
        FOR_EACH (part, process->parts) {
            part->planning.left_out = ONLY_AGENTS;
            part->planning.who = process->who;
        }
}

static int compare_sources(const void *a, const void *b) {
    const Source *x = *(Source *const *)a, *y = *(Source *const *)b;
    const Part *p = x->parts.at[0], *q = y->parts.at[0];
    int order = ORDER((uint64_t)x->who.rank, (uint64_t)y->who.rank);
    order = order ? order : str_compare_natural(host_or_unknown(x->who.host), host_or_unknown(y->who.host));
    order = order ? order : ORDER(x->who.pid, y->who.pid);

    order = order ? order : str_compare_natural(x->path, y->path);
    return order ? order : ORDER(p->plan.number, q->plan.number);
}

static void settle_source(Plan *plan, Source *source, uint32_t id) {
    const RmOptions *options = plan->settings->options;
    source->id = id;
    source->selected =
        !source->elsewhere && (!options->rank || ranges_have(&plan->settings->ranks, source->who.rank)) &&
        (!options->host || !fnmatch(options->host, arena_copy(&plan->arena, host_or_unknown(source->who.host)).at, 0));
    source->selected |= plan->settings->keeps_unmerged && !source->parts.at[0]->input->facts.rocmerge_wrote;
    FOR_EACH (part, source->parts)
        FOR_EACH (odd, part->facts.rare->odd_ids.list) {
            source->odd_ids = source->odd_ids ? source->odd_ids : arena_new(&plan->arena, 1, sizeof(Names));
            names_add(source->odd_ids, odd);
        }
}

/* The tables whose records the part gives as rows. A merged `events` table holds calls and GPU work alike. */
static TableSet linked_tables(const Part *part) {
    TableSet tables = part->layout ? part->plan.gives : 0;
    return tables & TABLE_BIT(TABLE_EVENTS) ? TIMED_TABLES : tables;
}

static bool is_streamed(const Plan *plan, const Part *part) {
    TableSet streams = selection_use(&plan->main, part)->streams;
    for (Table table = 0; table < TABLE_COUNT; table++)
        streams |= plan->tables[table].plan ? selection_use(&plan->tables[table], part)->streams : 0;
    return streams != 0;
}

/* Asks for a full scan of the files that the plan must know whole. That includes any that will not be streamed: it may
 * hold another pid, which would change every Source_ID. */
static void ask_for_full_scans(Plan *plan) {
    uint32_t last_selected = 0;
    FOR_EACH (source, plan->sources)
        last_selected = source->selected ? source->id : last_selected;
    bool wants_all = plan->settings->options->always_scan || plan->settings->criteria.has_window ||
                     plan->settings->align == ALIGN_START;
    FOR_EACH (part, plan->parts) {
        if (part->plan.source && part->plan.source->elsewhere)
            continue;
        if (part->plan.source && !part->plan.source->selected) {
            /* Several traces may turn out to be several runs, which would move the Source_IDs after them. */
            bool may_split = !part->layout && part->plan.source->parts.len > 1 && part->plan.source->id < last_selected;
            /* A trace's host may follow its events. */
            bool may_match = !part->layout && plan->settings->options->host && !part->plan.who.host.len;
            part->input->planning.needs_full_scan |= plan->settings->finds_all || may_split || may_match;
            continue;
        }
        part->input->planning.needs_full_scan |= wants_all || !is_streamed(plan, part);
        /* A trace's kernels decide the columns of `dispatches`, and their launches the grids that a database has too.
         * Only a further table can await them; see Selection. */
        part->input->planning.needs_digest |=
            !part->layout && (plan->request.goal == GOAL_DATABASE ||
                              (plan->request.goal != GOAL_CHECK && plan->main.reads == TABLE_BIT(TABLE_DISPATCHES)));
    }
    /* An arrow is drawn only where both of its ends were recorded. */
    const TableSet work = TABLE_BIT(TABLE_DISPATCHES) | TABLE_BIT(TABLE_COPIES), calls = TABLE_BIT(TABLE_API);
    FOR_EACH (source, plan->sources) {
        TableSet tables = 0;
        FOR_EACH (part, source->parts)
            tables |= linked_tables(part);
        if ((plan->request.goal == GOAL_TIMELINE || plan->request.goal == GOAL_FOLDER) && source->selected &&
            (tables & work) && (tables & calls))
            FOR_EACH (part, source->parts)
                part->input->planning.needs_digest |= (linked_tables(part) & (work | calls)) != 0;
    }
}

static bool check_rules(Plan *plan, Error *error) {
    FOR_EACH (input, plan->profile->inputs)
        rules_find(&plan->profile->rules, input->name.at, input);
    VEC_EACH (rule, plan->profile->rules.list) {
        if (rule->used)
            continue;
        error_set(error, ERROR_FAILED, "%s:%" PRIu64 ": '%s' matches no input file; --list shows their names",
                  plan->settings->options->sources, rule->line, rule->glob);
        if (!share_defer_error(plan, error))
            return false;
    }
    if (plan->settings->has_rank_from && !plan->rank_from_matched && (plan->parts.len || plan->settings->tasks))
        return fail(error, "--rank-from '%s' matches no input file; --list shows their names",
                    plan->settings->options->rank_from) ||
               share_defer_error(plan, error);
    return true;
}

bool plan_build(Plan *plan, Error *error) {
    Processes processes = {0}, launchers = {0};
    plan_free(plan);
    plan->findings.allowed = plan->settings->allowed;
    collect_parts(plan, &plan->profile->inputs);
    collect_parts(plan, &plan->profile->carried);
    plan->slurm_rank_is_shared = slurm_rank_is_shared(plan);
    other_merges_mark(plan);
    mark_capture(plan);
    duplicates_mark(plan);
    bool ok = processes_build(plan, &processes, error) && check_rules(plan, error);
    if (ok) {
        gpus_number(&processes);
        drop_lone_agents(plan, &processes, &launchers);
        passes_pair(plan, &processes);
    }
    processes_free(&processes);
    processes_free(&launchers);
    arena_free(&plan->scratch);
    mem_give_back();
    if (ok) {
        FOR_EACH (source, plan->sources)
            carry_adopt(source);
        vec_sort(&plan->sources, compare_sources);
        ok = share_mark(plan, error);
        for (uint32_t id = 0; id < plan->sources.len; id++)
            settle_source(plan, plan->sources.at[id], id);
        jobs_assign(plan);
        selections_build(plan);
        ask_for_full_scans(plan);
        mem_give_back();
    }
    return ok &&
           (plan->sources.len <= MAX_SOURCES || fail(error, "there are over 900,000 sources, which is the limit"));
}

void plan_distrust_guesses(Plan *plan) {
    FOR_EACH (part, plan->parts)
        part->input->planning.needs_full_scan |= part->plan.source && part->plan.source->selected;
}

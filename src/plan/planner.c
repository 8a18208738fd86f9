#include "plan/planner.h"

#include "formats/perfetto/reader.h"
#include "pipeline/streaming_join.h"
#include "plan/carry.h"
#include "plan/duplicates.h"
#include "plan/gpus.h"
#include "plan/joins.h"
#include "plan/passes.h"
#include "plan/processes.h"
#include "plan/share.h"

#include <fnmatch.h>
#include <inttypes.h>

void plan_free(Plan *plan) {
    VEC_EACH (source, plan->sources) {
        vec_free(&(*source)->parts);
        names_free(&(*source)->odd_ids);
        incident_clear(&(*source)->unmatched);
        if ((*source)->join)
            streaming_join_free((*source)->join);
    }
    vec_free(&plan->sources);
    vec_free(&plan->parts);
    vec_free(&plan->layouts);
    findings_free(&plan->findings);
    plan->clock_reference = NULL;
    arena_free(&plan->arena);
}

static void collect_parts(Plan *plan, const Inputs *inputs) {
    VEC_EACH (each, *inputs) {
        Input *input = *each;
        /* An empty file is a source if its name says that a process wrote it. */
        if (input->facts.empty && !input->parts.len && file_name_parse(input->name).is_profile)
            input_part(input, STR(""));
        for (size_t i = 0;
             (input->facts.reader || input->facts.empty || inputs != plan->inputs) && i < input->parts.len; i++) {
            Part *part = input->parts.at[i];
            part->planning.number = (uint32_t)plan->parts.len;
            part->planning.source = NULL;
            part->planning.who = UNKNOWN_IDENTITY;
            part->planning.gives = 0;
            part->planning.gpus = NULL;
            part->planning.duplicates = NULL;
            part->planning.left_out = NULL;
            part->planning.derived = part->planning.loses_records = false;
            part->planning.job = (Str){0};
            vec_push(&plan->parts, part);
        }
    }
}

/* A launcher that ran under the profiler leaves only an agent file. */
static void drop_lone_agents(const Run *run, Processes *processes, Processes *dropped) {
    Processes kept = {0};
    VEC_EACH (process, *processes) {
        bool lone = true;
        VEC_EACH (part, (*process)->parts)
            lone &= (*part)->facts.tables == TABLE_BIT(TABLE_AGENTS) && !(*part)->input->facts.rocmerge_wrote;
        vec_push(lone ? dropped : &kept, *process);
    }
    vec_free(processes);
    *processes = kept;
    if (!kept.len && run->settings.table == TABLE_AGENTS) {
        *processes = *dropped;
        *dropped = kept;
    }
    VEC_EACH (process, *dropped)
        VEC_EACH (part, (*process)->parts) {
            (*part)->planning.left_out = "it lists agents, and its process recorded nothing else";
            (*part)->planning.who = (*process)->who;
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

/* Where a process's kernels are in several files, the best of these gives them. */
typedef enum { NO_KERNELS, IN_OPERATIONS, IN_TRACE, IN_TABLE, IN_TRACE_WITH_ALL_ELSE } KernelFile;

static KernelFile kernel_file(const Plan *plan, const Part *part) {
    if (!(part->plan.gives & TABLE_BIT(TABLE_DISPATCHES)))
        return NO_KERNELS;
    if (!part->layout)
        return plan->reads & TABLE_BIT(TABLE_EVENTS) ? IN_TRACE_WITH_ALL_ELSE : IN_TRACE;
    return part->layout->route ? IN_OPERATIONS : IN_TABLE;
}

static void count_kernels_once(const Plan *plan, Source *source) {
    KernelFile best = NO_KERNELS;
    VEC_EACH (part, source->parts)
        best = MAX(best, kernel_file(plan, *part));
    VEC_EACH (each, source->parts) {
        Part *part = *each;
        if (kernel_file(plan, part) && kernel_file(plan, part) < best) {
            part->planning.gives &= ~TABLE_BIT(TABLE_DISPATCHES);
            part->planning.left_out = "its kernels are in another file of the same process";
        }
    }
}

/* A share or an output folder has records both in a timeline and in tables. Each output takes them from its own kind,
 * unless the timeline lacks dispatches, which had no times. */
static void count_timeline_once(const Plan *plan, Source *source) {
    Part *timeline = NULL;
    uint64_t dispatches = 0;
    VEC_EACH (part, source->parts) {
        if (!(*part)->layout && (*part)->facts.tables && (source_carried(source) || (*part)->input->is_artifact))
            timeline = *part;
        dispatches += (*part)->layout ? (*part)->totals.tally.records[TABLE_DISPATCHES] : 0;
    }
    bool is_partial = timeline && timeline->input->totals.fully_read && dispatches > timeline->totals.tally.kernels;
    VEC_EACH (each, source->parts) {
        Part *part = *each;
        bool is_table = part->layout && (source_carried(source) || part->input->is_artifact);
        part->planning.also_in_timeline = is_partial ? part == timeline : timeline && is_table;
        if (part->plan.also_in_timeline && (is_partial || plan->table == TABLE_EVENTS))
            part->planning.gives &= ~TIMED_TABLES;
        else if (part->plan.also_in_timeline)
            timeline->planning.gives &= ~part->facts.tables;
        else if (is_partial && is_table)
            part->planning.gives |= part->facts.tables & ~part->plan.superseded;
    }
}

static void settle_source(Run *run, Source *source, uint32_t id) {
    const RmOptions *options = run->options;
    source->id = id;
    source->selected = !source->elsewhere && (!options->rank || ranges_have(&run->settings.ranks, source->who.rank)) &&
                       (!options->host ||
                        !fnmatch(options->host, arena_copy(&run->plan.arena, host_or_unknown(source->who.host)).at, 0));
    count_kernels_once(&run->plan, source);
    /* A trace gives calls, markers or copies as their own table only when that is asked for. */
    VEC_EACH (part, source->parts)
        if ((*part)->plan.gives && !(*part)->layout && run->plan.table >= TABLE_API)
            (*part)->planning.gives |= (*part)->totals.tally.event_tables & run->plan.reads;
    count_timeline_once(&run->plan, source);
    VEC_EACH (part, source->parts)
        VEC_EACH (odd, (*part)->facts.odd_ids.list)
            names_add(&source->odd_ids, *odd);
}

static void choose_table(Run *run) {
    Plan *plan = &run->plan;
    plan->table = run->goal == GOAL_TIMELINE || run->goal == GOAL_SUMMARY ? TABLE_EVENTS : run->table;
    if (plan->table == TABLE_COUNT) {
        TableSet present = 0;
        VEC_EACH (part, plan->parts)
            present |= (*part)->plan.gives & (*part)->facts.tables;
        /* A ROCm profiler's Perfetto trace gives dispatches unasked, as its CSVs do, if a scan finds kernels. */
        VEC_EACH (part, plan->parts) {
            Input *input = (*part)->input;
            if (input->facts.reader == &perfetto_reader && !input->facts.rocmerge_wrote && run->goal == GOAL_TABLE &&
                !run->options->native && !((*part)->plan.source && (*part)->plan.source->elsewhere)) {
                input->planning.needs_digest = true;
                present |= (*part)->plan.gives & TABLE_BIT(TABLE_DISPATCHES);
            }
        }
        present |= present & TIMED_TABLES && !run->options->native ? TABLE_BIT(TABLE_EVENTS) : 0;
        plan->table = TABLE_DISPATCHES;
        while (present && !(present & TABLE_BIT(plan->table)))
            plan->table++;
    }
    plan->reads = plan->table == TABLE_EVENTS
                      ? TIMED_TABLES
                      : TABLE_BIT(plan->table == TABLE_COUNTERS ? TABLE_DISPATCHES : plan->table);
    /* Only a join needs more than a scan to be checked. */
    if (run->goal == GOAL_CHECK || run->goal == GOAL_LIST)
        plan->reads = run->goal == GOAL_CHECK ? TABLE_BIT(TABLE_DISPATCHES) : 0;
}

/* The tables whose records the part gives as rows. A merged `events` table holds calls and GPU work alike. */
static TableSet linked_tables(const Part *part) {
    TableSet tables = part->layout ? part->plan.gives : 0;
    return tables & TABLE_BIT(TABLE_EVENTS) ? TIMED_TABLES : tables;
}

/* A file that will not be streamed is read all the same: it may hold another pid, which would change every Source_ID.
 */
static void ask_for_full_scans(Run *run) {
    const Plan *plan = &run->plan;
    uint32_t last_selected = 0;
    VEC_EACH (source, plan->sources)
        last_selected = (*source)->selected ? (*source)->id : last_selected;
    bool wants_all =
        run->options->always_scan || run->settings.criteria.has_window || run->settings.align == ALIGN_START;
    VEC_EACH (each, plan->parts) {
        Part *part = *each;
        if (part->plan.source && part->plan.source->elsewhere)
            continue;
        if (part->plan.source && !part->plan.source->selected) {
            /* Several traces may turn out to be several runs, which would move the Source_IDs after them. */
            bool may_split = !part->layout && part->plan.source->parts.len > 1 && part->plan.source->id < last_selected;
            part->input->planning.needs_full_scan |= run->settings.finds_all || may_split;
            continue;
        }
        part->input->planning.needs_full_scan |= wants_all || !part_is_streamed(run, part);
        /* A trace's kernels decide its columns. */
        part->input->planning.needs_digest |=
            !part->layout && run->goal != GOAL_CHECK && plan->reads == TABLE_BIT(TABLE_DISPATCHES);
    }
    /* An arrow is drawn only where both of its ends were recorded. */
    const TableSet work = TABLE_BIT(TABLE_DISPATCHES) | TABLE_BIT(TABLE_COPIES), calls = TABLE_BIT(TABLE_API);
    VEC_EACH (source, plan->sources) {
        TableSet tables = 0;
        VEC_EACH (part, (*source)->parts)
            tables |= linked_tables(*part);
        if (run->goal == GOAL_TIMELINE && (*source)->selected && (tables & work) && (tables & calls))
            VEC_EACH (part, (*source)->parts)
                (*part)->input->planning.needs_digest |= (linked_tables(*part) & (work | calls)) != 0;
    }
}

static bool check_rules(Run *run) {
    VEC_EACH (input, run->inputs)
        rules_find(&run->rules, (*input)->name.at, *input);
    VEC_EACH (rule, run->rules.list) {
        if (rule->used)
            continue;
        error_set(&run->error, ERROR_FAILED, "%s:%" PRIu64 ": '%s' matches no input file; --list shows their names",
                  run->options->sources, rule->line, rule->glob);
        if (!share_defer_error(run))
            return false;
    }
    if (run->settings.has_rank_from && !run->rank_from_matched && (run->plan.parts.len || run->settings.tasks))
        return fail(&run->error, "--rank-from '%s' matches no input file; --list shows their names",
                    run->options->rank_from) ||
               share_defer_error(run);
    return true;
}

bool plan_build(Run *run) {
    Plan *plan = &run->plan;
    Processes processes = {0}, launchers = {0};
    plan_free(plan);
    plan->inputs = &run->inputs;
    plan->findings.allowed = run->settings.allowed;
    run->plan_is_stale = false;
    collect_parts(plan, &run->inputs);
    collect_parts(plan, &run->carried);
    duplicates_mark(run);
    bool ok = processes_build(run, &processes) && check_rules(run);
    if (ok) {
        gpus_number(&processes);
        drop_lone_agents(run, &processes, &launchers);
        passes_pair(run, &processes);
        VEC_EACH (source, plan->sources)
            carry_adopt(*source);
        vec_sort(&plan->sources, compare_sources);
        ok = share_mark(run);
        choose_table(run);
        for (uint32_t id = 0; id < plan->sources.len; id++)
            settle_source(run, plan->sources.at[id], id);
        ask_for_full_scans(run);
        joins_plan(run);
    }
    processes_free(&processes);
    processes_free(&launchers);
    return ok && (plan->sources.len <= MAX_SOURCES ||
                  fail(&run->error, "there are over 900,000 sources, which is the limit"));
}

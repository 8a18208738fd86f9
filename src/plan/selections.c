/* Decides which records each output takes, so that those that lie in two files count once. */
#include "convert/kernel_rows.h"
#include "convert/to_rows.h"
#include "model/reader.h"
#include "options/settings.h"
#include "plan/joins.h"
#include "plan/planner.h"

#define DISPATCHES TABLE_BIT(TABLE_DISPATCHES)
#define EVENTS TABLE_BIT(TABLE_EVENTS)
/* The tables that a trace's events can become rows of. */
#define TABLES_OF_A_TRACE (DISPATCHES | TABLE_BIT(TABLE_API) | TABLE_BIT(TABLE_MARKERS) | TABLE_BIT(TABLE_COPIES))

static TableSet *gives_of(const Selection *selection, const Part *part) {
    return &selection->parts[part->plan.number].gives;
}

static bool is_selected(const Part *part) {
    return part->plan.source && part->plan.source->selected;
}

/* Where a process's kernels are in several files, the last of these that it has gives them. */
typedef enum {
    NO_KERNELS,
    IN_OPERATIONS,
    IN_TRACE,
    IN_TABLE,
    IN_TRACE_WITH_ALL_ELSE,
    IN_TABLE_WITH_COUNTERS
} KernelFile;

/* Whether the source has counters, and a table with as many dispatches as its traces have kernels. A table that is not
 * streamed is scanned in full, so the last plan knows. */
static bool counters_cover_traces(const Source *source) {
    uint64_t in_table = 0, in_traces = 0;
    bool has_counters = false;
    FOR_EACH (part, source->parts) {
        has_counters |= part_counter_hash(part) != 0;
        if (part->plan.pass || part->plan.is_capture)
            continue;
        uint64_t rows = part_tally(part).records[TABLE_DISPATCHES] - part_tally(part).extra_rows;
        in_table = MAX(in_table, rows / MAX(names_count(&part->facts.rare->counters), 1));
        in_traces += part_tally(part).kernels;
    }
    return has_counters && in_table >= in_traces;
}

static KernelFile kernel_file(const Selection *selection, const Part *part) {
    if (!(*gives_of(selection, part) & DISPATCHES))
        return NO_KERNELS;
    if (selection->plan->request.goal == GOAL_DATABASE && part->layout && counters_cover_traces(part->plan.source))
        return part->layout->route ? IN_OPERATIONS : IN_TABLE_WITH_COUNTERS;
    if (!part->layout)
        return selection->reads & EVENTS ? IN_TRACE_WITH_ALL_ELSE : IN_TRACE;
    return part->layout->route ? IN_OPERATIONS : IN_TABLE;
}

static void count_kernels_once(const Selection *selection, const Source *source) {
    KernelFile best[2] = {NO_KERNELS, NO_KERNELS}; /* by whether they are of graph capture */
    FOR_EACH (part, source->parts)
        best[part->plan.is_capture] = MAX(best[part->plan.is_capture], kernel_file(selection, part));
    VEC_EACH (part, source->parts) {
        if (!kernel_file(selection, *part) || kernel_file(selection, *part) == best[(*part)->plan.is_capture])
            continue;
        *gives_of(selection, *part) &= ~DISPATCHES;
        if (selection == &selection->plan->main)
            (*part)->planning.left_out = "its kernels are in another file of the same process";
    }
}

/* What a task of --share wrote, and an output folder, hold the same records in a timeline and in tables. Each output
 * takes them from the file of its own kind, unless the timeline lacks some dispatches because they had no times. */
static void count_timeline_once(const Selection *selection, const Source *source, bool of_capture) {
    const Part *timeline = NULL;
    uint64_t dispatches = 0;
    FOR_EACH (part, source->parts) {
        if (part->plan.is_capture != of_capture)
            continue;
        if (!part->layout && part->facts.tables && (source_carried(source) || part->input->is_artifact))
            timeline = part;
        dispatches += part->layout ? part_tally(part).records[TABLE_DISPATCHES] : 0;
    }
    bool is_partial = timeline && timeline->input->totals.fully_read && dispatches > part_tally(timeline).kernels;
    FOR_EACH (part, source->parts) {
        if (part->plan.is_capture != of_capture)
            continue;
        bool is_table = part->layout && (source_carried(source) || part->input->is_artifact);
        part->planning.also_in_timeline = is_partial ? part == timeline : timeline && is_table;
        if (part->plan.also_in_timeline && (is_partial || selection->table == TABLE_EVENTS))
            *gives_of(selection, part) &=
                ~TIMED_TABLES | (kernel_file(selection, part) == IN_TABLE_WITH_COUNTERS ? DISPATCHES : 0);
        else if (timeline && part->plan.also_in_timeline)
            *gives_of(selection, timeline) &= ~part->facts.tables;
        else if (is_partial && is_table)
            *gives_of(selection, part) |= part->facts.tables & ~part->plan.superseded;
    }
}

/* An output folder does not read a trace first to learn what is in it. It prepares every table that the trace could
 * give, and discards those that stay empty. */
static TableSet tables_in_trace(const Plan *plan, const Part *part) {
    bool is_unknown = !part->layout && plan->request.goal == GOAL_FOLDER && !part->input->totals.fully_read;
    return is_unknown ? TABLES_OF_A_TRACE : part_tally(part).event_tables;
}

static void choose_parts(const Selection *selection, const Source *source) {
    VEC_EACH (part, source->parts)
        *gives_of(selection, *part) = (*part)->plan.offers;
    count_kernels_once(selection, source);
    /* A trace gives calls, markers or copies as their own table only when that is asked for. */
    VEC_EACH (part, source->parts)
        if ((*part)->plan.offers && !(*part)->layout && (selection->table >= TABLE_API || selection->awaits_columns))
            *gives_of(selection, *part) |= tables_in_trace(selection->plan, *part) & selection->reads;
    count_timeline_once(selection, source, false);
    count_timeline_once(selection, source, true);
}

static TableSet streamed_tables(const Selection *selection, const Part *part) {
    bool native = selection->plan->settings->options->native;
    /* --native copies rows, so it has no use for a trace. */
    if (native && (!part->layout || (selection->table == TABLE_COUNTERS && !part_counter_hash(part))))
        return 0;
    /* --check takes no events. It streams a trace only because that, unlike a full scan, checks it on all threads. */
    if (!part->layout && selection->plan->request.goal == GOAL_CHECK)
        return is_selected(part) && !part->input->totals.fully_read ? *gives_of(selection, part) & EVENTS : 0;
    return is_selected(part) ? *gives_of(selection, part) & selection->reads : 0;
}

static void list_layout(Selection *selection, IntSet *listed, const Layout *layout) {
    /* The `events` table gets other tables' rows in its own layout, not in theirs. */
    if (layout && (selection->table != TABLE_EVENTS || layout->table == TABLE_EVENTS) &&
        intset_add(listed, layout->number))
        vec_push(&selection->layouts, layout);
}

static void list_layouts(Plan *plan, Selection *selection) {
    Layouts *pool = &plan->profile->layouts;
    IntSet listed = {0};
    if (selection->table == TABLE_EVENTS)
        list_layout(selection, &listed, selection->events_layout = events_layout(pool));
    FOR_EACH (source, plan->sources) {
        const JoinPlan *join = selection->joins[source->id];
        list_layout(selection, &listed, join ? join->layout : NULL);
        FOR_EACH (part, source->parts) {
            PartUse *use = &selection->parts[part->plan.number];
            if (!use->streams || (join && is_join_input(selection, part)))
                continue;
            if (!part->layout && selection->table >= TABLE_API)
                use->row_layout = calls_layout(pool, selection->table);
            else if (names_count(&part->totals.rare->kernel_columns))
                use->row_layout = kernel_layout(pool, part);
            list_layout(selection, &listed, part->layout ? part->layout : use->row_layout);
        }
    }
    intmap_free(&listed);
}

static Selection new_selection(Plan *plan, Table table, TableSet reads) {
    return (Selection){.plan = plan,
                       .table = table,
                       .reads = reads,
                       .parts = arena_new(&plan->arena, plan->parts.len, sizeof(PartUse)),
                       .joins = arena_new(&plan->arena, plan->sources.len, sizeof(JoinPlan *))};
}

static TableSet tables_read_for(Table table) {
    return table == TABLE_EVENTS ? TIMED_TABLES : TABLE_BIT(table == TABLE_COUNTERS ? TABLE_DISPATCHES : table);
}

static void fill(Plan *plan, Selection *selection) {
    FOR_EACH (source, plan->sources)
        choose_parts(selection, source);
    FOR_EACH (part, plan->parts)
        selection->parts[part->plan.number].streams = streamed_tables(selection, part);
    if ((selection->reads & DISPATCHES) && !plan->settings->options->native)
        joins_plan(plan, selection);
    if (!selection->awaits_columns)
        list_layouts(plan, selection);
}

void selection_take_columns(Plan *plan, Selection *selection) {
    selection->awaits_columns = false;
    VEC_EACH (part, plan->parts)
        if (!names_count(&(*part)->totals.rare->kernel_columns))
            *gives_of(selection, *part) &= ~DISPATCHES;
    list_layouts(plan, selection);
}

Selection selection_for_looking(Plan *plan, TableSet tables, bool with_capture) {
    Selection selection = new_selection(plan, TABLE_EVENTS, tables);
    FOR_EACH (part, plan->parts) {
        if (is_selected(part) && !part->plan.pass && !part->plan.also_in_timeline &&
            (with_capture || !part->plan.is_set_aside))
            selection.parts[part->plan.number].streams = part->plan.gives & part->facts.tables & tables;
    }
    return selection;
}

/* The first table that the input has, where --table names none. */
static Table default_table(const Plan *plan) {
    bool native = plan->settings->options->native;
    TableSet present = 0;
    FOR_EACH (part, plan->parts) {
        const InputFacts *file = &part->input->facts;
        present |= part->plan.offers & part->facts.tables;
        if (file->reader && file->reader->prefers_dispatches && !file->rocmerge_wrote && !native &&
            plan->request.goal == GOAL_TABLE && !(part->plan.source && part->plan.source->elsewhere)) {
            part->input->planning.needs_digest = true;
            present |= part->plan.offers & DISPATCHES;
        }
    }
    present |= present & TIMED_TABLES && !native ? EVENTS : 0;
    return present ? (Table)__builtin_ctz(present) : TABLE_DISPATCHES;
}

/* Summaries take the profiler's stats only where the profile has no records at all, since nothing says for certain
 * which records a file of stats sums up. Of the filters on records, stats can answer only --name. */
static bool sums_up_stats(const Plan *plan) {
    const Criteria *criteria = &plan->settings->criteria;
    bool is_wanted = false;
    TableSet present = 0;
    for (SummaryKind kind = 0; kind < SUMMARY_COUNT; kind++)
        is_wanted |= (plan->settings->summaries & SUMMARY_BIT(kind)) && summary_kinds[kind]->takes_stats;
    FOR_EACH (part, plan->parts)
        present |= part->plan.offers;
    return is_wanted && (present & TABLE_BIT(TABLE_STATS)) && !(present & TIMED_TABLES) && !criteria->has_gpus &&
           !criteria->categories && !criteria->dropped_categories && criteria->min_duration <= 0 &&
           !criteria->has_window && !criteria_have_scope(criteria);
}

static void build_main(Plan *plan) {
    Goal goal = plan->request.goal;
    Table table = goal == GOAL_TIMELINE || goal == GOAL_DATABASE || goal == GOAL_SUMMARY || goal == GOAL_FOLDER
                      ? TABLE_EVENTS
                  : plan->request.table == TABLE_COUNT ? default_table(plan)
                                                       : plan->request.table;
    /* A full scan tells --list all that it shows, and --check all but whether the passes match. */
    plan->main = new_selection(plan, table,
                               goal == GOAL_LIST    ? 0
                               : goal == GOAL_CHECK ? DISPATCHES
                                                    : tables_read_for(table));
    if ((goal == GOAL_SUMMARY || goal == GOAL_FOLDER) && sums_up_stats(plan))
        plan->main.reads |= TABLE_BIT(TABLE_STATS);
    if (goal == GOAL_DATABASE)
        plan->main.reads |= TABLE_BIT(TABLE_AGENTS);
    fill(plan, &plan->main);
    FOR_EACH (part, plan->parts)
        part->planning.gives = (uint16_t)*gives_of(&plan->main, part);
}

static TableSet further_tables(const Plan *plan) {
    TableSet tables = plan->request.with_dispatches ? DISPATCHES : 0;
    for (size_t i = 0; plan->request.with_markers && i < plan->parts.len; i++)
        tables |= plan->parts.at[i]->layout ? plan->parts.at[i]->facts.tables & TABLE_BIT(TABLE_MARKERS) : 0;
    for (size_t i = 0; plan->request.with_counters && i < plan->parts.len; i++)
        tables |= part_counter_hash(plan->parts.at[i]) ? DISPATCHES | TABLE_BIT(TABLE_COUNTERS) : 0;
    if (plan->request.goal != GOAL_FOLDER)
        return tables;
    FOR_EACH (part, plan->parts)
        tables |= part->facts.tables | tables_in_trace(plan, part) |
                  (part_counter_hash(part) ? TABLE_BIT(TABLE_COUNTERS) : 0);
    /* The profiler's stats are of all records, so they would contradict filtered tables. */
    return tables & ~EVENTS & ~(plan->settings->criteria.first_option ? TABLE_BIT(TABLE_STATS) : 0);
}

/* Returns whether all timed records come from traces. If not, what the traces hold decides which columns they add to
 * the tables' own and which file gives the kernels, so this asks for them to be read first. */
static bool has_only_traces(const Plan *plan) {
    bool only_traces = true;
    FOR_EACH (part, plan->parts)
        only_traces &= !part->layout || !(part->plan.offers & TIMED_TABLES);
    FOR_EACH (part, plan->parts)
        part->input->planning.needs_digest |= !only_traces && !part->layout && is_selected(part);
    return only_traces;
}

void selections_build(Plan *plan) {
    build_main(plan);
    TableSet tables = further_tables(plan);
    bool only_traces = tables && has_only_traces(plan);
    for (Table table = 0; table < TABLE_COUNT; table++) {
        if (!(tables & TABLE_BIT(table)))
            continue;
        plan->tables[table] = new_selection(plan, table, tables_read_for(table));
        plan->tables[table].awaits_columns = only_traces && table == TABLE_DISPATCHES;
        fill(plan, &plan->tables[table]);
    }
}

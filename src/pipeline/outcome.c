#include "pipeline/outcome.h"

#include "model/container.h"

#define MOST_SKIPPED_SAID 10

static TableSet tables_present(const Run *run) {
    const Plan *plan = &run->plan;
    TableSet present = 0;
    VEC_EACH (each, plan->parts) {
        const Part *part = *each;
        if (part->plan.gives && part->plan.source->selected && (part->layout || !run->options->native))
            present |= part->plan.gives | (part_counter_hash(part) ? TABLE_BIT(TABLE_COUNTERS) : 0);
    }
    return present;
}

static void add_table_names(Buf *out, TableSet tables) {
    const char *joint = "--table ";
    for (Table table = 0; table < TABLE_COUNT; table++) {
        if (tables & TABLE_BIT(table)) {
            buf_printf(out, "%s%s", joint, table_info[table].name);
            joint = ", --table ";
        }
    }
}

static bool has_data(Run *run) {
    const Plan *plan = &run->plan;
    TableSet present = tables_present(run);
    if (!present && run->options->native && plan_count_selected(plan))
        return fail(&run->error, "--native stacks CSV files, and the input has none with records");
    if (plan->sources.len && !plan_count_selected(plan))
        return fail(&run->error, "%s matches none of the %zu sources; --list shows their ranks and hosts",
                    run->options->rank ? "--rank" : "--host", plan->sources.len);
    if (!present)
        return fail(&run->error, "found no profile data in %s%s; --list shows why each file was skipped",
                    run->options->paths.at[0], run->options->paths.len > 1 ? " and the other paths" : "");
    if (run->goal == GOAL_LIST || run->goal == GOAL_CHECK ||
        (present & (plan->table == TABLE_COUNTERS ? TABLE_BIT(TABLE_COUNTERS) : plan->reads)))
        return true;
    Buf names = {0};
    add_table_names(&names, present);
    error_set(&run->error, ERROR_FAILED, "the input has no %s; it gives %s", table_info[plan->table].many,
              buf_text(&names));
    buf_free(&names);
    return false;
}

bool outcome_require_data(Run *run) {
    run->found_nothing = !has_data(run);
    return !run->found_nothing;
}

bool outcome_explain_no_records(Run *run) {
    const RmOptions *options = run->options;
    run->found_nothing = run->untimed || run->settings.criteria.first_option;
    if (run->untimed)
        return fail(&run->error, "no record has a timestamp, so there is no timeline; write a .csv instead");
    if (run->found_nothing)
        return fail(&run->error, "the filters match no record; %s",
                    options->step ? "--step needs ProfilerStep annotations, and --within takes any other"
                                  : "--table events shows every record's name, category and time");
    return true;
}

void outcome_say_skipped(Run *run) {
    if (run->untimed)
        run_say(run, RM_WARNING, "%llu records have no timestamp, so they are not on the timeline; a .csv has them",
                (unsigned long long)run->untimed);
    size_t loud = 0;
    VEC_EACH (each, run->inputs) {
        const Input *input = *each;
        const char *reason = input_skip_reason(input);
        /* Findings tell of empty files and duplicates. */
        bool is_loud = input->facts.skipped && (input->facts.loud || input->named) && !input->facts.empty &&
                       !input->facts.dropped_above.count;
        if (reason && !input_is_later_member(input))
            run_say(run, is_loud && ++loud <= MOST_SKIPPED_SAID ? RM_NOTE : RM_INFO, "skipped %s: %s",
                    input->location.path, reason);
    }
    if (loud > MOST_SKIPPED_SAID && !run->options->verbose)
        run_say(run, RM_NOTE, "skipped %zu more such files; --list names them", loud - MOST_SKIPPED_SAID);
    VEC_EACH (part, run->plan.parts) {
        if ((*part)->plan.pass && (*part)->plan.source &&
            ((*part)->facts.tables & ~(*part)->plan.gives & run->plan.reads & TIMED_TABLES)) {
            run_say(run, RM_NOTE,
                    "records other than dispatches come from one pass of each source, not from %s; --passes stack "
                    "keeps every pass",
                    (*part)->file.at);
            break;
        }
    }
    VEC_EACH (part, run->plan.parts)
        if ((*part)->plan.loses_records)
            run_say(run, RM_WARNING, "skipped %s: %s", (*part)->input->location.path, (*part)->plan.left_out);
    VEC_EACH (part, run->plan.parts) {
        if ((*part)->plan.derived && (run->plan.reads & TABLE_BIT(TABLE_DISPATCHES))) {
            run_say(run, RM_NOTE,
                    "%s supplies only the counters that no raw pass beside it has; name it alone to read all of it",
                    (*part)->file.at);
            break;
        }
    }
    VEC_EACH (part, run->plan.parts) {
        if ((*part)->totals.spread_lost_in.len) {
            run_say(run, RM_NOTE,
                    "StdDev is left empty for some names: the profiler's own, as in %s, overflowed past 4.29 s and "
                    "cannot be worked back; take it from the trace",
                    (*part)->totals.spread_lost_in.at);
            break;
        }
    }
    VEC_EACH (part, run->plan.parts) {
        if ((*part)->totals.repeats.len) {
            run_say(run, RM_NOTE,
                    "%s gives a counter more than once for one dispatch; each value has its own column, under the same "
                    "name",
                    (*part)->file.at);
            break;
        }
    }
}

void outcome_say_alignment(Run *run) {
    int64_t error = 0;
    VEC_EACH (source, run->plan.sources)
        error = MAX(error, (*source)->align_error_ns);
    if (run->plan.clock_reference && run->settings.align == ALIGN_COLLECTIVES)
        run_say(run, RM_NOTE,
                "after --align, matching collectives end %.1f us apart (the median, on the worst clock); --report "
                "gives the offsets",
                (double)error / 1000);
}

void outcome_say_findings(Run *run) {
    for (FindingCode code = 0; code < FINDING_COUNT; code++) {
        if (!finding_is_raised(&run->plan.findings.by_code[code]))
            continue;
        Buf text = {0};
        finding_message(&run->plan.findings, code, &text);
        vec_push(&run->report->messages,
                 (RmMessage){finding_is_warning(&run->plan.findings, code) ? RM_WARNING : RM_NOTE,
                             finding_kinds[code].code, buf_text(&text)});
    }
}

void outcome_say_written(Run *run, const OutputFacts *output) {
    const Plan *plan = &run->plan;
    Buf line = {0}, also = {0};
    const TableInfo *info = &table_info[plan->table];
    buf_add_counted(&line, plan_count_selected(plan), "source", "sources");
    if (run->settings.format == FORMAT_NONE) {
        buf_add_text(&line, " checked, ");
        buf_add_counted(&line, findings_count_warnings(&plan->findings), "warning", "warnings");
        run->report->written = buf_text(&line);
        return;
    }
    bool in_rows = run->options->native || run->settings.summaries;
    if (output->files || output->table || !run->settings.summaries)
        buf_add_text(&line, ", ");
    if (output->files)
        buf_add_counted(&line, names_count(output->files), "file", "files");
    else if (output->table || !run->settings.summaries)
        buf_add_counted(&line, output->records, in_rows ? "row" : info->one, in_rows ? "rows" : info->many);
    if (output->columns) {
        buf_add_text(&line, ", ");
        buf_add_counted(&line, output->columns, "column", "columns");
    }
    buf_printf(&line, " -> %s", strcmp(output->path, "-") != 0 ? output->path : "standard output");
    run->report->written = buf_text(&line);

    TableSet others = run->settings.summaries ? 0 : tables_present(run) & ~plan->reads & ~TABLE_BIT(TABLE_COUNTERS);
    size_t skipped = 0;
    VEC_EACH (input, run->inputs)
        skipped += input_skip_reason(*input) && !input_is_later_member(*input);
    if (others) {
        buf_add_text(&also, "not written: ");
        add_table_names(&also, others);
    }
    if (skipped) {
        buf_add_text(&also, others ? "; " : "");
        buf_add_counted(&also, skipped, "file skipped (--list)", "files skipped (--list)");
    }
    run->report->also = also.len ? buf_text(&also) : NULL;
}

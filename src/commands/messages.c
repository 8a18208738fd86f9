/* What a run tells its user besides the output. */
#include "commands/commands.h"
#include "model/container.h"

#define MOST_SKIPPED_SAID 10

/* Each of the notes is given once, for the first file that it applies to. */
static void say_losses(Run *run, const Plan *plan) {
    const char *later_pass = NULL, *derived = NULL, *lost_spread = NULL, *repeats = NULL, *extra = NULL, *sums = NULL;
    for (size_t i = plan->parts.len; i-- > 0;) {
        const Part *part = plan->parts.at[i];
        if (part->plan.pass && part->plan.source &&
            (part->facts.tables & ~part->plan.gives & plan->main.reads & TIMED_TABLES))
            later_pass = part->file.at;
        derived = part->plan.derived && (plan->main.reads & TABLE_BIT(TABLE_DISPATCHES)) ? part->file.at : derived;
        lost_spread = part->totals.rare->spread_lost_in.len ? part->totals.rare->spread_lost_in.at : lost_spread;
        repeats = part->totals.rare->repeats.len ? part->file.at : repeats;
        if (part_tally(part).extra_rows && part->input->facts.rocmerge_wrote && plan->main.table == TABLE_EVENTS)
            extra = part->input->name.at;
        sums = part->input->facts.rare->rows_of_sums.count && (plan->main.reads & TABLE_BIT(TABLE_STATS))
                   ? part->input->name.at
                   : sums;
    }
    if (extra)
        run_say(run, RM_NOTE,
                "dispatches without a DurationNs, as in %s, ran in another pass, so they are in no timeline and no sum "
                "of time",
                extra);
    if (sums)
        run_say(run, RM_NOTE, "left out a row that only sums up the others, as in %s", sums);
    if (later_pass)
        run_say(run, RM_NOTE,
                "records other than dispatches come from one pass of each source, not from %s; --passes stack keeps "
                "every pass",
                later_pass);
    FOR_EACH (part, plan->parts)
        if (part->plan.loses_records)
            run_say(run, RM_WARNING, "skipped %s: %s", part->input->location.path, part->plan.left_out);
    if (derived)
        run_say(run, RM_NOTE,
                "%s supplies only the counters that no raw pass beside it has; name it alone to read all of it",
                derived);
    if (lost_spread)
        run_say(run, RM_NOTE,
                "StdDev is left empty for some names: the profiler's own, as in %s, overflowed past 4.29 s and cannot "
                "be worked back; take it from the trace",
                lost_spread);
    if (repeats)
        run_say(
            run, RM_NOTE,
            "%s gives a counter more than once for one dispatch; each value has its own column, under the same name",
            repeats);
}

/* Beside any records, summaries use no stats. */
static void say_unsummed_stats(Run *run, const Plan *plan) {
    for (size_t id = 0;
         run->settings.summaries && !(plan->main.reads & TABLE_BIT(TABLE_STATS)) && id < plan->sources.len; id++) {
        const Source *source = plan->sources.at[id];
        TableSet tables = 0;
        FOR_EACH (part, source->parts)
            tables |= part->facts.tables;
        if (!source->selected || !(tables & TABLE_BIT(TABLE_STATS)) || (tables & TIMED_TABLES) ||
            str_is(source->path, POOLED_FILE))
            continue;
        run_say(run, RM_WARNING,
                "the summaries leave out sources that have only the profiler's stats, such as that of %s; --table "
                "stats pools those",
                source->path.at);
        return;
    }
}

static void say_lookalike(Run *run, const Plan *plan) {
    FOR_EACH (part, plan->parts) {
        if (!part->plan.lookalike || part->plan.duplicates || !part->plan.gives)
            continue;
        run_say(run, RM_NOTE,
                "%s starts with the very record that %s does, yet both count, since their folders are taken for hosts; "
                "if one is a copy, leave it out with --exclude",
                part->file.at, part->plan.lookalike->file.at);
        return;
    }
}

void say_skipped(Merge *merge) {
    if (merge->untimed)
        run_say(&merge->run, RM_WARNING,
                "%llu records have no timestamp, so they are not on the timeline; a .csv has them",
                (unsigned long long)merge->untimed);
    FOR_EACH (note, merge->notes.list)
        run_say(&merge->run, RM_NOTE, "%s", note.at);
    size_t loud = 0;
    FOR_EACH (input, merge->profile.inputs) {
        const char *reason = input_skip_reason(input);
        /* Findings tell of empty files and duplicates. */
        bool is_loud = input->facts.skipped && (input->facts.loud || input->named) && !input->facts.empty &&
                       !input->facts.is_clutter && !input_is_lost(input) && !input->facts.rare->dropped_above.count;
        if (reason && !input_is_later_member(input))
            run_say(&merge->run, is_loud && ++loud <= MOST_SKIPPED_SAID ? RM_NOTE : RM_INFO, "skipped %s: %s",
                    input->location.path, reason);
    }
    if (loud > MOST_SKIPPED_SAID && !merge->run.options->verbose)
        run_say(&merge->run, RM_NOTE, "skipped %zu more such files; --list names them", loud - MOST_SKIPPED_SAID);
    say_losses(&merge->run, &merge->plan);
    say_lookalike(&merge->run, &merge->plan);
    say_unsummed_stats(&merge->run, &merge->plan);
}

void say_alignment(Merge *merge) {
    int64_t error = 0;
    FOR_EACH (source, merge->plan.sources)
        error = MAX(error, source->align_error_ns);
    if (merge->plan.clock_reference && merge->run.settings.align == ALIGN_COLLECTIVES)
        run_say(&merge->run, RM_NOTE,
                "after --align, matching collectives end %.1f us apart (the median, on the worst clock); --report "
                "gives the offsets",
                (double)error / 1000);
}

void say_findings(Merge *merge) {
    for (FindingCode code = 0; code < FINDING_COUNT; code++) {
        if (!finding_is_raised(&merge->plan.findings.by_code[code]))
            continue;
        Buf text = {0};
        finding_message(&merge->plan.findings, code, &text);
        vec_push(&merge->run.report->messages,
                 (RmMessage){finding_is_warning(&merge->plan.findings, code) ? RM_WARNING : RM_NOTE,
                             finding_kinds[code].code, buf_text(&text)});
    }
}

void say_written(Merge *merge, const OutputFacts *output) {
    const Plan *plan = &merge->plan;
    Buf line = {0}, also = {0};
    const TableInfo *info = &table_info[plan->main.table];
    buf_add_counted(&line, plan_count_selected(plan), "source", "sources");
    if (merge->run.settings.format->kind == OUTPUT_NONE) {
        buf_add_text(&line, " checked, ");
        buf_add_counted(&line, findings_count_warnings(&plan->findings), "warning", "warnings");
        merge->run.report->written = buf_text(&line);
        return;
    }
    bool in_rows = merge->run.options->native || merge->run.settings.summaries;
    if (output->files || output->table || !merge->run.settings.summaries)
        buf_add_text(&line, ", ");
    if (output->files)
        buf_add_counted(&line, names_count(output->files), "file", "files");
    else if (output->table || !merge->run.settings.summaries)
        buf_add_counted(&line, output->records, in_rows ? "row" : info->one, in_rows ? "rows" : info->many);
    if (output->columns) {
        buf_add_text(&line, ", ");
        buf_add_counted(&line, output->columns, "column", "columns");
    }
    buf_printf(&line, " -> %s", strcmp(output->path, "-") != 0 ? output->path : "standard output");
    merge->run.report->written = buf_text(&line);

    TableSet others = merge->run.settings.summaries ? 0
                                                    : selection_tables_present(&plan->main) & ~plan->main.reads &
                                                          ~TABLE_BIT(TABLE_COUNTERS) & ~output->further_tables;
    size_t skipped = 0;
    FOR_EACH (input, merge->profile.inputs)
        skipped += input_skip_reason(input) && !input_is_later_member(input);
    if (others) {
        buf_add_text(&also, "not written: ");
        add_table_options(&also, others);
    }
    if (skipped) {
        buf_add_text(&also, others ? "; " : "");
        buf_add_counted(&also, skipped, "file skipped (--list)", "files skipped (--list)");
    }
    merge->run.report->also = also.len ? buf_text(&also) : NULL;
}

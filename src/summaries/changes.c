/* Before and after, for the top of a page: the causes and the ranks. slowdown.c adds the step times. */
#include "activity/analysis.h"
#include "summaries/compare.h"

#include <math.h>

static const Column columns[] = {
    COLUMN("", TYPE_TEXT, "What"),       COLUMN("", TYPE_NANOSECONDS, "Before"),
    COLUMN("", TYPE_NANOSECONDS, "Now"), COLUMN("", TYPE_NANOSECONDS, "Time added", .is_gain = true),
    COLUMN("", TYPE_CHANGE, "Change"),
};
static const Column rank_columns[] = {
    COLUMN("", TYPE_NANOSECONDS, "In compute", .is_gain = true),
    COLUMN("", TYPE_NANOSECONDS, "In waiting", .is_gain = true),
    COLUMN("", TYPE_NANOSECONDS, "In the rest", .is_gain = true),
};

static void put_time(Sheet *sheet, double ns) {
    sheet_put_integer(sheet, isnan(ns) ? 0 : (Wide)round(ns), !isnan(ns));
}

static void begin_sheet(Sheet *sheet, const char *title, const char *heading) {
    sheet->title = title;
    sheet_add_columns(sheet, columns, COUNT_OF(columns));
    sheet->columns.at[0].heading = heading;
}

static void add_change(Sheet *sheet, Str name, double now, double before) {
    sheet_add_row(sheet)->gain = isnan(now - before) ? 0 : now - before;
    sheet_put(sheet, name);
    put_time(sheet, before);
    put_time(sheet, now);
    put_time(sheet, now - before);
    if (before > 0 && !isnan(now))
        sheet_put_printf(sheet, "%.2f", 100 * (now - before) / before);
    else
        sheet_put(sheet, STR(""));
}

void changes_add_pace(Changes *changes, const char *title, Str name, double now, double before) {
    if (!changes->pace.title)
        begin_sheet(&changes->pace, title, "What");
    add_change(&changes->pace, name, now, before);
}

static double time_in(const Summaries *run, Cause cause) {
    const Sheet *sheet = &run->sheets[cause == CAUSE_NONE ? SUMMARY_RANKS : SUMMARY_CAUSES];
    double ns = 0;
    VEC_EACH (row, sheet->rows)
        if (cause == CAUSE_NONE || str_is(sheet_cell(sheet, row, STR("Cause")), cause_name(cause)))
            ns += strtod(sheet_cell(sheet, row, cause == CAUSE_NONE ? STR("ComputeNs") : STR("LostNs")).at, NULL);
    return ns;
}

/* A source without GPU records has no cause but those of collectives. */
static void add_causes(const Comparison *self, bool per_step) {
    static const Cause order[] = {CAUSE_NONE, CAUSE_WAITING, CAUSE_COMMUNICATION, CAUSE_COPY, CAUSE_HOST, CAUSE_QUEUE};
    const Summaries *runs[] = {self->now, &self->before->summaries};
    Sheet *sheet = &self->now->changes.causes;
    begin_sheet(sheet, per_step ? "GPU time by cause, per step and source" : "GPU time by cause, per source", "Cause");
    for (size_t i = 0; i < COUNT_OF(order); i++) {
        double ns[COUNT_OF(runs)];
        for (size_t run = 0; run < COUNT_OF(runs); run++) {
            const Sheet *units = &runs[run]->sheets[per_step ? SUMMARY_STEPS : SUMMARY_RANKS];
            size_t count = rows_with_cell(units, order[i] > CAUSE_COMMUNICATION ? "GpuSpanNs" : "CollectiveNs");
            ns[run] = count ? time_in(runs[run], order[i]) / (double)count : NAN;
        }
        if (ns[0] > 0 || ns[1] > 0)
            add_change(sheet, str_of(cause_name(order[i])), ns[0], ns[1]);
    }
}

/* Of one source in one run. Each is NAN if it is unknown. */
typedef struct {
    double span, compute, waited;
} RankTimes;

static double cell_or_nan(const Sheet *sheet, const SheetRow *row, const char *column) {
    Str cell = sheet_cell(sheet, row, str_of(column));
    return cell.len ? strtod(cell.at, NULL) : NAN;
}

typedef struct {
    const Sheet *sheet;
    Costs ranks, steps;
} RanksOfRun;

static RankTimes times_of(const RanksOfRun *run, const KeyedCost *entry, bool per_step) {
    size_t count = !entry     ? 0
                   : per_step ? steps_of_source(&run->steps, names_get(&run->ranks.sources, entry->source))
                              : 1;
    if (!count)
        return (RankTimes){NAN, NAN, NAN};
    const SheetRow *row = &run->sheet->rows.at[entry->row];
    return (RankTimes){cell_or_nan(run->sheet, row, "GpuSpanNs") / (double)count,
                       cell_or_nan(run->sheet, row, "ComputeNs") / (double)count,
                       cell_or_nan(run->sheet, row, "WaitedNs") / (double)count};
}

/* A source that is slow makes the others wait, so what it gained besides waiting tells it from them. */
static void add_rank(Sheet *sheet, Str name, RankTimes now, RankTimes before) {
    double compute = now.compute - before.compute, waited = now.waited - before.waited;
    add_change(sheet, name, now.span, before.span);
    put_time(sheet, compute);
    put_time(sheet, waited);
    put_time(sheet, now.span - before.span - compute - waited);
    SheetRow *row = &sheet->rows.at[sheet->rows.len - 1];
    row->gain -= isnan(waited) ? 0 : waited;
    if (isnan(now.span) != isnan(before.span))
        row->gain = isnan(now.span) ? -before.span : now.span;
}

static void add_ranks(const Comparison *self, bool per_step) {
    const Summaries *summaries[] = {self->now, &self->before->summaries};
    RanksOfRun runs[COUNT_OF(summaries)] = {0}, *now = &runs[0], *before = &runs[1];
    Sheet *sheet = &self->now->changes.ranks;
    for (size_t i = 0; i < COUNT_OF(runs); i++) {
        runs[i].sheet = &summaries[i]->sheets[SUMMARY_RANKS];
        costs_of_sheet(&runs[i].ranks, runs[i].sheet, SUMMARY_RANKS, true);
        count_steps(&runs[i].steps, summaries[i]);
    }
    begin_sheet(sheet, per_step ? "GPU span by rank, per step" : "GPU span by rank", "Source");
    sheet_add_columns(sheet, rank_columns, COUNT_OF(rank_columns));
    sheet->is_by_gain = true;
    names_add(&sheet->notes, STR("First come the sources that changed most besides their waiting."));
    VEC_EACH (entry, now->ranks.list)
        add_rank(sheet, names_get(&now->ranks.sources, entry->source), times_of(now, entry, per_step),
                 times_of(before, costs_find(&before->ranks, &now->ranks, entry), per_step));
    VEC_EACH (entry, before->ranks.list)
        if (!costs_find(&now->ranks, &before->ranks, entry))
            add_rank(sheet, names_get(&before->ranks.sources, entry->source), times_of(now, NULL, per_step),
                     times_of(before, entry, per_step));
    for (size_t i = 0; i < COUNT_OF(runs); i++) {
        costs_free(&runs[i].ranks);
        costs_free(&runs[i].steps);
    }
}

/* Its GPU spans then tell how long the profiler paused, and not how fast the job ran. */
static bool has_pauses(const Summaries *run) {
    const Sheet *causes = &run->sheets[SUMMARY_CAUSES];
    VEC_EACH (row, causes->rows)
        if (str_is(sheet_cell(causes, row, STR("Name")), BETWEEN_RECORDINGS))
            return true;
    return false;
}

void changes_find(const Comparison *self) {
    const Summaries *now = self->now, *before = &self->before->summaries;
    bool per_step = now->sheets[SUMMARY_STEPS].rows.len && before->sheets[SUMMARY_STEPS].rows.len;
    if (now->is_serialised || before->is_serialised || !rows_with_cell(&before->sheets[SUMMARY_RANKS], "GpuSpanNs"))
        return;
    if (before->sheets[SUMMARY_CAUSES].title)
        add_causes(self, per_step);
    if (!has_pauses(now) && !has_pauses(before))
        add_ranks(self, per_step);
}

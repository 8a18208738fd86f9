#include "summaries/compare.h"

#include "activity/collectives.h"
#include "model/human.h"
#include "options/settings.h"

/* --max-regression applies to a name only if that holds one part in this many of either run's time. */
#define LEAST_SHARE 100
#define WHOLE 100000 /* thousandths of a percent */
#define NAME_IN_MESSAGE 160

/* Returns the text by which names match, which the caller frees. An editor may have padded a saved name, or made its
 * spaces unbreakable. */
static Buf key_of(Str name) {
    Buf key = {0};
    while (name.len) {
        bool is_blank = str_strip_prefix(&name, "\u00a0") || str_strip_prefix(&name, " ");
        if (!is_blank || key.len)
            buf_add(&key, is_blank ? " " : name.at, 1);
        name = str_from(name, !is_blank);
    }
    key.len = kernel_stem(buf_str(&key)).len;
    return key;
}

static const Cost *costs_find(const Costs *costs, Str name) {
    Buf key = key_of(name);
    uint32_t number = names_find(&costs->stems, buf_str(&key));
    buf_free(&key);
    return number == NOT_FOUND ? NULL : &costs->list.at[number];
}

void costs_add(Costs *costs, Cost cost) {
    Buf key = key_of(cost.name);
    uint32_t number = names_add(&costs->stems, buf_str(&key));
    buf_free(&key);
    if (number == costs->list.len)
        vec_push(&costs->list, (Cost){.name = arena_copy(&costs->stems.text, cost.name)});
    costs->list.at[number].is_waiting |= cost.is_waiting;
    costs->list.at[number].calls += cost.calls;
    costs->list.at[number].total += cost.total;
}

void costs_add_sheet(Costs *costs, const Sheet *sheet) {
    VEC_EACH (row, sheet->rows)
        costs_add(costs, row->cost);
}

void costs_free(Costs *costs) {
    names_free(&costs->stems);
    vec_free(&costs->list);
}

/* Sums all calls, and the time outside collectives. A saved summary does not tell which operators ran collectives, so
 * that is taken from the present run, or else from the name. */
static Cost sum_without_waiting(const Costs *costs, const Costs *now) {
    Cost sum = {0};
    VEC_EACH (cost, costs->list) {
        const Cost *own = costs_find(now, cost->name);
        bool is_waiting = own ? own->is_waiting : cost->is_waiting || name_is_communication(cost->name);
        sum.calls += cost->calls;
        sum.total += is_waiting ? 0 : cost->total;
    }
    return sum;
}

static double per_call(Cost cost) {
    return (double)cost.total / (double)cost.calls;
}

/* This multiplies rather than divides, so that growth of exactly the limit passes. */
static bool grew_past(Cost now, Cost before, int64_t limit) {
    return limit != NO_LIMIT && (long double)now.total * (long double)before.calls * WHOLE >
                                    (long double)before.total * (long double)now.calls * (long double)(WHOLE + limit);
}

/* Appends a text such as "1.20 ms, up 20.0% from 1.00 ms". */
static void add_growth(Buf *out, double now, double before) {
    human_add_time(out, now);
    if (before > 0 && now != before)
        buf_printf(out, ", %s %.1f%% from ", now > before ? "up" : "down",
                   100 * (now > before ? now - before : before - now) / before);
    else
        buf_add_text(out, ", against ");
    human_add_time(out, before);
}

typedef struct {
    Sheet *sheet;
    SummaryKind kind;
    int64_t limit;
    Findings *findings;
    Wide total, baseline_total;
    size_t first; /* the number of the first added column */
    Buf text;
} Comparison;

/* Fills the first three of the added cells, and leaves the sheet at the cell for the change. */
static void put_baseline(const Comparison *self, SheetRow *row, Cost before) {
    self->sheet->next = &row->cells[self->first];
    sheet_put_integer(self->sheet, before.calls, true);
    sheet_put_integer(self->sheet, before.total, true);
    sheet_put_printf(self->sheet, "%.6f", per_call(before));
}

/* Returns the row's status. */
static const char *compare_row(Comparison *self, SheetRow *row, Cost before) {
    Cost now = row->cost;
    put_baseline(self, row, before);
    if (before.total)
        sheet_put_printf(self->sheet, "%.2f", 100 * (per_call(now) - per_call(before)) / per_call(before));
    if (now.is_waiting)
        return "collective";
    bool matters = (now.total && now.total * LEAST_SHARE >= self->total) ||
                   (before.total && before.total * LEAST_SHARE >= self->baseline_total);
    /* Every kernel takes some time, so one without any has lost its timestamps. */
    bool lost_its_time = self->kind == SUMMARY_KERNELS && !now.total && self->limit != NO_LIMIT;
    row->alarm = matters && (lost_its_time || grew_past(now, before, self->limit));
    if (!row->alarm)
        return "";
    human_add_name(&self->text, now.name, NAME_IN_MESSAGE);
    buf_add_text(&self->text, " takes per call ");
    add_growth(&self->text, per_call(now), per_call(before));
    findings_add(self->findings, FINDING_REGRESSION, NULL, "%s", buf_text(&self->text));
    self->text.len = 0;
    return "regressed";
}

static void add_vanished(Comparison *self, Cost before, bool hidden) {
    Sheet *sheet = self->sheet;
    SheetRow *row = sheet_add_row(sheet);
    row->hidden = hidden;
    sheet_put(sheet, before.name);
    row->cells[columns_index(&sheet->columns, "Calls")] =
        row->cells[columns_index(&sheet->columns, summary_kinds[self->kind]->cost_column)] = STR("0");
    row->cells[sheet->columns.len - 1] = STR("vanished");
    put_baseline(self, row, before);
}

static void compare_totals(Comparison *self, bool any_matches) {
    Buf *text = &self->text;
    buf_printf(text, "the %s time without collectives is ", self->kind == SUMMARY_OPS ? "GPU" : "kernel");
    add_growth(text, (double)self->total, (double)self->baseline_total);
    if (grew_past((Cost){.calls = 1, .total = self->total}, (Cost){.calls = 1, .total = self->baseline_total},
                  self->limit))
        findings_add(self->findings, FINDING_REGRESSION, NULL, "%s", buf_text(text));
    if (!any_matches && self->limit != NO_LIMIT)
        findings_add(self->findings, FINDING_REGRESSION, NULL,
                     "no name matches one of the baseline's, so nothing is compared");
    text->at[0] = 'T';
    buf_add_text(text, " in the baseline.");
    names_add(&self->sheet->notes, buf_str(text));
}

void compare_with_baseline(Summaries *summaries, SummaryKind kind, const Costs *baseline, int64_t limit,
                           Findings *findings) {
    static const Column columns[] = {
        COLUMN("BaselineCalls", TYPE_COUNT, "Calls before", .adds = true),
        COLUMN("BaselineTotalNs", TYPE_NANOSECONDS, "Total before", .adds = true, .optional = true),
        COLUMN("BaselineAverageNs", TYPE_MEAN_NANOSECONDS, "Per call before", .optional = true),
        COLUMN("ChangePercent", TYPE_CHANGE, "Change"),
        COLUMN("Status", TYPE_TEXT, "Status"),
    };
    Sheet *sheet = &summaries->sheets[kind];
    Costs now = {0};
    costs_add_sheet(&now, sheet);
    Cost sum = sum_without_waiting(&now, &now), baseline_sum = sum_without_waiting(baseline, &now);
    if (limit != NO_LIMIT && summaries->untimed && sum.calls < baseline_sum.calls)
        findings_add(findings, FINDING_REGRESSION, NULL,
                     "calls are missing, and dispatches without timestamps cannot be compared");
    Comparison self = {sheet, kind, limit, findings, sum.total, baseline_sum.total, sheet->columns.len, {0}};
    /* People are shown the baseline's columns in place of the optional ones, such as Min and Max. */
    VEC_EACH (column, sheet->columns) {
        column->heading = column->optional ? NULL : column->heading;
        column->optional = column->type == TYPE_PERCENT;
    }
    sheet_add_columns(sheet, columns, COUNT_OF(columns));
    bool any_matches = false, hides = false;
    VEC_EACH (row, sheet->rows) {
        const Cost *found = costs_find(baseline, row->cells[0]);
        Cost cost = row->cost, before = found ? *found : (Cost){0};
        row->cells[sheet->columns.len - 1] = str_of(before.calls ? compare_row(&self, row, before) : "new");
        /* A name that both runs have is a match only if both spent time on it, unless neither spent time on any. */
        any_matches |=
            before.calls && ((before.total && cost.total && !cost.is_waiting) || (!self.total && !self.baseline_total));
        hides |= row->hidden;
    }
    VEC_EACH (before, baseline->list)
        if (before->calls && !costs_find(&now, before->name))
            add_vanished(&self, *before, hides);
    compare_totals(&self, any_matches);
    costs_free(&now);
    buf_free(&self.text);
}

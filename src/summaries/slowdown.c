/* --max-slowdown: the time that a user feels, waiting included. */
#include "activity/steps.h"
#include "model/human.h"
#include "summaries/compare.h"

/* One step; and later the median of its kind on the slowest source. */
typedef struct {
    uint64_t kind;
    int64_t source;
    double ns;
    Str name;
} Pace;
typedef VEC(Pace) Paces;

static int compare_paces(const void *a, const void *b) {
    const Pace *x = a, *y = b;
    int order = x->kind != y->kind ? ORDER(x->kind, y->kind) : ORDER(x->source, y->source);
    order = order ? order : ORDER(x->ns, y->ns);
    return order ? order : str_compare_natural(x->name, y->name);
}

static Paces paces_of(const Sheet *steps) {
    Paces all = {0}, slowest = {0};
    VEC_EACH (row, steps->rows) {
        Str name = sheet_cell(steps, row, STR("Name"));
        vec_push(&all, (Pace){step_name_key(name), int_or(sheet_cell(steps, row, column_for(ROLE_SOURCE_ID).name), -1),
                              strtod(cost_cell(steps, row, SUMMARY_STEPS).at, NULL), name});
    }
    vec_sort(&all, compare_paces);
    for (size_t first = 0, end = 0; first < all.len; first = end) {
        while (end < all.len && all.at[end].kind == all.at[first].kind && all.at[end].source == all.at[first].source)
            end++;
        Pace median = all.at[(first + end - 1) / 2], *last = slowest.len ? &slowest.at[slowest.len - 1] : NULL;
        median.ns = (median.ns + all.at[(first + end) / 2].ns) / 2;
        if (!last || last->kind != median.kind)
            vec_push(&slowest, median);
        else if (median.ns > last->ns)
            *last = median;
    }
    vec_free(&all);
    return slowest;
}

static const Pace *find_pace(const Paces *paces, uint64_t kind) {
    VEC_EACH (pace, *paces)
        if (pace->kind == kind)
            return pace;
    return NULL;
}

/* Appends a step's name with a star for each number. */
static void add_kind(Buf *out, Str name) {
    Buf kind = {0};
    for (size_t i = 0; i < name.len; i++)
        if (!is_digit(name.at[i]) || !i || !is_digit(name.at[i - 1]))
            buf_add(&kind, is_digit(name.at[i]) ? "*" : &name.at[i], 1);
    human_add_name(out, buf_str(&kind), NAME_IN_MESSAGE);
    buf_free(&kind);
}

/* Adds up a column of the ranks, and counts the sources that have it. */
typedef struct {
    double sum, most, count;
} Figures;

static Figures figures_of(const Summaries *summaries, const char *column) {
    const Sheet *ranks = &summaries->sheets[SUMMARY_RANKS];
    Figures figures = {0};
    VEC_EACH (row, ranks->rows) {
        double ns = strtod(sheet_cell(ranks, row, str_of(column)).at, NULL);
        figures = (Figures){figures.sum + ns, MAX(figures.most, ns), figures.count + (ns > 0)};
    }
    return figures;
}

/* Causes are compared per step and source, or without steps, per source. */
static double divisor_of(const Summaries *summaries) {
    size_t steps = summaries->sheets[SUMMARY_STEPS].rows.len;
    return steps ? (double)steps : MAX(figures_of(summaries, "GpuSpanNs").count, 1);
}

/* Returns the row that grew most, and sets `most` to its growth; or NULL if none grew by more than `most`. */
static const SheetRow *grew_most(const Comparison *self, SummaryKind kind, double *most) {
    const Sheet *sheet = &self->now->sheets[kind];
    const SheetRow *row = NULL;
    double count = divisor_of(self->now), count_before = divisor_of(&self->before->summaries);
    Costs now = {0}, earlier = {0};
    costs_of_sheet(&now, sheet, kind, false);
    costs_of_sheet(&earlier, &self->before->summaries.sheets[kind], kind, false);
    VEC_EACH (entry, now.list) {
        const KeyedCost *before = costs_find(&earlier, &now, entry);
        double growth = (double)(entry->cost.total - entry->cost.ahead) / count -
                        (before ? (double)(before->cost.total - before->cost.ahead) / count_before : 0);
        if (growth <= *most || (kind == SUMMARY_KERNELS && entry->cost.is_waiting))
            continue;
        *most = growth;
        row = &sheet->rows.at[entry->row];
    }
    costs_free(&now);
    costs_free(&earlier);
    return row;
}

static double compute_growth(const Comparison *self) {
    Figures now = figures_of(self->now, "ComputeNs"), before = figures_of(&self->before->summaries, "ComputeNs");
    return now.sum / divisor_of(self->now) - before.sum / divisor_of(&self->before->summaries);
}

static void add_cause(const Comparison *self, Buf *out) {
    double most = MAX(compute_growth(self), 0), of_kernel = 0;
    const SheetRow *cause = grew_most(self, SUMMARY_CAUSES, &most);
    if (!cause && most <= 0) {
        buf_add_text(out, "; the time was added outside the GPU span");
        return;
    }
    buf_add_text(out, "; what grew most is the time spent ");
    buf_add_str(out, cause ? cause->description : STR("computing"));
    const SheetRow *kernel = cause ? NULL : grew_most(self, SUMMARY_KERNELS, &of_kernel);
    if (kernel) {
        buf_add_text(out, ", above all in ");
        human_add_name(out, kernel->cost.name, NAME_IN_MESSAGE);
    }
}

/* Judges one time, which `text` names. */
static void judge(const Comparison *self, Buf *text, double now, double before) {
    add_growth(text, now, before);
    size_t length = text->len;
    if (grew_past(now, 1, before, 1, self->run->settings.slowdown_limit)) {
        add_cause(self, text);
        findings_add(self->findings, FINDING_REGRESSION, NULL, "%s", buf_text(text));
    }
    text->len = length;
    text->at[0] = 'T';
    buf_add_text(text, " in the baseline.");
    names_add(self->notes, buf_str(text));
    text->len = 0;
}

static void say_lone_kinds(const Comparison *self, const Paces *own, const Paces *other, const char *side) {
    Buf kind = {0};
    size_t count = 0;
    VEC_EACH (pace, *own)
        if (!find_pace(other, pace->kind) && !count++)
            add_kind(&kind, pace->name);
    if (count)
        run_say(self->run, RM_WARNING, "only %s has steps like %s%s, so --max-slowdown does not judge them", side,
                buf_text(&kind), count > 1 ? ", and of more kinds" : "");
    buf_free(&kind);
}

/* Returns why the steps cannot be compared, or NULL. */
static const char *gate_steps(const Comparison *self, Buf *text) {
    Paces now = paces_of(&self->now->sheets[SUMMARY_STEPS]),
          earlier = paces_of(&self->before->summaries.sheets[SUMMARY_STEPS]);
    const char *why = !now.len       ? "only the baseline has steps"
                      : !earlier.len ? "only this run has steps"
                                     : "they have no kind of step in common";
    VEC_EACH (pace, now) {
        const Pace *before = find_pace(&earlier, pace->kind);
        if (!before)
            continue;
        why = NULL;
        buf_add_text(text, "the median ");
        add_kind(text, pace->name);
        buf_add_text(text, " on the slowest source takes ");
        judge(self, text, pace->ns, before->ns);
    }
    if (!why) {
        say_lone_kinds(self, &now, &earlier, "this run");
        say_lone_kinds(self, &earlier, &now, "the baseline");
    }
    vec_free(&now);
    vec_free(&earlier);
    return why;
}

void gate_slowdown(const Comparison *self) {
    const Summaries *now = self->now, *before = &self->before->summaries;
    double span = figures_of(now, "GpuSpanNs").most, span_before = figures_of(before, "GpuSpanNs").most;
    const char *why = NULL;
    Buf text = {0};
    if (now->is_serialised || before->is_serialised) {
        why = now->is_serialised ? "this run collected counters, which makes kernels run one at a time"
                                 : "the baseline collected counters, which makes kernels run one at a time";
    } else if (now->sheets[SUMMARY_STEPS].rows.len || before->sheets[SUMMARY_STEPS].rows.len) {
        why = gate_steps(self, &text);
    } else if (span > 0 && span_before > 0) {
        buf_add_text(&text, "the longest GPU span is ");
        judge(self, &text, span, span_before);
    } else {
        why = span > 0 ? "the baseline has no steps and no GPU span" : "this run has no steps and no GPU span";
    }
    if (why) {
        findings_add(self->findings, FINDING_REGRESSION, NULL, "--max-slowdown cannot compare the runs: %s", why);
        self->findings->by_code[FINDING_REGRESSION].advice =
            "Record both runs alike and without counters, and name their steps with --step-name if need be";
    }
    buf_free(&text);
}

/* The time that a user feels, waiting included: for --max-slowdown, and for the verdict of a page. */
#include "activity/analysis.h"
#include "model/human.h"
#include "summaries/compare.h"

/* A page calls times alike if they differ by less than this share. */
#define ALIKE 0.02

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
static double divisor_of(const Summaries *summaries, bool on_gpu) {
    const Sheet *steps = &summaries->sheets[SUMMARY_STEPS];
    size_t count = on_gpu ? rows_with_cell(steps, "GpuSpanNs") : steps->rows.len;
    return count ? (double)count : MAX(figures_of(summaries, "GpuSpanNs").count, 1);
}

/* Returns the row that grew most, and sets `most` to its growth; or NULL if none grew by more than `most`. */
static const SheetRow *grew_most(const Comparison *self, SummaryKind kind, double *most) {
    const Sheet *sheet = &self->now->sheets[kind];
    const SheetRow *row = NULL;
    double count = divisor_of(self->now, is_of_gpu_work(kind)),
           count_before = divisor_of(&self->before->summaries, is_of_gpu_work(kind));
    Costs now = {0}, earlier = {0};
    costs_of_sheet(&now, sheet, kind, false);
    costs_of_sheet(&earlier, &self->before->summaries.sheets[kind], kind, false);
    VEC_EACH (entry, now.list) {
        const KeyedCost *before = costs_find(&earlier, &now, entry);
        double growth = (double)(entry->cost.total - entry->cost.ahead) / count -
                        (before ? (double)(before->cost.total - before->cost.ahead) / count_before : 0);
        if (growth <= *most ||
            (kind == SUMMARY_KERNELS ? entry->cost.is_waiting : str_is(entry->cost.name, BETWEEN_RECORDINGS)))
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
    return now.sum / divisor_of(self->now, true) - before.sum / divisor_of(&self->before->summaries, true);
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

static bool is_gate(const Comparison *self) {
    return self->run->settings.slowdown_limit != NO_LIMIT;
}

/* Of several kinds of step, the verdict is on the one that fared worst. `text` says how the time changed. */
static void give_verdict(const Comparison *self, const char *subject, Str text, double ratio) {
    Changes *changes = &self->now->changes;
    Buf out = {0};
    if (changes->headline.len && ratio <= changes->ratio)
        return;
    changes->ratio = ratio;
    changes->direction = (ratio > 1 + ALIKE) - (ratio < 1 - ALIKE);
    buf_printf(&out, "%s takes ", subject);
    if (!changes->direction)
        buf_add_text(&out, "about as long as");
    else if (ratio >= 2)
        buf_printf(&out, "%.1f times as long as", ratio);
    else
        buf_printf(&out, ratio > 1 ? "%.1f%% longer than" : "%.1f%% less time than",
                   100 * (ratio > 1 ? ratio - 1 : 1 - ratio));
    buf_add_text(&out, " in the baseline.");
    changes->headline = arena_copy(&self->now->arena, buf_str(&out));
    out.len = 0;
    buf_printf(&out, "T%.*s", STR_ARG(str_from(text, 1)));
    if (changes->direction > 0 && self->before->summaries.sheets[SUMMARY_CAUSES].title)
        add_cause(self, &out);
    buf_add_char(&out, '.');
    if (self->run->settings.criteria.has_window && self->now->sheets[SUMMARY_STEPS].rows.len)
        buf_add_text(&out, " Steps at the edges of --time count only in part; --step keeps whole ones.");
    changes->reason = arena_copy(&self->now->arena, buf_str(&out));
    buf_free(&out);
}

/* Judges one time, which `text` names. */
static void judge(const Comparison *self, const char *subject, Buf *text, double now, double before) {
    add_growth(text, now, before);
    size_t length = text->len;
    if (self->run->settings.is_page && before > 0)
        give_verdict(self, subject, buf_str(text), now / before);
    if (is_gate(self) && grew_past(now, 1, before, 1, self->run->settings.slowdown_limit)) {
        add_cause(self, text);
        findings_add(self->findings, FINDING_REGRESSION, NULL, "%s", buf_text(text));
    }
    text->len = length;
    text->at[0] = 'T';
    buf_add_text(text, " in the baseline.");
    if (is_gate(self))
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
static const char *compare_steps(const Comparison *self, Buf *text) {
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
        add_kind(text, pace->name);
        changes_add_pace(&self->now->changes, "Median step, on the slowest source", buf_str(text), pace->ns,
                         before->ns);
        text->len = 0;
        buf_add_text(text, "the median ");
        add_kind(text, pace->name);
        buf_add_text(text, " on the slowest source takes ");
        judge(self, now.len > 1 ? "One kind of step" : "A step", text, pace->ns, before->ns);
    }
    if (!why && is_gate(self)) {
        say_lone_kinds(self, &now, &earlier, "this run");
        say_lone_kinds(self, &earlier, &now, "the baseline");
    }
    vec_free(&now);
    vec_free(&earlier);
    return why;
}

/* The total of the summary that is shown then has to do. It leads only with counters, since a job that waits can be far
 * slower with the same kernel time. */
static void give_no_verdict(const Comparison *self, const char *why) {
    Changes *changes = &self->now->changes;
    bool total_leads = self->now->is_serialised && changes->total.len;
    Buf text = {0};
    buf_printf(&text, "The job's speed cannot be compared with the baseline's: %s.", why);
    Str caveat = arena_copy(&self->now->arena, buf_str(&text));
    changes->headline = total_leads ? changes->total : caveat;
    changes->reason = total_leads ? caveat : changes->total;
    buf_free(&text);
}

void compare_speed(const Comparison *self) {
    const Summaries *now = self->now, *before = &self->before->summaries;
    double span = figures_of(now, "GpuSpanNs").most, span_before = figures_of(before, "GpuSpanNs").most;
    const char *why = NULL;
    Buf text = {0};
    if (now->is_serialised || before->is_serialised) {
        why = now->is_serialised ? "this run collected counters, which makes kernels run one at a time"
                                 : "the baseline collected counters, which makes kernels run one at a time";
    } else if (!before->sheets[SUMMARY_STEPS].title) {
        why = "a saved summary tells neither steps nor waiting";
    } else if (now->sheets[SUMMARY_STEPS].rows.len || before->sheets[SUMMARY_STEPS].rows.len) {
        why = compare_steps(self, &text);
    } else if (self->run->settings.criteria.has_window && self->run->settings.criteria.to != INT64_MAX) {
        why = "there are no steps, and --time sets where the GPU span ends";
    } else if (span > 0 && span_before > 0) {
        buf_add_text(&text, "the longest GPU span is ");
        changes_add_pace(&self->now->changes, "Longest GPU span", STR("first to last GPU record"), span, span_before);
        judge(self, "The GPU work", &text, span, span_before);
    } else {
        why = span > 0 ? "the baseline has no steps and no GPU span" : "this run has no steps and no GPU span";
    }
    if (why)
        give_no_verdict(self, why);
    if (why && is_gate(self)) {
        findings_add(self->findings, FINDING_REGRESSION, NULL, "--max-slowdown cannot compare the runs: %s", why);
        self->findings->by_code[FINDING_REGRESSION].advice =
            "Record both runs alike and without counters, and name their steps with --step-name if need be";
    }
    buf_free(&text);
}

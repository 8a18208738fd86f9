/* --max-regression: the total time, and the time per call of each name that matters. */
#include "activity/collectives.h"
#include "model/human.h"
#include "summaries/compare.h"

/* The limit applies to a name only if that holds one part in this many of either run's time. */
#define LEAST_SHARE 100

Cost sum_without_waiting(const Costs *costs, const Costs *now) {
    Cost sum = {.calls = costs->calls};
    VEC_EACH (entry, costs->list) {
        const KeyedCost *own = costs_find(now, costs, entry);
        if (own ? own->cost.is_waiting : name_is_communication(entry->cost.name))
            continue;
        sum.total += entry->cost.total;
        sum.ahead += entry->cost.ahead;
    }
    return sum;
}

/* A kernel that was launched ahead counts from the end of the one before it. */
static long double running(Cost cost) {
    return (long double)(cost.total - cost.ahead);
}

static bool has_regressed(const Comparison *self, SummaryKind kind, Cost now, Cost before, Cost sum, Cost sum_before) {
    bool matters = (now.total && running(now) * LEAST_SHARE >= running(sum)) ||
                   (before.total && running(before) * LEAST_SHARE >= running(sum_before));
    /* Every kernel takes some time, so one without any has lost its timestamps. */
    bool lost_its_time = kind == SUMMARY_KERNELS && !now.total;
    return !now.is_waiting && matters &&
           (lost_its_time || grew_past(running(now), (long double)now.calls, running(before), (long double)before.calls,
                                       self->run->settings.limit));
}

static void gate_total(const Comparison *self, SummaryKind kind, Cost sum, Cost before) {
    Divisors divisors = divisors_of(self, kind);
    long double steps = (long double)divisors.now, steps_before = (long double)divisors.before;
    if (!summary_kinds[kind]->total_name ||
        !grew_past(running(sum), steps, running(before), steps_before, self->run->settings.limit))
        return;
    Buf text = {0};
    add_growth(&text, (double)(running(sum) / steps), (double)(running(before) / steps_before));
    findings_add(self->findings, FINDING_REGRESSION, NULL, "the %s is%s %s", summary_kinds[kind]->total_name,
                 divisors.per, buf_text(&text));
    buf_free(&text);
}

static void say_ahead(const Comparison *self, Cost sum, Cost before) {
    if (sum.ahead * LEAST_SHARE <= sum.total && before.ahead * LEAST_SHARE <= before.total)
        return;
    names_add(self->notes, STR("These times are as recorded. --max-regression leaves out the time for which a kernel "
                               "waited behind the one before it."));
    if (!self->before->knows_ahead)
        run_say(self->run, RM_WARNING,
                "%.0f%% of this run's recorded time is waiting behind the kernel before, which --max-regression leaves "
                "out; a saved summary does not tell its own share, so a regression may pass; use a profile or a DIR/",
                100 * (double)sum.ahead / (double)sum.total);
}

void gate_regression(const Comparison *self, SummaryKind kind) {
    Sheet *sheet = &self->now->sheets[kind];
    Costs now = {0}, earlier = {0};
    IntSet regressed = {0};
    Buf text = {0};
    costs_of_sheet(&now, sheet, kind, false);
    costs_of_sheet(&earlier, &self->before->summaries.sheets[kind], kind, false);
    Cost sum = sum_without_waiting(&now, &now), sum_before = sum_without_waiting(&earlier, &now);
    if (self->now->untimed && sum.calls < sum_before.calls)
        findings_add(self->findings, FINDING_REGRESSION, NULL,
                     "calls are missing, and dispatches without timestamps cannot be compared");
    bool any_matches = false;
    VEC_EACH (entry, now.list) {
        const KeyedCost *found = costs_find(&earlier, &now, entry);
        if (!found)
            continue;
        Cost cost = entry->cost, before = found->cost;
        /* A name that both runs have is a match only if both spent time on it, unless neither spent time on any. */
        any_matches |= (before.total && cost.total && !cost.is_waiting) || (!sum.total && !sum_before.total);
        if (!has_regressed(self, kind, cost, before, sum, sum_before))
            continue;
        intset_add(&regressed, (int64_t)entry_index);
        text.len = 0;
        human_add_name(&text, cost.name, NAME_IN_MESSAGE);
        buf_add_text(&text, " takes per call ");
        add_growth(&text, (double)running(cost) / (double)cost.calls, (double)running(before) / (double)before.calls);
        findings_add(self->findings, FINDING_REGRESSION, NULL, "%s", buf_text(&text));
    }
    VEC_EACH (row, sheet->rows)
        row->alarm = intset_has(&regressed, now.of_rows.at[row_index]);
    gate_total(self, kind, sum, sum_before);
    if (!any_matches)
        findings_add(self->findings, FINDING_REGRESSION, NULL,
                     "no name matches one of the baseline's, so nothing is compared");
    say_ahead(self, sum, sum_before);
    costs_free(&now);
    costs_free(&earlier);
    intmap_free(&regressed);
    buf_free(&text);
}

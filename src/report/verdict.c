/* The sentences that a page opens with. They only choose among what the summaries and the findings say. */
#include "model/human.h"
#include "options/settings.h"
#include "report/page.h"

/* If the GPUs compute for this share of their span, that is the news, and not the largest loss. */
#define MOSTLY_COMPUTE 0.8

/* The first sentence is the headline. */
static Buf *next_sentence(PageVerdict *verdict) {
    buf_add(&verdict->more, " ", verdict->more.len > 0);
    return verdict->headline.len ? &verdict->more : &verdict->headline;
}

static void say(PageVerdict *verdict, Str sentence) {
    if (sentence.len)
        buf_add_str(next_sentence(verdict), sentence);
}

/* With --by source, a kernel has several rows. */
static void say_costliest_kernel(const Page *page, PageVerdict *verdict) {
    const Sheet *kernels = &page->summaries->sheets[SUMMARY_KERNELS];
    Names names = {0};
    double *totals = mem_new(kernels->rows.len + 1, sizeof *totals), whole = 0;
    double most = 0;
    Str costliest = {0};
    VEC_EACH (row, kernels->rows) {
        uint32_t number = names_add(&names, row->cost.name);
        totals[number] += (double)row->cost.total;
        whole += (double)row->cost.total;
        costliest = totals[number] > most ? row->cost.name : costliest;
        most = MAX(most, totals[number]);
    }
    if (whole > 0) {
        Buf *out = next_sentence(verdict);
        buf_printf(out, "%.0f%% of the kernel time is in ", 100 * most / whole);
        human_add_name(out, str_trim(costliest), PLACE_WIDTH);
        buf_add_char(out, '.');
    }
    names_free(&names);
    free(totals);
}

/* Findings are about the whole input, and summaries about the sources that were chosen. */
static const Source *straggler_left_out(const Plan *plan) {
    FOR_EACH (source, plan->findings.by_code[FINDING_STRAGGLER].sources)
        if (!source->selected)
            return source;
    return NULL;
}

static bool drops_work(const RmOptions *options) {
    return options->name || options->category || options->drop_category || options->min_duration || options->within;
}

static bool has_counters(const Summaries *summaries) {
    return summaries->is_serialised || summaries->sheets[SUMMARY_COUNTERS].rows.len;
}

static void say_causes(const Page *page, PageVerdict *verdict) {
    Spent spent = page_spent(page);
    double share = spent.ns[CAUSE_NONE] / spent.whole;
    if (share >= MOSTLY_COMPUTE)
        buf_printf(next_sentence(verdict), "%.*f%% of GPU time is spent computing.", share > 0.99 && share < 1,
                   100 * share);
    for (Str rest = page->summaries->sheets[SUMMARY_CAUSES].verdict, line; share < 1 && str_split(&rest, '\n', &line);)
        say(verdict, line);
}

static void say_where_time_went(const Page *page, PageVerdict *verdict) {
    const Summaries *summaries = page->summaries;
    const Source *straggler = straggler_left_out(page->plan);
    bool tells_causes = page_tells_causes(page), drops = drops_work(page->plan->settings->options);
    if (straggler) {
        Buf *out = next_sentence(verdict);
        buf_add_text(out, "The job waits for ");
        human_add_source(out, straggler);
        buf_add_text(out, ", which the filters leave out.");
        say(verdict, STR("Without its records, that waiting counts here as communication, or as waiting for others."));
    } else if (tells_causes && !drops && !has_counters(summaries)) {
        /* A run that is slower than its baseline has been given its cause. */
        if (summaries->changes.direction <= 0)
            say_causes(page, verdict);
    } else if (!verdict->headline.len) {
        say_costliest_kernel(page, verdict);
    }
    if (!verdict->headline.len)
        say(verdict, has_counters(summaries) ? STR("This profile holds counters.")
                     : page_is_filtered(page)
                         ? STR("The filters leave no timed kernels.")
                         : STR("This profile has no timed kernels, so it does not tell where the GPU time went."));
    if (tells_causes && drops)
        say(verdict, STR("The filters drop some work, and its time counts here as idle."));
    if (has_counters(summaries) && !summaries->changes.reason.len)
        buf_printf(next_sentence(verdict), "Collecting counters makes kernels run one at a time, so %s.",
                   tells_causes ? "only a source or pass without counters can show waiting or idleness"
                                : "this profile cannot show waiting or idleness");
}

PageVerdict page_verdict(const Page *page) {
    const Summaries *summaries = page->summaries;
    PageVerdict verdict = {0};
    say(&verdict, summaries->changes.headline);
    say(&verdict, summaries->changes.reason);
    say_where_time_went(page, &verdict);
    say(&verdict, summaries->without_gpu);
    return verdict;
}

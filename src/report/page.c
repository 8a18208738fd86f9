/* What the HTML and the Markdown page have in common. */
#include "report/page.h"

#include "model/human.h"
#include "options/settings.h"
#include "report/about.h"
#include "syntax/json_tree.h"

#define FACT_WIDTH 300

/* Where the text has this absolute path, leaves only its last name. The files of inputs that have no folder in common
 * are named without the first slash. */
static void shorten_path(Buf *text, const char *path) {
    Str given = str_of(path ? path : "");
    while (str_strip_suffix(&given, "/"))
        continue;
    if (!str_starts(given, "/"))
        return;
    given = str_from(given, 1);
    size_t folders = given.len - path_base(given).len;
    for (size_t at = 0; at < text->len; at++) {
        size_t slash = text->at[at] == '/';
        bool starts_path = slash || !at || strchr(" (", text->at[at - 1]);
        if (!starts_path || text->len - at - slash < given.len ||
            memcmp(text->at + at + slash, given.at, given.len) != 0)
            continue;
        text->len -= slash + folders;
        memmove(text->at + at, text->at + at + slash + folders, text->len - at);
    }
}

static void shorten_paths(Buf *text, const RmOptions *options) {
    FOR_EACH (path, options->paths)
        shorten_path(text, path);
    shorten_path(text, options->baseline);
    shorten_path(text, options->sources);
}

/* A finding starts with its sources, which "rank 3: rank 3 is late" need not. */
static const char *without_repeated_start(const char *text) {
    size_t length = strcspn(text, ":");
    const char *rest = text + length;
    return !strncmp(rest, ": ", 2) && !strncmp(rest + 2, text, length) && rest[2 + length] == ' ' ? rest + 2 : text;
}

size_t page_each_message(const Page *page, void (*visit)(Buf *out, const RmMessage *message, Str text), Buf *out) {
    Buf whole = {0}, text = {0};
    size_t count = 0;
    for (RmLevel level = RM_WARNING; level >= RM_NOTE; level--) {
        VEC_EACH (message, page->said->messages) {
            if (message->level != level || count++ >= MOST_MESSAGES)
                continue;
            whole.len = text.len = 0;
            buf_add_text(&whole, without_repeated_start(message->text));
            shorten_paths(&whole, page->plan->settings->options);
            buf_add_printable(&text, str_head(buf_str(&whole), MIN(whole.len, MOST_MESSAGE_LENGTH)));
            buf_add_text(&text, whole.len > MOST_MESSAGE_LENGTH ? "\u2026" : "");
            visit(out, message, buf_str(&text));
        }
    }
    buf_free(&whole);
    buf_free(&text);
    return count;
}

bool page_is_filtered(const Page *page) {
    return page->plan->settings->criteria.first_option || plan_count_selected(page->plan) < page->plan->sources.len;
}

void page_add_after_messages(const Page *page, size_t count, Buf *out) {
    size_t start = out->len;
    bool has_warning = false;
    VEC_EACH (message, page->said->messages)
        has_warning |= message->level == RM_WARNING;
    if (count > MOST_MESSAGES)
        buf_printf(out, "And %zu more, on standard error. ", count - MOST_MESSAGES);
    if (!has_warning)
        buf_add_text(out, "No check puts the recording itself in doubt. ");
    if (count && page_is_filtered(page))
        buf_add_text(out, "Findings are about the whole input, before the filters. ");
    out->len -= out->len > start;
}

/* A sheet that was not asked for is shown only if it has something to say. */
static bool shows(const Page *page, SummaryKind kind) {
    const Sheet *sheet = &page->summaries->sheets[kind];
    const RmOptions *options = page->plan->settings->options;
    if (!sheet->title || !(page->kinds & SUMMARY_BIT(kind)))
        return false;
    if (kind == page->first && (options->summary || options->baseline || !page->is_whole))
        return true;
    if (kind == SUMMARY_OPS && sheet->rows.len == 1 && str_is(sheet->rows.at[0].cost.name, "(unattributed)"))
        return false;
    return sheet->rows.len && (kind != SUMMARY_CAUSES || page_tells_causes(page));
}

const Sheet *page_sheet(const Page *page, size_t place) {
    static const SummaryKind early[] = {SUMMARY_CAUSES, SUMMARY_RANKS, SUMMARY_KERNELS, SUMMARY_COUNTERS,
                                        SUMMARY_COLLECTIVES};
    unsigned seen = 0;
    for (size_t i = 0; i <= COUNT_OF(early) + SUMMARY_COUNT; i++) {
        SummaryKind kind = !i                     ? page->first
                           : i <= COUNT_OF(early) ? early[i - 1]
                                                  : (SummaryKind)(i - 1 - COUNT_OF(early));
        if (!(seen & SUMMARY_BIT(kind)) && shows(page, kind) && !place--)
            return &page->summaries->sheets[kind];
        seen |= SUMMARY_BIT(kind);
    }
    return NULL;
}

static void add_about(const Page *page, const char *key, Buf *out) {
    json_t *about = about_input(page->plan);
    human_add_name(out, tree_text_at(about, key), FACT_WIDTH);
    json_decref(about);
}

void page_add_title(const Page *page, Buf *out) {
    add_about(page, "name", out);
}

static void add_sources(const Page *page, Buf *out) {
    about_sources(page->plan, out);
}

static void add_gpus(const Page *page, Buf *out) {
    about_gpus(page->plan, out);
}

size_t page_count_steps(const Page *page) {
    size_t steps = 0;
    for (size_t id = 0; page->summaries->waiting && id < page->plan->sources.len; id++)
        steps = MAX(steps, page->summaries->waiting[id].steps);
    return steps;
}

static void add_length(const Page *page, Buf *out) {
    const Overview *overview = &page->summaries->overview;
    size_t steps = page_count_steps(page);
    if (overview->extent.end > overview->extent.start)
        human_add_time(out, (double)(overview->extent.end - overview->extent.start));
    if (steps) {
        buf_add_text(out, out->len ? ", " : "");
        buf_add_counted(out, steps, "step", "steps");
    }
}

static void add_filters(const Page *page, Buf *out) {
    add_about(page, "filters", out);
}

static void add_baseline(const Page *page, Buf *out) {
    Buf name = {0};
    if (page->plan->settings->options->baseline)
        about_path(page->plan->settings->options->baseline, &name);
    human_add_name(out, buf_str(&name), FACT_WIDTH);
    buf_free(&name);
}

void page_each_fact(const Page *page, void (*visit)(Buf *out, const char *label, Str text), Buf *out) {
    static const struct {
        const char *label;
        void (*add)(const Page *page, Buf *out);
    } facts[] = {{"Job", add_sources},
                 {"GPUs", add_gpus},
                 {"Recorded", add_length},
                 {"Filters", add_filters},
                 {"Baseline", add_baseline}};
    Buf text = {0};
    for (size_t i = 0; i < COUNT_OF(facts); i++) {
        text.len = 0;
        facts[i].add(page, &text);
        if (text.len)
            visit(out, facts[i].label, str_of(buf_text(&text)));
    }
    buf_free(&text);
}

Spent page_spent(const Page *page) {
    Spent sum = {0};
    for (size_t id = 0; page->summaries->spent && id < page->plan->sources.len; id++)
        spent_add(&sum, &page->summaries->spent[id]);
    return sum;
}

bool page_tells_causes(const Page *page) {
    for (size_t id = 0; page->summaries->spent && id < page->plan->sources.len; id++)
        if (page->summaries->spent[id].whole > 0 && !page->summaries->spent[id].is_serialised)
            return true;
    return false;
}

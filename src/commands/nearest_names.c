/* When --name, --within or --step-name matches nothing, one more reading finds the names that may have been meant. */
#include "activity/ranges.h"
#include "commands/commands.h"
#include "discover/discover.h"
#include "model/human.h"

#define MOST_NEAREST 5
#define MOST_REMEMBERED 16384
#define NAME_WIDTH 100
#define WORD_BITS 64

typedef struct {
    Buf name;
    size_t distance;
} Candidate;

typedef struct {
    const char *option, *pattern;
    bool is_of_ranges, is_valid;
    regex_t regex;
    size_t length;        /* of the start of the pattern by which nearness is measured */
    uint64_t places[256]; /* for each letter, a bit for each of its places in that start */
    bool matches;
    Buf literal; /* the first name that holds the pattern as plain text */
    Candidate nearest[MOST_NEAREST + 1];
    size_t count;
} Search;

typedef struct {
    Consumer consumer;
    Search searches[3];
    IntMap seen;
} Finder;

/* The fewest edits that turn the pattern into some part of the name, in any letter case, by Myers' algorithm. */
static size_t distance_to(const Search *search, Str name) {
    uint64_t up = UINT64_MAX, down = 0, last = (uint64_t)1 << (search->length - 1);
    size_t distance = search->length, least = distance;
    for (size_t i = 0; i < name.len; i++) {
        uint64_t equal = search->places[(unsigned char)to_lower(name.at[i])], vertical = equal | down,
                 horizontal = (((equal & up) + up) ^ up) | equal, gains = down | ~(horizontal | up),
                 loses = up & horizontal;
        distance = distance + !!(gains & last) - !!(loses & last);
        least = MIN(least, distance);
        up = loses << 1 | ~(vertical | gains << 1);
        down = gains << 1 & vertical;
    }
    return least;
}

static int compare_candidates(const void *a, const void *b) {
    const Candidate *x = a, *y = b;
    int order = x->distance != y->distance ? ORDER(x->distance, y->distance) : ORDER(x->name.len, y->name.len);
    return order ? order : str_compare_natural(buf_str(&x->name), buf_str(&y->name));
}

static void consider(Search *search, Str name) {
    search->matches |= search->is_valid && regex_search(&search->regex, name, NULL);
    if (!search->literal.len && str_contains(name, search->pattern))
        buf_add_str(&search->literal, name);
    for (size_t i = 0; i < search->count; i++)
        if (str_eq(buf_str(&search->nearest[i].name), name))
            return;
    Candidate *candidate = &search->nearest[search->count];
    candidate->name.len = 0;
    buf_add_str(&candidate->name, name);
    candidate->distance = distance_to(search, name);
    qsort(search->nearest, search->count + 1, sizeof *candidate, compare_candidates);
    search->count = MIN(search->count + 1, MOST_NEAREST);
}

static bool take(Consumer *consumer, View *view) {
    Finder *self = (Finder *)consumer;
    FOR_EACH (record, view->records) {
        if (record->kind == RECORD_FLOW || record->kind == RECORD_METADATA || !record->name.len)
            continue;
        bool is_range = record_is_range(record);
        uint64_t key = str_hash(record->name, 2U * record->spelling + is_range);
        if (intmap_get(&self->seen, key))
            continue;
        if (self->seen.count == MOST_REMEMBERED)
            intmap_free(&self->seen);
        intmap_put(&self->seen, key, 1);
        for (Search *search = self->searches; search < self->searches + COUNT_OF(self->searches); search++)
            if (search->length && !search->matches && (is_range || !search->is_of_ranges))
                consider(search, record_name(record, &view->arena));
    }
    return true;
}

static Consumer *given_finder(const Selection *selection, void *finder) {
    (void)selection;
    return finder;
}

static void say_nearest(Run *run, const Search *search) {
    Buf text = {0};
    buf_printf(&text, "%s '", search->option);
    buf_add_printable(&text, str_of(search->pattern));
    buf_printf(&text, "' matches no %s", search->is_of_ranges ? "range" : "name");
    if (search->literal.len) {
        buf_add_text(&text, " as a regular expression, but taken literally it would match ");
        human_add_name(&text, buf_str(&search->literal), NAME_WIDTH);
        buf_printf(&text, "; write %s '", search->option);
        for (const char *each = search->pattern; *each; each++) {
            buf_add(&text, "\\", strchr("\\.[]()*+?{}|^$", *each) != NULL);
            buf_add_text(&text, *each == '\'' ? "'\\''" : (char[]){*each, 0});
        }
        buf_add_char(&text, '\'');
    }
    for (size_t i = 0; i < search->count; i++) {
        buf_add_text(&text, i ? ", '" : "; the nearest names are '");
        human_add_name(&text, buf_str(&search->nearest[i].name), NAME_WIDTH);
        buf_add_char(&text, '\'');
    }
    buf_add_text(&text, search->count ? "" : "; the input has none");
    run_say(run, RM_WARNING, "%s", buf_text(&text));
    buf_free(&text);
}

/* Reads all records, whatever the filters, and keeps what that reading has to say to itself. */
static bool read_names(Merge *merge, Finder *finder) {
    RmReport *report = merge->run.report, unheard = {0};
    merge->run.report = &unheard;
    merge->run.error.kind = ERROR_NONE;
    merge->run.settings.criteria.first_option = NULL;
    merge->run.settings.align = ALIGN_NONE;
    merge->run.settings.sort_by_time = false;
    bool ok = merge_plan(merge, (Request){.goal = GOAL_SUMMARY, .table = TABLE_COUNT}) &&
              merge_deliver(merge, &(Destination){&merge->plan.main, given_finder, finder, .is_optional = true}, 1);
    merge->run.report = report;
    rm_report_free(&unheard);
    return ok;
}

/* For a run that ended before it looked at its input. */
static bool read_names_afresh(const RmOptions *given, Finder *finder) {
    RmOptions options = {.paths = given->paths,
                         .include = given->include,
                         .exclude = given->exclude,
                         .salvage = given->salvage,
                         .threads = given->threads,
                         .cancel = given->cancel,
                         .divider = given->divider,
                         .summary = summary_kinds[SUMMARY_KERNELS]->name};
    RmReport unheard = {0};
    Merge own;
    bool ok = merge_open(&own, &options, &unheard) && merge_find_inputs(&own) && probe_inputs(&own.run, &own.profile) &&
              read_names(&own, finder);
    merge_close(&own);
    rm_report_free(&unheard);
    return ok;
}

void say_nearest_names(Merge *merge, bool lacks_steps) {
    const RmOptions *options = merge->run.options;
    Finder *finder = mem_new(1, sizeof *finder);
    Search *searches = finder->searches, *end = searches + COUNT_OF(finder->searches);
    bool is_wanted = false, is_usage = merge->run.error.kind == ERROR_USAGE;
    finder->consumer = (Consumer){.takes = TAKES_RECORDS, .take = take};
    searches[0] = (Search){.option = "--name", .pattern = options->name};
    searches[1] = (Search){.option = "--within", .pattern = options->within, .is_of_ranges = true};
    searches[2] = (Search){.option = "--step-name", .pattern = options->step_name, .is_of_ranges = true};
    for (Search *search = searches; search < end; search++) {
        bool is_suspect = merge->found_nothing || (lacks_steps && search == &searches[2]);
        if (!search->pattern || (!is_suspect && !is_usage))
            continue;
        search->is_valid = regex_compile(&search->regex, search->pattern, search->option, &(Error){0});
        search->length = is_suspect || !search->is_valid ? MIN(strlen(search->pattern), WORD_BITS) : 0;
        for (size_t i = 0; i < search->length; i++)
            search->places[(unsigned char)to_lower(search->pattern[i])] |= (uint64_t)1 << i;
        is_wanted |= search->length > 0;
    }
    bool is_read = is_wanted && !options->share &&
                   (merge->profile.inputs.len ? read_names(merge, finder) : read_names_afresh(options, finder));
    for (Search *search = searches; search < end; search++) {
        if (is_read && search->length && !search->matches)
            say_nearest(&merge->run, search);
        if (search->is_valid)
            regfree(&search->regex);
        buf_free(&search->literal);
        for (size_t i = 0; i < COUNT_OF(search->nearest); i++)
            buf_free(&search->nearest[i].name);
    }
    intmap_free(&finder->seen);
    free(finder);
}

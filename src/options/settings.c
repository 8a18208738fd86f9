#include "options/settings.h"

#include "base/buf.h"
#include "base/number.h"
#include "io/threads.h"
#include "model/findings.h"

#include <sys/resource.h>
#include <sys/stat.h>

#define OWN_FILES 16
#define DEFAULT_THREADS 16
#define MOST_THREADS 256
#define DEFAULT_MEMORY ((size_t)256 << 20)
/* A block, its rows and its output should fit a core's cache together. */
#define DEFAULT_BLOCK ((size_t)256 << 10)

/* Finds `value` among words separated by '|'. NULL is the first. */
static bool choose(const char *option, const char *value, const char *words, int *index, Error *error) {
    *index = 0;
    for (Str rest = str_of(words), word; str_split(&rest, '|', &word); ++*index)
        if (!value || str_is(word, value))
            return true;
    return usage(error, "%s cannot be '%s'; choose from %s", option, value, words);
}

const OutputFormat folder_output = {.name = "folder", .kind = OUTPUT_FOLDER}, list_output = {.kind = OUTPUT_LIST},
                   no_output = {.kind = OUTPUT_NONE};

/* The same as choose(), among the names that `name_at` gives until it returns NULL. */
static bool choose_listed(const char *option, const char *value, const char *(*name_at)(size_t), int *index,
                          Error *error) {
    Buf words = {0};
    for (size_t i = 0; name_at(i); i++)
        buf_printf(&words, "%s%s", i ? "|" : "", name_at(i));
    bool ok = choose(option, value, buf_text(&words), index, error);
    buf_free(&words);
    return ok;
}

const char *rm_format_name(size_t index) {
    return output_formats[index].name;
}

const char *rm_summary_name(size_t index) {
    return index < SUMMARY_COUNT ? summary_kinds[index]->name : NULL;
}

const char *rm_table_name(size_t index) {
    return index < TABLE_COUNT ? table_info[index].name : NULL;
}

const OutputFormat *format_with_suffix(Str name) {
    for (const OutputFormat *format = output_formats; format->name; format++)
        if (format->suffix && str_strip_suffix(&name, format->suffix))
            return format;
    return str_strip_suffix(&name, "/") ? &folder_output : NULL;
}

bool path_is_folder(const char *path) {
    struct stat status;
    return !stat(path, &status) && S_ISDIR(status.st_mode);
}

static bool parse_format(Settings *settings, const RmOptions *options, Error *error) {
    settings->output = options->output && strcmp(options->output, "-") != 0 ? options->output : NULL;
    Str name = str_of(settings->output ? settings->output : "");
    settings->compression = strip_compression(&name);
    if (settings->compression > COMPRESSION_ZSTD)
        return usage(error, "%s is read but not written; end the name '%s' in .zst or .gz instead",
                     compression_name(settings->compression), options->output);
    int index = 0;
    if (options->list) {
        settings->format = &list_output;
        return !options->format || !strcmp(options->format, "text") ||
               usage(error, "--list shows text, and cannot write --format %s", options->format);
    }
    if (options->format) {
        bool ok = choose_listed("--format", options->format, rm_format_name, &index, error);
        settings->format = &output_formats[ok ? index : 0];
        if (settings->format->kind == OUTPUT_TABLE && settings->output &&
            (format_with_suffix(name) == &folder_output || path_is_folder(settings->output))) {
            settings->table_format = settings->format;
            settings->format = &folder_output;
        }
        return ok;
    }
    if (!options->output && (options->summary || options->baseline))
        settings->format = format_with_suffix(STR(".txt"));
    else if (!options->output && settings->checks)
        settings->format = &no_output;
    if (format_with_suffix(name))
        settings->format = format_with_suffix(name);
    else if (settings->output && path_is_folder(settings->output))
        settings->format = &folder_output;
    else if (settings->output && !str_starts(name, "/dev/"))
        return usage(error,
                     "the name '%s' tells no format; end it in .csv, .parquet, .json, .pftrace, .db, .html, .md or /, "
                     "or give --format",
                     options->output);
    return true;
}

static bool parse_limit(const char *option, const char *text, int64_t *thousandths, Error *error) {
    Str percent = str_of(text ? text : "");
    bool exact = false;
    str_strip_suffix(&percent, "%");
    *thousandths = NO_LIMIT;
    return !text || (parse_scaled(percent, 3, thousandths, &exact) && *thousandths >= 0 && *thousandths <= INT32_MAX) ||
           usage(error, "%s '%s' is not a percentage; write it like 10 or 2.5", option, text);
}

unsigned settings_need_of_baseline(const Settings *settings) {
    unsigned for_slowdown = SUMMARY_BIT(SUMMARY_STEPS) | SUMMARY_BIT(SUMMARY_RANKS) | SUMMARY_BIT(SUMMARY_CAUSES) |
                            SUMMARY_BIT(SUMMARY_KERNELS);
    return SUMMARY_BIT(settings->summary) | (settings->slowdown_limit != NO_LIMIT ? for_slowdown : 0) |
           (settings->limit != NO_LIMIT ? SUMMARY_BIT(settings_gated_summary(settings)) : 0);
}

/* Totals are compared per step, and over the sources that have GPU records. Finding the steps also tells which kernels
 * were launched ahead. A page compares all that needs no table of its own. */
unsigned settings_compared(const Settings *settings) {
    unsigned kinds = settings_need_of_baseline(settings);
    bool has_totals = kinds != SUMMARY_BIT(settings->summary) || !summary_kinds[settings->summary]->takes_dispatches;
    for (SummaryKind kind = 0; settings->is_page && kind < SUMMARY_COUNT; kind++)
        kinds |= summary_kinds[kind]->takes_dispatches ? 0 : SUMMARY_BIT(kind);
    return kinds | (has_totals ? SUMMARY_BIT(SUMMARY_STEPS) | SUMMARY_BIT(SUMMARY_RANKS) : 0);
}

static bool parse_summary(Settings *settings, const RmOptions *options, Error *error) {
    int kind = 0, unused = 0;
    int64_t top = INT64_MAX;
    if (!choose_listed("--summary", options->summary, rm_summary_name, &kind, error) ||
        !choose("--by", options->by, "source|rank", &unused, error))
        return false;
    if (options->top && (!parse_digits(str_of(options->top), &top) || top < 1))
        return usage(error, "--top '%s' is not a number from 1 up", options->top);
    if (!parse_limit("--max-regression", options->max_regression, &settings->limit, error) ||
        !parse_limit("--max-slowdown", options->max_slowdown, &settings->slowdown_limit, error))
        return false;
    OutputKind format = settings->format->kind;
    bool asked = options->summary || options->baseline;
    settings->is_page =
        format == OUTPUT_PAGE || format == OUTPUT_FOLDER || (format == OUTPUT_BRIEF && !options->summary);
    settings->summary = (SummaryKind)kind;
    settings->top = (size_t)MIN((uint64_t)top, SIZE_MAX);
    if (asked || settings->is_page || format == OUTPUT_TEXT)
        settings->summaries = SUMMARY_BIT(kind);
    for (SummaryKind each = 0; settings->is_page && each < SUMMARY_COUNT; each++)
        settings->summaries |= summary_kinds[each]->is_on_pages ? SUMMARY_BIT(each) : 0;
    settings->shown = settings->summaries;
    settings->summaries |= settings->is_page   ? SUMMARY_BIT(SUMMARY_COUNT) - 1
                           : options->baseline ? settings_compared(settings)
                                               : 0;
    return true;
}

static bool parse_table(Settings *settings, const char *name, Error *error) {
    int table = TABLE_COUNT;
    bool ok = !name || choose_listed("--table", name, rm_table_name, &table, error);
    settings->table = (Table)table;
    return ok;
}

static bool parse_align(Settings *settings, const char *how, Error *error) {
    int index = ALIGN_MARKER;
    settings->marker = str_of(how ? how : "");
    bool ok = (str_strip_prefix(&settings->marker, "marker:") && settings->marker.len) ||
              choose("--align", how, "none|start|collectives|marker:NAME", &index, error);
    settings->align = (Alignment)index;
    return ok;
}

static bool parse_allowed(Settings *settings, const RmStrings *lists, Error *error) {
    FOR_EACH (list, *lists) {
        for (Str rest = str_of(list), name; str_split(&rest, ',', &name);) {
            FindingCode code = 0;
            while (code < FINDING_COUNT && !str_is(str_trim(name), finding_kinds[code].code))
                code++;
            if (code == FINDING_COUNT)
                return usage(error,
                             "--allow: '%.*s' is no finding's code, such as missing-rank; rocmerge(1) lists them",
                             STR_BRIEF(name));
            settings->allowed |= 1U << code;
        }
    }
    return true;
}

static bool parse_size(const char *text, size_t *size) {
    Str rest = str_of(text);
    static const char *const units[] = {"K", "M", "G", "T"};
    int shift = 0;
    if (!str_strip_suffix(&rest, "iB"))
        str_strip_suffix(&rest, "B");
    for (int i = 0; i < 4 && !shift; i++)
        shift = str_strip_suffix(&rest, units[i]) ? 10 * (i + 1) : 0;
    int64_t thousandths = 0;
    bool exact = false;
    if (!parse_scaled(rest, 3, &thousandths, &exact) || thousandths <= 0 || thousandths > INT64_MAX >> shift)
        return false;
    *size = (size_t)((thousandths << shift) / 1000);
    return *size > 0;
}

static bool parse_resources(Settings *settings, const RmOptions *options, Error *error) {
    int64_t threads = cpus_available();
    threads = MIN(threads, DEFAULT_THREADS);
    if (options->threads && (!parse_digits(str_of(options->threads), &threads) || threads < 1))
        return usage(error, "--threads '%s' is not a number from 1 up", options->threads);
    /* A thread may hold two files at once, and a few more are the run's own. */
    struct rlimit files;
    if (!getrlimit(RLIMIT_NOFILE, &files) && files.rlim_cur < OWN_FILES + 2 * MOST_THREADS)
        threads = MIN(threads, MAX(((int64_t)files.rlim_cur - OWN_FILES) / 2, 1));
    settings->threads = (unsigned)MIN(threads, MOST_THREADS);
    settings->block_size = options->block_size ? options->block_size : DEFAULT_BLOCK;
    settings->memory = DEFAULT_MEMORY;
    if (options->memory && !parse_size(options->memory, &settings->memory))
        return usage(error, "--memory '%s' is not a size; write it like 256M or 2G", options->memory);
    return true;
}

static bool parse_share(Settings *settings, const RmOptions *options, Error *error) {
    Str rest = str_of(options->share), first;
    int64_t task = 0, tasks = 0;
    if (!str_split(&rest, '/', &first) || !parse_digits(first, &task) || !parse_digits(rest, &tasks) || task >= tasks ||
        tasks > MAX_SOURCES)
        return usage(error, "--share '%s' is not K/N with K below N; write it like 0/4", options->share);
    settings->task = (uint32_t)task;
    settings->tasks = (uint32_t)tasks;
    return true;
}

static bool parse_meanings(Settings *settings, const RmOptions *options, Error *error) {
    vec_reserve(&settings->collectives, options->collectives.len);
    FOR_EACH (pattern, options->collectives) {
        if (!regex_compile(&settings->collectives.at[pattern_index], pattern, "--collective", error))
            return false;
        settings->collectives.len++;
    }
    settings->has_step_name =
        options->step_name && regex_compile(&settings->step_name, options->step_name, "--step-name", error);
    return settings->has_step_name || !options->step_name;
}

bool settings_parse(Settings *settings, const RmOptions *options, Error *error) {
    int passes = 0, sort = 0;
    *settings = (Settings){.options = options,
                           .format = output_formats,
                           .table_format = output_formats,
                           .checks = options->check || options->max_regression || options->max_slowdown};
    if (!options->paths.len)
        return usage(error, "no PATH is given; name the folder that the profiler wrote");
    if (!parse_format(settings, options, error) || !parse_table(settings, options->table, error) ||
        !parse_summary(settings, options, error) || !parse_resources(settings, options, error) ||
        !choose("--passes", options->passes, "auto|join|stack", &passes, error) ||
        !choose("--sort", options->sort, "source|time", &sort, error) ||
        !parse_align(settings, options->align, error) || !parse_allowed(settings, &options->allow, error) ||
        (options->share && !parse_share(settings, options, error)) ||
        !criteria_parse(&settings->criteria, options, error) || !parse_meanings(settings, options, error) ||
        (options->rank && !ranges_parse(&settings->ranks, options->rank, "--rank", error)))
        return false;
    settings->passes = (PassMode)passes;
    settings->sort_by_time = sort == 1;
    if (options->rank_from && !options->carry.len) {
        settings->has_rank_from = regex_compile(&settings->rank_from, options->rank_from, "--rank-from", error);
        if (!settings->has_rank_from)
            return false;
        if (!settings->rank_from.re_nsub)
            return usage(error, "--rank-from '%s' has no capture group; put the rank in parentheses, as in 'r([0-9]+)'",
                         options->rank_from);
    }
    settings->finds_all =
        settings->checks || options->report || settings->is_page || settings->format->kind == OUTPUT_BRIEF;
    return true;
}

void settings_free(Settings *settings) {
    if (settings->has_rank_from)
        regfree(&settings->rank_from);
    if (settings->has_step_name)
        regfree(&settings->step_name);
    VEC_EACH (regex, settings->collectives)
        regfree(regex);
    vec_free(&settings->collectives);
    vec_free(&settings->ranks);
    criteria_free(&settings->criteria);
}

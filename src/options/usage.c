#include "options/usage.h"

#include "model/file_names.h"

static bool check_workload(const Settings *settings, const RmOptions *options, Error *error) {
    if (!settings->output || !*settings->output)
        return usage(error, "--format compute writes a folder; name it with -o DIR/");
    if (settings->passes == PASSES_STACK)
        return usage(error,
                     "--format compute needs each dispatch's counters on one row, so it cannot go with --passes stack");
    Str report = path_base(str_of(options->report ? options->report : ""));
    if (file_name_parse(report).is_csv || str_is(report, COMPUTE_CONFIG))
        return usage(error, "--report '%s' is named like a file of a workload; end it in .json", options->report);
    return true;
}

static bool check_share(const Settings *settings, const RmOptions *options, Error *error) {
    if (settings->summaries || (settings->format->kind != OUTPUT_TABLE && settings->format->kind != OUTPUT_TIMELINE))
        return usage(error, "--share writes a table or a timeline; ask the run that merges the shares for all else");
    if (!options->report || options->check || options->carry.len)
        return usage(error, "--share leaves its findings to a later run; give it --report, and that run --carry%s",
                     options->check ? " and --check" : "");
    return true;
}

static bool check_export(const Settings *settings, const RmOptions *options, Error *error) {
    const char *name = settings->format->name;
    if (settings->compression)
        return usage(error, "%s is compressed already; end the name '%s' in %s", name, settings->output,
                     settings->format->suffix);
    if (options->share)
        return usage(error, "--share writes what a later run merges, and no run reads %s; write a .csv", name);
    return settings->output || !options->columns ||
           usage(error, "%s is binary, and standard output is a terminal; redirect it, or name a file with -o", name);
}

static bool check_database(const Settings *settings, Error *error) {
    if (settings->compression)
        return usage(error, "a database is opened in place, so it is not compressed; end the name '%s' in %s",
                     settings->output, settings->format->suffix);
    return !output_is_stream(settings->output) ||
           usage(error,
                 "a database cannot go to a pipe or a device, since its start is written last; name a file with -o");
}

static bool check_summary(const Settings *settings, const RmOptions *options, Error *error) {
    const char *asked = options->summary ? "--summary" : "--baseline";
    OutputKind format = settings->format->kind;
    if ((options->max_regression || options->max_slowdown) && !options->baseline)
        return usage(error, "%s needs a --baseline to compare with",
                     options->max_regression ? "--max-regression" : "--max-slowdown");
    if (!settings->summaries)
        return (!options->by && !options->top) ||
               usage(error, "%s applies only to a summary; add --summary", options->by ? "--by" : "--top");
    if (format == OUTPUT_TIMELINE || format == OUTPUT_DATABASE || format == OUTPUT_WORKLOAD || format == OUTPUT_LIST)
        return usage(error, "%s cannot go with %s; a summary is text, .csv, .parquet, .md or .html, or part of DIR/",
                     asked,
                     format == OUTPUT_LIST       ? "--list"
                     : format == OUTPUT_WORKLOAD ? "--format compute"
                     : format == OUTPUT_DATABASE ? "a database"
                                                 : "a timeline");
    return true;
}

static bool check_combinations(const Settings *settings, const RmOptions *options, Error *error) {
    const char *for_tables = options->table           ? "--table"
                             : options->native        ? "--native"
                             : options->raw_text      ? "--raw-text"
                             : settings->sort_by_time ? "--sort time"
                                                      : NULL;
    bool writes_table = settings->format->kind == OUTPUT_TABLE || settings->format->kind == OUTPUT_FOLDER;
    if (for_tables && !writes_table)
        return usage(error, "%s applies only to a CSV or Parquet output", for_tables);
    if (settings->summaries && (options->table || options->native || settings->sort_by_time))
        return usage(error, "%s applies only to one table, not to %s",
                     options->table    ? "--table"
                     : options->native ? "--native"
                                       : "--sort time",
                     settings->format->kind == OUTPUT_FOLDER ? "a folder" : "a summary");
    if (settings->format->kind == OUTPUT_WORKLOAD && !check_workload(settings, options, error))
        return false;
    if (settings->format->kind == OUTPUT_LIST && settings->output)
        return usage(error, "--list writes to standard output, so --output cannot apply; redirect it, or use --report");
    if (options->native && (settings->passes == PASSES_JOIN || settings->sort_by_time))
        return usage(error, "--native keeps the profiler's rows as they are, so it cannot go with %s",
                     settings->sort_by_time ? "--sort time" : "--passes join");
    if (options->native && settings->table == TABLE_EVENTS)
        return usage(error, "--native cannot go with --table events, which no profiler writes");
    if (settings->sort_by_time && (settings->table == TABLE_AGENTS || settings->table == TABLE_STATS))
        return usage(error, "--sort time cannot apply to --table %s, which has no timestamps", options->table);
    const char *filter = settings->criteria.first_option;
    if (filter && settings->format->kind == OUTPUT_NONE)
        return usage(
            error,
            "%s chooses records for an output, and findings are judged before any filter; add -o, or leave it out",
            filter);
    if (settings->align &&
        (settings->format->kind == OUTPUT_LIST || settings->table == TABLE_AGENTS || settings->table == TABLE_STATS))
        return usage(error, "--align moves timestamps, and this output has none");
    if (filter && (options->native || settings->format->kind == OUTPUT_LIST))
        return usage(error, "%s chooses records, so it cannot go with %s", filter,
                     options->native ? "--native" : "--list");
    if (filter && (settings->table == TABLE_AGENTS || settings->table == TABLE_STATS))
        return usage(error, "%s cannot apply to --table %s", filter, options->table);
    if (options->report && settings->format->kind != OUTPUT_NONE &&
        !strcmp(options->report, settings->output ? settings->output : "-"))
        return usage(error, "--report and the output are both '%s'; give them different names", options->report);
    return true;
}

bool usage_check(const Settings *settings, const RmOptions *options, Error *error) {
    return (!options->share || check_share(settings, options, error)) && check_summary(settings, options, error) &&
           (!settings->format->is_export || check_export(settings, options, error)) &&
           (settings->format->kind != OUTPUT_DATABASE || check_database(settings, error)) &&
           check_combinations(settings, options, error);
}

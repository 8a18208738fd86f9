/* The options, checked and parsed. */
#pragma once

#include "model/output_format.h"
#include "model/summaries.h"
#include "options/criteria.h"
#include "rocmerge/rocmerge.h"

typedef enum { PASSES_AUTO, PASSES_JOIN, PASSES_STACK } PassMode;

typedef enum { ALIGN_NONE, ALIGN_START, ALIGN_COLLECTIVES, ALIGN_MARKER } Alignment;

#define NO_LIMIT (-1)

struct Settings {
    const RmOptions *options; /* as the user gave them */
    const char *output;       /* NULL for standard output */
    const OutputFormat *format;
    const OutputFormat *table_format; /* of the tables in DIR/ */
    Compression compression;          /* of the output */
    bool checks;                      /* any warning makes the exit status 3 */
    bool finds_all;                   /* every file is read for findings, not only those that the output needs */
    bool is_page;                     /* it shows every summary that a page has */
    bool is_baseline;                 /* the run reads the --baseline of another */
    unsigned summaries;               /* a SUMMARY_BIT for each that the output needs */
    unsigned shown;                   /* of those, the ones that a page or the text shows */
    SummaryKind summary;              /* the one that --summary names, or the default */
    size_t top;
    int64_t limit;          /* of --max-regression, in thousandths of a percent; or NO_LIMIT */
    int64_t slowdown_limit; /* of --max-slowdown, likewise */
    Table table;            /* TABLE_COUNT: whichever suits the input */
    PassMode passes;
    bool sort_by_time;
    bool has_rank_from, has_step_name;
    /* --rank and --host apply only to merged files: a saved summary without sources is read whole. */
    bool keeps_unmerged;
    Alignment align;
    Str marker;
    regex_t rank_from;
    regex_t step_name;
    VEC(regex_t) collectives; /* of --collective */
    Ranges ranks;
    uint32_t task, tasks; /* of --share; 0 tasks without it */
    Criteria criteria;
    unsigned threads;
    uint32_t allowed; /* a bit for each FindingCode */
    size_t memory, block_size;
};

/* Whether the output puts the sources on one time axis. */
static inline bool settings_compare_times(const Settings *settings) {
    return settings->format->kind == OUTPUT_TIMELINE || settings->format->kind == OUTPUT_DATABASE ||
           settings->format->kind == OUTPUT_FOLDER || settings->sort_by_time || settings->criteria.has_window;
}

/* The memory for each sorter of --sort time and of a sorting join, which has two at a time. */
static inline size_t settings_sort_budget(const Settings *settings, bool joins_by_sorting) {
    return settings->memory / MAX((joins_by_sorting ? 2 : 0) + (size_t)settings->sort_by_time, 1);
}

/* The summary that --max-regression judges. */
static inline SummaryKind settings_gated_summary(const Settings *settings) {
    return summary_kinds[settings->summary]->is_gated ? settings->summary : SUMMARY_KERNELS;
}

/* The summaries that the baseline must give, and those together with the ones that it may give. */
unsigned settings_need_of_baseline(const Settings *settings);
unsigned settings_compared(const Settings *settings);

/* The outputs that --format cannot name. */
extern const OutputFormat folder_output, list_output, no_output;

/* The format that the end of this name stands for, or NULL. */
const OutputFormat *format_with_suffix(Str name);
bool path_is_folder(const char *path);

#define usage(error, ...) fail_as(error, ERROR_USAGE, __VA_ARGS__)

/* Fails on a value that is not its option's. Call settings_free() either way. */
bool settings_parse(Settings *settings, const RmOptions *options, Error *error);
void settings_free(Settings *settings);

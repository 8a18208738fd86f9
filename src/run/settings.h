/* The options, checked and parsed. */
#pragma once

#include "model/table.h"
#include "rocmerge/rocmerge.h"
#include "run/criteria.h"
#include "summaries/compare.h"

/* Up to FORMAT_COMPUTE, in the order in which --format lists them. */
typedef enum {
    FORMAT_CSV,
    FORMAT_JSON,
    FORMAT_PERFETTO,
    FORMAT_HTML,
    FORMAT_MARKDOWN,
    FORMAT_TEXT,
    FORMAT_COMPUTE,
    FORMAT_FOLDER,
    FORMAT_LIST,
    FORMAT_NONE
} Format;

/* As --format and the report have it. NULL for the last two. */
const char *format_name(Format format);

static inline bool format_is_timeline(Format format) {
    return format == FORMAT_JSON || format == FORMAT_PERFETTO;
}

typedef enum { PASSES_AUTO, PASSES_JOIN, PASSES_STACK } PassMode;

typedef enum { ALIGN_NONE, ALIGN_START, ALIGN_COLLECTIVES, ALIGN_MARKER } Alignment;

typedef struct {
    const char *output; /* NULL for standard output */
    Format format;
    bool gzip;
    bool checks;         /* a warning decides the exit status */
    bool finds_all;      /* findings are looked for, not only met */
    unsigned summaries;  /* a SUMMARY_BIT for each that the output needs */
    SummaryKind summary; /* the one that was asked for */
    size_t top;
    int64_t limit; /* of --max-regression; see summaries/compare.h */
    Table table;   /* TABLE_COUNT: whichever suits the input */
    PassMode passes;
    bool sort_by_time;
    Alignment align;
    Str marker;
    uint32_t allowed; /* a bit for each FindingCode */
    regex_t rank_from;
    bool has_rank_from;
    Ranges ranks;
    uint32_t task, tasks; /* of --share; 0 tasks without it */
    Criteria criteria;
    unsigned threads;
    size_t memory, block_size;
} Settings;

/* Whether the output puts the sources on one time axis. */
static inline bool settings_compare_times(const Settings *settings) {
    return format_is_timeline(settings->format) || settings->format == FORMAT_FOLDER || settings->sort_by_time ||
           settings->criteria.has_window;
}

bool path_is_folder(const char *path);

/* What a page shows. */
#define PAGE_SUMMARIES (SUMMARY_BIT(SUMMARY_KERNELS) | SUMMARY_BIT(SUMMARY_OPS) | SUMMARY_BIT(SUMMARY_RANKS))

#define usage(error, ...) fail_as(error, ERROR_USAGE, __VA_ARGS__)

/* Fails on a value that is not its option's. Call settings_free() either way. */
bool settings_parse(Settings *settings, const RmOptions *options, Error *error);
void settings_free(Settings *settings);

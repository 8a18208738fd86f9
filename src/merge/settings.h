/* The options, checked and parsed. */
#pragma once

#include "merge/criteria.h"
#include "model/table.h"
#include "rocmerge/rocmerge.h"

typedef enum { FORMAT_CSV, FORMAT_JSON, FORMAT_COMPUTE, FORMAT_LIST, FORMAT_NONE } Format;
typedef enum { PASSES_AUTO, PASSES_JOIN, PASSES_STACK } PassMode;

typedef enum { ALIGN_NONE, ALIGN_START, ALIGN_COLLECTIVES, ALIGN_MARKER } Alignment;

typedef struct {
    const char *output; /* NULL for standard output */
    Format format;
    bool perfetto; /* the timeline of FORMAT_JSON is written as Perfetto's protobuf */
    bool gzip;
    Table table; /* TABLE_COUNT: whichever suits the input */
    PassMode passes;
    bool sort_by_time;
    Alignment align;
    Str marker;
    uint32_t allowed; /* a bit for each FindingCode */
    regex_t rank_from;
    bool has_rank_from;
    Ranges ranks;
    Criteria criteria;
    unsigned threads;
    size_t memory, block_size;
} Settings;

/* Whether the output puts the sources on one time axis. */
static inline bool settings_compare_times(const Settings *settings) {
    return settings->format == FORMAT_JSON || settings->sort_by_time || settings->criteria.has_window;
}

/* Fails with a usage error. Call settings_free() either way. */
bool settings_parse(Settings *settings, const RmOptions *options, Error *error);
void settings_free(Settings *settings);

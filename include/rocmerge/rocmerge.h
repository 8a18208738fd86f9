/* The core of rocmerge: options in, report out. It is not installed; the command line is its only user. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    const char **at;
    size_t len, cap;
} RmStrings;

/* The values of --format, --summary and --table, from index 0 until NULL. The first summary is the default. */
const char *rm_format_name(size_t index);
const char *rm_summary_name(size_t index);
const char *rm_table_name(size_t index);

/* The bytes that were read of files, and those that were encoded, before any compression. */
typedef struct {
    uint64_t read, encoded;
} RmWork;

/* Each text is as the user gave it, or NULL; rm_run() checks them. The manual page says what they mean. */
typedef struct {
    RmStrings paths, include, exclude, allow, carry, collectives;
    const char *output, *format, *table, *report;
    const char *passes, *sort, *align;
    const char *summary, *by, *top, *baseline, *max_regression, *max_slowdown, *step_name;
    const char *sources, *rank_from;
    const char *rank, *host, *share;
    const char *gpu, *name, *category, *drop_category, *min_duration, *step, *within, *time;
    const char *threads, *memory;
    bool native, list, salvage, raw_text, check, require_gpu;
    bool verbose;
    bool previews;    /* check the options, but then only list the sources */
    unsigned columns; /* of the terminal that standard output is, or 0 */

    /* These choose how the work is done, never what is written. They are for tests and benchmarks. */
    size_t block_size; /* 0 for the default */
    bool portable, always_scan, always_sort;

    /* The run ends soon after this turns nonzero. May be NULL. */
    const atomic_int *cancel;
    /* Called before the run first has a file to clean up. Until then, it may simply be killed. May be NULL. */
    void (*before_writing)(void);
    /* Called now and then, from any thread but one at a time. May be NULL. */
    void (*progress)(void *context, const char *phase, uint64_t done, uint64_t total);
    void *progress_context;

    /* These are for rocmerge-mpi, and otherwise NULL. */
    struct RmDivider *divider;
    RmWork *work; /* the run adds to it */
} RmOptions;

typedef enum {
    RM_DONE,
    RM_FAILED,
    RM_USAGE,
    RM_DONE_IN_DOUBT, /* --check found a warning, --salvage dropped data, or a gate on the baseline failed */
    RM_CANCELLED,
    RM_CLOSED_PIPE,
} RmStatus;

typedef enum { RM_INFO, RM_NOTE, RM_WARNING, RM_ERROR } RmLevel;

/* The text may hold any byte of a file name or record. */
typedef struct {
    RmLevel level;
    const char *code; /* of a finding, or NULL */
    char *text;
} RmMessage;

typedef struct {
    RmStatus status;
    struct {
        RmMessage *at;
        size_t len, cap;
    } messages;
    /* After a merge: what was written where, and what else there is. Either may be NULL. */
    char *written, *also;
} RmReport;

RmReport rm_run(const RmOptions *options);
void rm_report_free(RmReport *report);

/* The libraries and vector kernels in use, for --version. */
const char *rm_features(void);

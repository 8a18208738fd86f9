/* What --baseline names: another profile, which a run of its own sums up, a saved summary, or an output folder. */
#pragma once

#include "pipeline/merge.h"
#include "summaries/compare.h"

/* All zeros is none. */
typedef struct {
    EarlierRun run;
    Names warnings[FINDING_COUNT]; /* the evidence of those that its own profile raised */
} Baseline;

bool baseline_read(Baseline *baseline, Merge *merge);
/* Adds the differences to the chosen summary, and the baseline's warnings to the run's. */
void baseline_compare(const Baseline *baseline, Merge *merge, Summaries *summaries);
void baseline_free(Baseline *baseline);

/* saved_summary.c: the rows of a saved summary, however they were read. */

/* All zeros but for `sheet` and `kind` is a start. */
typedef struct {
    Sheet *sheet;
    SummaryKind kind;
    Wide calls, total; /* of the rows so far */
} SavedRows;

/* Checks the sheet's last row, and drops it if it only sums up the others. False if a number in it is damaged. */
bool saved_rows_accept(SavedRows *rows);
/* Fails, because of a row that saved_rows_accept() refused. */
bool saved_rows_refuse(const SavedRows *rows, Location location, uint64_t offset, Error *error);
bool refuse_other_kind(const char *path, SummaryKind wanted, Error *error);
/* Whether the probed inputs are all saved summaries or profilers' stats, rather than records. */
bool inputs_are_saved_summaries(const Merge *merge);
/* Reads those, as the summary of kernels or operators that the settings name. */
bool saved_summary_read(Merge *merge, Sheet *sheet);

/* saved_sheet.c: the CSV file of any summary. */

typedef struct {
    SummaryKind kind; /* that it looks most like, or SUMMARY_COUNT */
    bool has_sources, has_domains;
} SavedHeader;

SavedHeader saved_header_of(Location location);
/* Whether such a file can stand for this summary of a run with these settings. */
bool saved_header_suits(SavedHeader header, SummaryKind kind, const Settings *settings);
bool saved_sheet_read(Location location, SummaryKind kind, Sheet *sheet, Error *error);

/* saved_folder.c: an output folder. */

typedef enum { NOT_A_FOLDER, FOLDER_IS_READ, FOLDER_NEEDS_RECORDS, FOLDER_PREFERS_RECORDS, FOLDER_FAILED } FolderUse;

/* Reads the summaries that the settings name, if the inputs are an output folder that has them. */
FolderUse saved_folder_read(Merge *merge, EarlierRun *earlier);
/* Returns what a later run needs to take this run's folder for its baseline, beyond the summaries' files. */
struct json_t *saved_folder_facts(const Settings *settings, const Summaries *summaries);

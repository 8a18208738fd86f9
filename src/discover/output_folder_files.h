/* The files of an output folder, and how a later run treats them. */
#pragma once

#include "model/profile.h"
#include "options/run.h"

#define ARTIFACT_TIMELINE "trace.json.gz"
#define ARTIFACT_SUMMARY "summary.csv"
#define ARTIFACT_HTML "report.html"
#define ARTIFACT_MARKDOWN "report.md"
#define ARTIFACT_REPORT "report.json"

#define TABLE_NAME_CHARS 32
Str artifact_of_table(Table table, char name[TABLE_NAME_CHARS]);

/* The files that the report at this path lists, if it is an output folder's. */
void artifacts_read_list(const char *path, Names *names);

/* Marks the inputs that this run's folder would replace, and those of earlier folders. Call it before probing. */
void artifacts_mark_inputs(Run *run, Profile *profile);

/* Finds the files of a profile, their formats, and what their first records tell. */
#pragma once

#include "model/profile.h"
#include "options/run.h"

/* Lists the files under the PATHs in the profile's `inputs`, and notes the workload folders. */
bool discover(Run *run, Profile *profile);

/* After the probes. Each member is left as a probe leaves a file: with what its first records tell. */
void members_expand(Run *run, Profile *profile);

/* Finds each input's format and first facts from its head, and decides which of rocmerge's own outputs to read. */
bool probe_inputs(Run *run, Profile *profile);

/* Reads the --sources file into the profile's `rules`. */
bool sources_file_read(Run *run, Profile *profile);
/* Reads the reports of --carry, and adds a stand-in for each of their sources. */
bool carry_read(Run *run, Profile *profile);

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
/* Skips backups, lock files and the like, by their names. */
void skip_clutter(const Profile *profile);

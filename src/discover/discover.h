/* Finds the files of a profile, their formats, and what their first records tell. */
#pragma once

#include "model/profile.h"
#include "options/divider.h"

/* Lists the files under the PATHs in the profile's `inputs`, and notes the workload folders. */
bool discover(Run *run, Profile *profile);

typedef enum { PATH_ABSENT, PATH_FILE, PATH_FOLDER } PathKind;
/* For one task of several: only lists the files that it sees, and sets the folder that their names start from. `kinds`
 * says what each PATH is to any task. Only the task that `is_first` reads pipes, and fails on a PATH that none has. */
bool discover_own(Run *run, Profile *profile, const PathKind *kinds, bool is_first, Str *root);

#define TOO_MANY_FILES "there are over 900,000 files, which is the limit; merge them in parts, then merge the parts"

/* Why --exclude or --include leaves out the file of this name and path, or NULL. For --include, that is `not_included`.
 */
const char *reason_to_leave_out(const Run *run, const char *name, const char *path);
extern const char not_included[];

/* Replaces each archive among the inputs by its members, or skips it with a reason. */
bool archives_unpack(Run *run, Profile *profile);

/* After the probes. Each member is left as a probe leaves a file: with what its first records tell. */
bool members_expand(Run *run, Profile *profile);

/* Finds each input's format and first facts from its head, and decides which of rocmerge's own outputs to read. */
bool probe_inputs(Run *run, Profile *profile);

/* The step of that which looks at each file alone. It is an InputWork. */
size_t probe_each(Run *run, Profile *profile, const Inputs *inputs);

/* Whether some format takes this file, of which `location` may hold only the start. Safe from any thread. */
bool probe_recognises(Str name, Location location);

/* Reads the --sources file into the profile's `rules`. */
bool sources_file_read(Run *run, Profile *profile);
/* Reads the reports of --carry, and adds a stand-in for each of their sources. */
bool carry_read(Run *run, Profile *profile);

#define SAVED_SUMMARY "a summary that rocmerge wrote; --baseline reads it"
#define ARTIFACT_TIMELINE "trace.json.gz"
#define ARTIFACT_SUMMARY "summary.csv"
#define ARTIFACT_HTML "report.html"
#define ARTIFACT_MARKDOWN "report.md"
#define ARTIFACT_REPORT "report.json"

#define TABLE_NAME_CHARS 32
Str artifact_of_summary(SummaryKind kind, char name[TABLE_NAME_CHARS]);
Str artifact_of_table(Table table, const OutputFormat *format, char name[TABLE_NAME_CHARS]);

/* Whether it is named like an output folder's report, and can be read. */
bool input_is_report(const Input *input);
/* The files that the report at `location` lists, if it is an output folder's. */
/* Also returns the report, or NULL; the caller frees it. */
struct json_t *artifacts_read_report(Location location, Names *names);

/* Marks the inputs that this run's folder would replace, and those of earlier folders. Call it before probing. */
void artifacts_mark_inputs(Run *run, Profile *profile);
/* Skips backups, lock files and the like, by their names. */
void skip_clutter(const Profile *profile);

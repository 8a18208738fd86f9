/* Finds the files of a profile, their formats, and what their first records tell. */
#pragma once

#include "model/profile.h"
#include "options/run.h"

/* Lists the files under the PATHs in `profile->inputs`, in natural order of their names, and notes the workload
 * folders. */
bool discover(Run *run, Profile *profile);

/* After the probes. Each member is left as a probe leaves a file: with what its first records tell. */
void members_expand(Run *run, Profile *profile);

/* Finds each input's format and first facts from its head, and decides which of rocmerge's own outputs to read. */
bool probe_inputs(Run *run, Profile *profile);

/* Reads the --sources file into `profile->rules`. */
bool sources_file_read(Run *run, Profile *profile);
/* Reads the reports of --carry, and adds a stand-in for each of their sources. */
bool carry_read(Run *run, Profile *profile);

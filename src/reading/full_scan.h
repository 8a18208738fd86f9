/* Reads whole files without writing, to turn guesses into facts. */
#pragma once

#include "model/profile.h"
#include "options/run.h"

/* Whether any input has `needs_full_scan` or `needs_digest` set and has not had it yet. */
bool full_scan_is_needed(const Profile *profile);
/* Reads those inputs. */
bool full_scan_run(Run *run, Profile *profile);

/* Copies each part of a file to the spill file if reading them where they lie would take many passes over it. */
bool regroup_files(Run *run, Profile *profile);

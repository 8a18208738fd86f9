/* Reads whole files without writing, to turn guesses into facts. */
#pragma once

#include "run/run.h"

/* Whether any input has `needs_survey` or `needs_digest` set and has not had it yet. */
bool survey_is_needed(const Run *run);
/* Reads those inputs. */
bool survey_needed(Run *run);

/* Copies each part of a file to the spill file if reading them where they lie would take many passes over it. */
bool survey_regroup(Run *run);

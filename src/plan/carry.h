/* --carry: the reports of the tasks that wrote the inputs. Each source in them gains a part without records, which
 * holds what its task knew of all its files. So a source that left no record in its task's output is still there, and
 * the checks that compare sources see what a single run would. */
#pragma once

#include "options/settings.h"

/* Gives the source what its carried part knows, if it has one. */
void carry_adopt(Source *source);
/* Puts the tasks' findings among those of the checks. */
void carry_findings(Plan *plan);

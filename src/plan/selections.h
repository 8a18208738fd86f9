/* Decides which records each output takes, so that those that lie in two files count once. */
#pragma once

#include "model/plan.h"

/* Fills in the plan's selections, and each part's `gives`. Marks the files that must be read in full for that. */
void selections_build(Plan *plan);

/* For a selection that `awaits_columns`: lists its layouts, now that all kernels have been read. */
void selection_take_columns(Plan *plan, Selection *selection);

/* A selection for looking ahead at these tables. It has only each source's first pass, file by file, without joins. */
Selection selection_for_looking(Plan *plan, TableSet tables);

/* Turns the facts about files into a Plan: processes, passes, sources, and which records each output takes. */
#pragma once

#include "model/plan.h"
#include "options/settings.h"

/* Builds the plan from the facts so far, and marks the inputs whose facts it needs in full. */
bool plan_build(Plan *plan, Error *error);
/* Asks for a full scan of every selected source, after a file has contradicted the plan. */
void plan_distrust_guesses(Plan *plan);
void plan_free(Plan *plan);

/* Fills in the plan's selections, and each part's `gives`. Marks the files that must be read in full for that. */
void selections_build(Plan *plan);

/* For a selection that `awaits_columns`: lists its layouts, now that all kernels have been read. */
void selection_take_columns(Plan *plan, Selection *selection);

/* A selection for looking ahead at these tables. It has only each source's first pass, file by file, without joins.
 * Graph capture that is set aside is in it only `with_capture`. */
Selection selection_for_looking(Plan *plan, TableSet tables, bool with_capture);

/* Gives each file to one task. All tasks must decide alike, so until this is called, none treats any source as its own.
 */
void share_deal(Plan *plan);
/* Marks the sources that other tasks read. Fails on one whose files were dealt to several. */
bool share_mark(Plan *plan, Error *error);

/* For an error that another task's files may refute, such as a pattern that matches nothing here. Under --share, this
 * moves it to the report and returns true. */
bool share_defer_error(Plan *plan, Error *error);

/* Gives the source the path, pass and alignment that its task reported, if any did. */
void carry_adopt(Source *source);
/* Puts the tasks' findings among those of the checks. */
void carry_findings(Plan *plan);
/* Whether the files of each source can still be one process's, now that streaming has shown their profiler steps. */
bool sources_hold(const Plan *plan);
/* Whether the processes that were paired across passes by their first records' GPUs turned out to use no others. */
bool pairings_hold(const Plan *plan);

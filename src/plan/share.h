/* --share: several tasks see the same files, and each merges some of them. Its report tells the run that merges their
 * outputs what a table or a timeline cannot; see carry.h. */
#pragma once

#include "options/settings.h"

/* Gives each file to one task. Every task must get here knowing the same, so until then no source is its own. */
void share_deal(Plan *plan);
/* Marks the sources that other tasks read. Fails on one whose files were dealt to several. */
bool share_mark(Plan *plan, Error *error);

/* For an error that the files of another task may settle. Under --share, takes it into the report and returns true. */
bool share_defer_error(Plan *plan, Error *error);

/* Who wrote a file, and in which pass: from --sources and --rank-from, the records, and the producers' paths. */
#pragma once

#include "plan/process.h"

/* Who wrote this part, from it alone. */
Identity part_identity(Plan *plan, const Part *part);
PassPlace part_place(Plan *plan, const Part *part);
/* Gives the process its host, rank, pid and offset, from the best evidence of any of its parts. */
bool process_identify(Plan *plan, Process *process, Error *error);

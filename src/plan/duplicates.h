/* Finds the same records twice. Parts of the same process that start alike are read whole, and compared by digest. */
#pragma once

#include "plan/process.h"

/* Marks parts that repeat another's records, and asks for the digests that it needs to tell. */
void duplicates_mark(Plan *plan);

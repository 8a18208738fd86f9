#pragma once

#include "model/plan.h"

/* The --list view: each selected source with its files, then each skipped file. */
void list_write(const Plan *plan, Buf *out);

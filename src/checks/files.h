/* Findings about files: damaged, empty, or there twice. */
#pragma once

#include "model/plan.h"

void check_damaged_files(Plan *plan);
void check_empty_source(Plan *plan);
void check_duplicate_source(Plan *plan);
void check_overlapping_merges(Plan *plan);

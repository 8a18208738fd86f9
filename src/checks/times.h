/* Findings about timestamps and clocks. */
#pragma once

#include "model/plan.h"

void check_stale_file(Plan *plan);
void check_bad_timestamps(Plan *plan);
void check_clock_domains(Plan *plan);
void check_left_unaligned(Plan *plan);

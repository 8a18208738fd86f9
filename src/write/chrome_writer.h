#pragma once

#include "model/plan.h"
#include "model/sink.h"

/* Writes one Chrome trace, an event a line. An event before the base time that the plan suggests is ERROR_REPLAN. */
Sink *chrome_writer_new(const Plan *plan);

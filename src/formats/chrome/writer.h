#pragma once

#include "model/consumer.h"
#include "model/plan.h"

/* Writes one Chrome trace, an event a line. An event before the base time that the plan suggests is ERROR_REPLAN. */
Consumer *chrome_writer_new(const Plan *plan);

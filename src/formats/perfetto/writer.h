#pragma once

#include "model/consumer.h"
#include "model/plan.h"

/* Writes one Perfetto trace. Its times are absolute, unless some are negative, which Perfetto cannot hold: then they
 * count from the base time in its head. An event before the base time that the plan suggests is ERROR_REPLAN. */
Consumer *perfetto_writer_new(const Plan *plan);

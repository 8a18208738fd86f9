#pragma once

#include "run/run.h"

/* Adds to each selected source's offset what --align asks for, or else what its files record of their clocks, once for
 * each plan. The first source that can be aligned stays where it is. */
bool align_sources(Run *run);

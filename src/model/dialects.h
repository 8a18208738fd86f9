/* The CSV headers that profilers write, and what their columns mean. */
#pragma once

#include "model/layout.h"
#include "syntax/csv_line.h"

/* Returns the layout of a file with this header, or NULL if no known profiler writes such a header. */
const Layout *dialect_layout(Layouts *pool, const Strs *header);
/* The same for the names of a kernel's args in a timeline, where any name that is not known is a counter's. */
const Layout *dialect_layout_of_args(Layouts *pool, const Strs *header);
/* Whether a column of this name, among those of a dispatch, is taken for a counter. */
bool dialect_takes_for_counter(Str name);

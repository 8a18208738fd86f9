/* The CSV headers that profilers write, and what their columns mean. */
#pragma once

#include "model/layout.h"
#include "syntax/csv_line.h"

/* The layout of a file with this header, or NULL if it is no profile's. */
const Layout *dialect_layout(Layouts *pool, const Strs *header);
/* The same for the args of a timeline's kernels. One that rocmerge made has counters beside any dialect's columns. */
const Layout *dialect_layout_of_args(Layouts *pool, const Strs *header);

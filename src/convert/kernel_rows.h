/* Turns a trace's kernels into rows of `dispatches`. Their args decide the columns, so a kernel is first packed as a
 * list of named cells, and becomes a row once the columns of all its part's kernels are known. */
#pragma once

#include "model/batch.h"
#include "model/plan.h"

/* Appends the packed kernel. `scan` and `arena` are for scratch. */
void kernel_pack(const Event *event, JsonScan *scan, Arena *arena, Buf *out);
/* Adds the names of these packed kernels' cells to `columns`. */
void kernels_learn_columns(Str packed, Names *columns);
/* The layout of the rows that the part's kernels become, from its `kernel_columns`. */
const Layout *kernel_layout(Layouts *layouts, const Part *part);
/* Appends a row for each packed kernel that the filters kept. */
void kernels_unpack(Str packed, const Selection *selection, Arena *arena, Rows *rows);
/* Packs and unpacks at once, where the columns are known already. */
Row kernel_to_row(const Event *event, const Layout *layout, Batch *batch);

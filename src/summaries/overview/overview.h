/* Makes the Overview of a page from the analysis. Which sources and which moment matter is known only at the end, so
 * each source's named slices are kept until then, in a paged array. */
#pragma once

#include "activity/losses.h"

typedef struct {
    TimeSpan span;
    uint32_t label;
    uint32_t colour; /* a Cause, or MARK_OF_RANGE */
} NamedSlice;

/* All zeros but for `slices.pages.pager` is empty. */
typedef struct {
    PAGED(NamedSlice) slices;
    /* Those of source n begin at bounds[2n]: its GPU work, and from bounds[2n + 1] its ranges, each in order. */
    VEC(size_t) bounds;
} NamedSlices;

/* Keeps the slices of the analysis's source in hand. */
void named_slices_keep(NamedSlices *self, const Analysis *analysis, uint32_t source);
/* The same for a source that another task has read. `labels` has the receiver's, by the sender's. */
void named_slices_pool(NamedSlices *self, uint32_t source, Wire *wire, const uint32_t *labels);
void named_slices_free(NamedSlices *self);

/* `slices` is NULL if no timeline is wanted. */
void overview_make(Overview *overview, const Analysis *analysis, NamedSlices *slices);

/* What follows is shared by the files of this folder. */

typedef struct {
    Overview *overview;
    const Analysis *analysis;
    NamedSlices *slices;
    int64_t *origins; /* by Source_ID: the time that is 0 on the axis */
} Drawing;

AxisSpan span_on_axis(const Drawing *self, uint32_t source, TimeSpan span);
/* The part of the source's own span that lies there. It may be empty. */
TimeSpan span_off_axis(const Drawing *self, uint32_t source, AxisSpan span);

typedef void VisitStretch(void *context, Loss loss, TimeSpan span);
/* Visits, in order, the stretches of the window in which it is known what the source's GPUs did. */
void stretches_each(const Drawing *self, uint32_t source, TimeSpan window, VisitStretch *visit, void *context);

void draw_bands(const Drawing *self);
void draw_steps(const Drawing *self);
void draw_bins(const Drawing *self);
void draw_lanes(const Drawing *self);

/* The traces of JAX, which XLA's profiler writes. Their events have no category, and describe GPU work in text. They
 * are given PyTorch's categories and args, so the rest of rocmerge, and whatever reads its output, needs to know no
 * more. */
#pragma once

#include "model/reader.h"

/* Takes one of the metadata events that precede all others. Sets `lacks_pid` if it is XLA's. */
void jax_learn_lane(TraceFacts *facts, Str event);
/* Respells a decoded batch's events, and adds the arrows from launches to their work. */
void jax_respell(Batch *batch);
void jax_learn_totals(Input *input);

/* Skips HOST.xplane.pb, and the copy that JAX makes for Perfetto. */
void jax_skip_xplanes(const Inputs *inputs);
void jax_skip_copies(const Inputs *inputs);

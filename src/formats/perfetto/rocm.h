/* What ROCm's profilers mean by the names of their tracks and annotations. */
#pragma once

#include "model/event.h"

/* What a track's name tells. Each number is -1 if it tells none. */
typedef struct {
    int64_t gpu, stream, tid;
    const char *work; /* if it holds only GPU work, the category for what has no known one; else NULL */
} TrackMeaning;

#define NO_TRACK_MEANING ((TrackMeaning){-1, -1, -1, NULL})

TrackMeaning rocm_track_meaning(Str name);

/* The annotations that tell where a slice belongs. */
typedef enum {
    TELLS_NOTHING,
    TELLS_LAUNCH,
    TELLS_STREAM,
    TELLS_DEVICE,
    TELLS_AGENT,
    TELLS_FROM_AGENT,
    TELLS_TO_AGENT,
    TELLS_COUNT,
} Tells;

Tells rocm_annotation_tells(Str name);

/* The number in an agent's name, such as "Agent-2" or "GPU-0". -1 for a CPU's. */
int64_t rocm_agent_gpu(Str agent);

/* The annotation that names the GPU of this work, or TELLS_NOTHING if none can. */
Tells rocm_gpu_annotation(RecordKind kind, Str category, Str name);

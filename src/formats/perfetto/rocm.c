#include "formats/perfetto/rocm.h"

/* The first number that follows `marker`, or -1. */
static int64_t number_after(Str name, const char *marker) {
    const char *found = marker ? memmem(name.at, name.len, marker, strlen(marker)) : NULL, *end = name.at + name.len;
    if (!found)
        return -1;
    const char *first = found + strlen(marker);
    /* rocprofv3 writes STREAM [" 3 "]. */
    while (first < end && (*first == '"' || *first == ' '))
        first++;
    const char *last = first;
    while (last < end && is_digit(*last))
        last++;
    return int_or(str_between(first, last), -1);
}

TrackMeaning rocm_track_meaning(Str name) {
    /* The first whose prefix matches counts. `gpu` and `stream` are what stands before those numbers. */
    static const struct {
        const char *prefix, *work, *gpu, *stream;
    } tracks[] = {
        /* rocprofv3 and `rocpd convert` */
        {"COMPUTE ", "kernel", "[", NULL},
        {"COPY to ", "gpu_memcpy", "[", NULL},
        {"STREAM [", "kernel", NULL, "["},
        /* rocprof-sys */
        {"GPU Kernel Dispatch ", "kernel", "[", NULL},
        {"GPU Memory Copy ", "gpu_memcpy", NULL, NULL},
        {"HIP Activity Stream ", "kernel", NULL, "Stream"},
        /* omnitrace */
        {"HIP Activity Device ", "kernel", "Device", NULL},
        {"HSA Activity Device ", "kernel", "Device", NULL},
        {"ROCm GPU Activity Device ", "kernel", "Device", NULL},
    };
    TrackMeaning meaning = NO_TRACK_MEANING;
    for (size_t i = 0; i < COUNT_OF(tracks); i++) {
        if (!str_starts(name, tracks[i].prefix))
            continue;
        meaning.work = tracks[i].work;
        meaning.stream = number_after(name, tracks[i].stream);
        /* A copy's track names its destination, which may be a CPU. */
        if (!str_starts(name, "COPY") || str_contains(name, "(GPU)"))
            meaning.gpu = number_after(name, tracks[i].gpu);
        return meaning;
    }
    /* rocprofv3 describes only the main thread as a thread. The others are tracks like "THREAD 1 (11801)". */
    if (str_starts(name, "THREAD "))
        meaning.tid = number_after(name, "(");
    else if (str_starts(name, "GPU ") && !str_contains(name, "Copy") && !str_contains(name, "Stream"))
        meaning.gpu = number_after(name, "[");
    return meaning;
}

Tells rocm_annotation_tells(Str name) {
    static const struct {
        const char *name;
        Tells tells;
    } annotations[] = {{"corr_id", TELLS_LAUNCH},   {"stack_id", TELLS_LAUNCH},      {"correlation", TELLS_LAUNCH},
                       {"stream_id", TELLS_STREAM}, {"stream_ID", TELLS_STREAM},     {"device", TELLS_DEVICE},
                       {"agent", TELLS_AGENT},      {"src_agent", TELLS_FROM_AGENT}, {"dst_agent", TELLS_TO_AGENT}};
    for (size_t i = 0; i < COUNT_OF(annotations); i++)
        if (str_is(name, annotations[i].name))
            return annotations[i].tells;
    return TELLS_NOTHING;
}

int64_t rocm_agent_gpu(Str agent) {
    bool is_gpu = str_strip_prefix(&agent, "Agent") || str_strip_prefix(&agent, "GPU");
    return MAX(int_or(str_from(agent, is_gpu && agent.len), -1), -1);
}

Tells rocm_gpu_annotation(RecordKind kind, Str category, Str name) {
    if (kind != RECORD_COPY)
        return TELLS_AGENT;
    /* rocprof-sys numbers a copy's agents among all agents, and a kernel's among the GPUs, so they do not match. */
    if (str_starts(category, "rocm_") || str_contains(name, "HOST_TO_HOST"))
        return TELLS_NOTHING;
    return str_contains(name, "DEVICE_TO_HOST") ? TELLS_FROM_AGENT : TELLS_TO_AGENT;
}

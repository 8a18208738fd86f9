#include "model/event.h"

typedef struct {
    Str name;
    EventKind kind;
    const char *today;
} Category;

#define NAMED(text)                                                                                                    \
    { text, sizeof(text) - 1 }

/* The most frequent come first. */
static const Category categories[] = {
    {NAMED("cpu_op"), EVENT_OPERATOR, NULL},
    {NAMED("cuda_runtime"), EVENT_API_CALL, NULL},
    {NAMED("kernel"), EVENT_KERNEL, NULL},
    {NAMED("python_function"), EVENT_OTHER, NULL},
    {NAMED("gpu_memcpy"), EVENT_COPY, NULL},
    {NAMED("gpu_memset"), EVENT_MEMSET, NULL},
    {NAMED("user_annotation"), EVENT_ANNOTATION, NULL},
    {NAMED("gpu_user_annotation"), EVENT_GPU_SPAN, NULL},
    {NAMED("cuda_sync"), EVENT_GPU_SPAN, NULL},
    {NAMED("cuda_driver"), EVENT_API_CALL, NULL},
    {NAMED("hip_runtime"), EVENT_API_CALL, NULL},
    {NAMED("hip_api"), EVENT_API_CALL, NULL},
    {NAMED("hsa_api"), EVENT_API_CALL, NULL},
    {NAMED("rccl_api"), EVENT_API_CALL, NULL},
    {NAMED("api"), EVENT_API_CALL, NULL},
    {NAMED("marker"), EVENT_ANNOTATION, NULL},
    {NAMED("Operator"), EVENT_OPERATOR, "cpu_op"},
    {NAMED("Runtime"), EVENT_API_CALL, "cuda_runtime"},
    {NAMED("Kernel"), EVENT_KERNEL, "kernel"},
    {NAMED("Memcpy"), EVENT_COPY, "gpu_memcpy"},
    {NAMED("Memset"), EVENT_MEMSET, "gpu_memset"},
    /* The Perfetto traces of rocprofv3 and rocprof-sys. */
    {NAMED("kernel_dispatch"), EVENT_KERNEL, "kernel"},
    {NAMED("memory_copy"), EVENT_COPY, "gpu_memcpy"},
    {NAMED("marker_api"), EVENT_ANNOTATION, "marker"},
    {NAMED("rocm_kernel_dispatch"), EVENT_KERNEL, "kernel"},
    {NAMED("rocm_memory_copy"), EVENT_COPY, "gpu_memcpy"},
    {NAMED("rocm_marker_api"), EVENT_ANNOTATION, "marker"},
    {NAMED("rocm_hip_api"), EVENT_API_CALL, "hip_api"},
    {NAMED("rocm_hsa_api"), EVENT_API_CALL, "hsa_api"},
    {NAMED("rocm_rccl_api"), EVENT_API_CALL, "rccl_api"},
};

static const Category *find(Str name) {
    for (const Category *category = categories; category < categories + COUNT_OF(categories); category++)
        if (category->name.len == name.len && category->name.at[0] == name.at[0] && str_eq(category->name, name))
            return category;
    return NULL;
}

EventKind category_kind(Str category) {
    const Category *known = find(category);
    return known ? known->kind : EVENT_OTHER;
}

bool event_is_collective(const Event *event) {
    Str name = event->name;
    if (event->kind != EVENT_KERNEL)
        return event->phase == 'X' && !event_is_on_gpu(event) && str_starts(name, "gloo:");
    str_strip_prefix(&name, "void ");
    return str_starts(name, "nccl") || str_starts(name, "rccl") || str_starts(name, "msccl") ||
           str_contains(name, "all_reduce") || str_contains(name, "allreduce") ||
           str_contains(name, "cross_device_reduce");
}

Str event_category(const Event *event) {
    if (!event->category.len)
        return event->kind == EVENT_KERNEL ? STR("kernel") : event->kind == EVENT_COPY ? STR("gpu_memcpy") : STR("");
    const Category *known = find(event->category);
    return known && known->today ? str_of(known->today) : event->category;
}

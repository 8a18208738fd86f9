#include "model/event.h"

#include "syntax/json_scan.h"
#include "syntax/json_walk.h"

const Event blank_event = {.time = NO_TIME, .duration = NO_TIME, .gpu = -1};

typedef struct {
    Str name;
    RecordKind kind;
    const char *today; /* NULL if the name stays */
} Category;

#define NAMED(text)                                                                                                    \
    { text, sizeof(text) - 1 }

/* As `today`, it says that the category holds kernels, copies and more. */
static const char mixed[] = "";

/* The most frequent come first. */
static const Category categories[] = {
    {NAMED("cpu_op"), RECORD_OPERATOR, NULL},
    {NAMED("cuda_runtime"), RECORD_API_CALL, NULL},
    {NAMED("kernel"), RECORD_KERNEL, NULL},
    {NAMED("python_function"), RECORD_OTHER, NULL},
    {NAMED("gpu_memcpy"), RECORD_COPY, NULL},
    {NAMED("gpu_memset"), RECORD_MEMSET, NULL},
    {NAMED("user_annotation"), RECORD_ANNOTATION, NULL},
    {NAMED("gpu_user_annotation"), RECORD_GPU_SPAN, NULL},
    {NAMED("cuda_sync"), RECORD_GPU_SPAN, NULL},
    {NAMED("cuda_driver"), RECORD_API_CALL, NULL},
    {NAMED("hip_runtime"), RECORD_API_CALL, NULL},
    {NAMED("hip_api"), RECORD_API_CALL, NULL},
    {NAMED("hsa_api"), RECORD_API_CALL, NULL},
    {NAMED("rccl_api"), RECORD_API_CALL, NULL},
    {NAMED("api"), RECORD_API_CALL, NULL},
    {NAMED("marker"), RECORD_ANNOTATION, NULL},
    {NAMED("Operator"), RECORD_OPERATOR, "cpu_op"},
    {NAMED("Runtime"), RECORD_API_CALL, "cuda_runtime"},
    {NAMED("Kernel"), RECORD_KERNEL, "kernel"},
    {NAMED("Memcpy"), RECORD_COPY, "gpu_memcpy"},
    {NAMED("Memset"), RECORD_MEMSET, "gpu_memset"},
    {NAMED(NAMED_LAUNCH), RECORD_API_CALL, NULL},
    /* PyTorch's rarer ones. */
    {NAMED("cuda_event"), RECORD_GPU_SPAN, NULL},
    {NAMED("cuda_profiler_range"), RECORD_GPU_SPAN, NULL},
    {NAMED("mtia_ccp_events"), RECORD_GPU_SPAN, NULL},
    {NAMED("mtia_runtime"), RECORD_API_CALL, NULL},
    {NAMED("xpu_runtime"), RECORD_API_CALL, NULL},
    {NAMED("xpu_driver"), RECORD_API_CALL, NULL},
    {NAMED("privateuse1_runtime"), RECORD_API_CALL, NULL},
    {NAMED("privateuse1_driver"), RECORD_API_CALL, NULL},
    /* rocprofv3's Perfetto traces. */
    {NAMED("kernel_dispatch"), RECORD_KERNEL, "kernel"},
    {NAMED("memory_copy"), RECORD_COPY, "gpu_memcpy"},
    {NAMED("marker_api"), RECORD_ANNOTATION, "marker"},
    {NAMED("rocdecode_api"), RECORD_API_CALL, NULL},
    {NAMED("rocjpeg_api"), RECORD_API_CALL, NULL},
    {NAMED("rocshmem_api"), RECORD_API_CALL, NULL},
    {NAMED("hipfile_api"), RECORD_API_CALL, NULL},
    {NAMED("scratch_memory"), RECORD_OTHER, "scratch"},
    {NAMED("memory_allocation"), RECORD_OTHER, "allocation"},
    {NAMED("kfd_events"), RECORD_OTHER, NULL},
    /* rocprof-sys. Its `host`, `python` and `mpi` are functions, which GPU work and waiting are attributed to. */
    {NAMED("rocm_hip_stream"), RECORD_KERNEL, mixed},
    {NAMED("rocm_kernel_dispatch"), RECORD_KERNEL, "kernel"},
    {NAMED("rocm_memory_copy"), RECORD_COPY, "gpu_memcpy"},
    {NAMED("rocm_marker_api"), RECORD_ANNOTATION, "marker"},
    {NAMED("rocm_hip_api"), RECORD_API_CALL, "hip_api"},
    {NAMED("rocm_hsa_api"), RECORD_API_CALL, "hsa_api"},
    {NAMED("rocm_rccl_api"), RECORD_API_CALL, "rccl_api"},
    {NAMED("rocm_rocdecode_api"), RECORD_API_CALL, "rocdecode_api"},
    {NAMED("rocm_rocjpeg_api"), RECORD_API_CALL, "rocjpeg_api"},
    {NAMED("rocm_scratch_memory"), RECORD_OTHER, "scratch"},
    {NAMED("rocm_memory_allocate"), RECORD_OTHER, "allocation"},
    {NAMED("user"), RECORD_ANNOTATION, NULL},
    {NAMED("timer_sampling"), RECORD_SAMPLED_STACK, NULL},
    {NAMED("overflow_sampling"), RECORD_SAMPLED_STACK, NULL},
    /* The same while it was called omnitrace. */
    {NAMED("device_hip"), RECORD_KERNEL, mixed},
    {NAMED("device_hsa"), RECORD_KERNEL, mixed},
    {NAMED("rocm_hip"), RECORD_API_CALL, "hip_api"},
    {NAMED("rocm_hsa"), RECORD_API_CALL, "hsa_api"},
    {NAMED("rccl"), RECORD_API_CALL, "rccl_api"},
    {NAMED("rocm_roctx"), RECORD_ANNOTATION, "marker"},
    {NAMED("sampling"), RECORD_SAMPLED_STACK, NULL},
};

/* What ROCm's runtimes call the operations that are no kernels. A name that ends in * is a prefix. */
static const Category operations[] = {
    {NAMED("MEMORY_COPY_*"), RECORD_COPY, NULL},
    {NAMED("CopyHostToDevice*"), RECORD_COPY, NULL},
    {NAMED("CopyDeviceToHost*"), RECORD_COPY, NULL},
    {NAMED("CopyDeviceToDevice*"), RECORD_COPY, NULL},
    {NAMED("CopyImage"), RECORD_COPY, NULL},
    {NAMED("CopyImageToBuffer"), RECORD_COPY, NULL},
    {NAMED("CopyBufferToImage"), RECORD_COPY, NULL},
    {NAMED("ReadImage"), RECORD_COPY, NULL},
    {NAMED("WriteImage"), RECORD_COPY, NULL},
    {NAMED("SvmMemcpy"), RECORD_COPY, NULL},
    {NAMED("hsa_async_copy"), RECORD_COPY, NULL},
    {NAMED("FillImage"), RECORD_MEMSET, NULL},
    {NAMED("SvmMemFill"), RECORD_MEMSET, NULL},
    {NAMED("FillBuffer"), RECORD_MEMSET, NULL},
    {NAMED("SCRATCH_MEMORY_*"), RECORD_GPU_SPAN, NULL},
    {NAMED("MEMORY_ALLOCATION_*"), RECORD_GPU_SPAN, NULL},
    {NAMED("Marker"), RECORD_GPU_SPAN, NULL},
    {NAMED("InternalMarker"), RECORD_GPU_SPAN, NULL},
    {NAMED("StreamWait"), RECORD_GPU_SPAN, NULL},
    {NAMED("StreamWrite"), RECORD_GPU_SPAN, NULL},
    {NAMED("Barrier"), RECORD_GPU_SPAN, NULL},
    {NAMED("hsa_barrier"), RECORD_GPU_SPAN, NULL},
};

static const Category *find(Str name) {
    for (const Category *category = categories; category < categories + COUNT_OF(categories); category++)
        if (category->name.len == name.len && category->name.at[0] == name.at[0] && str_eq(category->name, name))
            return category;
    return NULL;
}

RecordKind category_kind(Str category) {
    /* Comparing with a constant takes no call. */
    if (str_is(category, "cpu_op"))
        return RECORD_OPERATOR;
    if (str_is(category, "cuda_runtime"))
        return RECORD_API_CALL;
    const Category *known = find(category);
    return known ? known->kind : RECORD_OTHER;
}

bool category_is_known(Str category) {
    return find(category);
}

RecordKind gpu_work_kind(Str category, Str name) {
    const Category *found = find(category);
    if (found && found->today != mixed)
        return RECORD_KERNEL;
    for (const Category *operation = operations; operation < operations + COUNT_OF(operations); operation++) {
        Str known = operation->name;
        bool is_prefix = known.at[known.len - 1] == '*';
        known.len -= is_prefix;
        /* Only a kernel's name has a list of parameters. */
        if (str_eq(known, is_prefix ? str_head(name, MIN(name.len, known.len)) : name) && !str_contains(name, "("))
            return operation->kind;
    }
    return RECORD_KERNEL;
}

Str event_category(const Event *event) {
    const Category *known = find(event->category);
    if (known && known->today != mixed)
        return known->today ? str_of(known->today) : event->category;
    switch (event->kind) {
    case RECORD_KERNEL: return STR("kernel");
    case RECORD_COPY: return STR("gpu_memcpy");
    case RECORD_MEMSET: return STR("gpu_memset");
    default: return event->category.len ? event->category : STR("");
    }
}

bool is_marker_domain(Str domain) {
    if (LIKELY(str_starts(domain, "HIP_") || str_starts(domain, "HSA_")))
        return false;
    return str_starts(domain, "MARKER") || str_starts(domain, "ROCTX") || category_kind(domain) == RECORD_ANNOTATION;
}

Str row_category(const Row *row) {
    static const char *const names[TABLE_COUNT] = {[TABLE_DISPATCHES] = "kernel",      [TABLE_API] = "api",
                                                   [TABLE_MARKERS] = "marker",         [TABLE_COPIES] = "gpu_memcpy",
                                                   [TABLE_ALLOCATIONS] = "allocation", [TABLE_SCRATCH] = "scratch",
                                                   [TABLE_SAMPLES] = "sample"};
    Str domain = value_inside(row_value(row, ROLE_CATEGORY));
    if (row->table == TABLE_API &&
        (str_starts(domain, "HIP_") || str_starts(domain, "HSA_") || str_starts(domain, "RCCL_")))
        return domain.at[0] == 'R' ? STR("rccl_api") : domain.at[1] == 'I' ? STR("hip_api") : STR("hsa_api");
    if (row->table == TABLE_API && str_is_nocase(domain, "mpi"))
        return STR("mpi");
    /* rocprof-sys's databases have its categories as their domains. */
    const Category *known =
        (row->table == TABLE_API || row->table == TABLE_MARKERS) && domain.len ? find(domain) : NULL;
    if (known && known->kind == (row->table == TABLE_API ? RECORD_API_CALL : RECORD_ANNOTATION))
        return known->today ? str_of(known->today) : domain;
    return names[row->table] ? str_of(names[row->table]) : domain;
}

Str event_arg_json(const Event *event, const char *key) {
    if (!event->members)
        return event->args.len ? json_find(event->args, key) : STR("");
    for (const EventMember *member = event->members; member < event->members + event->member_count; member++)
        if (member->owner == IN_ARGS && str_is(member->key, key))
            return member_text(event, member);
    return STR("");
}

static void add_nanoseconds(TimeSpan *span, int64_t begin_ns, int64_t end_ns) {
    if (!__builtin_add_overflow(span->start, begin_ns % 1000, &span->start))
        (void)__builtin_add_overflow(span->start, end_ns - begin_ns, &span->end);
}

bool span_restore(TimeSpan *span, Str begin_ns, Str end_ns) {
    int64_t begin = 0, end = 0;
    uint64_t length = span_length(*span);
    if (length % 1000 || !parse_digits(begin_ns, &begin) || !parse_digits(end_ns, &end))
        return false;
    /* rocprof draws what took no time as one microsecond. */
    if ((uint64_t)(end - begin) - length + 999 > 2 * 999 && (end != begin || length != 1000))
        return false;
    add_nanoseconds(span, begin, end);
    return true;
}

static bool restore_event(const Event *event, TimeSpan *span) {
    *span = event_span(event);
    if (LIKELY(!event->has_begin_ns))
        return false;
    Str begin = event_arg(event, "BeginNs"), end = event_arg(event, "EndNs");
    if (event->category.len)
        return span_restore(span, begin, end);
    int64_t begin_ns = 0, end_ns = 0;
    if (parse_digits(begin, &begin_ns) && parse_digits(end, &end_ns))
        add_nanoseconds(span, begin_ns, end_ns);
    return true;
}

TimeSpan event_exact_span(const Event *event) {
    TimeSpan span;
    restore_event(event, &span);
    return span;
}

bool event_is_rocprofs(const Event *event) {
    TimeSpan span;
    return restore_event(event, &span);
}

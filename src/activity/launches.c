#include "activity/launches.h"

#include "model/ids.h"

bool call_launches_graph(Str name) {
    return str_contains(name, "GraphLaunch");
}

bool call_launches_kernels(Str name) {
    return str_contains(name, "Launch") && (str_contains(name, "Kernel") || call_launches_graph(name));
}

bool call_counts_work_items(Str name) {
    return str_is(name, "hipExtModuleLaunchKernel") || str_is(name, "hipHccModuleLaunchKernel");
}

void tally_call(Tally *tally, Str name, int64_t time) {
    if (call_launches_kernels(name)) {
        *(str_starts(name, "cu") && !str_starts(name, "cuda") ? &tally->driver_launches : &tally->launches) += 1;
        tally->unmarked_launches += !tally->last_mark;
        tally->captured_launches += tally->last_mark == CAPTURE_BEGUN;
        tally->last_launch = MAX(tally->last_launch, time);
    } else if (str_contains(name, "EventRecord")) {
        tally->event_records++;
    } else if (str_contains(name, "BeginCapture") || str_contains(name, "EndCapture")) {
        tally_capture_mark(tally, str_contains(name, "Begin") ? CAPTURE_BEGUN : CAPTURE_ENDED);
    }
}

/* False if the row is neither a call nor GPU work, or has no usable id. */
static bool row_link(const Row *row, RecordKind kind, int64_t *id) {
    return (kind == RECORD_API_CALL || kind >= RECORD_KERNEL) && row->start != NO_TIME &&
           id_of_value(row_value(row, ROLE_CORRELATION), row->part->input->facts.rocmerge_wrote, id);
}

void launch_ids_add_row(LaunchIds *ids, const Row *row) {
    int64_t id = 0;
    RecordKind kind = row_kind(row);
    if (row_link(row, kind, &id))
        intset_add(kind == RECORD_API_CALL ? &ids->calls : &ids->gpu_work, id);
}

void launch_ids_add_event(LaunchIds *ids, const Event *event) {
    int64_t id = 0;
    if (event->kind != RECORD_API_CALL || !event->correlation.len ||
        !id_local(event->correlation, event->part->input->facts.rocmerge_wrote, &id))
        return;
    intset_add(&ids->calls, id);
    if (call_counts_work_items(event->name))
        intset_add(&ids->item_launches, id);
}

bool row_is_linked(const Row *row, RecordKind kind) {
    int64_t id = 0;
    if (!row_link(row, kind, &id) || !id)
        return false;
    FOR_EACH (part, row->part->plan.source->parts) {
        const LaunchIds *ids = &part->totals.rare->launches;
        if (part->plan.pass == row->part->plan.pass &&
            intset_has(kind == RECORD_API_CALL ? &ids->gpu_work : &ids->calls, id))
            return true;
    }
    return false;
}

/* PyTorch records the grid that the launch was given. That counts blocks, except for two of HIP's functions. Where the
 * launch was not recorded, a grid that is no multiple of its block must count blocks; any other could be either. */
int64_t launch_work_items(const LaunchIds *ids, int64_t launch, int64_t grid, int64_t block, bool on_rocm) {
    int64_t items = 0;
    bool launched = launch >= 0 && intset_has(&ids->calls, launch);
    if (launched && intset_has(&ids->item_launches, launch))
        return grid;
    bool counts_blocks = launched || !on_rocm || block == 1 || grid % block;
    return counts_blocks && !__builtin_mul_overflow(grid, block, &items) ? items : 0;
}

bool record_is_rocprofs_call(const Record *record) {
    Str name = record_name_inside(record);
    return !record->category.len && (str_starts(name, "hip") || str_starts(name, "__hip") || str_starts(name, "hsa_"));
}

bool record_is_api_call(const Record *record) {
    return record->is_slice &&
           (record->kind == RECORD_API_CALL ||
            (record->kind == RECORD_OTHER && (str_is(record->category, "mpi") || record_is_rocprofs_call(record))));
}

/* The name comes first, since PyTorch files HIP's calls under cuda_runtime. */
Str call_domain(const Record *record, Str told, Arena *arena) {
    static const char *const prefixes[][2] = {{"hipFile", "HIPFILE"}, {"hip", "HIP"}, {"__hip", "HIP"},
                                              {"hsa_", "HSA"},        {"cu", "CUDA"}, {"__cuda", "CUDA"},
                                              {"nccl", "RCCL"},       {"MPI_", "MPI"}};
    if (str_is(record->category, NAMED_LAUNCH))
        return STR("");
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (str_starts(record_name_inside(record), prefixes[i][0]))
            return str_of(prefixes[i][1]);
    Str domain = told.len ? told : record_arg(record, "Domain", arena);
    domain = domain.len ? domain : record_category(record);
    str_strip_suffix(&domain, "api");
    str_strip_prefix(&domain, "rocm_");
    /* What follows is a part of the library, as in HSA_CORE_API. */
    char *capitals = arena_alloc(arena, domain.len + 1);
    size_t length = 0;
    for (; length < domain.len && domain.at[length] != '_'; length++)
        capitals[length] = (char)(is_letter(domain.at[length]) ? domain.at[length] & ~0x20 : domain.at[length]);
    return (Str){capitals, length};
}

/* Which call of the runtime launched which GPU work. The two share a correlation id, within one process. */
#pragma once

#include "model/record.h"

/* Whether a function of HIP or CUDA launches a kernel, or a graph of them. */
bool call_launches_kernels(Str name);
bool call_launches_graph(Str name);
/* Whether the function takes its grid in work-items. All others take it in blocks. */
bool call_counts_work_items(Str name);
/* Counts a call as a launch, as the recording of an event, or as the begin or end of a graph's capture. */
void tally_call(Tally *tally, Str name, int64_t time);

/* The id under which a record of this kind launches work, or was launched. 0 if it does neither. Where calls are not
 * recorded, rocprofv3 gives a kernel the id of the range around its launch. */
static inline int64_t launching_id(RecordKind kind, int64_t correlation) {
    return kind == RECORD_API_CALL || kind == RECORD_ANNOTATION ? correlation : 0;
}

static inline int64_t launched_id(RecordKind kind, int64_t correlation) {
    return kind >= RECORD_GPU_SPAN ? correlation : 0;
}

/* Each notes the record's id, if it is a call or GPU work. */
void launch_ids_add_row(LaunchIds *ids, const Row *row);
void launch_ids_add_event(LaunchIds *ids, const Event *event);

/* Whether the row is a call or GPU work, and its process recorded the other of the two. A timeline then joins them by
 * an arrow. This needs the LaunchIds of all the source's parts. */
bool row_is_linked(const Row *row, RecordKind kind);

/* The Grid_Size of a PyTorch kernel in work-items, or 0 if that is unknown. `launch` is its correlation id, or -1. */
int64_t launch_work_items(const LaunchIds *ids, int64_t launch, int64_t grid, int64_t block, bool on_rocm);

/* rocprof's calls of the runtime have no category, so only their names tell them from ranges. */
bool record_is_rocprofs_call(const Record *record);
/* Whether it is a call of a GPU's runtime, of one of its libraries, or of MPI, with a duration. */
bool record_is_api_call(const Record *record);
/* The library of such a call, as "HIP", or nothing. `told` is its domain, if the record itself has none. */
Str call_domain(const Record *record, Str told, Arena *arena);

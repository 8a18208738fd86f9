/* Attributes each GPU record of one source to one operator. It sorts small tuples three times:
 *   - by correlation id, to find each GPU record's launch;
 *   - by external id, to find the operator that a record names;
 *   - by thread and time, to nest the operators, and to find the innermost one around each remaining launch. */
#pragma once

#include "activity/labels.h"
#include "io/sorter.h"

/* GPU time. `unnamed_ns` is of records that only --name dropped; it counts if they ran under an operator that --name
 * keeps. */
typedef struct {
    uint64_t ns, unnamed_ns;
    uint64_t collective_ns; /* how much of the two was in collectives */
} Charge;

/* One call of an operator. */
typedef struct {
    uint32_t name;
    bool is_kept;       /* by the filters */
    bool is_outermost;  /* no call of the same name lies around it */
    bool only_recurses; /* all that it did was to call itself, so it is no call of its own */
    uint64_t self_cpu, self_gpu, total_gpu;
    uint64_t collective_gpu; /* of self_gpu */
} Call;

typedef enum { ORPHAN_OF_GRAPH, ORPHAN_BEFORE_WINDOW, ORPHAN_UNATTRIBUTED, ORPHAN_COUNT } Orphan;

typedef struct {
    uint64_t records;
    unsigned __int128 ns, collective_ns;
} Orphans;

/* All zeros is empty, but for the first two fields. */
typedef struct {
    Labels *labels;
    size_t budget; /* of each of its three sorters */
    Error *error;  /* of the call in progress */
    Sorter *by_correlation, *by_external_id, *by_time;
    bool has_gpu_records, has_launches;
    bool has_external_ids; /* until 2023, a GPU record's was only its correlation id again */
    Orphans orphans[ORPHAN_COUNT];
} Attribution;

bool attribution_take(Attribution *self, const Record *record, Error *error);
/* Calls `visit` with each call of an operator, and fills in `orphans`. */
bool attribution_settle(Attribution *self, void (*visit)(void *context, const Call *call), void *context, Error *error);
/* Leaves it empty. */
void attribution_free(Attribution *self);

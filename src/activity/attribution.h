/* Ties the GPU work of one source to what the CPU was doing. attribution.c collects the records, and finds each GPU
 * record's launch by its ids. nesting.c then goes through the CPU's records in order of time, to find the operators and
 * ranges around each launch. */
#pragma once

#include "activity/host_threads.h"
#include "activity/labels.h"
#include "activity/shapes.h"
#include "io/paged.h"
#include "model/summaries.h"

#define NO_COLLECTIVE UINT32_MAX

/* GPU time. `unnamed_ns` is of records that only --name dropped; it counts if they ran under an operator that --name
 * keeps. */
typedef struct {
    uint64_t ns, unnamed_ns;
    uint64_t collective_ns;              /* how much of the two was in collectives */
    uint64_t ahead_ns, unnamed_ahead_ns; /* how much of each was spent launched ahead */
    uint64_t records;                    /* that the filters kept */
} Charge;

typedef enum { HOST_MODULE, HOST_RANGE, HOST_OPERATOR, HOST_CALL } HostKind;

/* A slice of a CPU thread. */
typedef struct {
    TimeSpan span;
    uint32_t thread, label;
    uint32_t charges;  /* 1 + its index in the attribution's `charges`, or 0 */
    uint32_t shapes;   /* its number in the attribution's `shapes`, or 0 */
    uint8_t kind;      /* a HostKind */
    uint8_t step_kind; /* a StepKind */
    bool is_kept;
    bool is_range; /* a slice without a category is both an operator and a range */
} HostSlice;

typedef struct {
    Charge own; /* of an operator, the work that names it; of a call, the work that it launched and that names none */
    uint64_t launched_ns, launched_unnamed_ns; /* of all the work that it launched */
} Charges;

/* A slice under its correlation id or external id. */
typedef struct {
    int64_t id, start;
    size_t slice;
} IdHolder;
typedef PAGED(IdHolder) IdHolders;

/* A kernel, a copy or a memset. */
typedef struct {
    TimeSpan span;
    int64_t correlation, external_id;
    uint64_t stream; /* equal for the kernels of one stream of one GPU; 0 if that is unknown */
    TimeSpan launch; /* from the start of its launch to the time by which it had surely been launched */
    uint32_t thread; /* that launched it, or NO_THREAD */
    uint32_t label;
    uint32_t range;      /* the label of the range whose id it carries, or NO_LABEL */
    uint32_t collective; /* for the analysis to set */
    uint32_t charges;    /* as in the slice that gets its time */
    uint8_t kind;        /* a RecordKind */
    uint8_t dropped;     /* a Dropped */
    bool is_placed : 1;
    bool is_linked : 1;     /* its launch was found. If not, `launch` is its own start. */
    bool starts_launch : 1; /* it is the first work of its launch that the filters keep */
} Work;

/* How well a name tells where a thread was. */
typedef enum { IN_NOTHING, IN_CALL, IN_OPERATOR, IN_RANGE } Standing;

/* Where a thread was from `start` on: the innermost range that is no step, else the outermost operator, else the call.
 */
typedef struct {
    int64_t start;
    uint32_t label;
    uint32_t standing;
} Stay;
typedef PAGED(Stay) Stays;

/* One call of an operator, or one range or module. */
struct Call {
    uint32_t name, shapes;
    uint8_t kind; /* a HostKind */
    bool is_range;
    bool is_kept;       /* by the filters */
    bool is_outermost;  /* no call of the same name lies around it */
    bool only_recurses; /* all that it did was to call itself, so it is no call of its own */
    uint64_t elapsed, self_cpu, self_gpu, total_gpu;
    uint64_t collective_gpu, ahead_gpu; /* of self_gpu */
    /* Of a range that is kept: the work launched in it, whatever --name says of that. 0 inside another of its name. */
    uint64_t range_gpu;
};

typedef enum { ORPHAN_OF_GRAPH, ORPHAN_BEFORE_WINDOW, ORPHAN_UNATTRIBUTED, ORPHAN_COUNT } Orphan;

typedef struct {
    uint64_t records;
    unsigned __int128 ns, collective_ns, ahead_ns;
} Orphans;

/* What one source recorded. */
typedef struct {
    bool has_gpu_records, has_launches;
    bool has_places;       /* it has operators or ranges */
    bool has_external_ids; /* until 2023, a GPU record's was only its correlation id again */
    bool has_range_ids;    /* some GPU record carries the id of a range */
    bool has_links;        /* the launch of some GPU record was found */
    Orphans orphans[ORPHAN_COUNT];
} AttributionFacts;

typedef struct {
    Labels *labels;
    void (*visit)(void *context, const Call *call); /* NULL if nobody asks for the calls */
    void *context;

    PAGED(HostSlice) slices;
    PAGED(Charges) charges;
    IdHolders by_correlation, by_external_id;
    PAGED(Work) works;
    HostThreads threads;
    Steps steps;
    VEC(Stays) stays; /* by thread */
    AttributionFacts facts;
    Shapes shapes; /* of all sources */
} Attribution;

void attribution_init(Attribution *self, Labels *labels, Pager *pager);
void attribution_take_work(Attribution *self, const Record *record, uint32_t label, uint32_t collective);
/* Takes a record for which record_is_host_slice() is true, and returns its thread. */
uint32_t attribution_take_slice(Attribution *self, const Record *record, uint32_t label);
/* Finds each work's launch, and closes the steps and the threads. */
void attribution_link(Attribution *self);
/* Notes that the work spent this long waiting behind the kernel before it. */
void attribution_note_ahead(Attribution *self, const Work *work, uint64_t ns);
/* After that, calls `visit` with each call and fills in the orphans. `with_stays` asks for attribution_stay(). */
void attribution_nest(Attribution *self, bool with_stays);
/* Where the thread was at this time, counting the ranges that it borrows. Lowers `until` to the next change. */
Stay attribution_stay(const Attribution *self, uint32_t thread, int64_t time, int64_t *until);
/* Makes it ready for the next source. */
void attribution_clear(Attribution *self);
void attribution_free(Attribution *self);

void orphans_add(Orphans *orphans, Charge charge);

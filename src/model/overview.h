/* What the charts of a page show. Its size does not grow with the input. */
#pragma once

#include "base/names.h"

/* Why a GPU was not computing, in order of precedence. */
typedef enum {
    CAUSE_WAITING,
    CAUSE_COMMUNICATION,
    CAUSE_COPY,
    CAUSE_HOST,
    CAUSE_QUEUE,
    CAUSE_UNKNOWN, /* counters were being collected */
    CAUSE_NONE,    /* it was computing */
} Cause;
#define CAUSE_COUNT (CAUSE_NONE + 1)

/* As the summary of causes spells it. */
static inline const char *cause_name(Cause cause) {
    static const char *const names[CAUSE_COUNT] = {"waiting", "communication", "copy", "host", "queue", "", "compute"};
    return names[cause];
}

/* Where the GPU span went, as the summary of causes adds it up. Only without GPU records is the sum below `whole`. */
typedef struct {
    double whole, ns[CAUSE_COUNT];
    bool is_serialised; /* of one source: it collected counters */
} Spent;

static inline void spent_add(Spent *sum, const Spent *more) {
    sum->whole += more->whole;
    for (Cause cause = 0; cause < CAUSE_COUNT; cause++)
        sum->ns[cause] += more->ns[cause];
}

/* Times from here on count from the origin of --time. */
typedef struct {
    int64_t start, end;
} AxisSpan;

typedef struct {
    AxisSpan span;
    uint32_t name; /* in the overview's `names` */
} Mark;
/* Its marks are in order, and do not overlap. */
typedef VEC(Mark) Lane;

/* A band's lanes: one of causes, and then those of compute, of other GPU work, and of ranges. */
enum { LANE_OF_CAUSES, FIRST_COMPUTE_LANE, FIRST_OTHER_LANE = 9, FIRST_RANGE_LANE = 13, LANE_COUNT = 19 };
/* What a mark's name starts with, if that is no Cause. */
#define MARK_OF_RANGE CAUSE_COUNT

#define OVERVIEW_BINS 1024
/* For each bin of the run, the share of it that each cause fills. */
typedef float Bins[OVERVIEW_BINS][CAUSE_COUNT];

/* A step's time without its waiting, and the median of that over all sources' steps of the kind. */
typedef struct {
    double ns, usual_ns;
    bool is_known;
} StepCell;

/* A row of the charts: one source, or in a large job, some neighbours. */
typedef struct {
    Str label;
    uint32_t first, count; /* its first Source_ID, and how many sources it has */
    uint32_t without_gpu;  /* how many of those have no GPU records */
    bool is_notable;       /* it is a source that the reader is likely to look for */
    bool has_lanes;
    Bins *bins;
    StepCell *cells; /* for each StepColumn, the one that is furthest above the usual */
    Lane lanes[LANE_COUNT];
} Band;

/* One step, or in a long run, some neighbours. */
typedef struct {
    int64_t first, last;
    int64_t slowest; /* the number of the one that took longest on any source, whose time and place follow */
    uint64_t ns;
    AxisSpan span;
} StepColumn;

#define NO_BAND UINT32_MAX

/* All zeros is none. */
typedef struct {
    VEC(Band) bands;
    uint32_t *band_of; /* by Source_ID */
    VEC(StepColumn) steps;
    bool shares_cells; /* some StepCell stands for several sources or steps */
    bool one_clock;    /* if not, each source's times count from its own start, as under --align start */
    AxisSpan extent;   /* which the bins divide */
    AxisSpan named;    /* the part that the lanes cover */
    AxisSpan focus;    /* the part that matters most */
    Str focus_name;    /* such as "step 7, the slowest"; empty if no part stands out */
    Names names;       /* each starts with a byte for its colour: a Cause, or MARK_OF_RANGE */
    size_t crowded;    /* how many marks found no free lane */
    Arena arena;
} Overview;

static inline void overview_free(Overview *overview) {
    VEC_EACH (band, overview->bands)
        for (size_t i = 0; i < LANE_COUNT; i++)
            vec_free(&band->lanes[i]);
    vec_free(&overview->bands);
    vec_free(&overview->steps);
    names_free(&overview->names);
    arena_free(&overview->arena);
}

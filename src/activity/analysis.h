/* Works out what a profile's records mean, for the summaries and the notes. It sees the records source by source. At
 * the end of each source, it ties GPU work to its launches, ranges and steps, and reduces the source to a timeline of
 * what its GPUs were doing, and to its arrivals at collectives. After the last source, it matches those, and finds who
 * waited for whom. All that grows with the records lies in paged arrays. */
#pragma once

#include "activity/arrivals.h"
#include "activity/busy.h"
#include "model/summaries.h"

/* The name of the time between two recordings of one source. It has CAUSE_UNKNOWN. */
#define BETWEEN_RECORDINGS "(between recordings)"

#define SEGMENT_NAMES ((1U << 29) - 1)

/* A stretch of a source's timeline, which lasts until the next one starts. Waiting is not told from communication. */
typedef struct {
    int64_t start;
    uint32_t place;     /* the label of where the work was launched, or of where the launching thread was */
    uint32_t name : 29; /* the label that its cause goes by */
    uint32_t cause : 3;
} Segment;

typedef struct {
    uint32_t source;
    StepRange range; /* cut to the window of --time */
    Busy busy;       /* of the work that was launched in it */
    uint64_t launches, waited_ns;
    bool has_collectives, has_matches;
} SourceStep;

/* A step's time is the longer of its range and of its work's span. */
static inline uint64_t step_time(const SourceStep *step) {
    return MAX(span_length(step->range.span), span_length(step->busy.gpu_span));
}

/* Its range and its work together. */
static inline TimeSpan step_extent(const SourceStep *step) {
    TimeSpan range = step->range.span, work = step->busy.has_gpu_work ? step->busy.gpu_span : range;
    return (TimeSpan){MIN(range.start, work.start), MAX(range.end, work.end)};
}

/* Whether the filters leave anything of it. */
static inline bool step_is_kept(const SourceStep *step) {
    return step->range.is_kept || step->busy.has_gpu_work;
}

typedef struct {
    bool is_timed;
    TimeSpan span; /* from its first record to its last record of work */
    bool has_gpu_records, has_launches, is_serialised;
    Busy busy;
    size_t first_segment, end_segment; /* the last only marks the end. It may have none, if nothing needs them. */
} SourceActivity;

/* A collective of the source in hand, or a record that describes one. */
typedef struct {
    Collective collective;
    uint32_t thread, label;
    uint8_t dropped;
} Sighting;
typedef PAGED(Sighting) Sightings;

typedef struct {
    const Plan *plan;
    Labels *labels;
    unsigned needs;  /* a set of Needs */
    TimeSpan window; /* of --time */
    Pager pager;

    /* Of the source in hand. After analysis_end_source(), the attribution's works are those that count, in order of
     * their starts, with its host collectives among them unless it has a collective on the GPU. */
    Attribution attribution;
    Sightings collectives, descriptions;
    VEC(TimeSpan) recordings;     /* as far as the profiler marked them */
    VEC(uint64_t) ahead_by_label; /* how long the kernels that the filters keep waited behind the one before */

    /* Of all sources. */
    SourceActivity *sources; /* by Source_ID */
    Waiting *waiting;        /* likewise */
    VEC(SourceStep) steps;   /* by source and time */
    PAGED(Segment) segments;
    Arrivals arrivals;
    Names rank_lists;
    SlowSteps slow_steps;
    Arena arena;
} Analysis;

/* It must not move afterwards. */
void analysis_init(Analysis *self, const Plan *plan, Labels *labels, unsigned needs);
/* The record must have been built WITH_LINKS, and WITH_GPU unless only calls are needed. */
void analysis_take(Analysis *self, const Record *record);
bool analysis_end_source(Analysis *self, const Source *source, Error *error);
/* Forgets the source in hand. */
void analysis_next_source(Analysis *self);
bool analysis_finish(Analysis *self, Error *error);
void analysis_free(Analysis *self);

/* Whether the source's waiting is known: it has no collectives, or some of them were matched. */
bool analysis_knows_waiting(const Analysis *self, uint32_t source);
/* Adds the sentences that say what the figures of waiting leave out. */
void analysis_add_caveats(const Analysis *self, Names *notes);

/* The steps of the analysis that have files of their own. */
/* Sorts the descriptions, and gives each ncclGroupEnd that of the calls whose kernel it launches. */
void descriptions_close(Analysis *self);
/* The collective that this work is, with what the records around its launch tell of it. */
Collective described_collective(const Analysis *self, const Work *work);
void timeline_build(Analysis *self, SourceActivity *source);
void places_find(Analysis *self);
void slow_steps_find(Analysis *self);

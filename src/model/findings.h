/* Reasons to doubt a profile. All evidence for one code is gathered in one finding. */
#pragma once

#include "model/input.h"

typedef enum {
    FINDING_REGRESSION,
    FINDING_MISSING_RANK,
    FINDING_DUPLICATE_SOURCE,
    FINDING_MULTIPLE_RUNS,
    FINDING_STALE_FILE,
    FINDING_EMPTY_SOURCE,
    FINDING_UNREAD_FILE,
    FINDING_NO_GPU_RECORDS,
    FINDING_LOST_KERNELS,
    FINDING_LOST_RECORDS,
    FINDING_EVENT_TIMED,
    FINDING_BAD_TIMESTAMPS,
    FINDING_ZERO_COUNTERS,
    FINDING_MISSING_COUNTERS,
    FINDING_UNMATCHED_DISPATCHES,
    FINDING_AMBIGUOUS_PASSES,
    FINDING_BAD_DEVICE_MASK,
    FINDING_CLOCK_DOMAINS,
    FINDING_DROPPED_DATA,
    FINDING_SHARED_GPU,
    FINDING_REPAIRED_INPUT,
    FINDING_UNREAD_PACKETS,
    FINDING_DIFFERENT_COUNTERS,
    FINDING_SEVERAL_JOBS,
    FINDING_GRAPH_CAPTURE,
    FINDING_LAUNCHED_AHEAD,
    FINDING_STRAGGLER,
    FINDING_SLOW_STEP,
    FINDING_COUNT,
} FindingCode;

_Static_assert(FINDING_COUNT <= 32, "the masks of allowed findings have 32 bits");

typedef struct {
    const char *code;
    bool is_warning;
    const char *advice; /* the likely cause, and what to do */
} FindingKind;

extern const FindingKind finding_kinds[FINDING_COUNT];

typedef VEC(const Source *) SourceRefs;

typedef struct {
    SourceRefs sources;
    Names evidence;
    const char *advice; /* in the place of its kind's, or NULL */
} Finding;

/* All zeros is none. */
typedef struct {
    Finding by_code[FINDING_COUNT];
    uint32_t allowed; /* a bit for each code that is lowered to a note */
} Findings;

/* Adds one piece of evidence, about this source or, if that is NULL, about the whole profile. */
PRINTF_LIKE(4, 5)
void findings_add(Findings *findings, FindingCode code, const Source *source, const char *format, ...);
/* Sorts each finding's sources, and removes repeats. */
void findings_settle(Findings *findings);
void findings_free(Findings *findings);

static inline bool finding_is_raised(const Finding *finding) {
    return names_count(&finding->evidence) > 0;
}
static inline bool finding_is_warning(const Findings *findings, FindingCode code) {
    return finding_kinds[code].is_warning && !(findings->allowed >> code & 1);
}
size_t findings_count_warnings(const Findings *findings);
/* Appends the sources concerned, the evidence and the advice. */
void finding_message(const Findings *findings, FindingCode code, Buf *out);

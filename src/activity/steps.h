/* The steps of a source: the iterations of its main loop. */
#pragma once

#include "model/plan.h"
#include "model/record.h"

#define STEP_PREFIX "ProfilerStep#"
#define ANY_PROFILER_STEP "ProfilerStep*"
#define NO_STEP UINT32_MAX
/* It takes this many steps of a kind to tell that one is slow. */
#define FEWEST_STEPS_TO_COMPARE 3

/* A source's steps are its ranges of the last of these kinds that it has. */
typedef enum { NOT_A_STEP, STEP_OF_SGLANG, STEP_OF_VLLM, STEP_OF_JAX, STEP_OF_PYTORCH, STEP_BY_OPTION } StepKind;

/* The number of PyTorch's step that a record with these fields spans, or -1. */
static inline int64_t step_number(RecordKind kind, bool is_slice, Str name) {
    bool is_step = kind < RECORD_GPU_SPAN && is_slice && str_starts(name, STEP_PREFIX);
    return is_step ? int_or(str_from(name, strlen(STEP_PREFIX)), -1) : -1;
}

static inline int64_t record_step(const Record *record) {
    return step_number(record->kind, record->is_slice, record_name_inside(record));
}

StepKind step_kind_of_name(const Settings *settings, Str name);

typedef struct {
    TimeSpan span;
    int64_t number;
    Str name;
    bool is_kept; /* by the filters */
} StepRange;

/* All zeros is none. */
typedef struct {
    VEC(StepRange) list;
    StepKind kind;
    Names names;
} Steps;

/* Takes the record if it may be a step, and returns its kind. `by_name` is what its label says. */
StepKind steps_take(Steps *steps, const Settings *settings, const Record *record, StepKind by_name, TimeSpan span);
/* Orders the steps by time, drops those inside others, and numbers them. */
void steps_close(Steps *steps);
/* The index of the step that holds this time, or NO_STEP. */
uint32_t steps_find(const Steps *steps, int64_t time);
void steps_free(Steps *steps);

/* Equal for names that differ only in their digits, so that prefill and decode steps stay apart. */
uint64_t step_name_key(Str name);

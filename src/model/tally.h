/* Small totals of the records read so far. Each block is tallied alone, and the sum is the same wherever blocks end. */
#pragma once

#include "model/row.h"

#define MOST_TALLIED_GPUS 64
#define HOUR_NS INT64_C(3600000000000)

/* Whether a time counts from 1970 and not from boot. The threshold is the year 2001, which no uptime reaches. */
static inline bool time_is_wall_clock(int64_t time) {
    return time > INT64_C(1000000000000000000);
}

typedef enum { CAPTURE_UNKNOWN, CAPTURE_BEGUN, CAPTURE_ENDED } Capture;

typedef struct {
    uint64_t records[TABLE_COUNT];
    TableSet event_tables; /* the tables that its events could become rows of */
    uint64_t kernels;      /* how many of its events are kernels */
    bool timed;            /* whether the next two are set */
    int64_t first, last;   /* the earliest start and the latest end */
    /* A bit for each number that dispatches record: as a GPU, as "Agent 2", and as "GPU 0". */
    uint64_t gpus, agents, gpu_agents;
    uint64_t zero_times, reversed_times, rounded_times;
    uint64_t extra_rows; /* see Row's `is_extra` */

    uint64_t launches, driver_launches, operators, event_records;
    uint64_t named_launches;            /* calls of the category NAMED_LAUNCH */
    uint64_t event_timed;               /* slices that the oldest PyTorch made of event pairs */
    int64_t last_launch, last_gpu_work; /* the time of each, or 0 */
    int64_t first_sound;                /* the earliest start that is not a bad timestamp of 0; or 0 */
    int64_t lowest_call, highest_call;  /* the range of the calls' correlation ids, or 0 */
    /* A launch between the marks that begin and end a graph's capture runs no kernel, so those are counted apart. */
    Capture first_mark, last_mark;
    uint64_t captured_launches, unmarked_launches; /* the latter precede the first mark */
    /* Adjacent kernels with one correlation id count as one run, since a graph's kernels all come from one launch. */
    uint64_t kernel_runs;
    int64_t first_run, last_run; /* their correlation ids */
    unsigned measured, nonzero;  /* a bit for each of the vital counters, and the two below */
} Tally;

#define ANY_COUNTER (1U << VITAL_COUNTERS)
/* A column that was taken for a counter holds words, as one that a user added does. */
#define ANY_WORDS (ANY_COUNTER << 1)

/* Notes which counters the row has a value for, and which of those are not zero. `arena` is for scratch. */
void tally_counters(Tally *tally, const Row *row, Arena *arena);

static inline void tally_span(Tally *tally, int64_t start, int64_t end) {
    tally->first = tally->timed ? MIN(tally->first, start) : start;
    tally->last = tally->timed ? MAX(tally->last, end) : end;
    tally->timed = true;
}

static inline void tally_sound_start(Tally *tally, int64_t start) {
    tally->first_sound = tally->first_sound ? MIN(tally->first_sound, start) : start;
}

/* The earliest start, leaving out timestamps that were lost and written as 0. */
static inline int64_t tally_origin(const Tally *tally) {
    return tally->zero_times && tally->first_sound ? tally->first_sound : tally->first;
}

static inline void tally_capture_mark(Tally *tally, Capture mark) {
    tally->first_mark = tally->last_mark ? tally->first_mark : mark;
    tally->last_mark = mark;
}

static inline void tally_call_id(Tally *tally, int64_t id) {
    tally->lowest_call = tally->highest_call ? MIN(tally->lowest_call, id) : id;
    tally->highest_call = MAX(tally->highest_call, id);
}

static inline void tally_kernel_run(Tally *tally, Value correlation) {
    int64_t id = value_is_digits(correlation) ? correlation.number : 0;
    parse_digits(value_str(correlation), &id);
    tally->first_run = tally->kernel_runs ? tally->first_run : id;
    tally->kernel_runs += !id || id != tally->last_run;
    tally->last_run = id;
}

static inline uint64_t gpu_bit(int64_t number) {
    return number >= 0 && number < MOST_TALLIED_GPUS ? (uint64_t)1 << number : 0;
}

/* Adds the tally of the block that follows those in `sum`. */
void tally_add(Tally *sum, const Tally *more);
uint64_t tally_records(const Tally *tally);

/* A tally in a sixth of the room, as most of its members are 0 or small. All zeros is an empty one. */
typedef struct {
    uint64_t present;  /* a bit for each word of the Tally that is not 0 */
    uint8_t bytes[48]; /* those words, in 7 bits for each byte; the high bit says that more follow */
} PackedTally;

/* False if it does not fit. */
bool tally_pack(const Tally *tally, PackedTally *packed);
Tally tally_unpack(const PackedTally *packed);

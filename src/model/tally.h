/* Small totals of the records read so far. They add up in any order. */
#pragma once

#include "model/row.h"

#define MOST_TALLIED_GPUS 64

/* Time since boot stays far below the nanoseconds from 1970 to 2001. */
static inline bool time_is_wall_clock(int64_t time) {
    return time > INT64_C(1000000000000000000);
}

typedef struct {
    uint64_t records[TABLE_COUNT];
    uint64_t kernels;    /* among the events */
    bool timed;          /* whether the next two are set */
    int64_t first, last; /* the earliest start and the latest end */
    /* A bit for each number that dispatches record: as a GPU, as "Agent 2", and as "GPU 0". */
    uint64_t gpus, agents, gpu_agents;
    uint64_t zero_times, reversed_times, rounded_times;
} Tally;

static inline void tally_span(Tally *tally, int64_t start, int64_t end) {
    tally->first = tally->timed ? MIN(tally->first, start) : start;
    tally->last = tally->timed ? MAX(tally->last, end) : end;
    tally->timed = true;
}

static inline uint64_t gpu_bit(int64_t number) {
    return number >= 0 && number < MOST_TALLIED_GPUS ? (uint64_t)1 << number : 0;
}

static inline void tally_gpu(Tally *tally, const Row *row) {
    Str cell = row_cell(row, ROLE_GPU);
    uint64_t *bits = &tally->gpus;
    if (!cell.len) {
        cell = cell_inside(row_cell(row, ROLE_AGENT));
        bits = str_starts(cell, "GPU ") ? &tally->gpu_agents : &tally->agents;
        cell = str_from(cell, bits == &tally->gpu_agents ? 4 : str_starts(cell, "Agent ") ? 6 : 0);
    }
    *bits |= cell.len ? gpu_bit(int_or(cell, -1)) : 0;
}

static inline void tally_row(Tally *tally, const Row *row) {
    tally->records[row->table]++;
    if (row->table == TABLE_DISPATCHES)
        tally_gpu(tally, row);
    if (row->start == NO_TIME)
        return;
    int64_t end = row->end == NO_TIME ? row->start : row->end;
    tally_span(tally, row->start, MAX(row->start, end));
    tally->zero_times += row->table != TABLE_EVENTS && (!end || !row->start);
    tally->reversed_times += end && end < row->start;
    tally->rounded_times += row->rounded;
}

void tally_add(Tally *sum, const Tally *more);
uint64_t tally_records(const Tally *tally);

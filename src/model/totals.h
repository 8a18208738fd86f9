/* What is counted and collected while a file is read from its start to its end. */
#pragma once

#include "base/intmap.h"
#include "io/stream.h"
#include "model/collective.h"
#include "model/facts.h"
#include "model/overlong.h"
#include "model/tally.h"

typedef struct {
    Incident repaired, dropped;
} RareInputTotals;

typedef struct {
    bool fully_read;       /* until then, its facts are guesses from its first records */
    bool digested;         /* a full scan has also filled in each part's `digest`, `launches` and `kernel_columns` */
    bool misread;          /* metadata after its events changed what they mean, so it must be read again */
    bool has_new_suspects; /* one more reading must judge them; see reading/overlong.h */
    const RareInputTotals *rare;
} InputTotals;

/* Sums of hashes of what records say, whatever their order and spelling. Equal digests show a copy. */
typedef struct {
    uint64_t rows, counters;
    uint64_t kernels, grids; /* of its dispatches' names, and of those with their sizes; equal in each pass */
} Digest;

/* Which correlation ids a part's records have. activity/launches.h fills it in and asks it. */
typedef struct {
    IntSet calls, gpu_work;
    IntSet item_launches; /* calls whose grid counts work-items, not blocks */
} LaunchIds;

typedef struct {
    uint64_t stream; /* 0 if there is none */
    int64_t start, end;
} LastKernel;

typedef struct {
    IntSet steps;              /* the numbers of its profiler steps */
    Collectives collectives;   /* its first ones, and only in runs that look for a straggler */
    bool has_more_collectives; /* than those */
    LastKernel last_kernel;    /* so far; kept with the collectives */
    VEC(uint32_t) repeats;     /* for each of its counters, the most extra values that one dispatch has */
    Overlong *overlong;        /* NULL until it has a long kernel */
    Location regrouped;        /* where its records were copied to; see regroup_files() */
    /* The stats file in which a StdDev had overflowed, and was worked back or could not be. */
    Str spread_repaired_in, spread_lost_in;

    /* These cost time, so they are collected only for a plan that needs them. */
    Digest digest;
    LaunchIds launches;
    Names kernel_columns; /* the columns that a trace's kernels have as dispatches */

    Arena arena; /* for their text */
} RarePartTotals;

typedef struct {
    PackedTally packed; /* read the tally with part_tally() */
    Tally *unpacked;    /* takes its place while records are added, and for good if it does not fit */
    /* One stage of a reading may give the part its own while another looks. */
    const RarePartTotals *_Atomic rare;
} PartTotals;

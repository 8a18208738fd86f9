/* The three things that a profile is made of. An Input is a file. A Part is one process's records in one file. A Source
 * is all the parts of one process, across its counter passes.
 *
 * Inputs and parts keep three kinds of knowledge apart: `facts` that a reader learned, `totals` that were counted while
 * reading, and what the `plan` decided. All three are const. The phase that owns one writes it under its second name
 * (`learning`, `counting`, `planning`), and tests/e2e/test_layers.py checks that no other does.
 *
 * A run may have very many files, so what most of them lack is out of line, behind `rare` and `trace`. Those point to a
 * shared blank until the owner asks for a part's or an input's own, through a function that ends in its second name. */
#pragma once

#include "model/totals.h"

#define MAX_FILES 900000
#define MAX_SOURCES 900000
#define MAX_RECORD_BYTES ((size_t)64 << 20)
/* The Source_File of stats that several sources were pooled into. */
#define POOLED_FILE "(pooled)"

#define OWNED(type, name, owners_name)                                                                                 \
    union {                                                                                                            \
        const type name;                                                                                               \
        type owners_name;                                                                                              \
    }

typedef struct Input Input;
typedef struct Source Source;
typedef VEC(Input *) Inputs;
typedef VEC(Part *) Parts;
typedef VEC(Source *) Sources;

typedef struct {
    uint32_t task; /* under --share, 1 + the number of the task that reads it; or 0 */
    bool needs_full_scan, needs_digest;
} InputPlan;

struct Input {
    Location location;
    Str name;          /* Source_File */
    Str absolute;      /* for producers' folder conventions, which may lie above the PATH */
    uint32_t argument; /* which PATH led here */
    bool named;        /* it is that PATH itself */
    bool is_target;    /* the run's output will replace it */
    bool is_artifact;  /* an earlier run wrote it into an output folder */
    Parts parts;
    Part *only_part; /* where `parts` lies while it has one */
    Part *current;   /* the part of the last record that was learnt from */
    OWNED(InputFacts, facts, learning);
    OWNED(InputTotals, totals, counting);
    OWNED(InputPlan, plan, planning);
};

typedef struct {
    Source *source;     /* NULL if the part is left out */
    Identity who;       /* of its process */
    const Agents *gpus; /* its process's agents, or NULL */
    uint32_t number;    /* its index in the plan's `parts` */

    uint32_t pass;       /* its place among its source's joined passes; pass 0 gives the timestamps */
    uint32_t attachment; /* tells apart the recordings of one process, whose dispatch ids may repeat; mostly 0 */
    uint32_t pass_order; /* sorts passes; their labels break ties */
    Str pass_label;
    Str job;            /* equal for passes that are joined; its `at` is NULL if they are not */
    uint64_t paired_by; /* the GPUs by which it was paired across passes, or 0; see pairings_hold() */
    bool in_workload;   /* it lies in a folder of rocprofiler-compute's */
    bool derived;       /* rocprofiler-compute joined it from the other passes */

    bool is_capture;   /* it records the capture of graphs, which tables and timelines mark */
    bool is_set_aside; /* it does so beside the work itself, so summaries, checks, steps and alignment leave it out */

    /* Records that two files hold are taken from one of them. */
    bool other_run;           /* it is not from the same run as the file of its name in a better format */
    bool loses_records;       /* it is superseded, though it has some records that no other format has */
    bool also_in_timeline;    /* rocmerge wrote its records both as a table and as a timeline, and the other counts */
    uint16_t superseded;      /* its tables that a better format has too */
    uint16_t offers;          /* its tables that neither a better format nor an earlier pass has */
    uint16_t gives;           /* those that the plan's first output takes from it; see Selection */
    const Part *duplicates;   /* the part that this is a copy of */
    const Part *overlaps;     /* a part that starts with the same record, but is no exact copy */
    const Part *lookalike;    /* one that starts with the same record and pid, in the folder of another host */
    const Part *same_process; /* a part of its process under another name; see plan/recordings.h */
    const char *left_out;     /* why it gives less than it has */
} PartPlan;
_Static_assert(TABLE_COUNT <= 16, "a part keeps its TableSets in 16 bits");

struct Part {
    Input *input;
    const Layout *layout; /* NULL for a trace */
    Str key;              /* what tells its records from the others in the file, such as a pid */
    Str file;             /* Source_File: the input's name, or what a merged file recorded */
    OWNED(PartFacts, facts, learning);
    OWNED(PartTotals, totals, counting);
    OWNED(PartPlan, plan, planning);
    char key_text[];
};

struct Source {
    uint32_t id;
    uint32_t passes; /* how many were joined into it, or 1 */
    Identity who;
    Str path;
    Parts parts;
    const Str *masks; /* MASK_COUNT of them */
    Names *odd_ids;   /* NULL if its parts have none */

    uint32_t job;        /* sources of different jobs are never matched; 0 for all in the usual case */
    bool job_is_unclear; /* processes with its `job` claim one rank, and no folder tells their jobs apart */
    bool selected;       /* by --rank, --host and --share */
    bool elsewhere;      /* another task of --share reads it */
    bool aligned;        /* by --align or by the user, if only with an offset of 0 */

    /* A recorded time t is written as t + offset_ns + round(drift * (t - drift_origin)). */
    int64_t offset_ns;
    double drift;           /* at most 0.001 either way */
    int64_t drift_origin;   /* a recorded time */
    int64_t align_error_ns; /* how far apart its collectives and the reference's still end after --align */
    Incident unmatched;     /* dispatches that the join found missing from some pass */
};

RareInputFacts *input_learning(Input *input);
TraceFacts *trace_learning(Input *input);
RareInputTotals *input_counting(Input *input);
RarePartFacts *part_learning(Part *part);
RarePartTotals *part_counting(Part *part);

static inline Tally part_tally(const Part *part) {
    return part->totals.unpacked ? *part->totals.unpacked : tally_unpack(&part->totals.packed);
}
/* A pointer to that, which lasts to the end of the block. */
#define PART_TALLY(part) ((const Tally[]){part_tally(part)})

void part_unpack_tally(Part *part);
static inline Tally *tally_counting(Part *part) {
    if (UNLIKELY(!part->totals.unpacked))
        part_unpack_tally(part);
    return part->counting.unpacked;
}
/* Saves memory until more records are added. */
void input_pack_tallies(Input *input);
/* Clears what a reading from the file's start counts anew. */
void input_restart_totals(Input *input);

/* The part with this key, added if it is new. */
Part *input_part(Input *input, Str key);
/* The part that a record with this key belongs to. Widens that part's range of offsets to hold the record. */
Part *input_enter_part(Input *input, Str key, uint64_t offset);
/* Its name, or for an archive's member, what that would be if the archive were a folder. */
static inline Str input_unpacked_name(const Input *input) {
    return input->facts.rare->unpacked_name.at ? input->facts.rare->unpacked_name : input->name;
}
/* Frees its parts, so that it can be learnt anew. */
void input_forget_parts(Input *input);
void input_skip(Input *input, const char *reason, bool loud);
/* Why the plan takes nothing from the file, or NULL. */
const char *input_skip_reason(const Input *input);
/* Whether a process's records are missing because this file cannot be read; see `unread-file`. */
static inline bool input_is_lost(const Input *input) {
    return input->facts.is_unread && input->facts.loud;
}
void input_free(Input *input);
/* What the part's file says of records that the profiler dropped, or NULL. */
const char *part_lost_records(const Part *part);

/* Calls `visit` with each counter's name, as the output has it. */
void part_each_counter(const Part *part, Arena *arena, void (*visit)(void *context, Str name), void *context);
/* A hash of the part's counter names, whatever their order; 0 if it has none. */
uint64_t part_counter_hash(const Part *part);

/* Whether both have profiler steps, and none in common. */
static inline bool parts_have_other_steps(const Part *a, const Part *b) {
    return a->totals.rare->steps.count && b->totals.rare->steps.count &&
           !intsets_meet(&a->totals.rare->steps, &b->totals.rare->steps);
}

/* vLLM's front-end process is no rank, and uses no GPU. */
static inline bool part_is_front_end(const Part *part) {
    return str_contains(path_base(part->file), ".async_llm.");
}

/* Whether it has nothing but graph capture that is set aside. */
static inline bool source_is_set_aside(const Source *source) {
    FOR_EACH (part, source->parts)
        if (!part->plan.is_set_aside)
            return false;
    return true;
}

static inline Str host_or_unknown(Str host) {
    return host.len ? host : STR("unknown");
}
/* The part that --carry gave it, or NULL. */
static inline const Part *source_carried(const Source *source) {
    const Part *last = source->parts.at[source->parts.len - 1];
    return last->facts.rare->carried ? last : NULL;
}
/* The totals of its parts, without duplicates and without what other passes repeat. */
Tally source_tally(const Source *source);

/* A new input in the arena, with nothing known but where it is. */
Input *input_new(Arena *arena, const char *path, Str name, Str absolute);
/* A copy of an input without parts, which has none of what that one must free but its container. */
Input *input_copy(Arena *arena, const Input *original);

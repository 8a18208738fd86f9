/* What is known of the input: files, the parts of them that one process wrote, and the sources that parts make up. */
#pragma once

#include "activity/collectives.h"
#include "base/intmap.h"
#include "io/stream.h"
#include "model/environment.h"
#include "model/tally.h"

#define MAX_FILES 900000
#define MAX_SOURCES 900000
#define MAX_RECORD_BYTES ((size_t)64 << 20)
/* The Source_File of stats that several sources were pooled into. */
#define POOLED_FILE "(pooled)"

typedef struct Input Input;
typedef struct Source Source;
typedef struct Reader Reader;
typedef struct Container Container;
typedef struct ContainerMember ContainerMember;
typedef VEC(Part *) Parts;

/* Something that happened to some of a file's records. */
typedef struct {
    uint64_t count;
    uint64_t offset; /* of the first */
    char *what;      /* about the first */
} Incident;

/* How a CSV file is spelled. */
typedef struct {
    char separator;
    char decimal_mark; /* 0 if unknown */
    bool spaced;       /* a space follows each separator */
    bool fenced;       /* it was pasted with a Markdown code fence */
    uint32_t omitted;  /* rows lack this column and the next, or 0 */
                       /* Of the first row's last cell, to tell whether the last row's is cut. */
    bool ends_filled;
    uint32_t end_decimals; /* with the point; 0 unless they are padded to a fixed number */
} CsvStyle;

struct json_t;

/* What a trace says beside its events. */
typedef struct {
    bool bare; /* it is only an array */
    bool from_rocprof;
    bool has_base, has_rank, on_cuda;
    int64_t base_ns, rank, world_size;
    int64_t wall_minus_boot_ns;            /* from a snapshot of both clocks, or 0 */
    Names keys;                            /* that were learnt */
    Buf metadata;                          /* the harmless members, as JSON */
    struct json_t *merged_sources;         /* of a merged trace */
    uint64_t unread_packets, first_unread; /* of a Perfetto trace: how many, and the first's byte */
} TraceFacts;

struct Input {
    Location location;
    Str name;            /* Source_File */
    Str absolute;        /* for producers' folder conventions, which may lie above the PATH */
    uint32_t argument;   /* which PATH led here */
    bool named;          /* it is that PATH */
    bool is_target;      /* the run is to replace it */
    bool rocmerge_wrote; /* it is a merged table or timeline */
    bool is_artifact;    /* it is one of the files of an output folder */
    bool is_summary;     /* rocmerge wrote it, and it is no such thing */
    uint32_t task;       /* under --share, 1 + the number of the one that reads it; or 0 */

    /* From its probe. Without a reader, `skipped` says why, and `loud` whether to say so unasked. */
    const Reader *reader;
    const char *dialect, *skipped;
    bool loud, empty;
    const Layout *layout;
    CsvStyle csv;
    TraceFacts trace;
    uint64_t data_offset;
    bool seekable;
    Container *container; /* see model/container.h */
    const ContainerMember *member;

    /* Guesses from its head, until it is `fully_read`: read to its end. */
    bool fully_read, needs_full_scan;
    bool digested, needs_digest; /* a scan that also gathers what only some runs need: see Part */
    bool misread;                /* its trailer changed what its records mean */
    Part *current;               /* of the last record that was learnt from */
    Parts parts;
    Names part_keys;
    Incident repaired, dropped;
    Incident dropped_above; /* what its probe dropped, before the first record */
};

typedef struct {
    Str host;          /* empty if unknown */
    int64_t rank, pid; /* -1 if unknown */
} Identity;

#define UNKNOWN_IDENTITY ((Identity){.rank = -1, .pid = -1})

typedef struct {
    int64_t node, logical_node;
    bool is_gpu;
    uint64_t name_hash;
    uint32_t pci_domain, pci_location; /* bus, device and function; 0 if unknown */
    uint64_t uuid;                     /* as in GPU-<uuid>, or 0 */
    int64_t gpu_id;                    /* by the plan */
} Agent;

typedef VEC(Agent) Agents;

/* Sums of hashes of what records say, whatever their order and spelling. */
typedef struct {
    uint64_t rows, counters;
} Digest;

/* The records of one process in one file. */
struct Part {
    Input *input;
    const Layout *layout; /* NULL for a trace */
    Arena arena;

    /* Facts, which only grow as records are read. */
    Identity recorded;
    Environment environment;
    Str key; /* what tells its records from the file's others */
    Str guid;
    Str file; /* Source_File: the input's name, or what a merged file recorded */
    Str recorded_pass;
    int64_t recorded_source; /* Source_ID in a merged file */
    Str first_gpu;
    int64_t first_time, first_tid;
    uint64_t first_hash;
    TableSet tables;
    Names counters;        /* of the long layout, as cells */
    VEC(uint32_t) repeats; /* for each, how many more times than once a dispatch has it */
    Names odd_ids;         /* linking ids that do not fit a source's range */
    Agents agents;
    const struct json_t *merged_entry; /* its source, as a merged trace lists it */
    bool merged_on_cuda;
    const struct json_t *carried; /* its source in a share's report; such a part has no records */

    /* Set by a scan with `needs_digest`. */
    Digest digest;
    IntSet api_calls, gpu_work; /* correlation ids */
    IntSet item_launches;       /* those of launches whose grid counts work-items */
    Names kernel_columns;       /* of a trace's kernels, as rows */

    /* Set by reading all of it. */
    Tally tally;
    IntSet steps;
    VEC(Collective) collectives; /* the first, in its arena; only in runs that look for a straggler */
    bool has_more_collectives;
    Str spread_repaired_in, spread_lost_in; /* of stats: the file whose StdDev had overflowed, once it is pooled */
    uint64_t begin, end;                    /* its records lie between these offsets */
    Location regrouped;                     /* where they were copied to, if they were */

    /* Set by the plan. */
    Source *source;
    Identity who;
    uint32_t number; /* among all parts */
    uint32_t pass;   /* its place among its source's joined passes; 0 gives the timestamps */
    Str pass_label;
    uint32_t pass_order;      /* orders passes before their labels do */
    TableSet gives;           /* its tables, less those that another part gives */
    Str job;                  /* what joined passes share; its `at` is NULL if they are not joined */
    const Agents *gpus;       /* its process's agents, or NULL */
    const Layout *row_layout; /* of the rows that a trace gives */
    const Part *duplicates;
    const Part *same_process; /* of its process, under another name; see plan/recordings.h */
    bool other_run;           /* than the file of its name in a better format */
    TableSet superseded;      /* its tables that another format gives */
    const char *left_out;     /* why it gives less than it has */
    bool also_in_timeline;    /* rocmerge wrote its records both ways, and the other file counts */
    bool loses_records;       /* it is superseded, though it has some that no other format has */
    bool in_workload;
    bool derived; /* joined from other files by rocprofiler-compute */
};

typedef struct JoinPlan JoinPlan;

struct Source {
    uint32_t id;
    Identity who;
    Str path;
    Parts parts;
    bool selected;
    bool elsewhere; /* another task of --share reads it */
    int64_t offset_ns;
    bool aligned;           /* by --align or by the user, if only with an offset of 0 */
    int64_t align_error_ns; /* what --align collectives leaves */
    Str masks[MASK_COUNT];
    Names odd_ids;
    uint32_t passes;    /* how many were joined into it, or 1 */
    Incident unmatched; /* dispatches that some pass lacks, once it is streamed */
    JoinPlan *join;     /* how its dispatches are put together, unless they are one file's rows */
};

/* The part with this key, added if it is new. */
Part *input_part(Input *input, Str key);
/* While learning: the part of a record with this key, at this offset. */
Part *input_enter_part(Input *input, Str key, uint64_t offset);
/* Forgets all that its records told. */
void input_forget_parts(Input *input);
void input_skip(Input *input, const char *reason, bool loud);
/* Why the plan takes nothing from the file, or NULL. */
const char *input_skip_reason(const Input *input);
void input_free(Input *input);

/* Calls `visit` with each counter's name, as the output has it. */
void part_each_counter(const Part *part, Arena *arena, void (*visit)(void *context, Str name), void *context);
/* The same for any order of the same counters; 0 for none. */
uint64_t part_counter_hash(const Part *part);

/* Whether both have profiler steps, and none in common. */
static inline bool parts_have_other_steps(const Part *a, const Part *b) {
    return a->steps.count && b->steps.count && !intsets_meet(&a->steps, &b->steps);
}

void incident_note(Incident *incident, uint64_t offset, const char *what);
void incident_clear(Incident *incident);

static inline Str host_or_unknown(Str host) {
    return host.len ? host : STR("unknown");
}
/* The part that --carry gave it, or NULL. */
static inline const Part *source_carried(const Source *source) {
    const Part *last = source->parts.at[source->parts.len - 1];
    return last->carried ? last : NULL;
}
/* The totals of its parts, duplicates and other passes' copies aside. */
Tally source_tally(const Source *source);

/* What readers learn about a file, and about each process's records in it. A probe learns these facts from the file's
 * first bytes. Reading further can add to them, but never takes one back. */
#pragma once

#include "base/intmap.h"
#include "io/stream.h"
#include "model/environment.h"
#include "model/file_names.h"
#include "model/layout.h"
#include "model/table.h"

typedef struct Reader Reader;
typedef struct Container Container;
typedef struct ContainerMember ContainerMember;
struct json_t;

/* Something that happened to some of a file's records, such as a repair: how often, and the first time. */
typedef struct {
    uint64_t count;
    uint64_t offset; /* of the first such record */
    char *what;      /* describes the first such record */
} Incident;

void incident_note(Incident *incident, uint64_t offset, const char *what);
void incident_clear(Incident *incident);

/* The file that names the kernels of a dispatch file, which has only their ids. */
typedef struct {
    Location location;
    IntMap places;  /* for each id in use, 1 + the number of its first cell */
    VEC(Str) cells; /* to append to its dispatches */
    Arena arena;
} KernelSymbols;

/* How a CSV file is spelled. */
typedef struct {
    const Layout *layout;   /* of the file itself; its rows may gain columns from `symbols` */
    KernelSymbols *symbols; /* or NULL */
    char separator;
    char decimal_mark; /* 0 if unknown */
    bool spaced;       /* a space follows each separator */
    bool fenced;       /* it was pasted with a Markdown code fence */
    bool marks_extras; /* a dispatch with times and no DurationNs is one that the main pass lacks */
    /* These two describe the first row's last cell. A last row that looks otherwise was cut off. */
    bool ends_filled;
    uint32_t end_decimals; /* counting the point; 0 unless they are padded to a fixed number */
    uint32_t omitted;      /* rows lack this column and the next, or 0 */
} CsvStyle;

/* What a trace's metadata shows of its GPUs and of the library that traced them. */
typedef enum { SIGN_CUDA = 1, SIGN_AMD = 2, SIGN_ROCTRACER = 4, SIGN_ROCPROFILER_SDK = 8 } Sign;

/* Where one process ends and the next begins, in traces that were joined; see reading/seams.h. */
typedef struct {
    VEC(uint64_t) at;
    bool are_interleaved; /* the processes take turns, so they cannot be told apart */

    /* These serve the search. An offset of 0 is none. */
    IntMap pids;
    uint64_t pid, after_end, unconfirmed;
    bool follows_end;
    bool is_pytorchs; /* it has GPU work, or the mark that ends a recording */
} Seams;

void seams_free(Seams *seams);

/* What a trace says besides its events. */
typedef struct {
    bool bare; /* the file is only an array of events */
    bool from_rocprof;
    bool has_capture_lanes; /* see FIRST_CAPTURE_LANE */
    bool holds_several;     /* another tool merged several processes' traces into it */
    bool lacks_pid;         /* its pids are only lanes, and its name gives its host */
    bool has_base, has_rank;
    unsigned signs; /* a set of Signs */
    Buf host;
    bool seams_are_known;
    Seams seams;
    IntMap gpu_of_pid, derived_lines; /* where metadata tells them: 1 + each GPU, and the threads that are no streams */
    int64_t base_ns, rank, world_size;
    int64_t wall_minus_boot_ns;            /* from a snapshot of both clocks, or 0 */
    Names keys;                            /* the top-level keys seen so far */
    Buf metadata;                          /* the top-level members that can hold no secret, as JSON */
    struct json_t *merged_sources;         /* the list of sources, if rocmerge wrote the trace */
    uint64_t unread_packets, first_unread; /* Perfetto packets that were not understood, and the first one's byte */
} TraceFacts;

/* Sets `holds_several`. The rank and the host that such a trace has are only those of its first process. */
void trace_holds_several(TraceFacts *trace);

typedef struct {
    Incident dropped_above; /* what --salvage dropped before the first record */
    IntMap rows_of_sums;    /* in stats, the offsets of the rows that only sum up others */
    Str unpacked_name;      /* see input_unpacked_name() */
    Names part_keys;        /* once it has several parts */
} RareInputFacts;

typedef struct {
    const Reader *reader; /* NULL if the file is skipped */
    const char *dialect;  /* the format, as --list names it */
    const char *skipped;  /* why the file is not read, or NULL */
    bool loud;            /* the user would expect it to be read, so say that it is not */
    bool empty;
    bool is_clutter;      /* it is skipped by its name alone; see discover/clutter.c */
    bool is_unread;       /* it is named like a profile, and `skipped` says what it is instead */
    bool rocmerge_wrote;  /* it is a merged table or timeline */
    bool is_summary;      /* it is a summary CSV that rocmerge wrote */
    bool seekable;        /* neither compressed nor transcoded */
    bool is_binary;       /* it has no lines */
    bool head_is_unclear; /* the first records tell too little, so it is scanned in full before planning */
    bool probed_to_end;   /* its probe had to read all of it */
    const Layout *layout; /* the columns of its rows; NULL for a trace */
    FileName *name;       /* where its content or the files beside it tell more than its name alone; else NULL */
    CsvStyle csv;
    const TraceFacts *trace;
    const RareInputFacts *rare;
    uint64_t data_offset;          /* where the first record starts */
    Container *container;          /* see model/container.h */
    const ContainerMember *member; /* likewise */
    const char *lost_records;      /* what the profiler itself noted of data that it dropped, or NULL; never freed */
} InputFacts;

typedef struct {
    int64_t node, logical_node;
    bool is_gpu;
    uint64_t name_hash;
    Str model;                         /* its product name, which may be empty */
    uint32_t pci_domain, pci_location; /* bus, device and function; 0 if unknown */
    uint64_t uuid;                     /* as in GPU-<uuid>, or 0 */
    int64_t gpu_id;                    /* its GPU_ID, which plan/gpus.h fills in */
} Agent;
typedef VEC(Agent) Agents;

typedef struct {
    Environment environment;
    Str guid;
    Names counters; /* the cells of Counter_Name, in a file with one row for each counter */
    Names odd_ids;  /* linking ids that are too large, or no numbers; see model/ids.h */
    Agents agents;
    uint64_t later_passes; /* where the second pass begins, in a file of several that names no process; or 0 */

    /* What a merged file recorded about the source. */
    Str recorded_pass;
    int64_t recorded_source;           /* its Source_ID there, or -1 */
    bool names_threads;                /* its TID holds text, as that of rocmerge 0.1.0 could */
    const struct json_t *merged_entry; /* its entry in a merged timeline's list of sources */
    unsigned merged_signs;             /* the Signs of that entry */
    const struct json_t *carried;      /* its entry in a report given to --carry; such a part has no records */

    Arena arena; /* for the text of any of the part's facts */
} RarePartFacts;

typedef struct {
    Identity recorded;   /* who wrote it, as far as the file itself says */
    uint64_t begin, end; /* its records lie between these offsets in the file */
    TableSet tables;     /* those that it has records of */
    bool marked_capture; /* a merged file recorded that these are the source's records of graph capture */

    /* Its first record, which is enough to tell most copies from other processes. */
    char first_gpu[11]; /* the cell's text without quotes, or nothing if that is too long to name a GPU */
    int64_t first_time, first_tid, first_id;
    uint64_t first_hash;

    const RarePartFacts *rare;
} PartFacts;

/* What the files of the writer share. Any thread makes Entries of records. They then get the ids of their names,
 * threads and agents, and become rows, in order. */
#pragma once

#include "formats/rocpd/merged.h"
#include "io/database_writer.h"
#include "model/plan.h"

#define UNKNOWN (-1)

/* An agent of one source. */
typedef struct {
    int64_t index; /* its logical index, which counts CPUs too; UNKNOWN for none at all */
    int64_t gpu;   /* its GPU_ID, NO_GPU if that is unknown, or A_CPU */
} AgentKey;

#define A_CPU (-2)
#define HOST_AGENT ((AgentKey){0, A_CPU})

/* A record in rocpd's terms. Its numbers are UNKNOWN where rocpd allows NULL, and else 0. */
typedef struct {
    const Record *record;
    const Row *row; /* its cells, also if it is a trace's kernel; NULL for other events */
    DbTable table;
    Str name, category, extdata;
    Str thread_name; /* if it has no `tid` */
    Str values;      /* of a point of a counter track, as a JSON object */
    int64_t start, end, tid, link, queue, stream;
    AgentKey agent, from; /* the latter only of a copy */
    int64_t size, address;
    int64_t dispatch, scratch, lds, workgroup[3], grid[3];
    struct {
        int64_t id, vgprs, accum_vgprs, sgprs;
    } symbol;
} Entry;

/* Fills the view's `scratch` with an Entry for each record that goes into the database. */
void entries_make(const Selection *selection, View *view);
/* Whether a column is one of those that a part of the database is read back with. */
bool column_is_kept(const Layout *layout, uint32_t column);

typedef struct {
    int64_t tid;
    Str name;
} Thread;

/* A range of ids, whose records have one file and one layout. */
typedef struct {
    const Part *part;
    const Layout *layout; /* NULL for events */
    int64_t first, last;
    int64_t first_value; /* the id of its first record's first counter */
    int64_t lost_time;   /* what its events have in the place of a lost timestamp, or 0 */
    Str pid, guid;       /* the cells that all its rows share */
    Str decimals;        /* what follows its counters' whole values, such as ".000000"; `at` is NULL until one is met */
} Stretch;

/* Numbers the rows that one source adds to a table. */
typedef struct {
    Names keys;
    int64_t before;               /* how many rows earlier sources added */
    int64_t last_key[2], last_id; /* the latest answer for a pair of numbers, which the next record mostly needs too */
} Numbering;

#define GUID_CHARS 16

/* What is known of the source that is being written. */
typedef struct {
    const Source *source;
    char guid[GUID_CHARS + 1]; /* AMD's tools take each guid for one rank, and join only rows that share it */
    int64_t no_name;           /* the id of "" among its strings */
    Str category;              /* of its last record */
    int64_t category_id;
    TimeSpan span;
    uint64_t gpus; /* a gpu_bit() for each that ran its kernels */
    VEC(Stretch) stretches;
    VEC(Thread) threads;
    VEC(AgentKey) agents;
    IntMap thread_names; /* from a tid to 1 + the number of its name in `texts` */
    Names texts;
    VEC(Str) listed_agents; /* its table of agents, as a JSON object for each */
    const Part *agents_part;
    IntSet counted; /* the ids of its dispatches that have counters */
    int64_t renumbered;
    bool has_code_object;
} Process;

typedef struct {
    Consumer consumer;
    const Selection *selection;
    DatabaseWriter file;
    TableTree tables[DB_TABLE_COUNT];
    uint64_t hash; /* gives the file its guid, and each source one that follows it */
    char guid[GUID_CHARS + 1];
    Numbering numberings[DB_TABLE_COUNT];
    size_t next_source;
    Process process;
    int64_t values;           /* the last id in DB_VALUES */
    VEC(int64_t) counter_ids; /* for each column of `counted_layout` */
    const Layout *counted_layout;
    uint64_t arrows, extras; /* how many were left out, and set apart */
    Buf key, text;
    char first_page[DATABASE_PAGE];
    bool fits; /* in as many pages as SQLite can number */
} Writer;

/* Adds a row with these values after its id and guid. */
#define ADD_ROW(writer, table, id, ...)                                                                                \
    do {                                                                                                               \
        SqlValue row_[] = {NO_VALUE, sql_text((Str){(writer)->process.guid, GUID_CHARS}), __VA_ARGS__};                \
        database_add_row(&(writer)->file, &(writer)->tables[table], id, row_, COUNT_OF(row_));                         \
    } while (0)
/* The values of `nid` and `pid`. A source has a node and a process of its own, with its Source_ID as their id. */
#define OWNER(writer) sql_int((writer)->process.source->id), sql_int((writer)->process.source->id)
#define NO_VALUE ((SqlValue){.type = SQL_NULL})
#define NO_EXTDATA sql_text(STR("{}"))
#define NO_TEXT sql_text(STR(""))

static inline SqlValue sql_known(int64_t number) {
    return number < 0 ? NO_VALUE : sql_int(number);
}

/* The id of the source's row with this key, in a table that all sources add to. Says whether the row is new. */
bool writer_number(Writer *writer, DbTable table, Str key, int64_t *id);
/* The same, where the key is two numbers. */
static inline bool writer_number_pair(Writer *writer, DbTable table, int64_t first, int64_t second, int64_t *id) {
    Numbering *numbering = &writer->numberings[table];
    bool is_new = false;
    if (numbering->last_id <= numbering->before || numbering->last_key[0] != first ||
        numbering->last_key[1] != second) {
        numbering->last_key[0] = first;
        numbering->last_key[1] = second;
        is_new = writer_number(writer, table, BYTES_OF(numbering->last_key), &numbering->last_id);
    }
    *id = numbering->last_id;
    return is_new;
}

SqlValue writer_string(Writer *writer, Str text);

/* Writes the sources before this one, which may be NULL for all, and starts on it. */
void process_move_to(Writer *writer, const Source *source);
/* A copy that lasts until the source has ended. */
Str process_keep(Process *process, Str text);
void process_free(Process *process);
/* These give ids. Their rows are written once the source has ended, and all is known of them. */
int64_t process_thread(Writer *writer, int64_t tid, Str name);
int64_t process_agent(Writer *writer, AgentKey key);
/* Takes a row of the source's table of agents. */
void process_list_agent(Writer *writer, const Row *row, Arena *arena);

/* What the writer of a merged database and its reader agree on. docs/rocpd-output.md describes the file.
 *
 * Each record is one row of rocpd_event and one row, with the same id, of the table for its kind. Ids count up in the
 * order of the input, so each of a source's files is a range of ids. Whatever rocpd's columns would not give back
 * exactly is in the row's `extdata`: a table's cells under their columns' names, or the other members of an event. */
#pragma once

#include "formats/rocpd/rocpd.h"
#include "model/ids.h"

#define MERGED_FORMAT "1"
#define MERGED_FORMAT_TAG "rocmerge_format"
#define SOURCES_TABLE "rocpd_rocmerge_source"
/* In a row's extdata, names the table that it belongs to, where that is not the one of its columns. */
#define TABLE_KEY "rocmerge_table"

typedef enum {
    /* The tables of records. */
    DB_DISPATCHES,
    DB_EXTRA_DISPATCHES, /* see Row's `is_extra`; AMD's tools would add their times to those of the main pass */
    DB_COPIES,
    DB_ALLOCATIONS,
    DB_REGIONS,
    DB_SAMPLES,
    /* All others. */
    DB_EVENTS,
    DB_VALUES,
    DB_ARGUMENTS,
    DB_METADATA,
    DB_STRINGS,
    DB_NODES,
    DB_PROCESSES,
    DB_THREADS,
    DB_AGENTS,
    DB_QUEUES,
    DB_STREAMS,
    DB_COUNTERS,
    DB_CODE_OBJECTS,
    DB_SYMBOLS,
    DB_TRACKS,
    DB_SOURCES,
    DB_TABLE_COUNT,
} DbTable;

#define RECORD_TABLES DB_EVENTS

static inline bool holds_dispatches(DbTable table) {
    return table <= DB_EXTRA_DISPATCHES;
}

/* `columns` is SQL, for those that follow `id` and `guid`. */
typedef struct {
    const char *name, *columns;
} DbTableInfo;

extern const DbTableInfo db_tables[DB_TABLE_COUNT];

/* The views for people and for ROCm Optiq, as names and queries. A NULL name ends the list. */
extern const DbTableInfo db_views[];

/* Whether a thread's row holds this number as its own. */
static inline bool is_tid(int64_t number) {
    return number > 0 && number < FIRST_SPARE_TID;
}

/* Fills in the Field of each of the layout's columns: ROLE_OTHER if rocpd has no column for it. */
void fields_of_layout(const Layout *layout, Field *fields);

/* What the reader needs of one range of ids. A member's `kind` is the number of its own. */
struct MergedPart {
    Field *fields; /* of each column; ROLE_COUNTER where rocpd_pmc_event has the cell */
    uint32_t counters;
    uint64_t first_value; /* the id of its first record's first counter */
    Str pid, guid, decimals;
};

extern const Reader rocpd_merged_reader;

/* Adds the processes of the tables at hand, which rocmerge wrote. */
void merged_read_run(DbProbe *probe);

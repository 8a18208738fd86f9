/* The tables that a database has, and whether they are safe to read as rocpd. A failure stays in `database`. A table is
 * named without its suffix. */
#pragma once

#include "formats/rocpd/rocpd.h"

typedef struct {
    Input *input;
    Head *head;
    Database database;
    Names tables, views;
    const char *suffix; /* of the tables at hand */
    bool torn, unknown_version;
    Buf text;
} RocpdProbe;

/* The probe's `text`, emptied. The functions that take a table use it too. */
Buf *probe_text(RocpdProbe *probe);
sqlite3_stmt *probe_prepare(RocpdProbe *probe, const char *sql);
/* The first cell of the query's first row, or 0. */
int64_t probe_ask(RocpdProbe *probe, const char *sql);

void probe_list_tables(RocpdProbe *probe);
bool probe_has_table(RocpdProbe *probe, const char *table);
bool probe_has_rows(RocpdProbe *probe, const char *table);

/* Returns whether the table has the `wanted` column, which may be NULL. */
bool probe_check_table(RocpdProbe *probe, const char *table, const char *wanted);
/* Checks the version, and each table that is read. */
void probe_check_schema(RocpdProbe *probe);

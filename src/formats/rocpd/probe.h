/* What the parts of the probe share. A failure is noted in `database`. Tables are named without their suffix. */
#pragma once

#include "formats/rocpd/rocpd.h"

typedef struct {
    Input *input;
    Head *head;
    Database database;
    Names tables, views;
    const char *suffix; /* of the tables at hand */
    bool is_cut_off, unknown_version;
    Buf text; /* scratch */
} RocpdProbe;

/* Prepares SQL that is given as for printf. */
PRINTF_LIKE(2, 3) sqlite3_stmt *probe_prepare(RocpdProbe *probe, const char *format, ...);
/* The first cell of the first row of a statement, which it finalizes; 0 if there is no row. */
int64_t probe_ask(RocpdProbe *probe, sqlite3_stmt *statement);

void probe_list_tables(RocpdProbe *probe);
bool probe_has_table(RocpdProbe *probe, const char *table);
bool probe_has_rows(RocpdProbe *probe, const char *table);

/* Fails the database unless the table is safe to read. Returns whether it has the column `wanted`, if one is given. */
bool probe_check_table(RocpdProbe *probe, const char *table, const char *wanted);
/* Checks the version, and each table that is read. */
void probe_check_schema(RocpdProbe *probe);
/* Adds the processes of the tables at hand to the input's container, each with its members. */
void probe_read_processes(RocpdProbe *probe);

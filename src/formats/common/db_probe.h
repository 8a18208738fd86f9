/* Probes a SQLite file for any format that is one: opens it, checks that it is whole, and makes it a container. A
 * failure is noted in `database`. Tables are named without their suffix, which '$' stands for in SQL. */
#pragma once

#include "formats/common/v3_process.h"
#include "io/database.h"
#include "model/reader.h"

typedef struct {
    Input *input;
    Head *head;
    Database database;
    Names tables, views; /* those whose names start with "rocpd_", as in both rocpd and RPD */
    const char *suffix;  /* of the tables at hand */
    bool is_cut_off, unknown_version;
    Buf text; /* scratch */
} DbProbe;

/* The start of each format's own description of a process. */
typedef struct {
    V3Process base;
    const char *suffix;
    bool is_cut_off; /* the file is shorter than its header says */
} DbProcess;

typedef enum { DB_MINE, DB_OF_ANOTHER_FORMAT, DB_UNKNOWN } DbOwner;

typedef struct {
    const char *name;
    /* With `is_unclear`, the list of tables may be incomplete, so the first bytes and the name count too. */
    DbOwner (*find_owner)(DbProbe *probe, bool is_unclear);
    /* Adds the processes to the input's container, each with its members. */
    void (*read_processes)(DbProbe *probe);
    void (*free_process)(ContainerProcess *process);
} DbFormat;

Verdict db_probe(const DbFormat *format, Input *input, Head *head, Error *error);

/* Allocates `size` bytes that start with a DbProcess, and adds them to the container. */
void *probe_add_process(DbProbe *probe, size_t size);
/* Fails the database if this many more processes would be too many. */
void probe_limit_processes(DbProbe *probe, size_t more);
/* With --salvage, a damaged table is given up, and the others are still read. */
void probe_forgive_damage(DbProbe *probe);

/* Prepares SQL that is given as for sqlite3_mprintf(). No text from the file may be an argument, except a listed
 * table's name. */
PRINTF_LIKE(2, 3) sqlite3_stmt *probe_prepare(DbProbe *probe, const char *format, ...);
/* The first cell of the first row of a statement, which it finalizes; 0 if there is no row. */
int64_t probe_ask(DbProbe *probe, sqlite3_stmt *statement);

void probe_list_tables(DbProbe *probe);
/* Whether the file's first bytes, where its schema mostly lies, hold this text. */
bool probe_head_holds(DbProbe *probe, const char *text);
/* RPD's tables are named like rocpd's, so both formats need to tell the two apart. */
bool probe_is_of_rpd(DbProbe *probe, bool is_unclear);
bool probe_has_table(DbProbe *probe, const char *table);
bool probe_has_rows(DbProbe *probe, const char *table);
bool probe_has_column(DbProbe *probe, const char *table, const char *column);
/* 0 if there is no such table. */
uint64_t probe_count_rows(DbProbe *probe, const char *table);
/* Fails the database unless the table, if it is there, is safe to read, and has this primary key. */
void probe_check_table(DbProbe *probe, const char *table, const char *key);
/* Returns the major part of its schema_version, and fails the database unless that is `oldest` to `newest`. */
int64_t probe_check_version(DbProbe *probe, int oldest, int newest, const char *advice);
/* Notes the rows of each table at hand as not read, unless it is `known`. That lists names without "rocpd_", between
 * spaces; one that ends in '_' is a prefix. */
void probe_note_other_tables(DbProbe *probe, const char *known);

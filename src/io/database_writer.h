/* Writes a new SQLite file page by page, as https://www.sqlite.org/fileformat2.html describes it. Rows are only ever
 * appended, in order of id, so each table needs one page of memory, and there is no journal. The library's INSERT takes
 * several times as long, and cannot write to a file that has no name yet. */
#pragma once

#include "base/buf.h"

#define DATABASE_PAGE 4096

typedef enum { SQL_NULL, SQL_INT, SQL_REAL, SQL_TEXT } SqlType;

/* All zeros is NULL. */
typedef struct {
    union {
        int64_t number;
        double real;
        const char *text;
    };
    uint32_t length; /* of a text */
    SqlType type;
} SqlValue;

static inline SqlValue sql_int(int64_t number) {
    return (SqlValue){.number = number, .type = SQL_INT};
}
static inline SqlValue sql_real(double real) {
    return (SqlValue){.real = real, .type = SQL_REAL};
}
static inline SqlValue sql_text(Str text) {
    return (SqlValue){.text = text.at, .length = (uint32_t)text.len, .type = SQL_TEXT};
}

typedef struct {
    uint32_t page;
    int64_t last_id;
} ChildPage;

typedef VEC(ChildPage) ChildPages;

/* A table's tree. All zeros is empty. */
typedef struct {
    Buf cells; /* of the leaf that is being filled */
    VEC(uint16_t) starts;
    int64_t last_id;
    VEC(ChildPages) levels; /* from the leaves up: the pages that have no parent yet */
} TableTree;

typedef struct {
    Buf *out; /* takes the pages, in the file's order; the caller may change it between calls */
    uint64_t pages;
    TableTree schema;
} DatabaseWriter;

/* Adds a blank first page. */
void database_begin(DatabaseWriter *writer, Buf *out);
#define MOST_SQL_VALUES 24
/* Ids must rise, from 0 up. A column that is the INTEGER PRIMARY KEY must be NULL. */
void database_add_row(DatabaseWriter *writer, TableTree *table, int64_t id, const SqlValue *values, size_t count);
/* Ends a table, or with NULL declares a view. `sql` is its CREATE statement. */
void database_declare(DatabaseWriter *writer, TableTree *table, Str name, Str sql);
/* Adds the last pages, and makes the real first one. False if the file has more pages than SQLite can number. */
bool database_end(DatabaseWriter *writer, char first_page[DATABASE_PAGE]);

void table_tree_free(TableTree *table);

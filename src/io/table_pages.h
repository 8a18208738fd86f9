/* Reads the rows of a SQLite table straight from its pages, which is several times as fast as a query. It knows only
 * plain rows: integers, texts and NULLs that fit their page. At anything else, damage included, it gives up, and the
 * caller asks SQLite, which has the last word on what the file holds. */
#pragma once

#include "base/names.h"
#include "io/database.h"

#define MOST_PAGE_COLUMNS 32
#define MOST_PAGE_LEVELS 8

typedef struct {
    const char *text; /* NULL for an integer; valid until the table moves */
    int64_t number;   /* or the length of the text. NULL is an empty text. */
} PageValue;

typedef struct {
    uint32_t number;
    Buf bytes;
    VEC(int64_t) keys; /* ascending: a leaf's row ids, or the last id of each child but the last */
} TablePage;

/* All zeros is closed. */
typedef struct {
    sqlite3_file *file;
    uint32_t root, page_size, id_column;
    Names columns;
    uint32_t wanted, span; /* a bit for each column to decode, and how many columns that takes */
    TablePage pages[MOST_PAGE_LEVELS];
    bool is_plain; /* false if no row of it can be read here */
    bool gave_up;  /* on the last seek */
    const TablePage *leaf;
    int64_t above, most;                 /* the leaf has all ids above the first, up to the second */
    size_t next;                         /* its cell after the one in hand */
    int64_t id;                          /* of the row in hand */
    PageValue values[MOST_PAGE_COLUMNS]; /* by column; only the wanted ones */
} TablePages;

/* The table's name is `name` and then `suffix`. It must have "id" as its INTEGER PRIMARY KEY, or this gives up. */
void table_pages_open(TablePages *table, Database *database, const char *name, const char *suffix);
/* The number of a column, which is decoded from now on. It gives up if there is none. */
uint32_t table_pages_want(TablePages *table, Str column);
/* Moves to the first row whose id is at least this. False if there is none, or if it gave up. */
bool table_pages_seek(TablePages *table, int64_t id);
void table_pages_close(TablePages *table);

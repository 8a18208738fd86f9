/* The layout is that of "Database File Format" in SQLite's documentation. */
#include "io/table_pages.h"

#include "base/number.h"

#define FILE_HEADER 100
#define INTERIOR_PAGE 5
#define LEAF_PAGE 13
/* A row that is longer than its page less this goes on in other pages. */
#define ROW_MARGIN 35
#define FIRST_TEXT_TYPE 13

static bool give_up(TablePages *table) {
    table->gave_up = true;
    return false;
}

static inline uint32_t two_bytes(const unsigned char *p) {
    return (uint32_t)p[0] << 8 | p[1];
}

static inline uint32_t four_bytes(const unsigned char *p) {
    return two_bytes(p) << 16 | two_bytes(p + 2);
}

static inline uint64_t take_varint(const unsigned char **at) {
    uint64_t value = 0;
    for (int i = 0; i < 8; i++) {
        unsigned byte = *(*at)++;
        value = value << 7 | (byte & 127);
        if (byte < 128)
            return value;
    }
    return value << 8 | *(*at)++;
}

/* SQLite stores a whole number in such a column as an integer, but gives it back as a float. */
static bool holds_floats(const char *type) {
    return strcasestr(type, "REAL") || strcasestr(type, "FLOA") || strcasestr(type, "DOUB");
}

static bool read_columns(TablePages *table, Database *database, const char *name) {
    char *sql = mem_checked(sqlite3_mprintf("PRAGMA table_xinfo(%Q)", name));
    sqlite3_stmt *rows = NULL;
    bool is_plain = sqlite3_prepare_v2(database->handle, sql, -1, &rows, NULL) == SQLITE_OK;
    unsigned keys = 0;
    table->id_column = NOT_FOUND;
    while (is_plain && sqlite3_step(rows) == SQLITE_ROW) {
        Str column = database_text(rows, 1), type = database_text(rows, 2);
        bool is_key = sqlite3_column_int(rows, 5), is_generated = sqlite3_column_int(rows, 6);
        if (is_key && str_is(column, "id") && str_is_nocase(type, "INTEGER"))
            table->id_column = names_count(&table->columns);
        keys += is_key;
        is_plain = !is_generated && !holds_floats(type.at) && names_add_new(&table->columns, column);
    }
    sqlite3_finalize(rows);
    sqlite3_free(sql);
    return is_plain && keys == 1 && table->id_column < MOST_PAGE_COLUMNS;
}

static uint32_t find_root(Database *database, const char *name) {
    sqlite3_stmt *row = NULL;
    sqlite3_prepare_v2(database->handle, "SELECT rootpage FROM sqlite_master WHERE type = 'table' AND name = ?", -1,
                       &row, NULL);
    sqlite3_bind_text(row, 1, name, -1, SQLITE_STATIC);
    int64_t root = sqlite3_step(row) == SQLITE_ROW ? sqlite3_column_int64(row, 0) : 0;
    sqlite3_finalize(row);
    return root <= UINT32_MAX ? (uint32_t)MAX(root, 0) : 0;
}

void table_pages_open(TablePages *table, Database *database, const char *name, const char *suffix) {
    Buf whole = {0};
    unsigned char header[FILE_HEADER] = {0};
    buf_printf(&whole, "%s%s", name, suffix);
    table->gave_up = database->failed || !read_columns(table, database, buf_text(&whole)) ||
                     sqlite3_file_control(database->handle, "main", SQLITE_FCNTL_FILE_POINTER, &table->file) ||
                     table->file->pMethods->xRead(table->file, header, sizeof header, 0);
    table->root = table->gave_up ? 0 : find_root(database, whole.at);
    table->page_size = two_bytes(header + 16) == 1 ? 65536 : two_bytes(header + 16);
    bool reserves_bytes = header[20], is_utf8 = four_bytes(header + 56) == 1;
    table->gave_up |= reserves_bytes || !is_utf8 || table->page_size < 512;
    table->span = table->gave_up ? 0 : table->id_column + 1;
    buf_free(&whole);
}

uint32_t table_pages_want(TablePages *table, Str column) {
    uint32_t number = names_find(&table->columns, column);
    if (number >= MOST_PAGE_COLUMNS || number == table->id_column)
        return give_up(table);
    table->wanted |= 1U << number;
    table->span = MAX(table->span, number + 1);
    return number;
}

/* NULL if it cannot be read. It is followed by PADDING, so a cell that starts inside it can be looked at. */
static const unsigned char *load(TablePages *table, unsigned level, uint32_t number) {
    TablePage *page = &table->pages[level];
    if (number < 2)
        return NULL;
    if (page->number != number) {
        char *bytes = buf_reserve(&page->bytes, table->page_size);
        memset(bytes + table->page_size, 0, PADDING);
        bool failed = table->file->pMethods->xRead(table->file, bytes, (int)table->page_size,
                                                   (int64_t)(number - 1) * table->page_size);
        page->number = failed ? 0 : number;
    }
    return page->number ? (const unsigned char *)page->bytes.at : NULL;
}

/* NULL unless it starts in the page, after the list of cells. */
static inline const unsigned char *cell_at(const TablePages *table, const unsigned char *page, uint32_t index) {
    uint32_t list = page[0] == LEAF_PAGE ? 8 : 12, offset = two_bytes(page + list + (size_t)2 * index);
    return offset >= list + 2 * two_bytes(page + 3) && offset < table->page_size ? page + offset : NULL;
}

/* The child of an interior page that holds `id`, or 0. It narrows the range of ids. Each key up to there is checked to
 * be above the one before, since a row under a key that is out of order would be passed over. */
static uint32_t find_child(TablePages *table, const unsigned char *page, int64_t id) {

    for (uint32_t i = 0, count = two_bytes(page + 3); i < count; i++) {
        const unsigned char *cell = cell_at(table, page, i), *at = cell ? cell + 4 : NULL;
        int64_t key = cell ? (int64_t)take_varint(&at) : INT64_MIN;
        if (!cell || key <= table->above || key >= table->most)
            return 0;
        if (key >= id) {
            table->most = key;
            return four_bytes(cell);
        }
        table->above = key;
    }
    return four_bytes(page + 8);
}

static bool find_leaf(TablePages *table, int64_t id) {
    table->above = INT64_MIN;
    table->most = INT64_MAX;
    table->leaf = NULL;
    uint32_t number = table->root;
    for (unsigned level = 0; level < MOST_PAGE_LEVELS; level++) {
        const unsigned char *page = load(table, level, number);
        if (!page || (page[0] != LEAF_PAGE && page[0] != INTERIOR_PAGE) ||
            12 + 2 * two_bytes(page + 3) > table->page_size)
            break;
        if (page[0] == INTERIOR_PAGE) {
            number = find_child(table, page, id);
            continue;
        }
        table->leaf = page;
        table->cell = 0;
        table->cells = two_bytes(page + 3);
        return table->cells || !level || give_up(table);
    }
    return give_up(table);
}

/* Of an integer's type, from 1 to 6. */
static inline int64_t read_integer(const unsigned char *at, unsigned length) {
    return (int64_t)__builtin_bswap64(load_little_endian((const char *)at)) >> (64 - 8 * length);
}

static inline bool decode(TablePages *table, const unsigned char *row, uint64_t length) {
    static const uint8_t lengths[] = {0, 1, 2, 3, 4, 6, 8, 8, 0, 0};
    const unsigned char *type = row, *end = row + length;
    uint64_t header = take_varint(&type);
    if (header > length)
        return false;
    const unsigned char *at = row + header;
    for (uint32_t i = 0, wanted = table->wanted; i < table->span; i++, wanted >>= 1) {
        if (type >= row + header)
            return false;
        uint64_t kind = take_varint(&type), size = kind < COUNT_OF(lengths) ? lengths[kind] : (kind - 12) / 2;
        if (size > (uint64_t)(end - at) || (kind && i == table->id_column))
            return false;
        if (!(wanted & 1)) {
            /* Only its size matters. */
        } else if (kind - 1 < 6) {
            table->values[i] = (PageValue){NULL, read_integer(at, (unsigned)size)};
        } else if (kind == 8 || kind == 9) {
            table->values[i] = (PageValue){NULL, (int64_t)kind - 8};
        } else if (!kind || (kind >= FIRST_TEXT_TYPE && kind % 2)) {
            table->values[i] = (PageValue){(const char *)at, (int64_t)size};
        } else {
            return false;
        }
        at += size;
    }
    return true;
}

bool table_pages_seek(TablePages *table, int64_t id) {
    bool is_in_leaf = table->leaf && id > table->above && id <= table->most;
    if (table->gave_up || (!is_in_leaf && !find_leaf(table, id)))
        return false;
    for (;;) {
        while (table->cell == table->cells)
            if (table->most == INT64_MAX || !find_leaf(table, table->most + 1))
                return false;
        const unsigned char *at = cell_at(table, table->leaf, table->cell++);
        if (!at)
            return give_up(table);
        uint64_t length = take_varint(&at);
        table->id = (int64_t)take_varint(&at);
        if (table->id <= table->above || table->id > table->most || length > table->page_size - ROW_MARGIN ||
            (uint64_t)(at - table->leaf) + length > table->page_size)
            return give_up(table);
        table->above = table->id;
        if (table->id >= id)
            return decode(table, at, length) || give_up(table);
    }
}

void table_pages_close(TablePages *table) {
    for (unsigned level = 0; level < MOST_PAGE_LEVELS; level++)
        buf_free(&table->pages[level].bytes);
    names_free(&table->columns);
    *table = (TablePages){0};
}

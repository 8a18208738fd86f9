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
    bool failed = database->failed || !read_columns(table, database, buf_text(&whole)) ||
                  sqlite3_file_control(database->handle, "main", SQLITE_FCNTL_FILE_POINTER, &table->file) ||
                  table->file->pMethods->xRead(table->file, header, sizeof header, 0);
    table->root = failed ? 0 : find_root(database, whole.at);
    table->page_size = two_bytes(header + 16) == 1 ? 65536 : two_bytes(header + 16);
    bool reserves_bytes = header[20], is_utf8 = four_bytes(header + 56) == 1;
    table->is_plain = !failed && !reserves_bytes && is_utf8 && table->page_size >= 512;
    table->span = table->is_plain ? table->id_column + 1 : 0;
    buf_free(&whole);
}

uint32_t table_pages_want(TablePages *table, Str column) {
    uint32_t number = names_find(&table->columns, column);
    if (number >= MOST_PAGE_COLUMNS || number == table->id_column) {
        table->is_plain = false;
        return 0;
    }
    table->wanted |= 1U << number;
    table->span = MAX(table->span, number + 1);
    return number;
}

static inline const unsigned char *bytes_of(const TablePage *page) {
    return (const unsigned char *)page->bytes.at;
}

static inline uint32_t cell_list(const TablePage *page) {
    return bytes_of(page)[0] == LEAF_PAGE ? 8 : 12;
}

static inline uint32_t cell_offset(const TablePage *page, size_t index) {
    return two_bytes(bytes_of(page) + cell_list(page) + 2 * index);
}

/* The page is followed by PADDING, so the key of any cell that starts inside it can be read. */
static bool read_keys(TablePage *page, uint32_t page_size) {
    const unsigned char *bytes = bytes_of(page);
    uint32_t count = two_bytes(bytes + 3), first_cell = cell_list(page) + 2 * count;
    if ((bytes[0] != LEAF_PAGE && bytes[0] != INTERIOR_PAGE) || first_cell > page_size)
        return false;
    page->keys.len = 0;
    vec_reserve(&page->keys, count);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t offset = cell_offset(page, i);
        if (offset < first_cell || offset >= page_size)
            return false;
        const unsigned char *at = bytes + offset;
        if (bytes[0] == LEAF_PAGE)
            take_varint(&at);
        else
            at += 4;
        page->keys.at[i] = (int64_t)take_varint(&at);
        if (i && page->keys.at[i] <= page->keys.at[i - 1])
            return false;
    }
    page->keys.len = count;
    return true;
}

static bool load(const TablePages *table, TablePage *page, uint32_t number) {
    if (number < 2 || page->number == number)
        return number >= 2;
    char *bytes = buf_reserve(&page->bytes, table->page_size);
    memset(bytes + table->page_size, 0, PADDING);
    bool ok = !table->file->pMethods->xRead(table->file, bytes, (int)table->page_size,
                                            (int64_t)(number - 1) * table->page_size) &&
              read_keys(page, table->page_size);
    page->number = ok ? number : 0;
    return ok;
}

/* The index of the first key that is at least `id`. */
static size_t find_key(const TablePage *page, int64_t id) {
    size_t low = 0, high = page->keys.len;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (page->keys.at[middle] < id)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Each page's keys must lie in the range that its parent gives it, or rows would be passed over. */
static bool find_leaf(TablePages *table, int64_t id) {
    table->above = INT64_MIN;
    table->most = INT64_MAX;
    table->leaf = NULL;
    table->next = 0;
    uint32_t number = table->root;
    for (TablePage *page = table->pages; page < table->pages + MOST_PAGE_LEVELS && load(table, page, number); page++) {
        size_t count = page->keys.len;
        if (count ? page->keys.at[0] <= table->above || page->keys.at[count - 1] > table->most : page > table->pages)
            break;
        if (bytes_of(page)[0] == LEAF_PAGE) {
            table->leaf = page;
            return true;
        }
        size_t index = find_key(page, id);
        table->above = index ? page->keys.at[index - 1] : table->above;
        table->most = index < count ? page->keys.at[index] : table->most;
        number = four_bytes(bytes_of(page) + (index < count ? cell_offset(page, index) : 8));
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
    table->gave_up = false;
    if (!table->is_plain)
        return give_up(table);
    for (;; id = table->most + 1) {
        if ((!table->leaf || id <= table->above || id > table->most) && !find_leaf(table, id))
            return false;
        if (table->next >= table->leaf->keys.len || table->leaf->keys.at[table->next] != id)
            table->next = find_key(table->leaf, id);
        if (table->next < table->leaf->keys.len)
            break;
        if (table->most == INT64_MAX)
            return false;
    }
    const unsigned char *at = bytes_of(table->leaf) + cell_offset(table->leaf, table->next++);
    uint64_t length = take_varint(&at);
    table->id = (int64_t)take_varint(&at);
    bool fits =
        length <= table->page_size - ROW_MARGIN && (uint64_t)(at - bytes_of(table->leaf)) + length <= table->page_size;
    return (fits && decode(table, at, length)) || give_up(table);
}

void table_pages_close(TablePages *table) {
    for (unsigned level = 0; level < MOST_PAGE_LEVELS; level++) {
        buf_free(&table->pages[level].bytes);
        vec_free(&table->pages[level].keys);
    }
    names_free(&table->columns);
    *table = (TablePages){0};
}

#include "io/database_writer.h"

#define FILE_HEADER 100
#define LEAF_HEADER 8
#define INTERIOR_HEADER 12
#define LONGEST_VARINT 9
/* A cell of an interior page takes up to 15 bytes, so any page has room for one child more than this. */
#define CHILDREN 256
/* How much of a record lies in its leaf, at most, and at least if it overflows. The format fixes both. */
#define MOST_LOCAL (DATABASE_PAGE - 35)
#define LEAST_LOCAL ((DATABASE_PAGE - 12) * 32 / 255 - 23)
#define OVERFLOW_ROOM (DATABASE_PAGE - 4)
/* SQLite keeps its locks in this page, which must stay unused. */
#define LOCK_PAGE ((1 << 30) / DATABASE_PAGE + 1)

/* Writes the lowest `size` bytes, the highest first. Always touches eight bytes. */
static inline char *put_padded(char *to, uint64_t value, unsigned size) {
    value <<= (64 - 8 * size) & 63;
#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
    value = __builtin_bswap64(value);
#endif
    memcpy(to, &value, 8);
    return to + size;
}

static inline void put_exactly(char *to, uint64_t value, unsigned size) {
    for (unsigned i = 0; i < size; i++)
        to[i] = (char)(value >> 8 * (size - 1 - i));
}

static inline unsigned varint_size(uint64_t value) {
    return (70 - (unsigned)__builtin_clzll(value | 1)) / 7;
}

/* For values below 2^56, which is all that ids and lengths reach. */
static inline char *put_varint(char *to, uint64_t value) {
    for (unsigned left = value < 128 ? 0 : varint_size(value) - 1; left; left--)
        *to++ = (char)(value >> 7 * left | 128);
    *to = (char)(value & 127);
    return to + 1;
}

static uint32_t next_page(const DatabaseWriter *writer) {
    return (uint32_t)(writer->pages + 1 + (writer->pages + 1 == LOCK_PAGE));
}

/* Room for the page whose number `pages` then is. The caller fills all of it. */
static char *add_page(DatabaseWriter *writer) {
    size_t skipped = writer->pages + 1 == LOCK_PAGE ? DATABASE_PAGE : 0;
    char *to = memset(buf_reserve(writer->out, skipped + DATABASE_PAGE), 0, skipped);
    writer->out->len += skipped + DATABASE_PAGE;
    writer->pages += 1 + (skipped > 0);
    return to + skipped;
}

void database_begin(DatabaseWriter *writer, Buf *out) {
    *writer = (DatabaseWriter){.out = out};
    memset(add_page(writer), 0, DATABASE_PAGE);
}

static void fill_interior(char *page, size_t header, const ChildPage *children, size_t count) {
    size_t top = DATABASE_PAGE;
    memset(page + header, 0, DATABASE_PAGE - header);
    for (size_t i = 0; i + 1 < count; i++) {
        top -= 4 + varint_size((uint64_t)children[i].last_id);
        put_exactly(page + top, children[i].page, 4);
        put_varint(page + top + 4, (uint64_t)children[i].last_id);
        put_exactly(page + header + INTERIOR_HEADER + 2 * i, top, 2);
    }
    page[header] = 5;
    put_exactly(page + header + 3, count - 1, 2);
    put_exactly(page + header + 5, top, 2);
    put_exactly(page + header + 8, children[count - 1].page, 4);
}

/* Gives the first `count` pages of a level their parent, and returns that. */
static ChildPage add_parent(DatabaseWriter *writer, ChildPages *level, size_t count) {
    fill_interior(add_page(writer), 0, level->at, count);
    ChildPage parent = {(uint32_t)writer->pages, level->at[count - 1].last_id};
    level->len -= count;
    memmove(level->at, level->at + count, level->len * sizeof parent);
    return parent;
}

/* Two pages always stay behind, since no parent may have a single child. */
static void add_child(DatabaseWriter *writer, TableTree *table, size_t level, ChildPage child) {
    for (;; level++) {
        if (level == table->levels.len)
            vec_push(&table->levels, (ChildPages){0});
        vec_push(&table->levels.at[level], child);
        if (table->levels.at[level].len < CHILDREN + 2)
            return;
        child = add_parent(writer, &table->levels.at[level], CHILDREN);
    }
}

static void end_leaf(DatabaseWriter *writer, TableTree *table) {
    char *page = add_page(writer);
    size_t top = DATABASE_PAGE - table->cells.len;
    memset(page, 0, top);
    page[0] = 13;
    put_exactly(page + 3, table->starts.len, 2);
    put_exactly(page + 5, top, 2);
    for (size_t i = 0; i < table->starts.len; i++)
        put_exactly(page + LEAF_HEADER + 2 * i, top + table->starts.at[i], 2);
    memcpy(page + top, buf_str(&table->cells).at, table->cells.len);
    table->cells.len = table->starts.len = 0;
    add_child(writer, table, 0, (ChildPage){(uint32_t)writer->pages, table->last_id});
}

/* Moves the bytes to a chain of pages, and puts the number of the first in their place. Returns the end of that. */
static char *overflow(DatabaseWriter *writer, char *bytes, size_t length) {
    uint32_t first = next_page(writer);
    for (size_t done = 0; done < length; done += OVERFLOW_ROOM) {
        char *page = memset(add_page(writer), 0, DATABASE_PAGE);
        put_exactly(page, length - done > OVERFLOW_ROOM ? next_page(writer) : 0, 4);
        memcpy(page + 4, bytes + done, MIN(length - done, OVERFLOW_ROOM));
    }
    return put_padded(bytes, first, 4);
}

/* Appends the value's type to a record's header, and returns the size of the value itself. */
static inline uint32_t add_type(char **header, const SqlValue *value) {
    static const uint8_t types[] = {1, 2, 3, 4, 5, 5, 6, 6}, sizes[] = {1, 2, 3, 4, 6, 6, 8, 8};
    if (value->type == SQL_TEXT) {
        *header = put_varint(*header, 13 + 2 * (uint64_t)value->length);
        return value->length;
    }
    if (value->type != SQL_INT) {
        *(*header)++ = value->type == SQL_REAL ? 7 : 0;
        return value->type == SQL_REAL ? 8 : 0;
    }
    if ((uint64_t)value->number <= 1) {
        *(*header)++ = (char)(8 + value->number);
        return 0;
    }
    unsigned full_bytes = (63 - (unsigned)__builtin_clrsbll(value->number)) / 8;
    *(*header)++ = (char)types[full_bytes];
    return sizes[full_bytes];
}

void database_add_row(DatabaseWriter *writer, TableTree *table, int64_t id, const SqlValue *values, size_t count) {
    char header[1 + 5 * MOST_SQL_VALUES + PADDING], *header_end = header + 1;
    uint32_t sizes[MOST_SQL_VALUES];
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += sizes[i] = add_type(&header_end, &values[i]);
    header[0] = (char)(header_end - header);
    size += (size_t)header[0];
    size_t local = size <= MOST_LOCAL ? size : LEAST_LOCAL + (size - LEAST_LOCAL) % OVERFLOW_ROOM;
    local = local > MOST_LOCAL ? LEAST_LOCAL : local;
    size_t cell = varint_size(size) + varint_size((uint64_t)id) + local + (local < size ? 4 : 0);
    if (LEAF_HEADER + 2 * (table->starts.len + 1) + table->cells.len + cell > DATABASE_PAGE)
        end_leaf(writer, table);
    vec_push(&table->starts, (uint16_t)table->cells.len);
    table->last_id = id;
    char *record =
             put_varint(put_varint(buf_reserve(&table->cells, (size_t)2 * LONGEST_VARINT + size), size), (uint64_t)id),
         *to = copy_padded(record, header, (size_t)header[0]);
    for (size_t i = 0; i < count; i++)
        to = values[i].type == SQL_TEXT && sizes[i] ? mempcpy(to, values[i].text, sizes[i])
                                                    : put_padded(to, (uint64_t)values[i].number, sizes[i]);
    buf_commit(&table->cells, UNLIKELY(local < size) ? overflow(writer, record + local, size - local) : to);
}

/* Returns the top level, the only one whose pages still have no parent. */
static ChildPages *end_tree(DatabaseWriter *writer, TableTree *table) {
    end_leaf(writer, table);
    for (size_t level = 0; level + 1 < table->levels.len; level++)
        add_child(writer, table, level + 1, add_parent(writer, &table->levels.at[level], table->levels.at[level].len));
    return &table->levels.at[table->levels.len - 1];
}

void database_declare(DatabaseWriter *writer, TableTree *table, Str name, Str sql) {
    ChildPages *top = table ? end_tree(writer, table) : NULL;
    uint32_t root = !top ? 0 : top->len == 1 ? top->at[0].page : add_parent(writer, top, top->len).page;
    SqlValue values[] = {sql_text(table ? STR("table") : STR("view")), sql_text(name), sql_text(name), sql_int(root),
                         sql_text(sql)};
    database_add_row(writer, &writer->schema, writer->schema.last_id + 1, values, COUNT_OF(values));
}

bool database_end(DatabaseWriter *writer, char first_page[DATABASE_PAGE]) {
    const ChildPages *top = end_tree(writer, &writer->schema);
    const struct {
        unsigned offset, size;
        uint64_t value;
    } fields[] = {
        {16, 2, DATABASE_PAGE},
        {18, 2, 0x0101},   /* it uses a rollback journal, if anyone changes it */
        {21, 3, 0x402020}, /* the shares of a page that a record may take, which are fixed */
        {24, 4, 1},        /* the count of changes */
        {28, 4, writer->pages},
        {40, 4, 1}, /* the count of changes to the schema */
        {44, 4, 4}, /* the format of the schema */
        {56, 4, 1}, /* UTF-8 */
        {92, 4, 1}, /* the change that the count of pages is valid for */
    };
    memset(first_page, 0, FILE_HEADER);
    memcpy(first_page, "SQLite format 3", sizeof "SQLite format 3");
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        put_exactly(first_page + fields[i].offset, fields[i].value, fields[i].size);
    fill_interior(first_page, FILE_HEADER, top->at, top->len);
    return writer->pages < UINT32_MAX;
}

void table_tree_free(TableTree *table) {
    VEC_EACH (level, table->levels)
        vec_free(level);
    vec_free(&table->levels);
    vec_free(&table->starts);
    buf_free(&table->cells);
}

#include "model/row.h"

Str value_plain(Value value, Arena *arena) {
    return value.form == VALUE_TEXT ? value_str(value) : cell_value(value_spell(value, arena), arena);
}

Str value_spell(Value value, Arena *arena) {
    if (value.form == VALUE_CELL)
        return value_str(value);
    char *cell = arena_reserve(arena, CELL_ROOM((size_t)value.len) + INT_CHARS);
    char *end = value.form == VALUE_INT ? put_int(cell, value.number)
                                        : cell_put_field(cell, (CsvField){.text = value_str(value)});
    arena_commit(arena, end);
    return str_between(cell, end);
}

static void spell_row(Row *row, Arena *arena) {
    const RowValues *values = row->values;
    size_t count = row->layout->count;
    RowBuilder builder = row_build(row, row->layout, arena, count * INT_CHARS + 2 * values->text_bytes);
    /* Kept out of the builder meanwhile, since any byte that is written could alias it. */
    char *to = builder.to, *const text = builder.text;
    uint32_t *cut = builder.cuts;
    for (const Value *value = values->at, *end = value + count; value < end; value++) {
        if (LIKELY(value->form == VALUE_INT)) {
            to = put_int(to, value->number);
        } else if (value->len) {
            char *cell = to;
            to = cell_put_field(to, (CsvField){.text = value_str(*value)});
            row->risky |= *cell == '"' && !is_letter(*value->at) && text_needs_guard(value_str(*value));
        }
        *to++ = ',';
        *++cut = (uint32_t)(to - text);
    }
    builder.to = to;
    row_finish(&builder);
}

void rows_spell(Row *rows, size_t count, Arena *arena) {
    for (size_t i = 0; i < count && !rows[i].text; i++)
        spell_row(&rows[i], arena);
}

bool row_volume(const Row *row, Role x, int64_t *volume) {
    *volume = 1;
    for (Role role = x; role < x + 3; role++) {
        int64_t side = 0;
        if (!value_number(row_value(row, role), &side) || __builtin_mul_overflow(*volume, side, volume))
            return false;
    }
    return true;
}

int64_t row_grid(const Row *row) {
    int64_t grid = 0;
    return value_number(row_value(row, ROLE_GRID), &grid) || row_volume(row, ROLE_GRID_X, &grid) ? grid : 0;
}

static size_t packed_size(uint32_t columns, size_t text) {
    return (sizeof(Row) + (columns + 1) * sizeof(uint32_t) + text + 7) & ~(size_t)7;
}

void row_pack(const Row *row, Buf *out) {
    uint32_t columns = row->layout->count;
    size_t size = packed_size(columns, row->cuts[columns]);
    char *to = buf_reserve(out, size);
    memset(to + size - 8, 0, 8);
    to = mempcpy(to, row, sizeof *row);
    to = mempcpy(to, row->cuts, (columns + 1) * sizeof *row->cuts);
    memcpy(to, row->text, row->cuts[columns] - 1);
    out->len += size;
}

Row row_unpack(const char **cursor) {
    Row row = *(const Row *)(const void *)*cursor;
    uint32_t columns = row.layout->count;
    row.cuts = (const uint32_t *)(const void *)(*cursor + sizeof row);
    row.text = (const char *)(row.cuts + columns + 1);
    *cursor += packed_size(columns, row.cuts[columns]);
    return row;
}

/* A row that is packed tightly has no `text`. */
void row_pack_tightly(const Row *row, Buf *out) {
    size_t count = row->layout->count + 1, text = row->cuts[count - 1];
    if (UNLIKELY(text > UINT16_MAX)) {
        row_pack(row, out);
        return;
    }
    size_t size = (sizeof *row + count * sizeof(uint16_t) + text + 7) & ~(size_t)7;
    Row *head = (Row *)(void *)buf_reserve(out, size);
    uint16_t *cuts = (uint16_t *)(head + 1);
    memset((char *)head + size - 8, 0, 8);
    *head = *row;
    head->text = NULL;
    for (size_t i = 0; i < count; i++)
        cuts[i] = (uint16_t)row->cuts[i];
    memcpy(cuts + count, row->text, text - 1);
    out->len += size;
}

Row row_unpack_tight(const char **cursor, Arena *arena) {
    const Row *head = (const Row *)(const void *)*cursor;
    if (UNLIKELY(head->text))
        return row_unpack(cursor);
    Row row = *head;
    size_t count = row.layout->count + 1;
    const uint16_t *narrow = (const uint16_t *)(head + 1);
    uint32_t *cuts = arena_alloc(arena, count * sizeof *cuts);
    for (size_t i = 0; i < count; i++)
        cuts[i] = narrow[i];
    row.cuts = cuts;
    row.text = (const char *)(narrow + count);
    *cursor += (sizeof row + count * sizeof *narrow + cuts[count - 1] + 7) & ~(size_t)7;
    return row;
}

RowBuilder row_build(Row *row, const Layout *layout, Arena *arena, size_t room) {
    uint32_t *cuts = arena_alloc(arena, (layout->count + 1) * sizeof *cuts);
    char *text = arena_reserve(arena, room + layout->count);
    cuts[0] = 0;
    row->text = text;
    row->cuts = cuts;
    row->layout = layout;
    return (RowBuilder){.row = row, .arena = arena, .cuts = cuts, .text = text, .to = text};
}

void row_add_field(RowBuilder *builder, CsvField field) {
    char *end = cell_put_field(builder->to, field);
    if (end > builder->to && *builder->to == '"')
        builder->row->risky |= text_needs_guard(field.text);
    row_end_cell(builder, end);
}

Str kernel_stem(Str name) {
    while (name.len && name.at[name.len - 1] == ' ')
        name.len--;
    if (name.len > 3 && memchr(name.at + name.len - 2, 'd', 2) && !str_strip_suffix(&name, " [clone .kd]") &&
        !str_strip_suffix(&name, " (.kd)"))
        str_strip_suffix(&name, ".kd");
    return name;
}

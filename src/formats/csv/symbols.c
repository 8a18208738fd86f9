/* Names the kernels of a file that has only their ids. A process lists every kernel that it loaded, which can be tens
 * of thousands, so only those that it dispatched are kept. */
#include "formats/csv/probe.h"
#include "syntax/csv_line.h"

#define WANTED UINT64_MAX

/* The columns that a dispatch gains. The file spells them in lower case. */
static const Column added[] = {
    COLUMN("Kernel_Name", TYPE_NAME, .role = ROLE_NAME),
    COLUMN("Arch_VGPR", TYPE_COUNT),
    COLUMN("Accum_VGPR", TYPE_COUNT),
    COLUMN("SGPR", TYPE_COUNT),
};

/* A hash of the folder and the name without this word, with which it starts or ends; or 0. */
static uint64_t key_without(const Input *input, const char *word) {
    Str base = csv_base_name(input);
    return str_strip_prefix(&base, word) || str_strip_suffix(&base, word) ? in_folder(input, base) | 1 : 0;
}

void symbols_find_files(const Inputs *inputs) {
    IntMap files = {0};
    VEC_EACH (input, *inputs)
        if (key_without(*input, "kernel_symbols") && !(*input)->facts.is_clutter)
            intmap_put(&files, key_without(*input, "kernel_symbols"), 1 + input_index);
    for (size_t i = 0; files.count && i < inputs->len; i++) {
        uint64_t found = intmap_get(&files, key_without(inputs->at[i], "dispatch"));
        if (!found)
            continue;
        KernelSymbols *symbols = inputs->at[i]->learning.csv.symbols = mem_new(1, sizeof *symbols);
        symbols->location = inputs->at[found - 1]->location;
    }
    intmap_free(&files);
}

/* Reads a CSV file record by record. */
typedef struct {
    Stream stream;
    Buf text;
    size_t used;
    char separator; /* 0 until the first line has shown it */
    CsvFields fields;
    Error error;
} Records;

/* False at the end, or at an error. A record that cannot be split has no fields. */
static bool next_record(Records *records) {
    for (;;) {
        Str rest = str_from(buf_str(&records->text), records->used);
        bool ended = records->stream.ended;
        size_t length = csv_record_length(rest);
        if (length < rest.len || (ended && length)) {
            Str line = str_head(rest, length);
            records->used += MIN(length + 1, rest.len);
            str_strip_prefix(&line, "\xef\xbb\xbf");
            if (!line.len)
                continue;
            records->separator = (char)(records->separator ? records->separator : csv_guess_separator(line));
            if (csv_split(line, records->separator, true, MAX_COLUMNS, &records->fields, &length) != SPLIT_OK)
                records->fields.len = 0;
            return true;
        }
        buf_drop(&records->text, records->used);
        records->used = 0;
        if (ended || rest.len > MAX_RECORD_BYTES ||
            !stream_read(&records->stream, &records->text, MAX(rest.len, 65536), &records->error))
            return false;
    }
}

static void close_records(Records *records) {
    stream_close(&records->stream);
    buf_free(&records->text);
    vec_free(&records->fields);
}

static Str field_at(const Records *records, uint32_t column) {
    return column < records->fields.len ? str_trim(records->fields.at[column].text) : STR("");
}

static uint32_t find_column(const Records *header, Str name) {
    for (uint32_t i = 0; i < header->fields.len; i++)
        if (str_eq_loosely(field_at(header, i), name))
            return i;
    return NO_COLUMN;
}

/* Damage is left for the reading proper, which reports it with its line. */
static bool note_used_kernels(const Input *input, Error *error) {
    Records records = {.separator = input->facts.csv.separator};
    stream_init(&records.stream, input->location);
    for (int64_t id = 0; next_record(&records);)
        if (parse_int(field_at(&records, input->facts.layout->at[ROLE_KERNEL_ID]), &id))
            intmap_put(&input->facts.csv.symbols->places, (uint64_t)id, WANTED);
    close_records(&records);
    if (records.error.kind == ERROR_FAILED)
        *error = records.error;
    return records.error.kind != ERROR_FAILED;
}

static void keep_symbol(KernelSymbols *symbols, const Records *records, const uint32_t *columns) {
    for (size_t i = 0; i < COUNT_OF(added); i++) {
        CsvField field = columns[i] == NO_COLUMN ? (CsvField){.text = STR("")} : records->fields.at[columns[i]];
        field.text = field.quoted ? field.text : str_trim(field.text);
        char *cell = arena_reserve(&symbols->arena, CELL_ROOM(field.text.len)), *end = cell_put_field(cell, field);
        arena_commit(&symbols->arena, end);
        vec_push(&symbols->cells, str_between(cell, end));
    }
}

/* A symbol that is cut off or damaged is passed over, and its first dispatch is then refused. */
static bool read_symbols(KernelSymbols *symbols, Error *error) {
    Records records = {0};
    uint32_t id_at = NO_COLUMN, columns[COUNT_OF(added)];
    size_t width = 0;
    stream_init(&records.stream, symbols->location);
    for (int64_t id = 0; next_record(&records);) {
        if (id_at == NO_COLUMN) {
            id_at = find_column(&records, STR("kernel_id"));
            width = records.fields.len;
            for (size_t i = 0; i < COUNT_OF(added); i++)
                columns[i] = find_column(&records, added[i].name);
            id_at = columns[0] == NO_COLUMN ? NO_COLUMN : id_at;
            records.separator = (char)(id_at == NO_COLUMN ? 0 : records.separator);
        } else if (records.fields.len == width && parse_int(field_at(&records, id_at), &id) &&
                   intmap_get(&symbols->places, (uint64_t)id) == WANTED) {
            intmap_put(&symbols->places, (uint64_t)id, 1 + symbols->cells.len);
            keep_symbol(symbols, &records, columns);
        }
    }
    close_records(&records);
    if (records.error.kind == ERROR_FAILED)
        *error = records.error;
    return records.error.kind != ERROR_FAILED;
}

bool symbols_load(Input *input, Head *head, Error *error) {
    if (!note_used_kernels(input, error) || !read_symbols(input->facts.csv.symbols, error))
        return false;
    Layout named = *input->facts.layout;
    Column *columns = mem_new(named.count + COUNT_OF(added), sizeof *columns);
    named.columns = memcpy(columns, named.columns, named.count * sizeof *columns);
    for (size_t i = 0; i < COUNT_OF(added); i++, named.count++) {
        columns[named.count] = added[i];
        columns[named.count].native = added[i].name;
    }
    input->learning.layout = layouts_add(head->layouts, &named);
    free(columns);
    return true;
}

bool symbols_name_row(Batch *batch, Row *row) {
    const KernelSymbols *symbols = batch->input->facts.csv.symbols;
    uint64_t place = intmap_get(&symbols->places, (uint64_t)int_or(row_cell(row, ROLE_KERNEL_ID), -1));
    if (!place || place == WANTED)
        return false;
    const Str *cells = &symbols->cells.at[place - 1];
    const Row bare = *row;
    size_t room = row_text(&bare).len;
    for (size_t i = 0; i < COUNT_OF(added); i++)
        room += cells[i].len;
    RowBuilder builder = row_build(row, batch->input->facts.layout, &batch->arena, room);
    for (uint32_t i = 0; i < bare.layout->count; i++)
        row_add_cell(&builder, row_column(&bare, i));
    for (size_t i = 0; i < COUNT_OF(added); i++) {
        row_add_cell(&builder, cells[i]);
        row->risky |= text_needs_guard(cell_inside(cells[i]));
    }
    row_finish(&builder);
    return true;
}

/* Decodes CSV into rows. A plain record is used where it lies; any other is checked and respelled. */
#include "formats/csv/probe.h"
#include "syntax/csv_scan.h"
#include "syntax/scanners.h"

#define SHARED_FILE "as when a job is killed or several processes share one output file"

typedef enum { TAKEN, SKIPPED, UNFINISHED, STOPPED } Outcome;

/* A damaged record is skipped if batch_damage() lets the reading go on. */
static Outcome dropped_if(bool goes_on) {
    return goes_on ? SKIPPED : STOPPED;
}

static size_t csv_boundary(Str text) {
    const char *last = memrchr(text.at, '\n', text.len);
    last = last ? last : memrchr(text.at, '\r', text.len);
    return last ? (size_t)(last + 1 - text.at) : 0;
}

/* Undoes a spreadsheet's grouping and decimal comma. Returns false if the number can be read in two ways. */
static bool restore_number(const Input *input, const Column *column, CsvField *field, char *room) {
    const CsvStyle *style = &input->facts.csv;
    Str text = str_trim(field->text), number;
    if (!text.len || str_all_digits(text) || (style->separator == ',' && is_number(text))) {
        field->text = text;
        return true;
    }
    if (is_letter(text.at[0]))
        return true;
    /* In a file of stats, every number is read as one that may have a fraction. */
    bool integer = !type_has_fraction(column->type) && input->facts.csv.layout->table != TABLE_STATS;
    /* Spreadsheets separate with semicolons where the decimal mark is a comma, so there a comma is taken as one. */
    char mark = (char)(style->decimal_mark || integer || style->separator != ';' || !memchr(text.at, ',', text.len)
                           ? style->decimal_mark
                           : ',');
    LocalNumber kind = local_number(text, mark, integer, room, &number);
    if (kind == LOCAL_NUMBER)
        field->text = number;
    return kind != LOCAL_AMBIGUOUS;
}

static bool is_blank(const CsvFields *fields) {
    VEC_EACH (field, *fields)
        if (str_trim(field->text).len)
            return false;
    return true;
}

static bool is_row_of_sums(const Batch *batch, const Row *row) {
    return UNLIKELY(row->layout->table == TABLE_STATS) &&
           intmap_get(&batch->input->facts.rare->rows_of_sums, row->offset);
}

/* Builds the row from the batch's fields, in the one spelling that a Row's cells have. */
static Outcome respell(Batch *batch, Str record, Row *row) {
    const Input *input = batch->input;
    const Layout *layout = input->facts.csv.layout;
    if (is_row_of_sums(batch, row))
        return SKIPPED;
    RowBuilder builder = row_build(row, layout, &batch->arena, 2 * record.len + (size_t)3 * layout->count);
    for (uint32_t i = 0; i < layout->count; i++) {
        const Column *column = &layout->columns[i];
        CsvField field = batch->fields.at[i];
        char room[LOCAL_NUMBER_CHARS];
        if (str_all_digits(field.text)) {
            row_end_cell(&builder, copy_padded(builder.to, field.text.at, field.text.len));
            continue;
        }
        if (input->facts.csv.spaced && !field.quoted && i && str_starts(field.text, " "))
            field.text = str_from(field.text, 1);
        /* R writes an empty cell so. It quotes a text that says the same, as rocmerge does. */
        if (!field.quoted && str_is(field.text, "NA") && (input->facts.rocmerge_wrote || !type_is_text(column->type)))
            field.text.len = 0;
        if (input->facts.rocmerge_wrote)
            field.text = text_unguarded(field.text);
        if (column->role == ROLE_COUNTER_NAME)
            field.text = str_trim(field.text);
        if (!type_is_text(column->type) && !restore_number(input, column, &field, room)) {
            batch_refuse(batch, record.at,
                         "%.*s is \"%.*s\", whose comma may be a decimal mark or may group thousands; save the file "
                         "with decimal points and without grouping",
                         STR_BRIEF(column->native), STR_BRIEF(field.text));
            return STOPPED;
        }
        row_add_field(&builder, field);
    }
    row_finish(&builder);
    return TAKEN;
}

/* Adds the cells that a profiler or a spreadsheet is known to leave out, and says whether the row then fits the header.
 */
static bool fit_to_header(Batch *batch, const char *where, bool terminated) {
    CsvFields *fields = &batch->fields;
    const Layout *layout = batch->input->facts.csv.layout;
    uint32_t omitted = batch->input->facts.csv.omitted;
    if (omitted && fields->len + 2 == layout->count) {
        vec_reserve(fields, 2);
        memmove(&fields->at[omitted + 2], &fields->at[omitted], (fields->len - omitted) * sizeof *fields->at);
        fields->at[omitted] = fields->at[omitted + 1] = (CsvField){.text = STR("")};
        fields->len += 2;
        incident_note(&batch->repaired, batch_offset(batch, where),
                      "rows lack the header's sig and obj, as with rocprofv2 --plugin-version 1");
    }
    while (terminated && fields->len < layout->count && layout->columns[fields->len].role == ROLE_UNNAMED)
        vec_push(fields, (CsvField){.text = STR("")});
    return fields->len == layout->count;
}

static Outcome describe_damage(Batch *batch, Str line, SplitStatus status, bool terminated) {
    size_t cells = batch->fields.len, wanted = batch->input->facts.csv.layout->count;
    if (status == SPLIT_NUL || memchr(line.at, 0, line.len))
        return dropped_if(batch_damage(batch, line.at, "the row holds NUL bytes, " SHARED_FILE));
    if (!terminated && status != SPLIT_TOO_WIDE && cells <= wanted)
        return dropped_if(
            batch_damage(batch, line.at, "the last row is cut off, as when a job is killed or a disk fills"));
    if (status == SPLIT_TOO_WIDE)
        return dropped_if(batch_damage(batch, line.at, "the row has over 65,536 cells"));
    if (status != SPLIT_OK)
        return dropped_if(batch_damage(batch, line.at, "the row has a misplaced or unclosed quote, " SHARED_FILE));
    return dropped_if(
        batch_damage(batch, line.at, "the row has %zu cells and the header %zu, " SHARED_FILE, cells, wanted));
}

/* Takes a record that the scanner could not, and sets its length without the line end. */
static Outcome take_irregular(Batch *batch, Str rest, Row *row, size_t *length) {
    const CsvStyle *style = &batch->input->facts.csv;
    const Layout *layout = batch->input->facts.csv.layout;
    bool final = batch->follows == FOLLOWS_NOTHING;
    if (!rest.at[0]) {
        /* A run of NUL bytes is damage of its own, since a whole row may follow it. */
        for (*length = 0; *length + 1 < rest.len && !rest.at[*length + 1];)
            ++*length;
        if (*length + 1 == rest.len && batch->follows == FOLLOWS_MORE)
            return UNFINISHED;
        return describe_damage(batch, str_head(rest, 1), SPLIT_NUL, true);
    }
    SplitStatus status = csv_split(rest, style->separator, final, MAX_COLUMNS + 1, &batch->fields, length);
    Str line = str_head(rest, line_length(rest));
    if ((status == SPLIT_UNFINISHED && batch->follows == FOLLOWS_MORE) || (line.len == rest.len && !final))
        return UNFINISHED;
    if (status == SPLIT_OK &&
        (is_blank(&batch->fields) || (style->fenced && str_starts(line, "```")) || str_is(line, "\x1a")))
        return SKIPPED;
    if (status == SPLIT_OK && fit_to_header(batch, rest.at, *length < rest.len))
        return respell(batch, str_head(rest, *length), row);
    *length = line.len;
    uint32_t name = layout->at[ROLE_NAME];
    if (name == NO_COLUMN || !csv_split_unescaped(line, style->separator, layout->count, name, &batch->fields)) {
        size_t ignored = 0;
        status = csv_split(line, style->separator, true, MAX_COLUMNS + 1, &batch->fields, &ignored);
        return describe_damage(batch, line, status, line.len < rest.len);
    }
    incident_note(&batch->repaired, batch_offset(batch, rest.at),
                  "a name holds quotes that the profiler did not escape");
    return respell(batch, line, row);
}

static Outcome take_odd(Batch *batch, Str record, Row *row) {
    CsvFields *fields = &batch->fields;
    fields->len = 0;
    vec_reserve(fields, row->layout->count);
    for (; fields->len < row->layout->count; fields->len++)
        fields->at[fields->len] = csv_field(row_column(row, (uint32_t)fields->len));

    return is_blank(fields) ? SKIPPED : respell(batch, record, row);
}

static bool read_time(Row *row, Role role, int64_t *time) {
    Str cell = row_cell(row, role);
    bool exact = false;
    *time = NO_TIME;
    if (LIKELY(parse_digits(cell, time)) || !cell.len)
        return true;
    row->rounded |= memchr(cell.at, 'e', cell.len) || memchr(cell.at, 'E', cell.len);
    /* Profilers write an unset time as the largest unsigned number. */
    return parse_scaled(cell, 0, time, &exact) || is_number(cell);
}

static Table route(const Row *row) {
    Str kind = cell_inside(row_cell(row, ROLE_CATEGORY));
    if (row->layout->route == ROUTE_BY_DOMAIN)
        return is_marker_domain(kind) ? TABLE_MARKERS : TABLE_API;
    if (str_contains(kind, "Copy") || str_contains(kind, "COPY") || str_contains(kind, "Fill") ||
        str_contains(kind, "Memcpy"))
        return TABLE_COPIES;
    return row_cell(row, ROLE_NAME).len || str_contains(kind, "Kernel") ? TABLE_DISPATCHES : TABLE_API;
}

static bool is_own_header(const Row *row) {
    for (uint32_t i = 0; i < row->layout->count; i++) {
        Str cell = cell_inside(row_column(row, i));
        if (!str_eq_loosely(cell, row->layout->columns[i].native) && !str_eq(cell, row->layout->columns[i].name))
            return false;
    }
    return true;
}

static Outcome repeated_header(Batch *batch, const char *where, const Row *row) {
    if (is_own_header(row))
        return dropped_if(batch_damage(
            batch, where, "the header stands here again, as when several processes share one output file"));
    /* From here on, nothing tells whose columns a row has. */
    batch->abandons = batch_damage(
        batch, where,
        "another header stands here, as when several processes share one output file, so no row below it can be read");
    return STOPPED;
}

static Outcome wrong_cell(Batch *batch, const char *where, const Row *row, uint32_t column) {
    Str name = row->layout->columns[column].native, value = cell_inside(row_column(row, column));
    if (str_eq(name, value) || str_eq(row->layout->columns[column].name, value))
        return repeated_header(batch, where, row);
    if (!name.len)
        return dropped_if(batch_damage(batch, where, "\"%.*s\" stands in column %u, which has no name",
                                       STR_BRIEF(value), column + 1));
    return dropped_if(
        batch_damage(batch, where, "%.*s is \"%.*s\", which is not a number", STR_BRIEF(name), STR_BRIEF(value)));
}

/* Whether a row without a name or an id has a label such as "Total", as a spreadsheet's row of sums does. */
static bool is_totals(const Row *row) {
    for (uint32_t i = 0; i < row->layout->count; i++)
        if (is_label_of_sums(cell_inside(row_column(row, i))))
            return true;
    return false;
}

/* Reads the times, and makes sure that the cells are in their columns. */
static Outcome check(Batch *batch, const char *where, Row *row) {
    static const Role numbers[] = {ROLE_ID, ROLE_PID, ROLE_GRID, ROLE_SOURCE_ID};
    const Layout *layout = row->layout;
    if (is_row_of_sums(batch, row))
        return SKIPPED;
    if (UNLIKELY(!row_cell(row, ROLE_NAME).len || (layout_has(layout, ROLE_ID) && !row_cell(row, ROLE_ID).len)) &&
        is_totals(row))
        return dropped_if(batch_damage(batch, where, "this is a spreadsheet's row of totals, not a record"));
    /* A merged file may lack Counter_Name in some rows, since --native stacks kernel traces with counter files. */
    if (layout_is_long(layout) && UNLIKELY(!row_cell(row, ROLE_COUNTER_NAME).len) && !layout_is_merged(layout))
        return dropped_if(batch_damage(batch, where, "the row has no Counter_Name"));
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        uint32_t column = layout->at[numbers[i]];
        if (UNLIKELY(column != NO_COLUMN && row->text[row->cuts[column]] == '"'))
            return wrong_cell(batch, where, row, column);
    }
    if (!read_time(row, ROLE_START, &row->start))
        return wrong_cell(batch, where, row, layout->at[ROLE_START]);
    if (!read_time(row, ROLE_END, &row->end))
        return wrong_cell(batch, where, row, layout->at[ROLE_END]);
    for (uint32_t i = layout->at[ROLE_UNNAMED]; UNLIKELY(i < layout->count); i++)
        if (layout->columns[i].role == ROLE_UNNAMED && row_column(row, i).len)
            return wrong_cell(batch, where, row, i);
    if (UNLIKELY(layout->table >= TABLE_AGENTS) && str_eq(cell_inside(row_column(row, 1)), layout->columns[1].native))
        return wrong_cell(batch, where, row, 1);
    if (UNLIKELY(batch->input->facts.csv.marks_extras) && !row_cell(row, ROLE_DURATION).len)
        row->is_extra = row->start != NO_TIME && row->end >= row->start && !row->rounded;
    row->table = (uint8_t)(layout->route ? route(row) : layout->table);
    return TAKEN;
}

/* Editors drop a file's last line end, so its lack proves nothing. But a cut inside the last cell shows: the end comes
 * before the start, the duration is too short, or a counter has fewer decimals than the fixed number in the first row.
 */
static bool last_cell_is_cut(const Row *row, const CsvStyle *style) {
    const Layout *layout = row->layout;
    uint32_t last = layout->count - 1;
    Str cell = row_column(row, last);
    Role role = layout->columns[last].role;
    bool timed = row->start != NO_TIME && !row->rounded;
    if (role == ROLE_END)
        return timed && cell.len < row_cell(row, ROLE_START).len;
    if (role == ROLE_DURATION && timed && row->end >= row->start && row->start >= 0)
        return int_or(cell, -1) < row->end - row->start;
    if (str_is(layout->columns[last].name, "CompleteNs"))
        return cell.len < row_cell(row, ROLE_END).len;
    const char *point = memchr(cell.at, '.', cell.len);
    if (!cell.len)
        return style->ends_filled;
    return is_number(cell) && (point ? (size_t)(cell.at + cell.len - point) : 0) < style->end_decimals;
}

/* A long file repeats all but two cells for each counter of a dispatch. Comparing them with the row above is several
 * times cheaper than scanning and checking them again. */
static bool continue_dispatch(CsvScanner *scan, Str rest, const Row *above, Row *row, uint32_t *cuts) {
    const Layout *layout = above->layout;
    uint32_t name = layout->at[ROLE_COUNTER_NAME], count = layout->count, shared = above->cuts[name];
    if (above->risky || rest.len <= shared || memcmp(rest.at, above->text, shared) != 0)
        return false;
    CsvShape shape = scan(str_from(rest, shared), ',', count - name, cuts + name);
    if (shape == CSV_IRREGULAR)
        return false;
    for (uint32_t i = name; i <= count; i++)
        cuts[i] += shared;
    uint32_t after = cuts[count] - cuts[name + 2];
    if (after != above->cuts[count] - above->cuts[name + 2] ||
        (after && memcmp(rest.at + cuts[name + 2], above->text + above->cuts[name + 2], after - 1) != 0))
        return false;
    if (rest.at[shared] != '"' || !is_letter(rest.at[shared + 1]) ||
        (shape == CSV_ODD && !is_number(row_column(row, name + 1))))
        return false;
    memcpy(cuts, above->cuts, name * sizeof *cuts);
    row->start = above->start;
    row->end = above->end;
    row->table = above->table;
    row->rounded = above->rounded;
    row->is_extra = above->is_extra;
    row->continues = true;
    return true;
}

/* A merged table's source columns often hold -1, or a file name that starts with a digit. Scanning the cells before
 * them again is ten times cheaper than respelling the row. `spare` has room for their cuts. */
static bool is_plain_but_for_source(Batch *batch, CsvScanner *scan, const Row *row, uint32_t *spare) {
    const Layout *layout = row->layout;
    uint32_t first = layout->at[ROLE_SOURCE_ID];
    if (first == NO_COLUMN || !first)
        return false;
    for (uint32_t i = first; i < layout->count; i++) {
        Str cell = row_column(row, i), text = cell_inside(cell);
        bool is_name = layout->columns[i].role >= ROLE_SOURCE_ID && type_is_text(layout->columns[i].type);
        if (!is_name
                ? !str_all_digits(cell) && !str_is(cell, "-1")
                : text.len == cell.len || !text.len || !(is_letter(*text.at) || is_digit(*text.at)) || is_number(text))
            return false;
    }
    char *separator = batch->in.at + (row->text - batch->in.at) + row->cuts[first] - 1;
    *separator = '\n';
    CsvShape shape = scan((Str){row->text, row->cuts[first]}, ',', first, spare);
    *separator = ',';
    return shape == CSV_PLAIN;
}

static void csv_decode(Batch *batch) {
    const Layout *layout = batch->input->facts.csv.layout;
    const CsvStyle *style = &batch->input->facts.csv;
    CsvScanner *scan = best_scanners(batch->portable)->scan_csv;
    const char *p = batch->in.at, *end = p + batch->in.len;
    bool repeats = layout_is_long(layout) && layout->at[ROLE_COUNTER_VALUE] == layout->at[ROLE_COUNTER_NAME] + 1 &&
                   style->separator == ',' && !style->spaced;
    while (p < end) {
        if (is_line_end(*p)) {
            p++;
            continue;
        }
        Str rest = str_between(p, end);
        vec_reserve(&batch->rows, 1);
        uint32_t *cuts = arena_reserve(&batch->arena, (2 * (layout->count + 1) + CSV_SPARE_CUTS) * sizeof *cuts);
        Row *row = &batch->rows.at[batch->rows.len];
        *row = (Row){.text = p, .cuts = cuts, .layout = layout, .offset = batch_offset(batch, p)};
        if (repeats && batch->rows.len && continue_dispatch(scan, rest, row - 1, row, cuts) &&
            cuts[layout->count] <= MAX_RECORD_BYTES) {
            arena_commit(&batch->arena, cuts + layout->count + 1);
            batch->rows.len++;
            p += cuts[layout->count];
            continue;
        }
        CsvShape shape = scan(rest, style->separator, layout->count, cuts);
        size_t length = shape == CSV_IRREGULAR ? 0 : cuts[layout->count] - 1;
        if (shape == CSV_ODD && style->separator == ',' &&
            is_plain_but_for_source(batch, scan, row, cuts + layout->count + 1))
            shape = CSV_PLAIN;
        Outcome outcome = TAKEN;
        if (LIKELY(shape == CSV_PLAIN && style->separator == ',' && length >= layout->count))
            arena_commit(&batch->arena, cuts + layout->count + 1);
        else if (shape == CSV_IRREGULAR)
            outcome = take_irregular(batch, rest, row, &length);
        else
            outcome = take_odd(batch, str_head(rest, length), row);
        if (outcome == TAKEN)
            outcome = check(batch, p, row);
        if (UNLIKELY(length == rest.len) && outcome == TAKEN && end[-1] != '"' && last_cell_is_cut(row, style))
            outcome = describe_damage(batch, rest, SPLIT_UNFINISHED, false);
        if (UNLIKELY(length > MAX_RECORD_BYTES) && outcome == TAKEN)
            outcome = UNFINISHED;
        if (UNLIKELY(layout != batch->input->facts.layout) && outcome == TAKEN && !symbols_name_row(batch, row))
            outcome = dropped_if(batch_damage(batch, p, "its kernel_id is not in %s", style->symbols->location.path));
        if (outcome == UNFINISHED || outcome == STOPPED)
            break;
        batch->rows.len += outcome == TAKEN;
        p += MIN(length + 1, rest.len);
    }
    batch->consumed = (size_t)(p - batch->in.at);
}

static void before_probing(const Inputs *inputs) {
    symbols_find_files(inputs);
    new_kinds_guess(inputs);
}

static void after_probing(const Inputs *inputs) {
    new_kinds_confirm(inputs);
    skip_repeated_counters(inputs);
}

const Reader csv_reader = {.probe = csv_probe,
                           .boundary = csv_boundary,
                           .decode = csv_decode,
                           .parse_name = csv_parse_name,
                           .skip_before_probing = before_probing,
                           .skip_after_probing = after_probing};

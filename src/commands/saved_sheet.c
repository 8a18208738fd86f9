/* Reads the CSV file of any summary back into a sheet, also after a spreadsheet has saved it. */
#include "commands/baseline.h"
#include "syntax/csv_line.h"

#define MOST_HEADER_BYTES 4096

/* Returns the spelling that a summary has for this name of a column, or NULL. */
static const Column *known_column(SummaryKind kind, Str name) {
    for (size_t i = 0; name.len && i < summary_kinds[kind]->column_count; i++)
        if (str_eq_loosely(summary_kinds[kind]->columns[i].name, name))
            return &summary_kinds[kind]->columns[i];
    return NULL;
}

/* Gives the sheet the header's columns, and returns the header's length. */
static size_t read_header(Str text, SummaryKind kind, Sheet *sheet, char *separator) {
    Str line = str_head(text, csv_record_length(text));
    size_t length = line.len;
    Strs names = {0};
    str_strip_prefix(&line, "\xef\xbb\xbf");
    *separator = csv_guess_separator(line);
    if (csv_line_values(line, *separator, &sheet->arena, &names))
        FOR_EACH (name, names) {
            Column column = known_column(kind, name) ? *known_column(kind, name) : (Column){.name = name};
            for (Role role = ROLE_SOURCE_ID; role <= ROLE_SOURCE_FILE; role++)
                column = str_eq_loosely(name, column_for(role).name) ? column_for(role) : column;
            vec_push(&sheet->columns, column);
        }
    vec_free(&names);
    return length;
}

static bool has_column(const Sheet *sheet, Str name) {
    VEC_EACH (column, sheet->columns)
        if (str_eq(column->name, name))
            return true;
    return false;
}

/* Tells how well the header fits the summary: 0 if it lacks what a comparison needs. */
static int fit_of(const Sheet *header, SummaryKind kind) {
    const SummaryDefinition *definition = summary_kinds[kind];
    int fit = 0;
    for (size_t i = 0; i < definition->column_count; i++) {
        Str name = definition->columns[i].name;
        bool is_needed = is_key_column(kind, name) || is_cost_column(kind, name) || str_is(name, "Calls");
        if (name.len && is_needed && !has_column(header, name))
            return 0;
        fit += name.len && has_column(header, name);
    }
    return fit;
}

SavedHeader saved_header_of(Location location) {
    SavedHeader found = {SUMMARY_COUNT, false, false};
    Buf text = {0};
    int best = 0;
    char separator = 0;
    location_read_content(location, MOST_HEADER_BYTES, &text, &(Error){0});
    for (SummaryKind kind = 0; kind < SUMMARY_COUNT; kind++) {
        Sheet header = {0};
        read_header(str_of(buf_text(&text)), kind, &header, &separator);
        int fit = fit_of(&header, kind);
        /* Several summaries have the columns of kernels, and more. Of equal fits, the first is taken. */
        if (fit > best) {
            best = fit;
            found = (SavedHeader){kind, has_column(&header, column_for(ROLE_SOURCE_ID).name),
                                  has_column(&header, STR("Domain"))};
        }
        sheet_free(&header);
    }
    buf_free(&text);
    return found;
}

bool saved_header_suits(SavedHeader header, SummaryKind kind, const Settings *settings) {
    bool by_source = is_keyed_by_source(kind, settings->options->by && kind == settings->summary);
    return header.kind == kind &&
           (by_source ? header.has_sources : !header.has_sources || !summary_kinds[kind]->shares_calls);
}

static void put_field(Sheet *sheet, CsvField field, ColumnType type, char separator, Buf *text) {
    char room[LOCAL_NUMBER_CHARS];
    text->len = 0;
    for (size_t i = 0; i < field.text.len; i += field.escaped && field.text.at[i] == '"' ? 2 : 1)
        buf_add_char(text, field.text.at[i]);
    Str value = type_is_text(type) ? text_unguarded(buf_str(text)) : str_trim(buf_str(text)), number = value;
    bool is_local = !type_is_text(type) && !is_number(value) &&
                    local_number(value, separator == ',' ? '.' : ',', false, room, &number) == LOCAL_NUMBER;
    sheet_put(sheet, is_local ? number : value);
}

bool saved_sheet_read(Location location, SummaryKind kind, Sheet *sheet, Error *error) {
    Buf text = {0}, cell = {0};
    CsvFields fields = {0};
    SavedRows rows = {sheet, kind, 0, 0};
    char separator = 0;
    bool ok = location_read_content(location, SIZE_MAX / 2, &text, error);
    sheet->title = summary_kinds[kind]->title;
    for (size_t at = read_header(buf_str(&text), kind, sheet, &separator), length = 0; ok && at < text.len;
         at += length + 1) {
        SplitStatus status = csv_split(str_from(buf_str(&text), at), separator, true, MAX_COLUMNS, &fields, &length);
        if (status == SPLIT_OK && !length)
            continue;
        if (status != SPLIT_OK || fields.len != sheet->columns.len) {
            ok = fail(error, "%s:%llu: the row does not fit the header; mend it, or save the summary again",
                      location.path, (unsigned long long)line_at(location, at));
            break;
        }
        sheet_add_row(sheet);
        FOR_EACH (field, fields)
            put_field(sheet, field, sheet->columns.at[field_index].type, separator, &cell);
        ok = saved_rows_accept(&rows) || saved_rows_refuse(&rows, location, at, error);
    }
    vec_free(&fields);
    buf_free(&text);
    buf_free(&cell);
    return ok;
}

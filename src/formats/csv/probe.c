#include "formats/csv/probe.h"

#include "model/dialects.h"
#include "model/file_names.h"

/* How many lines of titles and notes may stand above a header. */
#define MAX_TITLE_LINES 20
#define STYLE_SAMPLE_BYTES ((size_t)256 << 10)

typedef struct {
    Input *input;
    Head *head;
    Arena arena;
    Strs values;
    size_t offset; /* of the line at hand */
    char declared;
    bool skips_holes, has_hole;
    size_t most_numbers, most_numbers_at; /* the most numbers in a line above the header, and that line's offset */
} Search;

static Str rest_of(const Search *search) {
    return str_from(buf_str(&search->head->text), search->offset);
}

/* The next line that is not empty, read whole unless it is binary or too long. */
static Str next_line(Search *search) {
    for (;;) {
        for (; rest_of(search).len &&
               (is_line_end(rest_of(search).at[0]) || (search->skips_holes && !rest_of(search).at[0]));
             search->offset++)
            search->has_hole |= !rest_of(search).at[0];
        Str rest = rest_of(search), line = str_head(rest, csv_record_length(rest));
        if (line.len < rest.len || search->head->text.len > MAX_RECORD_BYTES || memchr(rest.at, 0, rest.len) ||
            !head_grow(search->head))
            return str_head(rest_of(search), line.len);
    }
}

static size_t count_numbers(const Strs *values) {
    size_t count = 0;
    FOR_EACH (value, *values)
        count += is_number(value);
    return count;
}

/* Sets the input's layout if the line is a header. False if it is too wide to be read. */
static bool try_header(Search *search, Str line) {
    Input *input = search->input;
    input->learning.csv.separator = (char)(search->declared ? search->declared : csv_guess_separator(line));
    input->learning.layout = layouts_recall(search->head->layouts, line);
    if (input->facts.layout || !csv_line_values(line, input->facts.csv.separator, &search->arena, &search->values))
        return true;
    bool too_wide = search->values.len > MAX_COLUMNS;
    search->values.len = MIN(search->values.len, MAX_COLUMNS);
    input->learning.layout = dialect_layout(search->head->layouts, &search->values);
    if (input->facts.layout && !too_wide)
        layouts_remember(search->head->layouts, line, input->facts.layout);
    if (!input->facts.layout && count_numbers(&search->values) > search->most_numbers) {
        search->most_numbers = count_numbers(&search->values);
        search->most_numbers_at = search->offset;
    }
    return !input->facts.layout || !too_wide;
}

/* Reads at least `least` bytes of the file, and calls `visit` on each whole row in them while it returns true. */
static void each_row(Input *input, Head *head, uint64_t least, bool (*visit)(Input *, const CsvFields *)) {
    while (head->text.len < least && head_grow(head)) {
    }
    CsvFields fields = {0};
    Str rest = str_from(buf_str(&head->text), (size_t)input->facts.data_offset);
    size_t length = 0;
    while (rest.len &&
           csv_split(rest, input->facts.csv.separator, false, MAX_COLUMNS + 1, &fields, &length) == SPLIT_OK &&
           (!length || visit(input, &fields)))
        rest = str_from(rest, length + 1);
    vec_free(&fields);
}

static bool find_decimal_mark(Input *input, const CsvFields *fields) {
    for (size_t i = 0; i < MIN(fields->len, input->facts.layout->count) && !input->facts.csv.decimal_mark; i++)
        if (!type_is_text(input->facts.layout->columns[i].type))
            input->learning.csv.decimal_mark = local_decimal_mark(str_trim(fields->at[i].text));
    return !input->facts.csv.decimal_mark;
}

/* rocprofv2 with --plugin-version 1 names `sig` and `obj`, which are in hex, but does not write them. */
static bool find_omitted(Input *input, const CsvFields *fields) {
    uint32_t sig = layout_find(input->facts.layout, "sig");
    sig = sig == NO_COLUMN ? layout_find(input->facts.layout, "SIG") : sig;
    if (sig != NO_COLUMN && sig + 1 < input->facts.layout->count && fields->len + 2 == input->facts.layout->count &&
        (sig == fields->len || !str_starts(fields->at[sig].text, "0x")))
        input->learning.csv.omitted = sig;
    return false;
}

static bool find_ending(Input *input, const CsvFields *fields) {
    Str last = fields->at[fields->len - 1].text;
    const char *point = memchr(last.at, '.', last.len);
    size_t decimals = point ? (size_t)(last.at + last.len - point) : 0;
    input->learning.csv.ends_filled = last.len > 0;
    /* rocprof prints ten decimals, and rocprofv2 six; a spreadsheet or pandas drops the zeros. */
    input->learning.csv.end_decimals =
        (decimals == 7 || decimals == 11) && last.at[last.len - 1] == '0' ? (uint32_t)decimals : 0;
    return false;
}

/* --native derives no durations, but may stack an input's own with rows that have none. The profilers' names for
 * their columns give such a table away. */
static bool marks_extras(const Layout *layout) {
    bool marks = layout_is_merged(layout) && layout->table == TABLE_DISPATCHES && layout_has(layout, ROLE_DURATION);
    for (uint32_t i = 0; marks && i < layout->count; i++)
        marks = layout->columns[i].role == ROLE_UNNAMED ||
                str_eq_loosely(layout->columns[i].native, layout->columns[i].name);
    return marks;
}

static void find_style(Input *input, Head *head, Str header) {
    CsvStyle *style = &input->learning.csv;
    style->spaced = str_contains(header, (char[]){style->separator, ' ', 0});
    /* A sample that decides how rows are read must not end inside the first one. */
    each_row(input, head, input->facts.data_offset + 2 * header.len + 1024, find_ending);
    if (style->separator != ',')
        each_row(input, head, STYLE_SAMPLE_BYTES, find_decimal_mark);
    if (layout_find(input->facts.layout, "obj") != NO_COLUMN || layout_find(input->facts.layout, "OBJ") != NO_COLUMN)
        each_row(input, head, input->facts.data_offset + 32768, find_omitted);
    const Layout *layout = input->facts.layout;
    style->marks_extras = marks_extras(layout);
    if (layout->table == TABLE_STATS)
        find_rows_of_sums(input, head);
}

/* Whether rocmerge wrote the file as a summary. rocprofv3's stats have the same columns as a summary of kernels, but
 * their header is quoted, and their file's name is rocprofv3's. */
static bool is_summary(const Input *input, Str header) {
    const Layout *layout = input->facts.layout;
    if (layout->table != TABLE_STATS)
        return false;
    return layout_find(layout, "SelfGpuNs") != NO_COLUMN || layout_find(layout, "GpuNs") != NO_COLUMN ||
           (str_starts(header, "Name,Calls,TotalDurationNs,AverageNs,Percentage,MinNs,MaxNs,StdDev") &&
            !file_name_parse(input->name).is_profile);
}

static Verdict accept(Search *search, Str header, Error *error) {
    Input *input = search->input;
    if (search->has_hole || search->most_numbers * 2 >= input->facts.layout->count) {
        const char *what = search->has_hole
                               ? "NUL bytes stand above the header, as when several processes share one output file"
                               : "a row stands above the header, as when several processes share one output file";
        if (!search->head->salvage) {
            input_error(input, search->most_numbers_at, what, true, error);
            return PROBE_FAILED;
        }
        incident_note(&input_learning(input)->dropped_above, search->most_numbers_at, what);
    }
    input->learning.csv.layout = input->facts.layout;
    input->learning.dialect = input->facts.layout->dialect;
    input->learning.rocmerge_wrote = layout_is_merged(input->facts.layout);
    input->learning.is_summary = is_summary(input, header);
    input->learning.data_offset = search->offset + header.len;
    find_style(input, search->head, header);
    if (str_is(file_name_parse(input->name).stem, "pmc_dispatch_info"))
        input_skip(input, "rocprofiler-compute's index of other files", false);
    if (input->facts.layout->table == TABLE_DISPATCHES && !layout_has(input->facts.layout, ROLE_NAME))
        return per_process_accept(input, search->head, error);
    return PROBE_MINE;
}

static Verdict search_header(Search *search, Error *error) {
    Input *input = search->input;
    /* Other files must start with their header, so that a log that quotes a table is not taken for that table. */
    int titles = input->named || file_name_parse(input->name).is_csv ? MAX_TITLE_LINES : 0;
    search->skips_holes = file_name_parse(input->name).is_csv;
    for (Str line = next_line(search); line.len && !memchr(line.at, 0, line.len); line = next_line(search)) {
        if (csv_declared_separator(line)) {
            search->declared = csv_declared_separator(line);
        } else if (!try_header(search, line.len > MAX_RECORD_BYTES ? str_head(line, 4096) : line)) {
            input_error(input, search->offset, "the header has over 65,536 columns, which is the limit", false, error);
            return PROBE_FAILED;
        } else if (input->facts.layout && line.len > MAX_RECORD_BYTES) {
            input_error(input, search->offset, "the header is over 64 MiB, which is the limit", false, error);
            return PROBE_FAILED;
        } else if (input->facts.layout) {
            return accept(search, line, error);
        } else if (titles-- <= 0 || line.len > MAX_RECORD_BYTES) {
            break;
        }
        input->learning.csv.fenced |= str_starts(line, "```");
        search->offset += line.len;
    }
    return PROBE_OTHER;
}

Verdict csv_probe(Input *input, Head *head, Error *error) {
    Search search = {.input = input, .head = head, .offset = head->text.len - head_text(head).len};
    Verdict verdict = search_header(&search, error);
    arena_free(&search.arena);
    vec_free(&search.values);
    if (verdict == PROBE_OTHER && input->facts.name && head_text(head).len && !head->error.kind) {
        input_skip(input, NEW_KIND, true);
        return PROBE_MINE;
    }
    return verdict;
}

/* Finds the rows of sums that someone added to a stats file. */
#include "formats/csv/probe.h"

#include <math.h>

/* How much of the file is searched. */
#define MOST_STATS_BYTES ((size_t)16 << 20)

bool is_label_of_sums(Str text) {
    text = str_trim(text);
    str_strip_suffix(&text, ":");
    if (!str_strip_prefix(&text, "grand "))
        str_strip_prefix(&text, "sub");
    return str_is_nocase(text, "total") || str_is_nocase(text, "totals") || str_is_nocase(text, "sum");
}

/* What the rows of a stats file add up to, apart from those known to be sums. */
typedef struct {
    uint32_t total_at, average_at;
    double total, section; /* a section is the rows since the last sum */
    size_t section_rows;
    /* The largest labelled row that sums up nothing above it. It may be the sum of all. */
    uint64_t suspect; /* its offset */
    double claim, leeway;
} Sums;

static void add_to_sums(Sums *sums, Input *input, const CsvFields *fields, uint64_t offset) {
    const Layout *layout = input->facts.layout;
    if (fields->len != layout->count)
        return;
    char room[LOCAL_NUMBER_CHARS];
    Str name = str_trim(fields->at[layout->at[ROLE_NAME]].text), cell = str_trim(fields->at[sums->total_at].text);
    int64_t total = 0;
    bool exact = false;
    if (!is_number(cell) || input->facts.csv.decimal_mark == ',')
        local_number(cell, input->facts.csv.decimal_mark, false, room, &cell);
    if (!parse_scaled(cell, 0, &total, &exact))
        return;
    double claim = (double)total, leeway = str_contains(cell, "E") || str_contains(cell, "e") ? claim / 100 : 0;
    bool is_labelled = !name.len || is_label_of_sums(name);
    bool lacks_mean = sums->average_at != NO_COLUMN && !str_trim(fields->at[sums->average_at].text).len;
    /* A range called "total" may be as long as the one row above it, so that alone is left to the end. */
    bool follows_sum = input->facts.rare->rows_of_sums.count > 0;
    bool sums_section = sums->section_rows > !follows_sum && fabs(sums->section - claim) <= leeway;
    bool sums_all = follows_sum && fabs(sums->total - claim) <= leeway;
    bool repeats_first = fabs(sums->claim - claim) <= leeway && fabs(sums->total - 2 * claim) <= leeway;
    if (is_labelled && (lacks_mean || (claim > 0 && (sums_section || sums_all || repeats_first)))) {
        intmap_put(&input_learning(input)->rows_of_sums, offset, 1);
        sums->section = 0;
        sums->section_rows = 0;
        return;
    }
    sums->total += claim;
    sums->section += claim;
    sums->section_rows++;
    if (is_labelled && (!sums->suspect || claim >= sums->claim)) {
        sums->suspect = offset;
        sums->claim = claim;
        sums->leeway = leeway;
    }
}

/* Such a row has a label such as "Total" or none. It either equals its section or all other rows together, or lacks
 * the mean that a profiler always writes. */
void find_rows_of_sums(Input *input, Head *head) {
    while (head->text.len < MOST_STATS_BYTES && head_grow(head)) {
    }
    Sums sums = {layout_find(input->facts.layout, "TotalDurationNs"),
                 .average_at = layout_find(input->facts.layout, "AverageNs")};
    CsvFields fields = {0};
    size_t length = 0;
    for (size_t offset = (size_t)input->facts.data_offset; sums.total_at != NO_COLUMN && offset < head->text.len;
         offset += length + 1) {
        Str rest = str_from(buf_str(&head->text), offset);
        if (csv_split(rest, input->facts.csv.separator, head->stream.ended, MAX_COLUMNS + 1, &fields, &length) !=
            SPLIT_OK)
            length = line_length(rest);
        else if (length)
            add_to_sums(&sums, input, &fields, offset);
    }
    vec_free(&fields);
    if (sums.claim > 0 && fabs(sums.total - 2 * sums.claim) <= sums.leeway)
        intmap_put(&input_learning(input)->rows_of_sums, sums.suspect, 1);
}

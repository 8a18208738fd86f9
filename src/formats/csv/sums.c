/* Finds the row of sums that someone added to a stats file. */
#include "formats/csv/probe.h"

#include <math.h>

/* How much of the file is searched. */
#define MOST_STATS_BYTES ((size_t)16 << 20)

bool is_label_of_sums(Str text) {
    text = str_trim(text);
    str_strip_suffix(&text, ":");
    str_strip_prefix(&text, "grand ");
    return str_is_nocase(text, "total") || str_is_nocase(text, "totals") || str_is_nocase(text, "sum");
}

/* What the rows of a stats file add up to, and the one among them that may only be that sum. */
typedef struct {
    uint32_t total_at, average_at;
    double total;
    uint64_t suspect; /* its offset */
    double claim, leeway;
    bool is_incomplete;
} Sums;

static void add_to_sums(Sums *sums, const Input *input, const CsvFields *fields, uint64_t offset) {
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
    sums->total += (double)total;
    if (name.len && !is_label_of_sums(name))
        return;
    /* A range may really be called "total", but a sum is larger. */
    if (!sums->suspect || (double)total >= sums->claim) {
        sums->suspect = offset;
        sums->claim = (double)total;
        sums->leeway = str_contains(cell, "E") || str_contains(cell, "e") ? sums->claim / 100 : 0;
        sums->is_incomplete = sums->average_at != NO_COLUMN && !str_trim(fields->at[sums->average_at].text).len;
    }
}

/* It has a label such as "Total" or none, and it either equals the other rows
 * together, or lacks the mean that a profiler always writes. */
void find_row_of_sums(Input *input, Head *head) {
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
    if (sums.is_incomplete || (sums.claim > 0 && fabs(sums.total - 2 * sums.claim) <= sums.leeway))
        input->learning.csv.row_of_sums = sums.suspect;
}

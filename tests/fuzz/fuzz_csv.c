/* CSV files of every dialect, from their probe to an output; and the vector scanner against its portable twin. */
#include "drive.h"
#include "fuzz.h"
#include "syntax/csv_record.h"
#include "syntax/csv_scan.h"
#include "syntax/scanners.h"

#define MOST_LINES 24

/* What the scanners call regular, the byte-wise splitter cuts at the same places. */
static void compare_scanners(Str text, char separator) {
    CsvFields fields = {0};
    size_t length = 0;
    SplitStatus status = csv_split(text, separator, false, SIZE_MAX, &fields, &length);
    uint32_t cells = (uint32_t)MAX(fields.len, 1);
    uint32_t *slow = mem_new(cells + 1 + CSV_SPARE_CUTS, sizeof *slow);
    uint32_t *fast = mem_new(cells + 1 + CSV_SPARE_CUTS, sizeof *fast);
    CsvShape shape = csv_scan_portable(text, separator, cells, slow);
    require(best_scanners(false)->scan_csv(text, separator, cells, fast) == shape);
    if (shape != CSV_IRREGULAR) {
        require(!memcmp(slow, fast, (cells + 1) * sizeof *slow));
        require(status == SPLIT_OK && length == slow[cells] - 1);
    }
    free(slow);
    free(fast);
    vec_free(&fields);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Buf input = padded_copy((Str){(const char *)data, size});
    Str rest = buf_str(&input);
    for (int lines = 0; lines < MOST_LINES && rest.len; lines++) {
        size_t length = line_length(rest);
        int separator = memchr(rest.at, ';', length) ? ';' : memchr(rest.at, '\t', length) ? '\t' : ',';
        compare_scanners(rest, (char)separator);
        rest = str_from(rest, MIN(length + 1, rest.len));
    }
    drive(buf_str(&input));
    buf_free(&input);
    return 0;
}

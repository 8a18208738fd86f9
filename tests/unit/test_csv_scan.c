/* The vector scanner, the portable one, the splitter and libcsv, held to each other on random records. */
#include "unit.h"

#include "base/buf.h"
#include "syntax/csv_record.h"
#include "syntax/csv_scan.h"
#include "syntax/scanners.h"

#include <csv.h>

#define MOST_CELLS 70

typedef struct {
    Buf text;
    uint32_t cells;
    char separator;
} Record;

static void add_random(Buf *text, uint64_t *seed, const char *alphabet, size_t most) {
    for (size_t left = random_below(seed, most + 1); left; left--) {
        char c = alphabet[random_below(seed, strlen(alphabet))];
        buf_add(text, (char[]){c, c}, c == '"' ? 2 : 1);
    }
}

static void add_cell(Buf *text, uint64_t *seed, bool plain) {
    switch (random_below(seed, plain ? 3 : 5)) {
    case 0: add_random(text, seed, "0123456789", 20); break;
    case 1:
        buf_add_char(text, '7');
        add_random(text, seed, "0123456789", 8);
        buf_add_char(text, '.');
        add_random(text, seed, "0123456789", random_below(seed, 8) ? 6 : 140);
        break;
    case 2:
        buf_add_text(text, "\"k");
        add_random(text, seed, random_below(seed, 2) ? "ab<>(), ;\t\"\r\n.1\xc3\xa9" : "abc,", 150);
        buf_add_char(text, '"');
        break;
    case 3: add_random(text, seed, "01..-e x\x8a\xff", 6); break;
    default:
        buf_add_char(text, '"');
        add_random(text, seed, "=1_a\",\n", 4);
        buf_add_char(text, '"');
    }
}

static void make_record(Record *record, uint64_t *seed, bool plain) {
    record->text.len = 0;
    record->cells = 2 + (uint32_t)random_below(seed, random_below(seed, 8) ? 6 : MOST_CELLS - 1);
    record->separator = ",,;\t"[random_below(seed, 4)];
    for (uint32_t i = 0; i < record->cells; i++) {
        add_cell(&record->text, seed, plain);
        buf_add(&record->text, i + 1 < record->cells ? &record->separator : &"\n\r"[random_below(seed, 2)], 1);
    }
}

/* Scans the first `length` bytes with both scanners, which must agree. The rest stays behind them, as stale data does.
 */
static CsvShape scan(const Record *record, size_t length, uint32_t cells, uint32_t *cuts) {
    Str text = {record->text.at, length};
    uint32_t *twin = mem_new(cells + 1 + CSV_SPARE_CUTS, sizeof *twin);
    CsvShape shape = csv_scan_portable(text, record->separator, cells, cuts);
    assert_int_equal(best_scanners(false)->scan_csv(text, record->separator, cells, twin), shape);
    if (shape != CSV_IRREGULAR)
        assert_memory_equal(cuts, twin, (cells + 1) * sizeof *cuts);
    free(twin);
    return shape;
}

/* Both sides list their values with a NUL after each. */
static void add_libcsv_value(void *value, size_t length, void *values) {
    buf_add(values, value, length);
    buf_add_char(values, 0);
}

static void add_field_value(Buf *values, CsvField field) {
    for (size_t i = 0; i < field.text.len; i += field.escaped && field.text.at[i] == '"' ? 2 : 1)
        buf_add_char(values, field.text.at[i]);
    buf_add_char(values, 0);
}

static int trims_nothing(unsigned char c) {
    (void)c;
    return 0;
}

static void assert_libcsv_reads(Str text, char separator, size_t boundary, Buf *values) {
    struct csv_parser parser;
    Buf expected = {0};
    assert_int_equal(csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI), 0);
    csv_set_delim(&parser, (unsigned char)separator);
    csv_set_space_func(&parser, trims_nothing);
    size_t rest = text.len - boundary;
    assert_int_equal(csv_parse(&parser, text.at, boundary, add_libcsv_value, NULL, &expected), boundary);
    assert_int_equal(csv_parse(&parser, text.at + boundary, rest, add_libcsv_value, NULL, &expected), rest);
    csv_free(&parser);
    assert_true(str_eq(buf_str(values), buf_str(&expected)));
    buf_free(&expected);
    buf_free(values);
}

static void assert_cuts_match_libcsv(const Record *record, const uint32_t *cuts, size_t boundary) {
    Buf values = {0};
    for (uint32_t i = 0; i < record->cells; i++)
        add_field_value(&values, csv_field((Str){record->text.at + cuts[i], cuts[i + 1] - 1 - cuts[i]}));
    assert_libcsv_reads((Str){record->text.at, cuts[record->cells]}, record->separator, boundary, &values);
}

TEST(scanners_and_libcsv_agree_at_any_block_boundary) {
    Record record = {0};
    uint32_t cuts[MOST_CELLS + 1 + CSV_SPARE_CUTS];
    for (uint64_t round = 0, seed = 1; round < 600; round++) {
        make_record(&record, &seed, round % 2);
        size_t length = record.text.len;
        add_random(&record.text, &seed, "1,\"\nx", 70);
        for (size_t boundary = 0; boundary <= record.text.len; boundary++) {
            CsvShape shape = scan(&record, boundary, record.cells, cuts);
            assert_int_equal(shape == CSV_IRREGULAR, boundary < length);
            if (shape == CSV_IRREGULAR)
                continue;
            assert_true(shape == CSV_PLAIN || round % 2 == 0);
            assert_int_equal(cuts[record.cells], length);
            assert_cuts_match_libcsv(&record, cuts, random_below(&seed, length));
        }
    }
    buf_free(&record.text);
}

TEST(scanners_agree_on_damaged_records) {
    Record record = {0};
    uint32_t cuts[MOST_CELLS + 1 + CSV_SPARE_CUTS];
    size_t seen[CSV_IRREGULAR + 1] = {0};
    for (uint64_t round = 0, seed = 2; round < 30000; round++) {
        make_record(&record, &seed, round % 4);
        for (size_t left = 1 + random_below(&seed, 2); left; left--)
            record.text.at[random_below(&seed, record.text.len)] = "\"\",\n\r.x \0"[random_below(&seed, 9)];
        CsvShape shape = scan(&record, record.text.len, record.cells, cuts);
        if (shape != CSV_IRREGULAR)
            assert_cuts_match_libcsv(&record, cuts, 0);
        seen[shape]++;
    }
    assert_true(seen[CSV_PLAIN] > 1000 && seen[CSV_ODD] > 1000 && seen[CSV_IRREGULAR] > 1000);
    buf_free(&record.text);
}

TEST(another_number_of_cells_is_irregular) {
    Record record = {0};
    uint32_t cuts[MOST_CELLS + 2 + CSV_SPARE_CUTS];
    for (uint64_t round = 0, seed = 3; round < 2000; round++) {
        make_record(&record, &seed, false);
        assert_int_equal(scan(&record, record.text.len, record.cells + 1, cuts), CSV_IRREGULAR);
        assert_int_equal(scan(&record, record.text.len, record.cells - 1, cuts), CSV_IRREGULAR);
        assert_int_equal(scan(&record, record.text.len, 1, cuts), CSV_IRREGULAR);
    }
    buf_free(&record.text);
}

TEST(splitter_agrees_with_libcsv) {
    Record record = {0};
    CsvFields fields = {0};
    for (uint64_t round = 0, seed = 4; round < 3000; round++) {
        make_record(&record, &seed, false);
        Str text = buf_str(&record.text), torn = str_head(text, random_below(&seed, text.len));
        size_t length = 0;
        assert_int_equal(csv_split(torn, record.separator, false, MOST_CELLS, &fields, &length), SPLIT_UNFINISHED);
        assert_int_equal(csv_split(text, record.separator, false, MOST_CELLS, &fields, &length), SPLIT_OK);
        assert_int_equal(length, text.len - 1);
        Buf values = {0};
        VEC_EACH (field, fields)
            add_field_value(&values, *field);
        assert_libcsv_reads(text, record.separator, torn.len, &values);
    }
    vec_free(&fields);
    buf_free(&record.text);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scanners_and_libcsv_agree_at_any_block_boundary),
        cmocka_unit_test(scanners_agree_on_damaged_records),
        cmocka_unit_test(another_number_of_cells_is_irregular),
        cmocka_unit_test(splitter_agrees_with_libcsv),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Every vector scanner that this CPU runs agrees with its portable twin, and an outline vouches only for valid JSON.
 * It needs no library, so that it also builds for another CPU; see scripts/check-neon. */
#include "random.h"
#include "syntax/scanners.h"

#include <stdio.h>

#define ROUNDS 60000
#define ROOM 4096
#define PICK(seed, list) (list)[random_below(seed, COUNT_OF(list))]

typedef struct {
    char at[ROOM + 2 * PADDING];
    size_t len;
} Text;

static void require(bool holds, const char *what, const Text *text) {
    if (!holds) {
        fprintf(stderr, "%s, on: %.*s\n", what, (int)text->len, text->at);
        exit(1);
    }
}

static void add(Text *text, const char *piece) {
    size_t length = strlen(piece);
    if (text->len + length < ROOM) {
        memcpy(text->at + text->len, piece, length + 1);
        text->len += length;
    }
}

static void add_some(Text *text, const char *bytes, size_t most, uint64_t *seed) {
    for (size_t count = random_below(seed, most + 1); count > 0; count--)
        add(text, (char[]){bytes[random_below(seed, strlen(bytes))], 0});
}

static void damage(Text *text, uint64_t *seed) {
    static const char bytes[] = "\"\\{}[],:00-.e \n\r\x01\x7f\x80\xff";
    size_t place = random_below(seed, text->len);
    if (random_below(seed, 8))
        text->at[place] = bytes[random_below(seed, sizeof bytes)];
    else
        text->at[text->len = place] = 0;
}

/* `shape` chooses the outline, and `filling` what is in its holes. */
static void add_value(Text *text, uint64_t *shape, uint64_t *filling, int depth, bool is_member) {
    static const char *const gaps[] = {"", "", " ", " ", "  ", "\n    "};
    static const char *const words[] = {"true", "null", "\"\"", "\"a: \"", "\"{\"", "\"x:\""};
    size_t kind = depth ? random_below(shape, depth < 3 ? 8 : 6) : 7;
    if (kind < 3) {
        add(text, kind == 1 ? "-" : "");
        add(text, (char[]){(char)('1' + random_below(filling, 9)), 0});
        add_some(text, "0123456789", 14, filling);
        add(text, kind == 2 ? ".0" : "");
        add_some(text, "001", kind == 2 ? 3 : 0, filling);
    } else if (kind < 5 && is_member) {
        add(text, "\"");
        add_some(text, "ab: 001,{}[].", random_below(filling, 4) ? 9 : 200, filling);
        add(text, "\"");
    } else if (kind < 6) {
        add(text, PICK(shape, words));
    } else {
        add(text, kind == 7 ? "{" : "[");
        for (size_t count = random_below(shape, 6); count > 0; count--) {
            add(text, PICK(shape, gaps));
            add(text, kind == 7 ? "\"key 2\":" : "");
            add(text, PICK(shape, gaps));
            add_value(text, shape, filling, depth + 1, kind == 7);
            add(text, count > 1 ? "," : PICK(shape, gaps));
        }
        add(text, kind == 7 ? "}" : "]");
    }
}

static bool are_same(const JsonOutline *a, const JsonOutline *b) {
    return str_eq((Str){a->text, a->length}, (Str){b->text, b->length});
}

static bool outline_both(JsonOutliner *outliner, const Text *text, char *copy, JsonOutline *outline) {
    static JsonOutline twin;
    static Text twin_copy;
    Str all = {text->at, text->len};
    bool is_outlined = outliner(all, copy, outline);
    require(is_outlined == json_outline_portable(all, twin_copy.at, &twin), "one outliner refuses", text);
    require(!is_outlined || (are_same(outline, &twin) && outline->taken == twin.taken && outline->holes == twin.holes &&
                             str_eq((Str){copy, outline->copied}, (Str){twin_copy.at, twin.copied}) &&
                             !memcmp(outline->hole_ends, twin.hole_ends, (twin.holes + 1) * sizeof *twin.hole_ends)),
            "the outlines differ", text);
    return is_outlined;
}

static void check_outlines(JsonOutliner *outliner) {
    static JsonOutline model, outline;
    static Text first, text, copy, scanned;
    size_t vouched = 0, damaged_but_alike = 0;
    for (uint64_t round = 0, filling = 1; round < ROUNDS; round++) {
        first.len = text.len = 0;
        add_value(&first, &(uint64_t){round}, &filling, 0, false);
        add_value(&text, &(uint64_t){round}, &filling, 0, false);
        add(&text, ",{\"next\":\"\\\"}");
        if (round % 2)
            damage(&text, &filling);
        bool has_model = outline_both(outliner, &first, copy.at, &model);
        if (!outline_both(outliner, &text, copy.at, &outline) || !has_model || !are_same(&model, &outline))
            continue;
        JsonScan scan = {.at = text.at, .copy = scanned.at, .skips_members = true};
        require(json_scan_portable(&scan) == JSON_OK && scan.at == text.at + outline.taken,
                "an outline vouches for invalid JSON", &text);
        require(str_eq((Str){copy.at, outline.copied}, (Str){scanned.at, scan.length}), "the copies differ", &text);
        vouched++;
        damaged_but_alike += round % 2;
    }
    require(vouched > ROUNDS / 3 && damaged_but_alike > ROUNDS / 50, "too few objects share an outline", &text);
}

static void check_csv(CsvScanner *scanner) {
    static const char *const cells[] = {"",   "",     "0",    "12.5",  "1.2.3",    "2073121808553045", ".5",
                                        "-1", "word", "\"\"", "\"a\"", "\"1,\n\"", "\"_a\"\"b\""};
    static uint32_t cuts[ROOM], twin_cuts[ROOM];
    static Text text;
    size_t shapes[CSV_IRREGULAR + 1] = {0};
    for (uint64_t round = 0, seed = 2; round < ROUNDS; round++) {
        uint32_t count = 1 + (uint32_t)random_below(&seed, round % 4 ? 8 : 150);
        size_t choices = round % 3 ? COUNT_OF(cells) : 4;
        text.len = 0;
        for (uint32_t i = 1; i <= count; i++) {
            add(&text, cells[random_below(&seed, choices)]);
            add(&text, i < count ? "," : "\n");
        }
        add(&text, "next,\"line");
        if (round % 2)
            damage(&text, &seed);
        CsvShape shape = scanner((Str){text.at, text.len}, ',', count, cuts);
        require(shape == csv_scan_portable((Str){text.at, text.len}, ',', count, twin_cuts), "the shapes differ",
                &text);
        require(shape == CSV_IRREGULAR || !memcmp(cuts, twin_cuts, (count + 1) * sizeof *cuts), "the cuts differ",
                &text);
        shapes[shape]++;
    }
    for (CsvShape shape = 0; shape <= CSV_IRREGULAR; shape++)
        require(shapes[shape] > ROUNDS / 10, "too few records have one of the shapes", &text);
}

/* It prints what cmocka would. */
int main(void) {
    static const char *const names[] = {
        [VECTORS_NONE] = "portable", [VECTORS_NEON] = "NEON", [VECTORS_AVX2] = "AVX2", [VECTORS_AVX512] = "AVX512"};
    for (Vectors vectors = 0; vectors < VECTORS_COUNT; vectors++) {
        if (!cpu_runs(vectors))
            continue;
        printf("[ RUN      ] %s\n", names[vectors]);
        check_outlines(scanners_by_vectors[vectors].outline_json);
        check_csv(scanners_by_vectors[vectors].scan_csv);
        printf("[       OK ] %s\n", names[vectors]);
    }
    return 0;
}

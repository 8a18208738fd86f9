/* Chrome traces and rocprofv3's JSON, from their probe to an output; and the scanners, the repairs and the walk against
 * each other. */
#include "drive.h"
#include "fuzz.h"
#include "syntax/json_repair.h"
#include "syntax/json_walk.h"
#include "syntax/scanners.h"

#define MOST_OBJECTS 8

static JsonStatus scan_with(JsonScanner *scanner, Str text, JsonScan *scan) {
    *scan = (JsonScan){.at = text.at, .copy = mem_resize(NULL, text.len + PADDING)};
    return scanner(scan);
}

static void scan_free(JsonScan *scan) {
    free(scan->copy);
    vec_free(&scan->members);
}

/* The length of the strict value that starts `text`, or 0. */
static size_t compare_scanners(Str text) {
    JsonScan slow, fast;
    JsonStatus status = scan_with(json_scan_portable, text, &slow);
    require(scan_with(best_scanners(false)->scan_json, text, &fast) == status && slow.at == fast.at);
    size_t length = status == JSON_OK ? (size_t)(slow.at - text.at) : 0;
    if (length) {
        require(str_eq((Str){slow.copy, slow.length}, (Str){fast.copy, fast.length}));
        require(slow.members.len == fast.members.len);
        require(!slow.members.len || !memcmp(slow.members.at, fast.members.at, slow.members.len * sizeof(JsonMember)));
        require(json_value_length(text) == length);
    }
    scan_free(&slow);
    scan_free(&fast);
    return length;
}

static void compare_outliners(Str text) {
    static JsonOutline slow, fast;
    char *slow_copy = mem_resize(NULL, text.len + PADDING), *fast_copy = mem_resize(NULL, text.len + PADDING);
    bool is_outlined = json_outline_portable(text, slow_copy, &slow);
    require(best_scanners(false)->outline_json(text, fast_copy, &fast) == is_outlined);
    require(!is_outlined ||
            (slow.taken == fast.taken && str_eq((Str){slow.text, slow.length}, (Str){fast.text, fast.length}) &&
             str_eq((Str){slow_copy, slow.copied}, (Str){fast_copy, fast.copied})));
    free(slow_copy);
    free(fast_copy);
}

/* A repair is strict JSON, and one made before the text is final does not depend on what follows. */
static void check_repair(Str text) {
    Buf whole = {0}, early = {0}, half = padded_copy(str_head(text, text.len / 2));
    const char *at = text.at, *early_at = half.at;
    JsonStatus status = json_repair(&at, text.at + text.len, true, &whole);
    require(status != JSON_OK || compare_scanners(buf_str(&whole)) == whole.len);
    JsonStatus early_status = json_repair(&early_at, half.at + half.len, false, &early);
    require(early_status == JSON_UNFINISHED || (early_status == JSON_OK) == (status == JSON_OK));
    require(early_status != JSON_OK || str_eq(buf_str(&early), buf_str(&whole)));
    buf_free(&whole);
    buf_free(&early);
    buf_free(&half);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Buf input = padded_copy((Str){(const char *)data, size});
    const char *end = input.at + input.len, *p = input.at;
    for (int count = 0; count < MOST_OBJECTS && (p = memchr(p, '{', (size_t)(end - p))); count++) {
        compare_scanners(str_between(p, end));
        compare_outliners(str_between(p, end));
        check_repair(str_between(p, end));
        p += MAX((end - p) / MOST_OBJECTS, 1);
    }
    drive(buf_str(&input));
    buf_free(&input);
    return 0;
}

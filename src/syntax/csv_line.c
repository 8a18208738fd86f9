#include "syntax/csv_line.h"

#include "syntax/csv_record.h"

#include <csv.h>

size_t csv_record_length(Str text) {
    bool inside = false;
    for (size_t i = 0; i < text.len; i++) {
        /* Only a quote that starts a field opens one, so that a title with an inch mark ends at its line. */
        if (text.at[i] == '"' && (inside || !i || strchr(",;\t|\"", text.at[i - 1])))
            inside = !inside;
        else if (!inside && is_line_end(text.at[i]))
            return i;
    }
    return text.len;
}

typedef struct {
    Arena *arena;
    Strs *values;
} Collector;

static void collect(void *field, size_t length, void *context) {
    Collector *collector = context;
    if (collector->values->len < CSV_MOST_VALUES)
        vec_push(collector->values, arena_copy(collector->arena, str_trim((Str){field, length})));
}

static int only_blanks(unsigned char c) {
    return c == ' ';
}

bool csv_line_values(Str line, char separator, Arena *arena, Strs *values) {
    struct csv_parser parser;
    Collector collector = {arena, values};
    values->len = 0;
    csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI);
    csv_set_delim(&parser, (unsigned char)separator);
    csv_set_space_func(&parser, only_blanks);
    csv_set_blk_size(&parser, line.len + 2);
    bool ok = csv_parse(&parser, line.at, line.len, collect, NULL, &collector) == line.len &&
              !csv_fini(&parser, collect, NULL, &collector);
    if (csv_error(&parser) == CSV_ENOMEM)
        mem_exhausted();
    csv_free(&parser);
    return ok;
}

char csv_guess_separator(Str line) {
    size_t counts[256] = {0};
    bool inside = false;
    for (size_t i = 0; i < line.len; i++) {
        inside ^= line.at[i] == '"';
        counts[(unsigned char)line.at[i]] += !inside;
    }
    char best = ',';
    for (const char *other = ";\t|"; *other; other++)
        if (counts[(unsigned char)*other] > counts[(unsigned char)best])
            best = *other;
    return best;
}

char csv_declared_separator(Str line) {
    str_strip_prefix(&line, "\"");
    bool declares = str_strip_prefix(&line, "sep=") && line.len && line.at[0] && strchr(",;\t|", line.at[0]);
    return (char)(declares ? line.at[0] : 0);
}

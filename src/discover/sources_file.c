/* Reads the CSV that --sources names. */
#include "discover/discover.h"
#include "syntax/csv_line.h"

#include <inttypes.h>

enum {
    FILE_COLUMN,
    HOST_COLUMN,
    RANK_COLUMN,
    OFFSET_COLUMN,
    FIRST_MASK_COLUMN,
    COLUMN_COUNT = FIRST_MASK_COLUMN + MASK_COUNT
};

typedef struct {
    Run *run;
    Profile *profile;
    const char *path;
    uint64_t line;
    char separator;
    size_t at[COLUMN_COUNT], width; /* `width` is 0 until the header is found */
    Strs values;
} Parser;

static void take_header(Parser *parser) {
    const char *const names[COLUMN_COUNT] = {"file",
                                             "host",
                                             "rank",
                                             "offset_ns",
                                             mask_variables[MASK_ROCR],
                                             mask_variables[MASK_HIP],
                                             mask_variables[MASK_CUDA]};
    memset(parser->at, 0xff, sizeof parser->at);
    for (size_t i = 0; i < parser->values.len; i++)
        for (size_t known = 0; known < COLUMN_COUNT; known++)
            if (str_eq_loosely(parser->values.at[i], str_of(names[known])))
                parser->at[known] = i;
    if (parser->at[FILE_COLUMN] == SIZE_MAX)
        return;
    parser->width = parser->values.len;
    for (size_t i = 0; i < parser->width; i++) {
        bool known = !parser->values.at[i].len;
        for (size_t k = 0; k < COLUMN_COUNT; k++)
            known |= parser->at[k] == i;
        if (!known)
            run_say(parser->run, RM_NOTE, "%s: the column '%s' is not used", parser->path, parser->values.at[i].at);
    }
}

static Str value(const Parser *parser, int column) {
    return parser->at[column] < parser->values.len ? parser->values.at[parser->at[column]] : STR("");
}

static bool refuse(const Parser *parser, const char *what, Str text) {
    return fail(&parser->run->error, "%s:%" PRIu64 ": '%.*s' %s", parser->path, parser->line, STR_BRIEF(text), what);
}

static bool take_rule(Parser *parser, Str line) {
    Str rank = value(parser, RANK_COLUMN), offset = value(parser, OFFSET_COLUMN);
    SourceRule rule = {.glob = value(parser, FILE_COLUMN).at,
                       .line = parser->line,
                       .who = UNKNOWN_IDENTITY,
                       .has_offset = offset.len > 0};
    rule.who.host = value(parser, HOST_COLUMN);
    for (MaskKind kind = 0; kind < MASK_COUNT; kind++)
        if (value(parser, FIRST_MASK_COLUMN + (int)kind).len)
            rule.masks[kind] = value(parser, FIRST_MASK_COLUMN + (int)kind);
    if (parser->values.len > parser->width)
        return refuse(parser, "has more cells than the header; quote a cell that holds the separator", line);
    if (!*rule.glob)
        return refuse(parser, "names no file; fill in the file column", line);
    if (rank.len && (!parse_int(rank, &rule.who.rank) || rule.who.rank < -1))
        return refuse(parser, "is not a rank; give a whole number from 0 up", rank);
    /* Points could as well group thousands, and an exponent is how a spreadsheet shows that it rounded. */
    bool doubtful = str_contains(offset, "E") || str_contains(offset, ".00");
    if (offset.len && (doubtful || !parse_int(offset, &rule.offset_ns)))
        return refuse(parser, "is not an offset; give whole nanoseconds in plain digits", offset);
    vec_push(&parser->profile->rules.list, rule);
    return true;
}

static bool take_line(Parser *parser, Str line, char *declared) {
    if (csv_declared_separator(line))
        *declared = csv_declared_separator(line);
    if (!parser->width)
        parser->separator = (char)(*declared ? *declared : csv_guess_separator(line));
    bool ok = csv_line_values(line, parser->separator, &parser->profile->arena, &parser->values), blank = true;
    VEC_EACH (each, parser->values)
        blank &= !each->len;
    if (!parser->width) {
        take_header(parser);
        return true;
    }
    if (!ok)
        return refuse(parser, "has a misplaced quote", line);
    return blank || str_starts(line, "#") || str_starts(line, "```") || take_rule(parser, line);
}

static bool parse(Parser *parser, Str text) {
    char declared = 0;
    str_strip_prefix(&text, "\xef\xbb\xbf");
    for (parser->line = 1; text.len; parser->line++) {
        Str line = str_head(text, csv_record_length(text));
        if (line.len && !take_line(parser, line, &declared))
            return false;
        text = str_from(text, line.len);
        if (text.len && !str_strip_prefix(&text, "\r\n"))
            text = str_from(text, 1);
    }
    if (parser->width && !parser->profile->rules.list.len)
        run_say(parser->run, RM_NOTE, "%s has no line below its header, so it changes nothing", parser->path);
    return parser->width ||
           fail(&parser->run->error, "%s:1: no line has a 'file' column; start with a header such as file,host,rank",
                parser->path);
}

bool sources_file_read(Run *run, Profile *profile) {
    Parser parser = {.run = run, .profile = profile, .path = run->options->sources};
    Location location;
    Stream stream;
    Buf text = {0};
    if (!location_of(parser.path, &profile->spill, &location, &run->error))
        return false;
    stream_init(&stream, location);
    bool ok = true;
    while (ok && !stream.ended && text.len <= MAX_RECORD_BYTES)
        ok = stream_read(&stream, &text, (size_t)1 << 16, &run->error);
    if (run->error.kind == ERROR_DAMAGED || text.len > MAX_RECORD_BYTES)
        ok = fail(&run->error, "%s: it is %s", parser.path,
                  text.len > MAX_RECORD_BYTES ? "over 64 MiB, which is the limit" : "cut off or corrupt");
    ok = ok && parse(&parser, buf_str(&text));
    rules_index(&profile->rules);
    stream_close(&stream);
    buf_free(&text);
    vec_free(&parser.values);
    return ok;
}

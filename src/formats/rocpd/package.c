/* The index of a package that `rocpd package` made. It names databases under rocprofiler-sdk, rocpd, files: one, or a
 * list. */
#include "formats/rocpd/rocpd.h"

#include <yaml.h>

#define MOST_DEPTH 16
#define MOST_INDEX_BYTES ((uint64_t)16 << 20)

static const char *const keys[] = {"rocprofiler-sdk", "rocpd", "files"};

/* An open mapping or sequence. */
typedef struct {
    bool is_mapping;
    size_t matched; /* how many of `keys` lead to it; NOT_FOUND if it lies elsewhere */
    size_t next;    /* the same for its next value */
    bool awaits_value;
} Level;

typedef struct {
    Level levels[MOST_DEPTH];
    size_t depth;
    bool has_files;
    Names *files;
} Index;

/* Takes in a scalar, or the start of a mapping or a sequence. False if that lies too deep. */
static bool take_node(Index *index, const yaml_event_t *event) {
    Level *level = &index->levels[index->depth];
    bool is_scalar = event->type == YAML_SCALAR_EVENT, is_key = level->is_mapping && !level->awaits_value;
    Str text = is_scalar ? (Str){(const char *)event->data.scalar.value, event->data.scalar.length} : STR("");
    size_t matched = is_key ? NOT_FOUND : level->is_mapping ? level->next : level->matched;
    if (is_key)
        level->next =
            level->matched < COUNT_OF(keys) && str_is(text, keys[level->matched]) ? level->matched + 1 : NOT_FOUND;
    level->awaits_value = is_key;
    index->has_files |= matched == COUNT_OF(keys);
    if (matched == COUNT_OF(keys) && text.len)
        names_add(index->files, text);
    if (is_scalar || event->type == YAML_ALIAS_EVENT)
        return true;
    if (++index->depth == MOST_DEPTH)
        return false;
    index->levels[index->depth] = (Level){.is_mapping = event->type == YAML_MAPPING_START_EVENT, .matched = matched};
    return true;
}

/* Returns what is wrong with the file, or NULL. */
static const char *parse(yaml_parser_t *parser, Index *index) {
    for (yaml_event_type_t type = YAML_NO_EVENT; type != YAML_STREAM_END_EVENT;) {
        yaml_event_t event;
        if (!yaml_parser_parse(parser, &event)) {
            if (parser->error == YAML_MEMORY_ERROR)
                mem_exhausted();
            return "it is not valid YAML";
        }
        type = event.type;
        bool is_node = type == YAML_SCALAR_EVENT || type == YAML_ALIAS_EVENT || type == YAML_MAPPING_START_EVENT ||
                       type == YAML_SEQUENCE_START_EVENT;
        bool fits = !is_node || take_node(index, &event);
        index->depth -= type == YAML_MAPPING_END_EVENT || type == YAML_SEQUENCE_END_EVENT;
        yaml_event_delete(&event);
        if (!fits)
            return "it is nested over 15 deep, which is the limit";
    }
    return index->has_files ? NULL : "it has no list of files";
}

Verdict rocpd_list_files(const Input *input, Names *files, Error *error) {
    Str base = file_base(input->absolute), folder = path_folder(input->absolute);
    bool is_index = str_is(base, "index.yaml"), in_package = is_index && str_strip_suffix(&folder, ".rpdb");
    if (!is_index && !(input->named && (str_strip_suffix(&base, ".yaml") || str_strip_suffix(&base, ".yml"))))
        return PROBE_OTHER;
    Buf text = {0};
    bool is_read = location_read_content(input->location, MOST_INDEX_BYTES + 1, &text, error);
    bool fits = text.len <= MOST_INDEX_BYTES;
    if (error->kind == ERROR_DAMAGED)
        error_set(error, ERROR_FAILED, "%s: it is cut off or corrupt; copy it again", input->location.path);
    yaml_parser_t parser;
    if (!yaml_parser_initialize(&parser))
        mem_exhausted();
    yaml_parser_set_input_string(&parser, (const unsigned char *)buf_str(&text).at, text.len);
    Index index = {.files = files};
    const char *fault = fits ? parse(&parser, &index) : "it is over 16 MiB, which is the limit";
    size_t line = (parser.error ? parser.problem_mark : parser.mark).line + 1;
    yaml_parser_delete(&parser);
    buf_free(&text);
    if (!is_read)
        return in_package ? PROBE_FAILED : PROBE_OTHER;
    /* Other tools have files of this name too. */
    if (!fault || !(in_package || index.has_files))
        return fault ? PROBE_OTHER : PROBE_MINE;
    error_set(error, ERROR_FAILED, "%s:%zu: %s; run 'rocpd package' again, or leave it out with --exclude",
              input->location.path, line, fault);
    return PROBE_FAILED;
}

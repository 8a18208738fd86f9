#include "cli/options.h"

#include <getopt.h>
#include <unistd.h>

#define HELP_INDENT 28
#define FIRST_LONG_ONLY 256

typedef enum { FLAG, VALUE, OPTIONAL, LIST, HEADING } Kind;

typedef struct {
    const char *name;
    char letter;
    Kind kind;
    size_t offset; /* in Options */
    const char *argument, *help;
} Option;

#define CORE(field) offsetof(Options, core.field)
#define OWN(field) offsetof(Options, field)

static const Option table[] = {
    {.kind = HEADING, .help = "Output"},
    {"output", 'o', VALUE, CORE(output), "OUT",
     "write OUT: .csv, .json or .pftrace, each also .gz;\n.html or .md for a report; DIR/ for everything;\ndefault: "
     "CSV on standard output"},
    {"format", 'f', VALUE, CORE(format), "F",
     "csv, json, perfetto, html, md or text, whatever\nthe name says; compute: a rocprof-compute\nworkload, with -o "
     "DIR/"},
    {"table", 't', VALUE, CORE(table), "T",
     "dispatches, events, counters, api, markers, copies,\nallocations, scratch, samples, agents or stats"},
    {"list", 'l', FLAG, CORE(list), NULL, "show the sources, their files, and what is skipped"},
    {"report", 0, VALUE, CORE(report), "FILE", "also write a JSON report"},
    {"native", 0, FLAG, CORE(native), NULL, "keep the profiler's column names and rows"},
    {"passes", 0, VALUE, CORE(passes), "HOW", "counter passes: auto (default), join or stack"},
    {"sort", 0, VALUE, CORE(sort), "BY", "source (default) or time"},
    {"align", 0, VALUE, CORE(align), "HOW", "line up clocks: none (default), start, collectives\nor marker:NAME"},
    {"raw-text", 0, FLAG, CORE(raw_text), NULL, "do not guard text cells against spreadsheets"},
    {.kind = HEADING, .help = "Summaries"},
    {"summary", 0, OPTIONAL, CORE(summary), "OF", "sum up kernels (default), ops, ranks or counters"},
    {"by", 0, VALUE, CORE(by), "source", "one row for each name and source"},
    {"top", 0, VALUE, CORE(top), "N", "only the N largest rows"},
    {"baseline", 0, VALUE, CORE(baseline), "PATH", "compare with a profile or a saved summary CSV"},
    {"max-regression", 0, VALUE, CORE(max_regression), "PCT", "exit 3 if slower by over PCT; implies --check"},
    {.kind = HEADING, .help = "Checks"},
    {"check", 0, FLAG, CORE(check), NULL, "exit 3 on any warning; needs no -o"},
    {"allow", 0, LIST, CORE(allow), "CODES", "lower these findings to notes"},
    {"require-gpu", 0, FLAG, CORE(require_gpu), NULL, "warn if no source has GPU records"},
    {.kind = HEADING, .help = "Input"},
    {"include", 0, LIST, CORE(include), "GLOB", "read only these files; repeatable"},
    {"exclude", 0, LIST, CORE(exclude), "GLOB", "skip these files; repeatable"},
    {"sources", 0, VALUE, CORE(sources), "FILE", "a CSV of file,host,rank,offset_ns and device masks"},
    {"rank-from", 0, VALUE, CORE(rank_from), "REGEX", "the first group, in a file's name, is its rank"},
    {"salvage", 0, FLAG, CORE(salvage), NULL, "keep the whole records of a torn file"},
    {.kind = HEADING, .help = "Filters"},
    {"rank", 0, VALUE, CORE(rank), "LIST", "keep these ranks, such as 0,2-5"},
    {"host", 0, VALUE, CORE(host), "GLOB", "keep these hosts"},
    {"gpu", 0, VALUE, CORE(gpu), "LIST", "keep the work of these GPUs, or of GPU-<uuid>"},
    {"name", 0, VALUE, CORE(name), "REGEX", "keep the records with such names"},
    {"category", 0, VALUE, CORE(category), "LIST", "keep these categories, such as kernel,gpu_memcpy"},
    {"drop-category", 0, VALUE, CORE(drop_category), "LIST", "drop these, such as python_function"},
    {"min-duration", 0, VALUE, CORE(min_duration), "T", "keep what took this long, such as 10us"},
    {"step", 0, VALUE, CORE(step), "LIST", "keep these profiler steps, with their GPU work"},
    {"within", 0, VALUE, CORE(within), "REGEX", "the same for annotations and ROCTx ranges"},
    {"time", 0, VALUE, CORE(time), "FROM:TO", "keep this window from the first record: 1s:1.5s"},
    {.kind = HEADING, .help = "Running"},
    {"threads", 'j', VALUE, CORE(threads), "N", "default: the CPUs available, up to 16"},
    {"memory", 0, VALUE, CORE(memory), "SIZE", "sort in this much, then spill to $TMPDIR (256M)"},
    {"quiet", 'q', FLAG, OWN(quiet), NULL, "print only warnings and errors"},
    {"verbose", 'v', FLAG, CORE(verbose), NULL, "also name each skipped file and extra reading"},
    {"progress", 0, FLAG, OWN(progress), NULL, "show progress even without a terminal"},
    {"no-progress", 0, FLAG, OWN(no_progress), NULL, "never show progress"},
    {"help", 'h', FLAG, OWN(help), NULL, "show this help"},
    {"version", 'V', FLAG, OWN(version), NULL, "show the version"},
};

void options_help(Buf *out) {
    buf_add_text(out, "Usage: rocmerge [OPTION]... PATH...\n"
                      "Merge the per-process files of a GPU profile into one table or timeline.\n"
                      "A PATH is a file, a folder, or - for standard input.\n\n"
                      "  rocmerge out_dir/ -o combined.csv\n"
                      "  rocmerge traces/ -o merged.json.gz\n"
                      "  rocmerge out_dir/ --list\n"
                      "  rocmerge out_dir/ --check\n"
                      "  rocmerge out_dir/ --summary\n"
                      "  rocmerge out_dir/ -o artifacts/\n");
    for (const Option *option = table; option < table + COUNT_OF(table); option++) {
        size_t start = out->len;
        if (option->kind == HEADING) {
            buf_printf(out, "\n%s:\n", option->help);
            continue;
        }
        if (option->letter)
            buf_printf(out, "  -%c, ", option->letter);
        buf_printf(out, option->kind == OPTIONAL ? "%s--%s[=%s]" : "%s--%s %s", option->letter ? "" : "      ",
                   option->name, option->argument ? option->argument : "");
        for (Str rest = str_of(option->help), line; str_split(&rest, '\n', &line); start = out->len)
            buf_printf(out, "%*s%.*s\n", HELP_INDENT - (int)(out->len - start), "", STR_ARG(line));
    }
    buf_add_text(out, "\nExit status: 0 done; 1 failed, and nothing was written; 2 usage error;\n"
                      "3 done, but --check found a warning, --salvage dropped data,\nor --max-regression was exceeded. "
                      "More in rocmerge(1).\n");
}

static size_t edit_distance(Str a, Str b) {
    size_t row[32];
    for (size_t j = 0; j <= b.len; j++)
        row[j] = j;
    for (size_t i = 1; i <= a.len; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= b.len; j++) {
            size_t replaced = diagonal + (a.at[i - 1] != b.at[j - 1]), gapped = MIN(row[j], row[j - 1]) + 1;
            diagonal = row[j];
            row[j] = MIN(replaced, gapped);
        }
    }
    return row[b.len];
}

static void complain_of_unknown(const char *word, Buf *complaint) {
    Str rest = str_of(word), typed;
    str_split(&rest, '=', &typed);
    Str name = str_from(typed, MIN(typed.len, 2));
    const Option *nearest = NULL;
    size_t least = name.len / 2 + 1;
    for (const Option *option = table; option < table + COUNT_OF(table); option++) {
        size_t distance = option->name ? edit_distance(name, str_of(option->name)) : SIZE_MAX;
        if (option->name && name.len < strlen(option->name) && !strncmp(option->name, name.at, name.len))
            distance = 1;
        if (distance < least) {
            least = distance;
            nearest = option;
        }
    }
    if (nearest && !least)
        buf_printf(complaint, "--%s takes no value", nearest->name);
    else if (nearest)
        buf_printf(complaint, "unknown option '%.*s'; did you mean --%s?", STR_ARG(typed), nearest->name);
    else
        buf_printf(complaint, "unknown option '%.*s'", STR_ARG(typed));
}

static int value_of(const Option *option) {
    return option->letter ? option->letter : FIRST_LONG_ONLY + (int)(option - table);
}

static const Option *option_with(int value) {
    for (const Option *option = table; option < table + COUNT_OF(table); option++)
        if (option->name && value_of(option) == value)
            return option;
    return NULL;
}

static bool take(Options *options, const Option *option, const char *argument, Buf *complaint) {
    void *field = (char *)options + option->offset;
    const char **value = field;
    if (option->kind == FLAG) {
        *(bool *)field = true;
    } else if (!*argument) {
        buf_printf(complaint, "--%s needs %s, and was given an empty one", option->name, option->argument);
    } else if (option->kind == LIST) {
        vec_push((RmStrings *)field, argument);
    } else if (*value && strcmp(*value, argument) != 0 && option->offset != CORE(threads) &&
               option->offset != CORE(memory)) {
        buf_printf(complaint, "--%s is given twice, as '%s' and '%s'; give it once", option->name, *value, argument);
    } else {
        *value = argument;
    }
    return !complaint->len;
}

/* getopt takes any unique start of a name. A script that relied on one would break when a later option shares it. */
static const char *abbreviated(char **argv, const Option *option) {
    const char *word = argv[optind - (option->kind != FLAG && optarg == argv[optind - 1] ? 2 : 1)];
    return strncmp(word + 2, option->name, strlen(option->name)) ? word : NULL;
}

/* Whether the word after --summary was meant as its value. A PATH may have such a name, too. */
static bool is_detached_summary(const char *word) {
    for (Str rest = STR(RM_SUMMARIES), name; str_split(&rest, '|', &name);)
        if (str_is(name, word))
            return access(word, F_OK) != 0;
    return false;
}

bool options_parse(Options *options, int argc, char **argv, Buf *complaint) {
    struct option longs[COUNT_OF(table) + 1] = {0}, *next_long = longs;
    char shorts[2 * COUNT_OF(table) + 3] = "-:", *next_short = shorts + 2;
    for (const Option *option = table; option < table + COUNT_OF(table); option++) {
        if (option->name)
            *next_long++ = (struct option){option->name,
                                           option->kind == FLAG       ? no_argument
                                           : option->kind == OPTIONAL ? optional_argument
                                                                      : required_argument,
                                           NULL, value_of(option)};
        if (option->letter)
            next_short = mempcpy(next_short, (char[]){option->letter, ':'}, option->kind == FLAG ? 1 : 2);
    }
    for (int value = 0, index = -1; !complaint->len && (value = getopt_long(argc, argv, shorts, longs, &index)) != -1;
         index = -1) {
        const Option *option = option_with(value == ':' ? optopt : value);
        if (value == 1)
            vec_push(&options->core.paths, optarg);
        else if (!option && optopt && !option_with(optopt))
            buf_printf(complaint, "unknown option '-%c'", optopt);
        else if (!option)
            complain_of_unknown(argv[optind - 1], complaint);
        else if (value == ':')
            buf_printf(complaint, "--%s needs %s", option->name, option->argument);
        else if (option->kind == OPTIONAL && !optarg && optind < argc && is_detached_summary(argv[optind]))
            buf_printf(complaint, "--summary takes its value after '='; write --summary=%s", argv[optind]);
        else if (index >= 0 && abbreviated(argv, option))
            complain_of_unknown(abbreviated(argv, option), complaint);
        else
            take(options, option, optarg ? optarg : RM_DEFAULT_SUMMARY, complaint);
    }
    while (!complaint->len && optind < argc)
        vec_push(&options->core.paths, argv[optind++]);
    return !complaint->len;
}

void options_free(Options *options) {
    vec_free(&options->core.paths);
    vec_free(&options->core.allow);
    vec_free(&options->core.include);
    vec_free(&options->core.exclude);
}

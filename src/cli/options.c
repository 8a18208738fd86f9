#include "cli/options.h"

#include <getopt.h>
#include <unistd.h>

#define FIRST_LONG_ONLY 256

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
    for (const Option *option = option_table; option < option_table + option_count; option++) {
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
    return option->letter ? option->letter : FIRST_LONG_ONLY + (int)(option - option_table);
}

static const Option *option_with(int value) {
    for (const Option *option = option_table; option < option_table + option_count; option++)
        if (option->name && value_of(option) == value)
            return option;
    return NULL;
}

static void *field_of(Options *options, const Option *option) {
    return (char *)options + option->offset;
}

static bool take(Options *options, const Option *option, const char *argument, Buf *complaint) {
    void *field = field_of(options, option);
    const char **value = field;
    if (option->kind == FLAG) {
        *(bool *)field = true;
    } else if (!*argument) {
        buf_printf(complaint, "--%s needs %s, and was given an empty one", option->name, option->argument);
    } else if (option->kind == LIST) {
        vec_push((RmStrings *)field, argument);
    } else if (*value && strcmp(*value, argument) != 0 && value != &options->core.threads &&
               value != &options->core.memory) {
        buf_printf(complaint, "--%s is given twice, as '%s' and '%s'; give it once", option->name, *value, argument);
    } else {
        *value = argument;
    }
    return !complaint->len;
}

/* Returns the word if it abbreviates the option, or NULL. getopt allows that, but a later option could break it. */
static const char *abbreviated(char **argv, const Option *option) {
    const char *word = argv[optind - (option->kind != FLAG && optarg == argv[optind - 1] ? 2 : 1)];
    return strncmp(word + 2, option->name, strlen(option->name)) ? word : NULL;
}

/* Whether the word after --summary was meant as its value. A PATH may have such a name, too. */
static bool is_detached_summary(const char *word) {
    for (size_t i = 0; rm_summary_name(i); i++)
        if (!strcmp(rm_summary_name(i), word))
            return access(word, F_OK) != 0;
    return false;
}

bool options_parse(Options *options, int argc, char **argv, Buf *complaint) {
    struct option *longs = mem_new(option_count + 1, sizeof *longs), *next_long = longs;
    char *shorts = mem_new(option_count + 2, 2), *next_short = stpcpy(shorts, "-:");
    for (const Option *option = option_table; option < option_table + option_count; option++) {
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
            take(options, option, optarg ? optarg : rm_summary_name(0), complaint);
    }
    while (!complaint->len && optind < argc)
        vec_push(&options->core.paths, argv[optind++]);
    free(longs);
    free(shorts);
    return !complaint->len;
}

void options_free(Options *options) {
    vec_free(&options->core.paths);
    for (const Option *option = option_table; option < option_table + option_count; option++)
        if (option->kind == LIST)
            vec_free((RmStrings *)field_of(options, option));
}

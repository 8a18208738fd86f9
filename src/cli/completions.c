/* A program of the build, which prints a shell's completions from the table of options.
 * usage: completions bash|zsh|fish COMMAND */
#include "cli/options.h"
#include "model/findings.h"

#include <stdio.h>

static bool takes(const Option *option, const char *values) {
    return option->values && !strcmp(option->values, values);
}

/* Appends the option's values, each after a space. */
static void add_values(Buf *out, const Option *option) {
    const char *(*name_at)(size_t) = takes(option, VALUES_TABLES)      ? rm_table_name
                                     : takes(option, VALUES_FORMATS)   ? rm_format_name
                                     : takes(option, VALUES_SUMMARIES) ? rm_summary_name
                                                                       : NULL;
    if (name_at)
        for (size_t i = 0; name_at(i); i++)
            buf_printf(out, " %s", name_at(i));
    else if (takes(option, VALUES_CODES))
        for (FindingCode code = 0; code < FINDING_COUNT; code++)
            buf_printf(out, " %s", finding_kinds[code].code);
    else
        for (Str rest = str_of(option->values), word; str_split(&rest, '|', &word);)
            buf_printf(out, " %.*s", STR_ARG(word));
}

/* Appends the help as one line, for use within single quotes. `special` characters get a backslash. */
static void add_help(Buf *out, const Option *option, const char *special) {
    for (const char *c = option->help; *c; c++) {
        buf_add_text(out, strchr(special, *c) ? "\\" : "");
        if (*c == '\'')
            buf_add_text(out, "'\\''");
        else
            buf_add(out, *c == '\n' ? " " : c, 1);
    }
}

static void add_bash_case(Buf *out, const Option *option) {
    buf_add_text(out, "    ");
    if (option->letter)
        buf_printf(out, "-%c | ", option->letter);
    if (option->kind != OPTIONAL)
        buf_printf(out, "--%s | ", option->name);
    buf_printf(out, "--%s=) ", option->name);
    if (takes(option, VALUES_FILES)) {
        buf_add_text(out, "compopt -o default ");
    } else if (option->values) {
        buf_add_text(out, "words='");
        add_values(out, option);
        buf_add_text(out, option->kind == LIST ? "' listed=${word%\"${word##*,}\"} " : "' ");
    }
    buf_add_text(out, ";;\n");
}

/* The script needs nothing of the bash-completion package, which many clusters lack. */
static void write_bash(Buf *out, const char *command) {
    buf_add_text(out, "# shellcheck shell=bash\n"
                      "_rocmerge() {\n"
                      "    local word=$2 before=$3 words='' listed=''\n"
                      "    # Bash splits --table=api into three words.\n"
                      "    if [[ ${COMP_WORDS[COMP_CWORD]} == = ]]; then\n"
                      "        before+='='\n"
                      "    elif [[ $before == = ]]; then\n"
                      "        before=${COMP_WORDS[COMP_CWORD - 2]}=\n"
                      "    fi\n"
                      "    case $before in\n");
    for (const Option *option = option_table; option < option_table + option_count; option++)
        if (option->argument)
            add_bash_case(out, option);
    buf_add_text(out, "    *)\n"
                      "        [[ $word == -* ]] || compopt -o default\n"
                      "        [[ $word != -* ]] || words='");
    for (const Option *option = option_table; option < option_table + option_count; option++)
        if (option->name)
            buf_printf(out, " --%s", option->name);
    buf_printf(out,
               "'\n"
               "        ;;\n"
               "    esac\n"
               "    mapfile -t COMPREPLY < <(compgen -P \"$listed\" -W \"$words\" -- \"${word#\"$listed\"}\")\n"
               "    [[ ${COMPREPLY[*]} != *: && ${COMPREPLY[*]} != --summary ]] || compopt -o nospace\n"
               "}\n"
               "complete -F _rocmerge %s\n",
               command);
}

static void add_zsh_field(Buf *out, const char *text) {
    for (const char *c = text; *c; c++)
        buf_printf(out, "%s%c", *c == ':' ? "\\" : "", *c);
}

static void add_zsh_value(Buf *out, const Option *option) {
    buf_add_text(out, option->kind == OPTIONAL ? "::" : ":");
    add_zsh_field(out, option->argument);
    buf_add_char(out, ':');
    if (!option->values || takes(option, VALUES_FILES)) {
        buf_add_text(out, option->values ? "_files" : " ");
        return;
    }
    Buf values = {0};
    add_values(&values, option);
    buf_add_text(out, option->kind == LIST ? "_sequence compadd -" : "(");
    add_zsh_field(out, buf_text(&values));
    buf_add_text(out, option->kind == LIST ? "" : ")");
    buf_free(&values);
}

static void write_zsh(Buf *out, const char *command) {
    buf_printf(out, "#compdef %s\n_arguments -s -S \\\n", command);
    for (const Option *option = option_table; option < option_table + option_count; option++) {
        if (!option->name)
            continue;
        const char *joint = option->kind == FLAG ? "" : option->kind == OPTIONAL ? "=-" : "=";
        if (option->letter)
            buf_printf(out, "    '(-%c --%s)'{-%c%s,--%s%s}'[", option->letter, option->name, option->letter,
                       *joint ? "+" : "", option->name, joint);
        else
            buf_printf(out, "    '%s--%s%s[", option->kind == LIST ? "*" : "", option->name, joint);
        add_help(out, option, "[]\\");
        buf_add_char(out, ']');
        if (option->argument)
            add_zsh_value(out, option);
        buf_add_text(out, "' \\\n");
    }
    buf_add_text(out, "    '*:PATH:_files'\n");
}

static void write_fish(Buf *out, const char *command) {
    for (const Option *option = option_table; option < option_table + option_count; option++) {
        if (!option->name)
            continue;
        buf_printf(out, "complete -c %s -l %s", command, option->name);
        if (option->letter)
            buf_printf(out, " -s %c", option->letter);
        if (option->argument)
            buf_add_text(out, option->kind == OPTIONAL ? " -f" : takes(option, VALUES_FILES) ? " -r" : " -x");
        if (option->values && !takes(option, VALUES_FILES)) {
            buf_add_text(out, option->kind == LIST ? " -a '(__fish_complete_list , \"string join \\\\n" : " -a '");
            add_values(out, option);
            buf_add_text(out, option->kind == LIST ? "\")'" : "'");
        }
        buf_add_text(out, " -d '");
        add_help(out, option, "\\");
        buf_add_text(out, "'\n");
    }
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*write)(Buf *out, const char *command);
    } shells[] = {{"bash", write_bash}, {"zsh", write_zsh}, {"fish", write_fish}};
    Buf text = {0};
    for (size_t i = 0; argc == 3 && i < COUNT_OF(shells); i++)
        if (!strcmp(argv[1], shells[i].name))
            shells[i].write(&text, argv[2]);
    bool ok = text.len && fputs(buf_text(&text), stdout) >= 0 && !fflush(stdout);
    buf_free(&text);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}

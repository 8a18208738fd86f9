#include "cli/options.h"

#define HELP_INDENT 28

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
    for (const Option *option = option_table; option < option_table + option_count; option++) {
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

#include "cli/options.h"

#define HELP_INDENT 28
#define CORE(field) offsetof(Options, core.field)
#define OWN(field) offsetof(Options, field)

const Option option_table[] = {
    {.kind = HEADING, .help = "Output"},
    {"output", 'o', VALUE, CORE(output), "OUT", VALUES_FILES,
     "write OUT: .csv, .json or .pftrace, each also .gz\nor .zst; .parquet; .db for one rocpd database;\n"
     ".html or .md for a report; DIR/ for everything;\ndefault: CSV on standard output"},
    {"format", 'f', VALUE, CORE(format), "F", VALUES_FORMATS,
     "csv, parquet, json, perfetto, rocpd, html, md or\ntext, whatever the name says; compute: a\n"
     "rocprof-compute workload, with -o DIR/"},
    {"table", 't', VALUE, CORE(table), "T", VALUES_TABLES,
     "dispatches, events, counters, api, markers, copies,\nallocations, scratch, samples, agents or stats"},
    {"list", 'l', FLAG, CORE(list), NULL, NULL, "show the sources, their files, and what is skipped"},
    {"report", 0, VALUE, CORE(report), "FILE", VALUES_FILES, "also write a JSON report"},
    {"native", 0, FLAG, CORE(native), NULL, NULL, "keep the profiler's column names and rows"},
    {"passes", 0, VALUE, CORE(passes), "HOW", "auto|join|stack", "counter passes: auto (default), join or stack"},
    {"sort", 0, VALUE, CORE(sort), "BY", "source|time", "source (default) or time"},
    {"align", 0, VALUE, CORE(align), "HOW",
     "none|start|collectives|marker:", "line up clocks: none (default), start, collectives\nor marker:NAME"},
    {"raw-text", 0, FLAG, CORE(raw_text), NULL, NULL, "do not guard text cells against spreadsheets"},
    {.kind = HEADING, .help = "Summaries"},
    {"summary", 0, OPTIONAL, CORE(summary), "OF", VALUES_SUMMARIES,
     "sum up kernels (default), ops, ranks, counters,\napi, copies, ranges, shapes, steps, collectives,\nor causes: "
     "why a job is slow"},
    {"by", 0, VALUE, CORE(by), "source", "source|rank", "one row for each name and source; or write rank"},
    {"top", 0, VALUE, CORE(top), "N", NULL, "only the N largest rows"},
    {"baseline", 0, VALUE, CORE(baseline), "PATH", VALUES_FILES, "compare with a profile, a DIR/ or a saved summary"},
    {"max-regression", 0, VALUE, CORE(max_regression), "PCT", NULL, "exit 3 if kernels are slower by over PCT"},
    {"max-slowdown", 0, VALUE, CORE(max_slowdown), "PCT", NULL,
     "exit 3 if steps are, waiting included, and say why;\nboth imply --check"},
    {"step-name", 0, VALUE, CORE(step_name), "REGEX", NULL, "the ranges with such names are the steps"},
    {"collective", 0, LIST, CORE(collectives), "REGEX", NULL, "such kernels are collectives too; repeatable"},
    {.kind = HEADING, .help = "Checks"},
    {"check", 0, FLAG, CORE(check), NULL, NULL, "exit 3 on any warning; needs no -o"},
    {"allow", 0, LIST, CORE(allow), "CODES", VALUES_CODES, "lower these findings to notes"},
    {"require-gpu", 0, FLAG, CORE(require_gpu), NULL, NULL, "warn if no source has GPU records"},
    {.kind = HEADING, .help = "Input"},
    {"include", 0, LIST, CORE(include), "GLOB", NULL, "read only these files; repeatable"},
    {"exclude", 0, LIST, CORE(exclude), "GLOB", NULL, "skip these files; repeatable"},
    {"sources", 0, VALUE, CORE(sources), "FILE", VALUES_FILES, "a CSV of file,host,rank,offset_ns and device masks"},
    {"rank-from", 0, VALUE, CORE(rank_from), "REGEX", NULL, "the first group, in a file's name, is its rank"},
    {"salvage", 0, FLAG, CORE(salvage), NULL, NULL, "keep the whole records of a torn file"},
    {.kind = HEADING, .help = "Filters"},
    {"rank", 0, VALUE, CORE(rank), "LIST", NULL, "keep these ranks, such as 0,2-5"},
    {"host", 0, VALUE, CORE(host), "GLOB", NULL, "keep these hosts"},
    {"gpu", 0, VALUE, CORE(gpu), "LIST", NULL, "keep the work of these GPUs, or of GPU-<uuid>"},
    {"name", 0, VALUE, CORE(name), "REGEX", NULL, "keep the records with such names"},
    {"category", 0, VALUE, CORE(category), "LIST", NULL, "keep these categories, such as kernel,gpu_memcpy"},
    {"drop-category", 0, VALUE, CORE(drop_category), "LIST", NULL, "drop these, such as python_function"},
    {"min-duration", 0, VALUE, CORE(min_duration), "T", NULL, "keep what took this long, such as 10us"},
    {"step", 0, VALUE, CORE(step), "LIST", NULL, "keep these steps, with their GPU work"},
    {"within", 0, VALUE, CORE(within), "REGEX", NULL, "the same for annotations and ROCTx ranges"},
    {"time", 0, VALUE, CORE(time), "FROM:TO", NULL, "keep this window from the first record: 1s:1.5s"},
    {.kind = HEADING, .help = "Across nodes, as rocmerge-nodes does it"},
    {"share", 0, VALUE, CORE(share), "K/N", NULL, "as task K of N, from 0, merge only its sources"},
    {"carry", 0, LIST, CORE(carry), "FILE", VALUES_FILES, "take over a share's --report; repeatable"},
    {.kind = HEADING, .help = "Running"},
    {"threads", 'j', VALUE, CORE(threads), "N", NULL, "default: the CPUs available, up to 16"},
    {"memory", 0, VALUE, CORE(memory), "SIZE", NULL, "sort in this much, then spill to $TMPDIR (256M)"},
    {"quiet", 'q', FLAG, OWN(quiet), NULL, NULL, "print only warnings and errors"},
    {"verbose", 'v', FLAG, CORE(verbose), NULL, NULL, "also name each skipped file and each reading"},
    {"progress", 0, FLAG, OWN(progress), NULL, NULL, "show progress even without a terminal"},
    {"no-progress", 0, FLAG, OWN(no_progress), NULL, NULL, "never show progress"},
    {"help", 'h', FLAG, OWN(help), NULL, NULL, "show this help"},
    {"version", 'V', FLAG, OWN(version), NULL, NULL, "show the version"},
};

const size_t option_count = COUNT_OF(option_table);

void options_help(Buf *out) {
    buf_add_text(out, "Usage: rocmerge [OPTION]... PATH...\n"
                      "Merge the per-process files of a GPU profile into one table or timeline.\n"
                      "A PATH is a file, a folder, a tar or zip archive, or - for standard input.\n\n"
                      "  rocmerge out_dir/ --list               what is there\n"
                      "  rocmerge out_dir/ --check              whether it can be trusted\n"
                      "  rocmerge out_dir/ -o combined.csv      one table\n"
                      "  rocmerge traces/ -o merged.json.gz     one timeline, for Perfetto\n"
                      "  rocmerge out_dir/ --summary            which kernels take the time\n"
                      "  rocmerge out_dir/ --summary=causes     why the job is slow\n"
                      "  rocmerge after/ --baseline before/     what changed\n"
                      "  rocmerge out_dir/ -o artifacts/        all tables, summaries and reports\n");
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
                      "3 done, but --check found a warning, --salvage dropped data,\nor a --max- limit was exceeded. "
                      "More in rocmerge(1).\n");
}

/* rocprofiler-compute's files for each process and pass: dispatch_PASS_PID.csv has the dispatches,
 * kernel_symbols_PASS_PID.csv their names, and counters_PASS_PID.csv their counters. A workload may hold the same
 * counters up to three times. */
#include "formats/csv/probe.h"

/* KIND_PASS_PID in a workload, or PID_KIND before it is moved there. */
static bool parse_name(const Input *input, const char *kind, FileName *name) {
    *name = (FileName){csv_base_name(input), str_of(kind), .pid = -1, .pid_is_certain = true, .is_csv = true};
    if (parse_per_process(name->stem, kind, name))
        return true;
    return str_strip_suffix(&name->stem, kind) && str_strip_suffix(&name->stem, "_") &&
           parse_digits(name->stem, &name->pid);
}

static void skip_as_unread(Input *input, const char *what) {
    input_skip(input, what, true);
    input->learning.is_unread = true;
}

Verdict per_process_accept(Input *input, Head *head, Error *error) {
    FileName name;
    bool has_counters = layout_is_long(input->facts.layout);
    if (parse_name(input, has_counters ? "counters" : "dispatch", &name))
        input_rename(input, &name);
    else if (!has_counters)
        input_skip(input, "its dispatches have no kernel names", true);
    if (has_counters || input->facts.skipped)
        return PROBE_MINE;
    if (!input->facts.csv.symbols)
        skip_as_unread(input, "a list of dispatches without the kernel_symbols file that names them");
    return input->facts.skipped || symbols_load(input, head, error) ? PROBE_MINE : PROBE_FAILED;
}

static bool has_dispatches(const Input *input) {
    return input->facts.reader && input->facts.layout && input->facts.layout->table == TABLE_DISPATCHES;
}

/* Counters that come by id alone mean nothing without their process's dispatches. */
static void skip_orphans(const Inputs *inputs) {
    IntMap named = {0};
    FOR_EACH (input, *inputs)
        if (has_dispatches(input) && !layout_is_nameless(input->facts.layout))
            intmap_put(&named, in_folder(input, process_stem(input)), 1);
    FOR_EACH (input, *inputs) {
        FileName name;
        if (has_dispatches(input) && layout_is_nameless(input->facts.layout) &&
            !intmap_get(&named, in_folder(input, process_stem(input)))) {
            skip_as_unread(input, "a list of counters without the file of dispatches that they belong to");
            input->learning.loud = input->named || input_file_name(input).kind.len;
        } else if (input->facts.skipped && !input->facts.is_unread && parse_name(input, "kernel_symbols", &name) &&
                   intmap_get(&named, in_folder(input, name.stem))) {
            input_skip(input, "a list of kernel names, which is read with its process's dispatches", false);
            input->learning.is_clutter = true;
        }
    }
    intmap_free(&named);
}

/* The forms in which a workload has a pass's counters. */
typedef enum { NO_FORM, PER_PROCESS, RESULTS, COPY_OF_RESULTS } Form;

static Form form_of(const Input *input, const FileName *name) {
    if (input->facts.name)
        return name->pass.len && (input->facts.reader || input->facts.is_unread) ? PER_PROCESS : NO_FORM;
    if (!has_dispatches(input) || input->facts.rocmerge_wrote)
        return NO_FORM;
    return str_is(name->kind, "results")                                ? RESULTS
           : name->pass.len && str_is(name->kind, "counter_collection") ? COPY_OF_RESULTS
                                                                        : NO_FORM;
}

typedef struct {
    unsigned forms;   /* a bit for each */
    int64_t unpaired; /* the per-process files of dispatches, less those of counters */
    bool has_unread;
} Pass;

/* `analyze` prefers the per-process files too, and only they have the pids. */
static Form best_form(const Pass *pass) {
    bool lacks_some = pass->unpaired || pass->has_unread;
    unsigned whole = pass->forms & ~(lacks_some ? 1U << PER_PROCESS : 0);
    return whole ? (Form)__builtin_ctz(whole) : PER_PROCESS;
}

void skip_repeated_counters(const Inputs *inputs) {
    bool any = false;
    FOR_EACH (input, *inputs)
        any |= input->facts.csv.layout && (layout_is_long(input->facts.csv.layout) || input->facts.name);
    if (!any)
        return;
    skip_orphans(inputs);
    Names keys = {0};
    VEC(Pass) passes = {0};
    for (int skipping = 0; skipping < 2; skipping++) {
        FOR_EACH (input, *inputs) {
            FileName name = input_file_name(input);
            Form form = form_of(input, &name);
            if (!form)
                continue;
            uint64_t key = in_folder(input, name.pass.len ? name.pass : name.stem);
            uint32_t number = names_add(&keys, BYTES_OF(key));
            if (number >= passes.len)
                vec_push(&passes, (Pass){0});
            Pass *pass = &passes.at[number];
            if (!skipping) {
                pass->forms |= 1U << form;
                pass->unpaired += form != PER_PROCESS ? 0 : str_is(name.kind, "dispatch") ? 1 : -1;
                pass->has_unread |= input->facts.is_unread;
            } else if (form != best_form(pass)) {
                input_skip(input, "rocprofiler-compute wrote the same pass to other files beside it", false);
                input->learning.is_unread = false;
            }
        }
    }
    names_free(&keys);
    vec_free(&passes);
}

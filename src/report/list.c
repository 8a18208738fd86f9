#include "report/run_report.h"

#include "model/container.h"

#include <inttypes.h>

static void add_part(const Part *part, Buf *out) {
    buf_add_text(out, "  ");
    buf_add_printable(out, part->input->name);
    buf_printf(out, ": %s", part->input->facts.dialect ? part->input->facts.dialect : "empty");
    bool is_long = names_count(&part->facts.rare->counters) > 0;
    for (Table table = 0; table < TABLE_COUNT; table++) {
        if (!(part->plan.gives & TABLE_BIT(table)))
            continue;
        const TableInfo *info = &table_info[is_long ? TABLE_COUNTERS : table];
        buf_add_text(out, "; ");
        buf_add_counted(out,
                        !part->layout && table == TABLE_DISPATCHES ? part_tally(part).kernels
                                                                   : part_tally(part).records[table],
                        info->one, info->many);
        buf_printf(out, " (%s)", table_info[table].name);
    }
    uint32_t counters = names_count(&part->facts.rare->counters) + (part->layout ? part->layout->counters : 0);
    if (counters) {
        buf_add_text(out, "; ");
        buf_add_counted(out, counters, "counter", "counters");
    }
    if (part->plan.job.at) {
        buf_add_text(out, "; pass ");
        buf_add_printable(out, part->plan.pass_label);
    }
    if (part->plan.left_out)
        buf_printf(out, "; %s", part->plan.left_out);
    buf_add_char(out, '\n');
}

static void add_number(Buf *out, const char *name, int64_t value) {
    buf_printf(out, value < 0 ? "%s unknown" : "%s %" PRId64, name, value);
}

static bool is_same_clutter(const Input *a, const Input *b) {
    return a->facts.is_clutter && a->facts.skipped == b->facts.skipped &&
           str_eq(path_folder(a->name), path_folder(b->name));
}

/* Clutter of one kind in one folder gets one line. */
static void add_skipped(const Inputs *inputs, Buf *out) {
    const char *heading = "skipped:\n";
    for (size_t first = 0, end = 1; first < inputs->len; first = end++) {
        const Input *input = inputs->at[first];
        while (end < inputs->len && is_same_clutter(input, inputs->at[end]))
            end++;
        if (!input_skip_reason(input) || input_is_later_member(input))
            continue;
        buf_printf(out, "%s  ", heading);
        buf_add_printable(out, end - first > 1 ? path_folder(input->name) : input->name);
        if (end - first > 1)
            buf_printf(out, "%s/: %zu files, each", path_folder(input->name).len ? "" : ".", end - first);
        buf_printf(out, "%s %s\n", end - first > 1 ? "" : ":", input_skip_reason(input));
        heading = "";
    }
}

void list_write(const Plan *plan, Buf *out) {
    FOR_EACH (source, plan->sources) {
        if (!source->selected)
            continue;
        buf_printf(out, "source %u: ", source->id);
        add_number(out, "rank", source->who.rank);
        buf_add_text(out, ", host ");
        buf_add_printable(out, host_or_unknown(source->who.host));
        add_number(out, ", pid", source->who.pid);
        if (source->passes > 1)
            buf_printf(out, ", %u passes joined", source->passes);
        buf_add_char(out, '\n');
        FOR_EACH (part, source->parts)
            if (!input_skip_reason(part->input) || !part->facts.tables)
                add_part(part, out);
    }
    add_skipped(&plan->profile->inputs, out);
}

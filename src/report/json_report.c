#include "report/json_report.h"

#include "model/container.h"
#include "model/ids.h"
#include "model/masks.h"
#include "syntax/json_tree.h"

#define REPORT_FORMAT 1

/* The GPUs that it ran on, by their physical numbers; `devices` gets all that is known of each. */
static json_t *describe_gpus(const Source *source, json_t *devices) {
    json_t *gpus = json_array();
    Visible visible;
    source_visible(source, &visible);
    for (int id = 0; id < MOST_TALLIED_GPUS; id++) {
        VEC_EACH (part, source->parts) {
            if (!(*part)->plan.gives || !part_used_gpu(*part, id))
                continue;
            PhysicalGpu gpu = physical_gpu(*part, &visible, id);
            tree_append(gpus, json_integer(gpu.index < 0 ? id : gpu.index));
            tree_append(devices, json_pack("{si ss? so}", "gpu_id", id, "address", *gpu.address ? gpu.address : NULL,
                                           "uuid", *gpu.uuid ? json_sprintf("GPU-%s", gpu.uuid) : json_null()));
            break;
        }
    }
    return gpus;
}

static json_t *describe_source(const Source *source) {
    json_t *files = json_array(), *tables = json_object(), *devices = json_array();
    Tally tally = source_tally(source);
    const Container *listed = NULL;
    VEC_EACH (part, source->parts) {
        const Input *input = (*part)->input;
        if ((!input_skip_reason(input) || !(*part)->facts.tables) && (!listed || listed != input->facts.container))
            tree_append(files, tree_string(input->name));
        listed = input->facts.container;
    }
    for (Table table = 0; table < TABLE_COUNT; table++)
        if (tally.records[table])
            tree_set(tables, table_info[table].name, json_integer((json_int_t)tally.records[table]));
    return json_pack("{sI so sI sI so so sI sI so sb so sI}", "id", (json_int_t)source->id, "host",
                     tree_string(host_or_unknown(source->who.host)), "rank", (json_int_t)source->who.rank, "pid",
                     (json_int_t)source->who.pid, "files", files, "gpus", describe_gpus(source, devices), "records",
                     (json_int_t)tally_records(&tally), "offset_ns", (json_int_t)source->offset_ns, "tables", tables,
                     "selected", source->selected, "devices", devices, "align_error_ns",
                     (json_int_t)source->align_error_ns);
}

/* The task that read the source's own files knew it better. */
static json_t *with_carried(json_t *entry, const Source *source) {
    static const char *const keys[] = {"files", "gpus", "records", "tables", "devices"};
    const json_t *carried = source_carried(source) ? source_carried(source)->facts.carried : NULL;
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (json_object_get(carried, keys[i]))
            tree_set(entry, keys[i], json_incref(json_object_get(carried, keys[i])));
    uint64_t earlier = (uint64_t)json_integer_value(json_object_get(carried, "offset_ns"));
    tree_set(entry, "offset_ns", json_integer((int64_t)(earlier + (uint64_t)source->offset_ns)));
    return entry;
}

/* Tasks that see the same files skip the same ones. */
static void add_carried_skips(json_t *skipped, const json_t *reports) {
    Names files = {0};
    for (size_t task = 0; task < json_array_size(reports); task++) {
        const json_t *list = json_object_get(json_array_get(reports, task), "skipped");
        for (size_t i = 0; i < json_array_size(list); i++) {
            const char *file = json_string_value(json_object_get(json_array_get(list, i), "file"));
            if (file && names_add_new(&files, str_of(file)))
                tree_append(skipped, json_incref(json_array_get(list, i)));
        }
    }
    names_free(&files);
}

static json_t *describe_finding(const Findings *findings, FindingCode code) {
    json_t *sources = json_array(), *evidence = json_array();
    Buf message = {0};
    finding_message(findings, code, &message);
    VEC_EACH (source, findings->by_code[code].sources)
        tree_append(sources, json_integer((*source)->id));
    VEC_EACH (text, findings->by_code[code].evidence.list)
        tree_append(evidence, tree_string(*text));
    json_t *finding = json_pack("{ss ss so so so}", "code", finding_kinds[code].code, "level",
                                finding_is_warning(findings, code) ? "warning" : "note", "sources", sources, "message",
                                tree_string(buf_str(&message)), "evidence", evidence);
    buf_free(&message);
    return finding;
}

json_t *report_tree(const Plan *plan, const OutputFacts *output) {
    json_t *sources = json_array(), *skipped = json_array(), *findings = json_array();
    VEC_EACH (source, plan->sources)
        tree_append(sources, with_carried(describe_source(*source), *source));
    add_carried_skips(skipped, plan->profile->reports);
    VEC_EACH (input, plan->profile->inputs)
        if (input_skip_reason(*input) && !input_is_later_member(*input))
            tree_append(skipped,
                        json_pack("{so ss}", "file", tree_string((*input)->name), "reason", input_skip_reason(*input)));
    for (FindingCode code = 0; code < FINDING_COUNT; code++)
        if (finding_is_raised(&plan->findings.by_code[code]))
            tree_append(findings, describe_finding(&plan->findings, code));
    json_t *written =
        json_pack("{so ss? ss? sI sI}", "path", output->path ? tree_string(str_of(output->path)) : json_null(),
                  "format", output->format, "table", output->table, "records", (json_int_t)output->records, "columns",
                  (json_int_t)output->columns);
    if (output->files) {
        json_t *files = json_array();
        VEC_EACH (name, output->files->list)
            tree_append(files, tree_string(*name));
        tree_set(written, "files", files);
    }
    return json_pack("{si so so so so}", "format", REPORT_FORMAT, "sources", sources, "skipped", skipped, "findings",
                     findings, "output", written);
}

void report_write(const Plan *plan, const OutputFacts *output, Buf *out) {
    tree_dump(report_tree(plan, output), true, out);
    buf_add_char(out, '\n');
}

#include "report/run_report.h"

#include "checks/checks.h"
#include "model/clock.h"
#include "model/container.h"
#include "model/ids.h"
#include "model/masks.h"
#include "options/settings.h"
#include "report/about.h"
#include "syntax/json_tree.h"

#define REPORT_FORMAT 1

/* Returns the physical numbers of the GPUs that the source ran on, and adds what is known of each to `devices`. */
static json_t *describe_gpus(const Source *source, json_t *devices) {
    json_t *gpus = json_array();
    Visible visible;
    source_visible(source, &visible);
    uint64_t ids = 0;
    FOR_EACH (part, source->parts)
        ids |= part_used_gpus(part);
    for (; ids; ids &= ids - 1) {
        int id = __builtin_ctzll(ids);
        FOR_EACH (part, source->parts) {
            if (!part->plan.gives || !part_used_gpu(part, id))
                continue;
            PhysicalGpu gpu = physical_gpu(part, &visible, id);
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
    FOR_EACH (part, source->parts) {
        const Input *input = part->input;
        if ((!input_skip_reason(input) || !part->facts.tables) && (!listed || listed != input->facts.container))
            tree_append(files, tree_string(input->name));
        listed = input->facts.container;
    }
    for (Table table = 0; table < TABLE_COUNT; table++)
        if (tally.records[table])
            tree_set(tables, table_info[table].name, json_integer((json_int_t)tally.records[table]));
    return json_pack("{sI so sI sI so so sI sI so sb so sI so so}", "id", (json_int_t)source->id, "host",
                     tree_string(host_or_unknown(source->who.host)), "rank", (json_int_t)source->who.rank, "pid",
                     (json_int_t)source->who.pid, "files", files, "gpus", describe_gpus(source, devices), "records",
                     (json_int_t)tally_records(&tally), "offset_ns", (json_int_t)source->offset_ns, "tables", tables,
                     "selected", source->selected, "devices", devices, "align_error_ns",
                     (json_int_t)source->align_error_ns, "drift_ppm", json_real(source_drift_ppm(source)), "job",
                     source->job_is_unclear ? json_null() : json_integer(source->job));
}

/* Under --carry, these facts come from the report of the task that read the source's own files. */
static json_t *with_carried(json_t *entry, const Source *source) {
    static const char *const keys[] = {"files", "gpus", "records", "tables", "devices"};
    const json_t *carried = source_carried(source) ? source_carried(source)->facts.rare->carried : NULL;
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (json_object_get(carried, keys[i]))
            tree_set(entry, keys[i], json_incref(json_object_get(carried, keys[i])));
    uint64_t earlier = (uint64_t)tree_number_at(carried, "offset_ns");
    tree_set(entry, "offset_ns", json_integer((int64_t)(earlier + (uint64_t)source->offset_ns)));
    return entry;
}

/* Adds the files that the tasks of --share skipped. Several tasks may list one file, which is added once. */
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
    FOR_EACH (source, findings->by_code[code].sources)
        tree_append(sources, json_integer(source->id));
    FOR_EACH (text, findings->by_code[code].evidence.list)
        tree_append(evidence, tree_string(text));
    json_t *finding = json_pack("{ss ss so so so}", "code", finding_kinds[code].code, "level",
                                finding_is_warning(findings, code) ? "warning" : "note", "sources", sources, "message",
                                tree_string(buf_str(&message)), "evidence", evidence);
    buf_free(&message);
    return finding;
}

/* All that follows the sources. */
static json_t *report_tree(const Plan *plan, const OutputFacts *output) {
    json_t *skipped = json_array(), *findings = json_array();
    add_carried_skips(skipped, plan->profile->reports);
    FOR_EACH (input, plan->profile->inputs)
        if (input_skip_reason(input) && !input_is_later_member(input))
            tree_append(skipped, json_pack("{so so}", "file", tree_string(input->name), "reason",
                                           tree_string(str_of(input_skip_reason(input)))));
    for (FindingCode code = 0; code < FINDING_COUNT; code++)
        if (finding_is_raised(&plan->findings.by_code[code]))
            tree_append(findings, describe_finding(&plan->findings, code));
    json_t *written =
        json_pack("{so ss? ss? sI sI}", "path", output->path ? tree_string(str_of(output->path)) : json_null(),
                  "format", output->format, "table", output->table, "records", (json_int_t)output->records, "columns",
                  (json_int_t)output->columns);
    if (output->files) {
        json_t *files = json_array();
        FOR_EACH (name, output->files->list)
            tree_append(files, tree_string(name));
        tree_set(written, "files", files);
    }
    return json_pack("{so so so sO*}", "skipped", skipped, "findings", findings, "output", written, "summaries",
                     output->summaries);
}

/* What the run that merges the outputs of --share must know about a source, and cannot learn from those outputs. */
static json_t *describe_facts(const Source *source) {
    Tally work = gpu_work_in_brief(source), times = {0};
    int64_t world_size = 0, wall_minus_boot_ns = 0;
    bool registers_library = false, is_capture = true;
    FOR_EACH (part, source->parts) {
        is_capture &= part->plan.is_capture;
        if (part->plan.is_set_aside)
            continue;
        world_size =
            MAX(world_size, MAX(part->facts.rare->environment.world_size, part->input->facts.trace->world_size));
        registers_library |= part->facts.rare->environment.registers_library;
        if (!part->plan.pass && !wall_minus_boot_ns)
            wall_minus_boot_ns = part->input->facts.trace->wall_minus_boot_ns;
        if (!part->plan.pass && part->plan.gives && part_tally(part).timed)
            tally_span(&times, source_written_time(source, tally_origin(PART_TALLY(part))),
                       source_written_time(source, part_tally(part).last));
    }
    json_t *facts =
        json_pack("{so so sI sI sI sb sb sb sI sI}", "path", tree_string(source->path), "pass",
                  tree_string(source->parts.at[0]->plan.pass_label), "kernels", (json_int_t)work.kernels, "launches",
                  (json_int_t)work.launches, "operators", (json_int_t)work.operators, "event_timed",
                  work.event_timed > 0, "registers_library", registers_library, "aligned", source->aligned,
                  "world_size", (json_int_t)world_size, "wall_minus_boot_ns", (json_int_t)wall_minus_boot_ns);
    Buf model = {0};
    about_gpu_model(source, &model);
    tree_set(facts, "gpu_model", tree_string(buf_str(&model)));
    buf_free(&model);
    if (is_capture)
        tree_set(facts, "capture", json_true());
    if (times.timed) {
        tree_set(facts, "first_ns", json_integer(times.first));
        tree_set(facts, "last_ns", json_integer(times.last));
    }
    return facts;
}

/* A tree takes ten times the memory of its text, so each source's is spelled and freed in turn. */
static void add_sources(const Plan *plan, Buf *out) {
    Buf text = {0};
    size_t count = 0;
    FOR_EACH (source, plan->sources) {
        if (source->elsewhere)
            continue;
        json_t *entry = with_carried(describe_source(source), source);
        if (plan->settings->tasks)
            tree_set(entry, "facts", describe_facts(source));
        text.len = 0;
        tree_dump(entry, true, &text);
        buf_add_text(out, count++ ? "," : "");
        for (Str rest = buf_str(&text), line; str_split(&rest, '\n', &line);) {
            buf_add_text(out, "\n    ");
            buf_add_str(out, line);
        }
    }
    buf_add_text(out, count ? "\n  " : "");
    buf_free(&text);
}

void report_write(const Plan *plan, const OutputFacts *output, Buf *out) {
    json_t *rest = report_tree(plan, output);
    if (plan->settings->tasks) {
        json_t *deferred = json_array();
        FOR_EACH (error, plan->deferred.list)
            tree_append(deferred, tree_string(error));
        tree_set(rest, "deferred", deferred);
        tree_set(rest, "input", about_input(plan));
    }
    buf_printf(out, "{\n  \"format\": %d,\n  \"sources\": [", REPORT_FORMAT);
    add_sources(plan, out);
    buf_add_char(out, ']');
    size_t brace = out->len;
    tree_dump(rest, true, out);
    out->at[brace] = ',';
    buf_add_char(out, '\n');
}

#include "plan/carry.h"

#include "model/findings.h"

#include <jansson.h>

#define CODE_BIT(code) (1U << (code))
/* No task saw enough to judge these. */
#define JUDGED_LAST                                                                                                    \
    (CODE_BIT(FINDING_MISSING_RANK) | CODE_BIT(FINDING_NO_GPU_RECORDS) | CODE_BIT(FINDING_CLOCK_DOMAINS) |             \
     CODE_BIT(FINDING_SHARED_GPU) | CODE_BIT(FINDING_STRAGGLER))
/* The tasks' outputs are filtered and recast, so they would mislead these. */
#define JUDGED_FIRST                                                                                                   \
    (CODE_BIT(FINDING_LOST_KERNELS) | CODE_BIT(FINDING_EVENT_TIMED) | CODE_BIT(FINDING_BAD_TIMESTAMPS) |               \
     CODE_BIT(FINDING_ZERO_COUNTERS))

static int64_t number_at(const json_t *object, const char *key) {
    return json_integer_value(json_object_get(object, key));
}

static const char *text_of(const json_t *value) {
    return json_is_string(value) ? json_string_value(value) : "";
}

static Str text_at(const json_t *object, const char *key) {
    return str_of(text_of(json_object_get(object, key)));
}

static Tally tally_of(const json_t *entry, const json_t *facts) {
    Tally tally = {.records[TABLE_DISPATCHES] = (uint64_t)number_at(facts, "kernels"),
                   .launches = (uint64_t)number_at(facts, "launches"),
                   .operators = (uint64_t)number_at(facts, "operators"),
                   .event_timed = json_is_true(json_object_get(facts, "event_timed"))};
    if (json_object_get(facts, "first_ns"))
        tally_span(&tally, number_at(facts, "first_ns"), number_at(facts, "last_ns"));
    const json_t *gpus = json_object_get(entry, "gpus");
    for (size_t i = 0; i < json_array_size(gpus); i++)
        tally.gpus |= gpu_bit(json_integer_value(json_array_get(gpus, i)));
    return tally;
}

static void add_source(Run *run, const char *path, const json_t *entry) {
    const json_t *facts = json_object_get(entry, "facts");
    Input *input = input_new(&run->arena, path, text_at(facts, "path"), str_of(path));
    input->learning.rocmerge_wrote = input->counting.fully_read = true;
    input->learning.trace.wall_minus_boot_ns = number_at(facts, "wall_minus_boot_ns");
    Part *part = input_part(input, STR(""));
    Str host = text_at(entry, "host");
    part->learning.carried = entry;
    part->learning.recorded =
        (Identity){str_is(host, "unknown") ? STR("") : host, number_at(entry, "rank"), number_at(entry, "pid")};
    part->learning.recorded_source = number_at(entry, "id");
    part->learning.recorded_pass = text_at(facts, "pass");
    part->learning.environment.world_size = number_at(facts, "world_size");
    part->learning.environment.registers_library = json_is_true(json_object_get(facts, "registers_library"));
    part->counting.tally = tally_of(entry, facts);
    vec_push(&run->carried, input);
}

static bool has_text(const json_t *list, const char *text) {
    for (size_t i = 0; i < json_array_size(list); i++)
        if (!strcmp(text_of(json_array_get(list, i)), text))
            return true;
    return false;
}

/* An error stands if every task met it. */
static bool check_deferred(Run *run) {
    const json_t *reports = run->plan.carried, *errors = json_object_get(json_array_get(reports, 0), "deferred");
    for (size_t i = 0; i < json_array_size(errors); i++) {
        const char *error = text_of(json_array_get(errors, i));
        bool stands = true;
        for (size_t task = 1; stands && task < json_array_size(reports); task++)
            stands = has_text(json_object_get(json_array_get(reports, task), "deferred"), error);
        if (stands)
            return fail(&run->error, "%s", error);
    }
    return true;
}

bool carry_read(Run *run) {
    VEC_EACH (path, run->options->carry) {
        json_error_t error;
        json_t *report = json_load_file(*path, 0, &error);
        if (!report)
            return fail(&run->error, "%s: %s; --carry takes the --report of a run with --share", *path, error.text);
        run->plan.carried = run->plan.carried ? run->plan.carried : json_array();
        if (json_array_append_new(run->plan.carried, report))
            mem_exhausted();
        if (!json_is_array(json_object_get(report, "deferred")))
            return fail(&run->error, "%s: it is not the --report of a run with --share", *path);
        const json_t *sources = json_object_get(report, "sources");
        for (size_t i = 0; i < json_array_size(sources); i++)
            add_source(run, *path, json_array_get(sources, i));
    }
    return check_deferred(run);
}

void carry_adopt(Source *source) {
    const Part *carried = source_carried(source);
    if (!carried)
        return;
    source->path = carried->file;
    source->aligned |= json_is_true(json_object_get(json_object_get(carried->facts.carried, "facts"), "aligned"));
    VEC_EACH (part, source->parts)
        (*part)->planning.pass_label = carried->facts.recorded_pass;
}

/* `sources` maps the report's own Source_IDs to 1 + this run's. */
static void add_finding(Plan *plan, const json_t *finding, const IntMap *sources) {
    FindingCode code = 0;
    while (code < FINDING_COUNT && !str_is(text_at(finding, "code"), finding_kinds[code].code))
        code++;
    if (code == FINDING_COUNT || (JUDGED_LAST & CODE_BIT(code)))
        return;
    const json_t *evidence = json_object_get(finding, "evidence"), *ids = json_object_get(finding, "sources");
    for (size_t i = 0; i < json_array_size(evidence); i++)
        findings_add(&plan->findings, code, NULL, "%s", text_of(json_array_get(evidence, i)));
    for (size_t i = 0; i < json_array_size(ids); i++) {
        uint64_t found = intmap_get(sources, (uint64_t)json_integer_value(json_array_get(ids, i)));
        if (found)
            vec_push(&plan->findings.by_code[code].sources, plan->sources.at[found - 1]);
    }
}

void carry_findings(Run *run) {
    Plan *plan = &run->plan;
    bool all_carried = plan->carried != NULL;
    VEC_EACH (source, plan->sources)
        all_carried &= source_carried(*source) != NULL;
    for (FindingCode code = 0; all_carried && code < FINDING_COUNT; code++) {
        if (JUDGED_FIRST & CODE_BIT(code)) {
            vec_free(&plan->findings.by_code[code].sources);
            names_free(&plan->findings.by_code[code].evidence);
        }
    }
    for (size_t task = 0, next = 0; task < json_array_size(plan->carried); task++) {
        const json_t *report = json_array_get(plan->carried, task), *findings = json_object_get(report, "findings");
        IntMap sources = {0};
        for (size_t end = next + json_array_size(json_object_get(report, "sources")); next < end; next++) {
            const Part *part = run->carried.at[next]->parts.at[0];
            intmap_put(&sources, (uint64_t)part->facts.recorded_source, 1 + part->plan.source->id);
        }
        for (size_t i = 0; i < json_array_size(findings); i++)
            add_finding(plan, json_array_get(findings, i), &sources);
        intmap_free(&sources);
    }
    findings_settle(&plan->findings);
}

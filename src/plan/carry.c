/* --carry: the reports of the tasks that wrote the inputs. Each source in them gains a part without records, which
 * holds what its task knew of all its files. So a source that left no record in its task's output is still there, and
 * the checks that compare sources see what a single run would. */
#include "plan/planner.h"
#include "syntax/json_tree.h"

#include <jansson.h>

#define CODE_BIT(code) (1U << (code))
/* These findings compare sources, so no single task could judge them. */
#define JUDGED_LAST                                                                                                    \
    (CODE_BIT(FINDING_MISSING_RANK) | CODE_BIT(FINDING_NO_GPU_RECORDS) | CODE_BIT(FINDING_CLOCK_DOMAINS) |             \
     CODE_BIT(FINDING_SHARED_GPU) | CODE_BIT(FINDING_STRAGGLER) | CODE_BIT(FINDING_MULTIPLE_RUNS) |                    \
     CODE_BIT(FINDING_SEVERAL_JOBS))
/* These findings need the original records, so only the tasks' verdicts count. */
#define JUDGED_FIRST                                                                                                   \
    (CODE_BIT(FINDING_LOST_KERNELS) | CODE_BIT(FINDING_EVENT_TIMED) | CODE_BIT(FINDING_BAD_TIMESTAMPS) |               \
     CODE_BIT(FINDING_GRAPH_CAPTURE) | CODE_BIT(FINDING_ZERO_COUNTERS))

void carry_adopt(Source *source) {
    const Part *carried = source_carried(source);
    if (!carried)
        return;
    source->path = carried->file;
    source->aligned |= json_is_true(json_object_get(json_object_get(carried->facts.rare->carried, "facts"), "aligned"));
    FOR_EACH (part, source->parts)
        part->planning.pass_label = carried->facts.rare->recorded_pass;
}

/* `sources` maps the report's own Source_IDs to 1 + this run's. */
static void add_finding(Plan *plan, const json_t *finding, const IntMap *sources) {
    FindingCode code = 0;
    while (code < FINDING_COUNT && !str_is(tree_text_at(finding, "code"), finding_kinds[code].code))
        code++;
    if (code == FINDING_COUNT || (JUDGED_LAST & CODE_BIT(code)))
        return;
    const json_t *evidence = json_object_get(finding, "evidence"), *ids = json_object_get(finding, "sources");
    for (size_t i = 0; i < json_array_size(evidence); i++)
        findings_add(&plan->findings, code, NULL, "%s", tree_text(json_array_get(evidence, i)));
    for (size_t i = 0; i < json_array_size(ids); i++) {
        uint64_t found = intmap_get(sources, (uint64_t)json_integer_value(json_array_get(ids, i)));
        if (found)
            vec_push(&plan->findings.by_code[code].sources, plan->sources.at[found - 1]);
    }
}

void carry_findings(Plan *plan) {
    bool all_carried = plan->profile->reports != NULL;
    FOR_EACH (source, plan->sources)
        all_carried &= source_carried(source) != NULL;
    for (FindingCode code = 0; all_carried && code < FINDING_COUNT; code++) {
        if (JUDGED_FIRST & CODE_BIT(code)) {
            vec_free(&plan->findings.by_code[code].sources);
            names_free(&plan->findings.by_code[code].evidence);
        }
    }
    for (size_t task = 0, next = 0; task < json_array_size(plan->profile->reports); task++) {
        const json_t *report = json_array_get(plan->profile->reports, task),
                     *findings = json_object_get(report, "findings");
        IntMap sources = {0};
        for (size_t end = next + json_array_size(json_object_get(report, "sources")); next < end; next++) {
            const Part *part = plan->profile->carried.at[next]->parts.at[0];
            intmap_put(&sources, (uint64_t)part->facts.rare->recorded_source, 1 + part->plan.source->id);
        }
        for (size_t i = 0; i < json_array_size(findings); i++)
            add_finding(plan, json_array_get(findings, i), &sources);
        intmap_free(&sources);
    }
    findings_settle(&plan->findings);
}

/* Reads the reports that --carry names. plan/carry.h says what becomes of them. */
#include "discover/discover.h"
#include "syntax/json_tree.h"

static Tally tally_of(const json_t *entry, const json_t *facts) {
    Tally tally = {.records[TABLE_DISPATCHES] = (uint64_t)tree_number_at(facts, "kernels"),
                   .launches = (uint64_t)tree_number_at(facts, "launches"),
                   .operators = (uint64_t)tree_number_at(facts, "operators"),
                   .event_timed = json_is_true(json_object_get(facts, "event_timed"))};
    if (json_object_get(facts, "first_ns"))
        tally_span(&tally, tree_number_at(facts, "first_ns"), tree_number_at(facts, "last_ns"));
    const json_t *gpus = json_object_get(entry, "gpus");
    for (size_t i = 0; i < json_array_size(gpus); i++)
        tally.gpus |= gpu_bit(json_integer_value(json_array_get(gpus, i)));
    return tally;
}

static void add_source(Profile *profile, const char *path, const json_t *entry) {
    const json_t *facts = json_object_get(entry, "facts");
    Input *input = input_new(&profile->arena, path, tree_text_at(facts, "path"), str_of(path));
    input->learning.rocmerge_wrote = input->counting.fully_read = true;
    trace_learning(input)->wall_minus_boot_ns = tree_number_at(facts, "wall_minus_boot_ns");
    Part *part = input_part(input, STR(""));
    Str host = tree_text_at(entry, "host");
    part_learning(part)->carried = entry;
    part->learning.recorded = (Identity){str_is(host, "unknown") ? STR("") : host, tree_number_at(entry, "rank"),
                                         tree_number_at(entry, "pid")};
    part_learning(part)->recorded_source = tree_number_at(entry, "id");
    part->learning.marked_capture = json_is_true(json_object_get(facts, "capture"));
    part_learning(part)->recorded_pass = tree_text_at(facts, "pass");
    part_learning(part)->environment.world_size = tree_number_at(facts, "world_size");
    part_learning(part)->environment.registers_library = json_is_true(json_object_get(facts, "registers_library"));
    *tally_counting(part) = tally_of(entry, facts);
    vec_push(&profile->carried, input);
}

static bool has_text(const json_t *list, const char *text) {
    for (size_t i = 0; i < json_array_size(list); i++)
        if (!strcmp(tree_text(json_array_get(list, i)), text))
            return true;
    return false;
}

/* An error that a task deferred is real only if every task met it. */
static bool check_deferred(const json_t *reports, Error *failure) {
    const json_t *errors = json_object_get(json_array_get(reports, 0), "deferred");
    for (size_t i = 0; i < json_array_size(errors); i++) {
        const char *error = tree_text(json_array_get(errors, i));
        bool stands = true;
        for (size_t task = 1; stands && task < json_array_size(reports); task++)
            stands = has_text(json_object_get(json_array_get(reports, task), "deferred"), error);
        if (stands)
            return fail(failure, "%s", error);
    }
    return true;
}

bool carry_read(Run *run, Profile *profile) {
    FOR_EACH (path, run->options->carry) {
        json_error_t error;
        json_t *report = json_load_file(path, 0, &error);
        if (!report)
            return fail(&run->error, "%s: %s; --carry takes the --report of a run with --share", path, error.text);
        profile->reports = profile->reports ? profile->reports : json_array();
        if (json_array_append_new(profile->reports, report))
            mem_exhausted();
        if (!json_is_array(json_object_get(report, "deferred")))
            return fail(&run->error, "%s: it is not the --report of a run with --share", path);
        const json_t *sources = json_object_get(report, "sources");
        for (size_t i = 0; i < json_array_size(sources); i++)
            add_source(profile, path, json_array_get(sources, i));
    }
    return check_deferred(profile->reports, &run->error);
}

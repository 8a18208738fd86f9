/* A baseline that is an output folder. Its summaries stand for it where they can, and else its records do. */
#include "commands/baseline.h"
#include "discover/discover.h"
#include "model/file_names.h"
#include "syntax/json_tree.h"

static void add_option(Buf *out, const char *option, const char *value) {
    if (value)
        buf_printf(out, "%s%s %s", out->len ? " " : "", option, value);
}

/* The options that chose the records. */
static json_t *filters_of(const RmOptions *options) {
    Buf text = {0};
    filters_spell(options, &text);
    json_t *value = tree_string(buf_str(&text));
    buf_free(&text);
    return value;
}

/* The options that said what the records mean. */
static json_t *meanings_of(const RmOptions *options) {
    Buf text = {0};
    add_option(&text, "--step-name", options->step_name);
    FOR_EACH (pattern, options->collectives)
        add_option(&text, "--collective", pattern);
    json_t *value = tree_string(buf_str(&text));
    buf_free(&text);
    return value;
}

json_t *saved_folder_facts(const Settings *settings, const Summaries *summaries) {
    json_t *ahead = json_object();
    for (SummaryKind kind = 0; kind < SUMMARY_COUNT; kind++) {
        json_t *of_rows = json_array();
        bool has_any = false;
        VEC_EACH (row, summaries->sheets[kind].rows) {
            tree_append(of_rows, json_integer((json_int_t)MIN(row->cost.ahead, INT64_MAX)));
            has_any |= row->cost.ahead > 0;
        }
        if (has_any)
            tree_set(ahead, summary_kinds[kind]->name, of_rows);
        else
            json_decref(of_rows);
    }
    return json_pack("{so so sb so}", "filters", filters_of(settings->options), "meanings",
                     meanings_of(settings->options), "collected_counters", summaries->is_serialised,
                     "launched_ahead_ns", ahead);
}

/* The report of the output folder that holds all the input, or NULL. An archive may have folders around it. */
static const Input *find_report(const Profile *profile) {
    const Input *report = NULL;
    FOR_EACH (input, profile->inputs)
        if (input_is_report(input) && !input->named && !input->facts.is_clutter &&
            (!report || path_folder(input->name).len < path_folder(report->name).len))
            report = input;
    Str folder = report ? str_head(report->name, report->name.len - path_base(report->name).len) : STR("");
    FOR_EACH (input, profile->inputs)
        if (!input->facts.skipped && file_name_parse(input->name).is_data &&
            !str_eq(str_head(input->name, MIN(folder.len, input->name.len)), folder))
            return NULL;
    return report;
}

typedef struct {
    Merge *merge;
    const Input *report;
    Names listed;
    const json_t *facts; /* NULL in a folder that has only summary.csv */
} SavedFolder;

static const Input *find_file(const SavedFolder *self, Str name) {
    FOR_EACH (input, self->merge->profile.inputs)
        if (str_eq(file_base(input->name), file_base(name)) && input->location.size &&
            str_eq(path_folder(input->name), path_folder(self->report->name)))
            return input;
    return NULL;
}

/* Reads the summary, if the folder has it in the form that is needed. Its sheet has a title then. */
static bool read_summary(const SavedFolder *self, SummaryKind kind, EarlierRun *earlier) {
    char room[TABLE_NAME_CHARS];
    Run *run = &self->merge->run;
    Sheet *sheet = &earlier->summaries.sheets[kind];
    Str name = artifact_of_summary(kind, room);
    const Input *own = self->facts ? find_file(self, name) : NULL,
                *file = own ? own : find_file(self, STR(ARTIFACT_SUMMARY));
    if (self->facts && names_find(&self->listed, name) == NOT_FOUND && !summary_kinds[kind]->takes_dispatches) {
        sheet->title = summary_kinds[kind]->title; /* it had no rows */
        return true;
    }
    if (!file || !saved_header_suits(saved_header_of(file->location), kind, &run->settings))
        return true;
    if (!saved_sheet_read(file->location, kind, sheet, &run->error))
        return false;
    earlier->maybe_cut |= own ? 0 : SUMMARY_BIT(kind);
    const json_t *ahead = json_object_get(json_object_get(self->facts, "launched_ahead_ns"), summary_kinds[kind]->name);
    bool fits = own && json_array_size(ahead) == sheet->rows.len;
    earlier->knows_ahead &= !ahead || fits;
    VEC_EACH (row, sheet->rows)
        row->cost.ahead = fits ? MAX(json_integer_value(json_array_get(ahead, row_index)), 0) : 0;
    return true;
}

static bool fact_is(const SavedFolder *self, const char *key, json_t *value) {
    bool same = str_is(tree_text_at(self->facts, key), tree_text(value));
    json_decref(value);
    return same;
}

static FolderUse read_folder(const SavedFolder *self, const json_t *report, EarlierRun *earlier) {
    Run *run = &self->merge->run;
    const Settings *settings = &run->settings;
    bool has_records = find_file(self, STR(ARTIFACT_TIMELINE)) != NULL,
         is_alike =
             fact_is(self, "filters", filters_of(run->options)) && fact_is(self, "meanings", meanings_of(run->options));
    Str filters = tree_text_at(self->facts, "filters"), meanings = tree_text_at(self->facts, "meanings");
    if (self->facts && !is_alike && !filters.len && has_records)
        return FOLDER_NEEDS_RECORDS;
    if (self->facts && !is_alike)
        run_say(run, RM_WARNING, "the folder was written with other filters than this run's: %s%s%s%s", filters.at,
                filters.len && meanings.len ? " " : "", meanings.at, filters.len || meanings.len ? "" : "none");
    earlier->knows_ahead = self->facts != NULL;
    earlier->summaries.is_serialised = json_is_true(json_object_get(self->facts, "collected_counters"));
    for (SummaryKind kind = 0; kind < SUMMARY_COUNT; kind++) {
        if (!(settings->summaries & SUMMARY_BIT(kind)))
            continue;
        if (!read_summary(self, kind, earlier))
            return FOLDER_FAILED;
        if (!earlier->summaries.sheets[kind].title && (settings_need_of_baseline(settings) & SUMMARY_BIT(kind)))
            return FOLDER_NEEDS_RECORDS;
    }
    /* Only its records tell an older folder's steps, and which kernels were launched ahead. They cannot be filtered a
     * second time. */
    if (!self->facts && has_records && is_alike && !earlier->summaries.sheets[SUMMARY_COUNTERS].title)
        return FOLDER_PREFERS_RECORDS;
    const json_t *sources = json_object_get(report, "sources");
    for (size_t i = 0; i < json_array_size(sources); i++) {
        const json_t *source = json_array_get(sources, i);
        if (!json_is_false(json_object_get(source, "selected")))
            sources_add(&earlier->sources, tree_number_at(source, "rank"), tree_number_at(source, "id"));
    }
    return FOLDER_IS_READ;
}

FolderUse saved_folder_read(Merge *merge, EarlierRun *earlier) {
    SavedFolder self = {merge, find_report(&merge->profile), .facts = NULL};
    json_t *report = self.report ? artifacts_read_report(self.report->location, &self.listed) : NULL;
    self.facts = json_object_get(report, "summaries");
    FolderUse use = names_count(&self.listed) ? read_folder(&self, report, earlier) : NOT_A_FOLDER;
    json_decref(report);
    names_free(&self.listed);
    return use;
}

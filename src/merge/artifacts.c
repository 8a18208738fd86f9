#include "merge/artifacts.h"

#include "merge/deliver.h"
#include "merge/filter.h"
#include "merge/summarise.h"
#include "merge/writers.h"

#include <dirent.h>
#include <jansson.h>
#include <stdio.h>
#include <sys/stat.h>

#define TIMELINE "trace.json.gz"
#define REPORT "report.json"
#define TABLE_NAME_CHARS 32

static const struct {
    const char *name;
    Format format;
} summaries_files[] = {{"summary.csv", FORMAT_CSV}, {"report.html", FORMAT_HTML}, {"report.md", FORMAT_MARKDOWN}};

static Str table_file(Table table, char name[TABLE_NAME_CHARS]) {
    snprintf(name, TABLE_NAME_CHARS, "%s.csv", table_info[table].name);
    return str_of(name);
}

static bool is_artifact(Str name) {
    char room[TABLE_NAME_CHARS];
    bool found = str_is(name, TIMELINE) || str_is(name, REPORT);
    for (size_t i = 0; i < COUNT_OF(summaries_files); i++)
        found |= str_is(name, summaries_files[i].name);
    for (Table table = 0; table < TABLE_COUNT; table++)
        found |= table != TABLE_EVENTS && str_eq(name, table_file(table, room));
    return found;
}

static bool same_file(const char *one, const char *other) {
    struct stat a, b;
    return !stat(one, &a) && !stat(other, &b) && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

/* By what each name leads to, since a link in the folder would have the file behind it replaced. */
void artifacts_mark_targets(Run *run) {
    if (run->settings.format != FORMAT_FOLDER)
        return;
    Folder folder = {.path = str_of(run->settings.output)};
    DIR *entries = opendir(folder.path.at);
    for (const struct dirent *entry = NULL; entries && (entry = readdir(entries));) {
        const char *path = folder_join(&folder, folder.path, str_of(entry->d_name));
        struct stat status;
        if (!is_artifact(str_of(entry->d_name)) || stat(path, &status))
            continue;
        VEC_EACH (input, run->inputs)
            (*input)->is_target |=
                (*input)->location.size == (uint64_t)status.st_size && same_file((*input)->location.path, path);
    }
    if (entries)
        closedir(entries);
    folder_close(&folder);
}

bool artifacts_are_in(const Run *run, const char *path) {
    return same_file(run->settings.output, path);
}

/* The files that the report at this path lists, if it is an output folder's. */
static void read_list(const char *path, Names *names) {
    json_t *report = output_is_stream(path) ? NULL : json_load_file(path, 0, NULL);
    const json_t *files = json_object_get(json_object_get(report, "output"), "files");
    for (size_t i = 0; i < json_array_size(files); i++) {
        const char *name = json_string_value(json_array_get(files, i));
        if (name && is_artifact(str_of(name)))
            names_add(names, str_of(name));
    }
    json_decref(report);
}

/* The table that the run writes or sums up, if the folder has it; else the timeline, if it has that. */
static Str best_file(const Run *run, const Names *listed, char name[TABLE_NAME_CHARS]) {
    const Settings *settings = &run->settings;
    bool wants_table = settings->summaries ? settings->summaries == SUMMARY_BIT(SUMMARY_COUNTERS)
                                           : settings->format == FORMAT_CSV || settings->format == FORMAT_COMPUTE;
    bool needs_ranges = criteria_use_windows(&settings->criteria) || settings->align != ALIGN_NONE;
    Str table = table_file(settings->table == TABLE_COUNT ? TABLE_DISPATCHES : settings->table, name);
    bool takes_table = wants_table && !needs_ranges && names_find(listed, table) != NOT_FOUND;
    return takes_table || names_find(listed, STR(TIMELINE)) == NOT_FOUND ? table : STR(TIMELINE);
}

static void skip_repeats_beside(Run *run, size_t report) {
    char name[TABLE_NAME_CHARS];
    Names listed = {0};
    Str folder = path_folder(run->inputs.at[report]->name);
    read_list(run->inputs.at[report]->location.path, &listed);
    Str best = best_file(run, &listed, name);
    for (size_t i = 0; names_count(&listed) && i < run->inputs.len; i++) {
        Input *input = run->inputs.at[i];
        Str base = path_base(input->name);
        bool is_timed = !str_is(base, "agents.csv") && !str_is(base, "stats.csv");
        if (!input->named && !input->skipped && str_eq(path_folder(input->name), folder) && is_timed &&
            names_find(&listed, base) != NOT_FOUND && !str_eq(base, best))
            input_skip(input, "another file of this output folder serves this run better", false);
    }
    names_free(&listed);
}

void artifacts_skip_repeats(Run *run) {
    VEC_EACH (input, run->inputs)
        if (str_is(path_base((*input)->name), REPORT) && !(*input)->location.spill)
            skip_repeats_beside(run, input_index);
}

static FolderFile *add_file(Artifacts *artifacts, Run *run, Str name) {
    artifacts->folder.path = str_of(run->settings.output);
    return folder_add(&artifacts->folder, name, &run->error);
}

/* That one file would have no records is no failure. */
static bool add_records(Artifacts *artifacts, Run *run, Str name, Goal goal, Table table) {
    OutputFacts facts = {0};
    FolderFile *file = aim_plan(run, goal, table) ? add_file(artifacts, run, name) : NULL;
    bool ok = file && write_records(run, goal == GOAL_TABLE ? FORMAT_CSV : FORMAT_JSON, file->path, goal != GOAL_TABLE,
                                    &file->output, &facts);
    if (!file || (!ok && !run->found_nothing))
        return false;
    if (!ok || !facts.records)
        folder_drop_last(&artifacts->folder);
    run->error.kind = ERROR_NONE;
    run->found_nothing = false;
    return true;
}

static TableSet tables_with_records(const Run *run) {
    TableSet tables = 0;
    VEC_EACH (part, run->plan.parts)
        tables |=
            (*part)->tables | (*part)->tally.event_tables | (part_counter_hash(*part) ? TABLE_BIT(TABLE_COUNTERS) : 0);
    /* The profiler's stats are of all records. */
    return tables & ~TABLE_BIT(TABLE_EVENTS) & ~(run->settings.criteria.first_option ? TABLE_BIT(TABLE_STATS) : 0);
}

bool artifacts_write_records(Artifacts *artifacts, Run *run) {
    char name[TABLE_NAME_CHARS];
    if (!add_records(artifacts, run, STR(TIMELINE), GOAL_TIMELINE, TABLE_COUNT))
        return false;
    TableSet tables = tables_with_records(run);
    for (Table table = 0; table < TABLE_COUNT; table++)
        if ((tables & TABLE_BIT(table)) && !add_records(artifacts, run, table_file(table, name), GOAL_TABLE, table))
            return false;
    return true;
}

static bool add_text(Artifacts *artifacts, Run *run, const char *name, Buf *text) {
    FolderFile *file = add_file(artifacts, run, str_of(name));
    bool ok = file && write_text(run, text, file->path, false, &file->output);
    buf_free(text);
    return ok;
}

bool artifacts_write_reports(Artifacts *artifacts, Run *run, const Summaries *summaries, OutputFacts *facts) {
    Buf text = {0};
    for (size_t i = 0; i < COUNT_OF(summaries_files); i++) {
        summaries_write(run, summaries, summaries_files[i].format, &text, &(OutputFacts){0});
        if (!add_text(artifacts, run, summaries_files[i].name, &text))
            return false;
    }
    VEC_EACH (file, artifacts->folder.files)
        names_add(&artifacts->written, (*file)->name);
    names_add(&artifacts->written, STR(REPORT));
    facts->files = &artifacts->written;
    VEC_EACH (source, run->plan.sources) {
        Tally tally = source_tally(*source);
        const Part *carried = source_carried(*source);
        if ((*source)->selected)
            facts->records += carried ? (uint64_t)json_integer_value(json_object_get(carried->carried, "records"))
                                      : tally_records(&tally);
    }
    report_write(&run->plan, facts, &text);
    return add_text(artifacts, run, REPORT, &text);
}

/* Only what the earlier report lists is known to be rocmerge's. */
static bool remove_stale(Folder *folder, Error *error) {
    Names listed = {0};
    bool ok = true;
    read_list(folder_join(folder, folder->path, STR(REPORT)), &listed);
    VEC_EACH (name, listed.list)
        ok = ok && (folder_has(folder, *name) || folder_remove(folder, *name, error));
    names_free(&listed);
    return ok;
}

bool artifacts_publish(Artifacts *artifacts, Error *error) {
    bool ok = !artifacts->folder.files.len || remove_stale(&artifacts->folder, error);
    VEC_EACH (file, artifacts->folder.files)
        ok = ok && output_publish(&(*file)->output, error);
    return ok;
}

void artifacts_close(Artifacts *artifacts) {
    folder_close(&artifacts->folder);
    names_free(&artifacts->written);
}

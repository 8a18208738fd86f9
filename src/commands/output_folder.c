#include "commands/output_folder.h"

#include "commands/summarise.h"
#include "commands/writers.h"
#include "discover/output_folder_files.h"
#include "pipeline/deliver.h"

#include <jansson.h>

static const struct {
    const char *name;
    Format format;
} summaries_files[] = {
    {ARTIFACT_SUMMARY, FORMAT_CSV}, {ARTIFACT_HTML, FORMAT_HTML}, {ARTIFACT_MARKDOWN, FORMAT_MARKDOWN}};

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
        tables |= (*part)->facts.tables | (*part)->totals.tally.event_tables |
                  (part_counter_hash(*part) ? TABLE_BIT(TABLE_COUNTERS) : 0);
    /* The profiler's stats are of all records. */
    return tables & ~TABLE_BIT(TABLE_EVENTS) & ~(run->settings.criteria.first_option ? TABLE_BIT(TABLE_STATS) : 0);
}

bool artifacts_write_records(Artifacts *artifacts, Run *run) {
    char name[TABLE_NAME_CHARS];
    if (!add_records(artifacts, run, STR(ARTIFACT_TIMELINE), GOAL_TIMELINE, TABLE_COUNT))
        return false;
    TableSet tables = tables_with_records(run);
    for (Table table = 0; table < TABLE_COUNT; table++)
        if ((tables & TABLE_BIT(table)) &&
            !add_records(artifacts, run, artifact_of_table(table, name), GOAL_TABLE, table))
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
    names_add(&artifacts->written, STR(ARTIFACT_REPORT));
    facts->files = &artifacts->written;
    VEC_EACH (source, run->plan.sources) {
        Tally tally = source_tally(*source);
        const Part *carried = source_carried(*source);
        if ((*source)->selected)
            facts->records += carried ? (uint64_t)json_integer_value(json_object_get(carried->facts.carried, "records"))
                                      : tally_records(&tally);
    }
    report_write(&run->plan, facts, &text);
    return add_text(artifacts, run, ARTIFACT_REPORT, &text);
}

/* Only what the earlier report lists is known to be rocmerge's. */
static bool remove_stale(Folder *folder, Error *error) {
    Names listed = {0};
    bool ok = true;
    artifacts_read_list(folder_join(folder, folder->path, STR(ARTIFACT_REPORT)), &listed);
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

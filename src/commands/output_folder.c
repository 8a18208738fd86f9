/* -o DIR/: every table, the timeline, the summary and the reports. */
#include "commands/baseline.h"
#include "commands/commands.h"
#include "commands/summarise.h"
#include "discover/discover.h"
#include "report/run_report.h"

#include <jansson.h>

static FolderFile *add_file(Artifacts *artifacts, Merge *merge, Str name) {
    artifacts->folder.path = str_of(merge->run.settings.output);
    return folder_add(&artifacts->folder, name, &merge->run.error);
}

static bool add_destination(Artifacts *artifacts, Merge *merge, Str name, const Selection *selection, Destination *to) {
    FolderFile *file = add_file(artifacts, merge, name);
    Compression compression = strip_compression(&name);
    if (file)
        *to = (Destination){selection,          .format = format_with_suffix(name), .output = &file->output,
                            .path = file->path, .compression = compression,         .is_optional = true};
    return file != NULL;
}

static bool add_text(Artifacts *artifacts, Merge *merge, const char *name, Buf *text) {
    FolderFile *file = add_file(artifacts, merge, str_of(name));
    bool ok = file && output_fill(&file->output, file->path, COMPRESSION_NONE, buf_str(text), &merge->run.error);
    buf_free(text);
    return ok;
}

/* These are whole under --top, and without a baseline's columns, so that the folder can be the next baseline. */
static bool add_summaries(Artifacts *artifacts, Merge *merge, const Summaries *summaries) {
    char name[TABLE_NAME_CHARS];
    bool ok = true;
    for (SummaryKind kind = 0; ok && kind < SUMMARY_COUNT; kind++) {
        Sheet whole = {.columns = summaries->sheets[kind].columns};
        Buf text = {0};
        FOR_EACH (row, summaries->sheets[kind].rows)
            vec_push(&whole.rows, (SheetRow){.cells = row.cells});
        if (whole.rows.len) {
            format_with_suffix(artifact_of_summary(kind, name))->write_sheet(&whole, &merge->run.settings, &text);
            ok = add_text(artifacts, merge, name, &text);
        }
        vec_free(&whole.rows);
    }
    artifacts->summaries = saved_folder_facts(&merge->run.settings, summaries);
    return ok;
}

bool artifacts_write_records(Artifacts *artifacts, Merge *merge, Summaries *summaries) {
    char name[TABLE_NAME_CHARS];
    Destination files[1 + TABLE_COUNT];
    size_t count = 0;
    bool ok = add_destination(artifacts, merge, STR(ARTIFACT_TIMELINE), &merge->plan.main, &files[count++]);
    for (Table table = 0; ok && table < TABLE_COUNT; table++)
        if (table != TABLE_EVENTS)
            ok = add_destination(artifacts, merge, artifact_of_table(table, merge->run.settings.table_format, name),
                                 &merge->plan.tables[table], &files[count++]);
    ok = ok && summarise(merge, summaries, files, count);
    while (ok && count--)
        if (!files[count].records)
            folder_drop(&artifacts->folder, count);
    return ok && add_summaries(artifacts, merge, summaries);
}

bool artifacts_write_reports(Artifacts *artifacts, Merge *merge, const Summaries *summaries, OutputFacts *facts) {
    static const char *const names[] = {ARTIFACT_SUMMARY, ARTIFACT_HTML, ARTIFACT_MARKDOWN};
    Buf text = {0};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        summaries_write(merge, summaries, format_with_suffix(str_of(names[i])), &text, &(OutputFacts){0});
        if (!add_text(artifacts, merge, names[i], &text))
            return false;
    }
    FOR_EACH (file, artifacts->folder.files)
        names_add(&artifacts->written, file->name);
    names_add(&artifacts->written, STR(ARTIFACT_REPORT));
    facts->files = &artifacts->written;
    facts->summaries = artifacts->summaries;
    FOR_EACH (source, merge->plan.sources) {
        Tally tally = source_tally(source);
        const Part *carried = source_carried(source);
        if (source->selected)
            facts->records +=
                carried ? (uint64_t)json_integer_value(json_object_get(carried->facts.rare->carried, "records"))
                        : tally_records(&tally);
    }
    report_write(&merge->plan, facts, &text);
    return add_text(artifacts, merge, ARTIFACT_REPORT, &text);
}

/* Only the files that the earlier report lists are known to be ours to remove. */
static bool remove_stale(Folder *folder, Error *error) {
    Names listed = {0};
    bool ok = true;
    Location report;
    if (location_at(NULL, folder_join(folder, folder->path, STR(ARTIFACT_REPORT)), &report))
        json_decref(artifacts_read_report(report, &listed));
    FOR_EACH (name, listed.list)
        ok = ok && (folder_has(folder, name) || folder_remove(folder, name, error));
    names_free(&listed);
    return ok;
}

bool artifacts_publish(Artifacts *artifacts, Error *error) {
    bool ok = !artifacts->folder.files.len || remove_stale(&artifacts->folder, error);
    FOR_EACH (file, artifacts->folder.files)
        ok = ok && output_publish(&file->output, error);
    return ok;
}

void artifacts_close(Artifacts *artifacts) {
    folder_close(&artifacts->folder);
    names_free(&artifacts->written);
    json_decref(artifacts->summaries);
}

/* The files of an output folder, and how a later run treats them. */
#include "discover/discover.h"
#include "io/folder.h"
#include "model/file_names.h"

#include <dirent.h>
#include <jansson.h>
#include <stdio.h>
#include <sys/stat.h>

Str artifact_of_table(Table table, const OutputFormat *format, char name[TABLE_NAME_CHARS]) {
    snprintf(name, TABLE_NAME_CHARS, "%s%s", table_info[table].name, format->suffix);
    return str_of(name);
}

Str artifact_of_summary(SummaryKind kind, char name[TABLE_NAME_CHARS]) {
    snprintf(name, TABLE_NAME_CHARS, "summary-%s.csv", summary_kinds[kind]->name);
    return str_of(name);
}

static bool is_kind_of_summary(Str name) {
    char room[TABLE_NAME_CHARS];
    bool found = false;
    for (SummaryKind kind = 0; str_starts(name, "summary-") && kind < SUMMARY_COUNT; kind++)
        found |= str_eq(name, artifact_of_summary(kind, room));
    return found;
}

static bool is_artifact(Str name) {
    char room[TABLE_NAME_CHARS];
    static const char *const others[] = {ARTIFACT_TIMELINE, ARTIFACT_SUMMARY, ARTIFACT_HTML, ARTIFACT_MARKDOWN,
                                         ARTIFACT_REPORT};
    bool found = is_kind_of_summary(name);
    for (size_t i = 0; i < COUNT_OF(others); i++)
        found |= str_is(name, others[i]);
    const OutputFormat *format = format_with_suffix(name);
    for (Table table = 0; format && format->kind == OUTPUT_TABLE && table < TABLE_COUNT; table++)
        found |= table != TABLE_EVENTS && str_eq(name, artifact_of_table(table, format, room));
    return found;
}

static bool same_file(const char *one, const char *other) {
    struct stat a, b;
    return !stat(one, &a) && !stat(other, &b) && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

/* Compares inodes, not names: through a link in the folder, the run would replace the file behind it. */
static void mark_targets(Run *run, Profile *profile) {
    Folder folder = {.path = str_of(run->settings.output)};
    DIR *entries = opendir(folder.path.at);
    for (const struct dirent *entry = NULL; entries && (entry = readdir(entries));) {
        const char *path = folder_join(&folder, folder.path, str_of(entry->d_name));
        struct stat status;
        if (!is_artifact(str_of(entry->d_name)) || stat(path, &status))
            continue;
        FOR_EACH (input, profile->inputs)
            input->is_target |=
                input->location.size == (uint64_t)status.st_size && same_file(input->location.path, path);
    }
    if (entries)
        closedir(entries);
    folder_close(&folder);
}

static size_t read_for_jansson(void *to, size_t room, void *stream) {
    Buf text = {0};
    /* From UTF-16, the last character may go 3 bytes past what was asked for. */
    size_t length = stream_read(stream, &text, room - 3, &(Error){0}) ? text.len : SIZE_MAX;
    memcpy(to, buf_str(&text).at, text.len);
    buf_free(&text);
    return length;
}

json_t *artifacts_read_report(Location location, Names *names) {
    Stream stream;
    stream_init(&stream, location);
    json_t *report = json_load_callback(read_for_jansson, &stream, 0, NULL);
    stream_close(&stream);
    const json_t *files = json_object_get(json_object_get(report, "output"), "files");
    for (size_t i = 0; i < json_array_size(files); i++) {
        const char *name = json_string_value(json_array_get(files, i));
        if (name && is_artifact(str_of(name)))
            names_add(names, str_of(name));
    }
    return report;
}

bool input_is_report(const Input *input) {
    /* It has a size only if it is a regular file, or a member that was unpacked. */
    return str_starts(path_base(input->name), ARTIFACT_REPORT) && str_is(file_base(input->name), ARTIFACT_REPORT) &&
           input->location.size && !input->location.is_piped;
}

static void mark_beside(Profile *profile, const Input *report) {
    char dispatches[TABLE_NAME_CHARS], counters[TABLE_NAME_CHARS];
    Names listed = {0};
    Input *long_table = NULL;
    bool has_wide_table = false;
    json_decref(artifacts_read_report(report->location, &listed));
    for (size_t i = 0; names_count(&listed) && i < profile->inputs.len; i++) {
        Input *input = profile->inputs.at[i];
        Str base = path_base(input->name);
        /* Someone may have compressed the folder's files since. */
        while (names_find(&listed, base) == NOT_FOUND && strip_compression(&base)) {
        }
        if (input->facts.skipped || !str_eq(path_folder(input->name), path_folder(report->name)) ||
            names_find(&listed, base) == NOT_FOUND)
            continue;
        input->is_artifact = true;
        if (str_is(base, ARTIFACT_SUMMARY) && !input->named)
            input_skip(input, SAVED_SUMMARY, false);
        has_wide_table |= str_eq(base, artifact_of_table(TABLE_DISPATCHES, output_formats, dispatches));
        long_table = str_eq(base, artifact_of_table(TABLE_COUNTERS, output_formats, counters)) ? input : long_table;
    }
    if (has_wide_table && long_table)
        input_skip(long_table, "it repeats the dispatches that rocmerge wrote beside it", false);
    names_free(&listed);
}

void artifacts_mark_inputs(Run *run, Profile *profile) {
    if (run->settings.format->kind == OUTPUT_FOLDER)
        mark_targets(run, profile);
    FOR_EACH (input, profile->inputs)
        if (input_is_report(input))
            mark_beside(profile, input);
    /* Several of these have the columns of a profiler's stats. */
    FOR_EACH (input, profile->inputs)
        if (!input->named && !input->facts.skipped && is_kind_of_summary(file_base(input->name)))
            input_skip(input, SAVED_SUMMARY, false);
}

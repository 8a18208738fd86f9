#include "read/reader.h"

#include "model/container.h"
#include "read/file_names.h"
#include "read/perfetto_reader.h"

#include <inttypes.h>
#include <stdio.h>

static const Reader *const readers[] = {&rocpd_reader, &v3_json_reader, &perfetto_reader, &chrome_reader, &csv_reader};

bool head_grow(Head *head) {
    size_t before = head->text.len;
    /* It doubles, but goes only a little past the longest record. */
    size_t room = before < MAX_RECORD_BYTES ? MAX_RECORD_BYTES - before : 0;
    if (!head->stream.ended)
        stream_read(&head->stream, &head->text, MAX(MIN(before, room), room ? 2048 : 1 << 20), &head->error);
    return head->text.len > before;
}

Str head_text(const Head *head) {
    Str text = buf_str(&head->text);
    while (str_strip_prefix(&text, "\xef\xbb\xbf")) {
    }
    return text;
}

void input_error(const Input *input, uint64_t offset, const char *what, bool salvageable, Error *error) {
    char line[INT_CHARS] = "";
    if (input_has_lines(input))
        snprintf(line, sizeof line, ":%" PRIu64, line_at(input->location, offset));
    error_set(error, ERROR_FAILED, "%s%s: %s%s", input->location.path, line, what,
              salvageable ? "; profile again, or use --salvage to keep the whole records" : "");
}

bool input_unreadable(Input *input, const Head *head, const char *what, Error *error) {
    if (!head->salvage) {
        error_set(error, ERROR_FAILED, "%s:1: %s; leave it out with --exclude or --salvage", input->location.path,
                  what);
        return false;
    }
    incident_note(&input->dropped_above, 0, what);
    input_skip(input, "unreadable", false);
    return true;
}

bool reader_probe(Input *input, Head *head, Error *error) {
    FileName name = file_name_parse(input->name);
    bool expected = name.is_data || input->named;
    head_grow(head);
    input->seekable = !head->stream.inflater && head->stream.encoding == ENCODING_BYTES;
    for (size_t i = 0; i < COUNT_OF(readers) && head->error.kind != ERROR_FAILED; i++) {
        input->reader = readers[i];
        Verdict verdict = readers[i]->probe(input, head, error);
        /* What a probe makes of a head that could not be read is not to be trusted. */
        if (verdict != PROBE_OTHER && head->error.kind == ERROR_FAILED) {
            *error = head->error;
            return false;
        }
        if (verdict != PROBE_OTHER)
            return verdict == PROBE_MINE;
    }
    input_skip(input, "not profile data", name.may_be_profile);
    if (head->error.kind == ERROR_FAILED && expected) {
        *error = head->error;
        return false;
    }
    if (head->error.kind == ERROR_FAILED)
        input_skip(input, "cannot be read", true);
    else if (head->error.kind == ERROR_DAMAGED && expected)
        return input_unreadable(input, head, head->error.text, error);
    else if (head->stream.ended && !str_trim(head_text(head)).len)
        input_skip(input, "empty", false), input->empty = expected;
    else if (name.is_profile)
        return input_unreadable(input, head, "it is named like a profile, but does not start like one", error);
    return true;
}

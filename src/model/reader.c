#include "model/reader.h"

#include "model/container.h"

#include <inttypes.h>
#include <stdio.h>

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

void cursor_free(Cursor *cursor) {
    if (cursor->state)
        cursor->free_state(cursor->state);
    cursor->state = NULL;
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
    incident_note(&input_learning(input)->dropped_above, 0, what);
    input_skip(input, "unreadable", false);
    return true;
}

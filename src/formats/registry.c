#include "formats/registry.h"

#include "formats/perfetto/reader.h"
#include "model/file_names.h"

static const Reader *const readers[] = {&rocpd_reader, &v3_json_reader, &perfetto_reader, &chrome_reader, &csv_reader};

bool reader_probe(Input *input, Head *head, Error *error) {
    FileName name = file_name_parse(input->name);
    bool expected = name.is_data || input->named;
    head_grow(head);
    input->learning.seekable = !head->stream.inflater && head->stream.encoding == ENCODING_BYTES;
    for (size_t i = 0; i < COUNT_OF(readers) && head->error.kind != ERROR_FAILED; i++) {
        input->learning.reader = readers[i];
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
        input_skip(input, "empty", false), input->learning.empty = expected;
    else if (name.is_profile)
        return input_unreadable(input, head, "it is named like a profile, but does not start like one", error);
    return true;
}

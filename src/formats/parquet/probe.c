/* Parquet is an export. Among the inputs it is only recognised, so that the user learns why it is skipped. */
#include "formats/parquet/metadata.h"
#include "formats/registry.h"

static Verdict probe(Input *input, Head *head, Error *error) {
    (void)error;
    Str name = file_base(input->name);
    /* The first byte of a page's header, or of the footer, follows the magic. */
    if (!str_strip_suffix(&name, ".parquet") && !str_starts(buf_str(&head->text), PARQUET_MAGIC "\x15"))
        return PROBE_OTHER;
    input_skip(input, "Parquet, which rocmerge writes but does not read; give it the profile, or a .csv", false);
    return PROBE_MINE;
}

const Reader parquet_reader = {.probe = probe};

/* Every format. The rest of rocmerge knows them only through these two lists. */
#include "formats/registry.h"

#include "report/page.h"

/* The first whose probe accepts a file reads it, so those with the surest signs come first. */
const Reader *const input_formats[] = {
    &rocpd_reader, &rocprof_json_reader, &perfetto_reader, &chrome_reader, &csv_reader, &workload_reader, NULL,
};

const OutputFormat output_formats[] = {
    {"csv", ".csv", OUTPUT_TABLE, csv_writer_new, csv_write_summary},
    {"json", ".json", OUTPUT_TIMELINE, chrome_writer_new, NULL},
    {"perfetto", ".pftrace", OUTPUT_TIMELINE, perfetto_writer_new, NULL},
    {"html", ".html", OUTPUT_PAGE, NULL, page_write_html},
    {"md", ".md", OUTPUT_BRIEF, NULL, page_write_markdown},
    {"text", ".txt", OUTPUT_TEXT, NULL, page_write_text},
    {"compute", NULL, OUTPUT_WORKLOAD, NULL, NULL},
    {0},
};

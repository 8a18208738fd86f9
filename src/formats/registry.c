/* Every format. The rest of rocmerge knows them only through these two lists. */
#include "formats/registry.h"

#include "report/page.h"

/* The first whose probe accepts a file reads it, so the formats that are told most surely come first. */
const Reader *const input_formats[] = {
    &parquet_reader, &rocpd_reader,    &rpd_reader, &rocprof_json_reader, &perfetto_reader, &chrome_reader,
    &csv_reader,     &workload_reader, NULL,
};

const OutputFormat output_formats[] = {
    {"csv", ".csv", OUTPUT_TABLE, .new_writer = csv_writer_new, .write_sheet = csv_write_sheet,
     .division = &csv_division},
    {"parquet", ".parquet", OUTPUT_TABLE, .is_export = true, parquet_writer_new, parquet_write_sheet},
    {"json", ".json", OUTPUT_TIMELINE, .new_writer = chrome_writer_new, .division = &chrome_division},
    {"perfetto", ".pftrace", OUTPUT_TIMELINE, .new_writer = perfetto_writer_new},
    {"rocpd", ".db", OUTPUT_DATABASE, .new_writer = rocpd_writer_new},
    {"html", ".html", OUTPUT_PAGE, .write_page = page_write_html},
    {"md", ".md", OUTPUT_BRIEF, .write_page = page_write_markdown},
    {"text", ".txt", OUTPUT_TEXT, .write_page = page_write_text},
    {"compute", NULL, .kind = OUTPUT_WORKLOAD},
    {0},
};

#include "commands/writers.h"

#include "formats/chrome/writer.h"
#include "formats/csv/stats_writer.h"
#include "formats/csv/writer.h"
#include "formats/perfetto/writer.h"
#include "pipeline/deliver.h"

static Consumer *new_writer(const Run *run, void *format) {
    const RmOptions *options = run->options;
    if (*(Format *)format != FORMAT_CSV)
        return *(Format *)format == FORMAT_PERFETTO ? perfetto_writer_new(&run->plan) : chrome_writer_new(&run->plan);
    if (run->plan.table == TABLE_STATS && !options->native)
        return stats_writer_new(run);
    return csv_writer_new(&run->plan, (CsvOptions){.native = options->native,
                                                   .guard = !options->raw_text,
                                                   .with_pass = run->settings.passes == PASSES_STACK});
}

bool write_records(Run *run, Format format, const char *path, bool gzip, Output *output, OutputFacts *facts) {
    bool ok = deliver(run, &(Delivery){path, gzip, new_writer, &format}, output, facts);
    facts->table = format == FORMAT_CSV ? table_info[run->plan.table].name : NULL;
    return ok;
}

bool write_text(Run *run, Buf *text, const char *path, bool gzip, Output *output) {
    bool ok = output_fill(output, path, gzip, buf_str(text), &run->error);
    buf_free(text);
    return ok;
}

/* The copies of each direction, under the name that the profiler gave it. */
#include "summaries/durations.h"

static const Column columns[] = {
    EACH_STATS_COLUMN("Direction"),
    COLUMN("Bytes", TYPE_COUNT, "Bytes"),
    COLUMN("GBps", TYPE_NUMBER, "GB/s"),
};

typedef struct {
    Durations durations;
    Wide sized, bytes; /* how many copies have a size, and its sum */
    Wide timed_bytes;  /* of those whose timestamps were not lost */
} Direction;

/* As a table of copies, PyTorch and rocprofv3's Perfetto traces name it. */
static bool find_bytes(const Record *record, Arena *arena, int64_t *bytes) {
    if (record->row && record->row->table == TABLE_COPIES)
        return parse_digits(record_arg(record, "Bytes", arena), bytes);
    return parse_digits(record_arg(record, "bytes", arena), bytes) ||
           parse_digits(record_arg(record, "copy_bytes", arena), bytes);
}

static bool take(Summariser *base, const Record *record) {
    if (UNLIKELY(record_is_stats(record)))
        return durations_take_stats(base, record, TABLE_COPIES, NULL);
    if (record->kind != RECORD_COPY || !record->is_slice || record->dropped)
        return true;
    Direction *direction =
        summariser_group(base, record->part->plan.source, labels_add_record(&base->context->labels, record));
    int64_t bytes = 0;
    durations_add(&direction->durations, record_duration(record));
    if (find_bytes(record, base->context->scratch, &bytes)) {
        direction->sized++;
        direction->bytes += bytes;
        direction->timed_bytes += record_duration(record) ? bytes : 0;
    }
    return true;
}

static void pool_group(Summariser *base, SummaryGroup *group, Wire *wire) {
    Direction *direction = (Direction *)group;
    durations_pool(base, group, wire);
    WIRE_SUM(wire, direction->sized);
    WIRE_SUM(wire, direction->bytes);
    WIRE_SUM(wire, direction->timed_bytes);
}

static void add_rows(Summariser *base, SummaryGroup *group, Sheet *sheet) {
    const Direction *direction = (const Direction *)group;
    bool knows_bytes = direction->sized == group->cost.calls;
    (void)base;
    durations_add_row(&direction->durations, sheet);
    sheet_put_integer(sheet, direction->bytes, knows_bytes);
    if (knows_bytes && group->cost.total)
        sheet_put_printf(sheet, "%.6g", (double)direction->timed_bytes / (double)group->cost.total);
    if (!knows_bytes)
        names_add(&sheet->notes, STR("Bytes and GB/s are empty unless every copy has a recorded size. rocprofv3 "
                                     "records sizes with --output-format rocpd or json, and not in CSV."));
}

static bool finish(Summariser *base, Sheet *sheet, Summaries *summaries) {
    (void)base;
    (void)summaries;
    if (!sheet->rows.len)
        sheet->lacks = "the input has no copies; record them with rocprofv3 --memory-copy-trace, or with "
                       "ProfilerActivity.CUDA in PyTorch";
    return true;
}

const SummaryDefinition copies_summary = {"copies",
                                          "Copies",
                                          columns,
                                          COUNT_OF(columns),
                                          .cost_column = "TotalDurationNs",
                                          .total_name = "time in copies",
                                          .is_gated = true,
                                          .takes_stats = true,
                                          .only_kinds = KIND_BIT(RECORD_COPY),
                                          .size = sizeof(Summariser),
                                          .group_size = sizeof(Direction),
                                          .take = take,
                                          .pool_group = pool_group,
                                          .add_rows = add_rows,
                                          .finish = finish};

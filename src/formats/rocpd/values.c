/* The rows of rocpd_pmc_event. A value belongs to whatever has its event: a dispatch, which makes it a counter, or a
 * sample or a region, which makes it a point of a metric over time. */
#include "formats/rocpd/rocpd.h"

#include <math.h>
#include <stdio.h>

/* Indexes the first row of each of these events; of all events, if `wanted` is NULL. */
static void index_events(DbProbe *probe, sqlite3_stmt *rows, const IntSet *wanted, RowIndex *index) {
    for (int64_t before = -1; database_step(&probe->database, rows);) {
        int64_t event = value_or(read_value(rows, 1), -1);
        if (event != before && (!wanted || intset_has(wanted, event)))
            row_index_add(index, event, sqlite3_column_int64(rows, 0));
        before = event;
    }
    sqlite3_finalize(rows);
    row_index_sort(index);
}

static void index_table(DbProbe *probe, const RocpdProcess *process, RocpdQuery query, const IntSet *wanted,
                        RowIndex *index) {
    const char *table = rocpd_places[query].table,
               *owner = query == ROCPD_INSTANTS ? "(SELECT pid FROM \"rocpd_track$\" WHERE id = r.track_id)" : "+pid";
    if (probe_has_rows(probe, table))
        index_events(probe,
                     probe_prepare(probe, "SELECT id, event_id FROM \"%s$\" r WHERE %d OR %s = %lld ORDER BY id", table,
                                   !process->shares_tables, owner, (long long)process->id),
                     wanted, index);
}

static RowRange find_metrics(DbProbe *probe, RocpdProcess *process, const IntSet *strays, IntSet *shown) {
    RowRange range = {0};
    index_table(probe, process, ROCPD_INSTANTS, strays, &process->samples);
    index_table(probe, process, ROCPD_REGIONS, strays, &process->regions);
    if (!process->samples.len && !process->regions.len)
        return range;
    sqlite3_stmt *rows = rocpd_select(probe, process, ROCPD_METRICS, "r.id, r.event_id", "ASC");
    for (int64_t row = 0; database_step(&probe->database, rows);) {
        int64_t event = value_or(read_value(rows, 1), -1);
        if (!row_index_find(&process->samples, event, &row) && !row_index_find(&process->regions, event, &row))
            continue;
        row_range_add(&range, sqlite3_column_int64(rows, 0));
        intset_add(shown, event);
    }
    sqlite3_finalize(rows);
    return range;
}

RocpdValues rocpd_find_values(DbProbe *probe, RocpdProcess *process, IntSet *shown) {
    RocpdValues values = {0};
    if (!probe_has_rows(probe, "rocpd_pmc_event"))
        return values;
    index_table(probe, process, ROCPD_KERNELS, NULL, &process->dispatches);
    /* A plain counter run has millions of values, and nothing but dispatches that they could belong to. */
    if (!process->shares_tables && process->dispatches.len && !probe_has_rows(probe, "rocpd_sample") &&
        probe_count_rows(probe, "rocpd_event") == probe_count_rows(probe, "rocpd_kernel_dispatch")) {
        values.counters =
            (RowRange){probe_ask(probe, rocpd_select(probe, process, ROCPD_COUNTERS, "r.id", "ASC")),
                       probe_ask(probe, rocpd_select(probe, process, ROCPD_COUNTERS, "r.id", "DESC")), UINT64_MAX};
        return values;
    }
    IntSet strays = {0};
    sqlite3_stmt *rows = rocpd_select(probe, process, ROCPD_COUNTERS, "r.id, r.event_id", "ASC");
    for (int64_t row = 0; database_step(&probe->database, rows);) {
        int64_t event = value_or(read_value(rows, 1), -1);
        if (row_index_find(&process->dispatches, event, &row))
            row_range_add(&values.counters, sqlite3_column_int64(rows, 0));
        else
            intset_add(&strays, event);
    }
    sqlite3_finalize(rows);
    process->has_stray_counts = strays.count > 0;
    if (strays.count)
        values.metrics = find_metrics(probe, process, &strays, shown);
    intmap_free(&strays);
    return values;
}

static uint64_t count_unshown_samples(DbProbe *probe, const IntSet *shown) {
    const RocpdPlace *place = &rocpd_places[ROCPD_INSTANTS];
    sqlite3_stmt *rows = probe_prepare(
        probe,
        "SELECT r.event_id FROM \"%s$\" r LEFT JOIN \"rocpd_event$\" e ON e.id = r.event_id %s WHERE (%s) IS NOT 1",
        place->table, place->joins, place->condition);
    uint64_t count = 0;
    while (database_step(&probe->database, rows))
        count += !intset_has(shown, value_or(read_value(rows, 0), -1));
    sqlite3_finalize(rows);
    return count;
}

/* rocprof-sys writes each frame of a sampled stack both as a region and as a sample. */
void rocpd_note_unread_samples(DbProbe *probe, IntSet *shown) {
    uint64_t count = probe_has_rows(probe, "rocpd_sample") ? count_unshown_samples(probe, shown) : 0;
    if (count && probe_has_rows(probe, "rocpd_region")) {
        sqlite3_stmt *rows = probe_prepare(probe, "SELECT event_id FROM \"rocpd_region$\" WHERE event_id >= 0");
        while (database_step(&probe->database, rows))
            intset_add(shown, sqlite3_column_int64(rows, 0));
        sqlite3_finalize(rows);
        count = count_unshown_samples(probe, shown);
    }
    container_note_unread(probe->input->facts.container, count, STR("rocpd_sample"));
}

/* A statement that is on the time and the track's name of an event's nth value; NULL if the event is of no sample or
 * region of this process. Where an event has several samples, they pair with its values in order. */
static sqlite3_stmt *find_moment(Connection *connection, int64_t event, int64_t nth) {
    static const char sample[] = "SELECT s.timestamp, t.name_id FROM \"rocpd_sample$\" s LEFT JOIN \"rocpd_track$\" t "
                                 "ON t.id = s.track_id WHERE s.id = ?1 AND s.event_id = ?2",
                      region[] = "SELECT start, NULL FROM \"rocpd_region$\" WHERE id = ?1";
    const RocpdProcess *process = (const RocpdProcess *)connection->member->process;
    sqlite3_stmt *moment = NULL;
    int64_t row = 0;
    if (row_index_find(&process->samples, event, &row)) {
        moment = connection_bind(connection, READ_SAMPLE, sample, row + MIN(nth, INT64_MAX - row), event);
        if (database_step(&connection->database, moment))
            return moment;
        moment = connection_bind(connection, READ_SAMPLE, sample, row, event);
    } else if (row_index_find(&process->regions, event, &row)) {
        moment = connection_bind(connection, READ_REGION, region, row, 0);
    }
    return database_step(&connection->database, moment) ? moment : NULL;
}

/* A track's name tells threads, engines and often GPUs apart, in brackets. The rest comes from the metric's own. */
static void add_metric_name(Buf *name, Str track, const Value *metric) {
    buf_add_str(name, track);
    if (!str_contains(track, value_str(metric[0]).at)) {
        buf_add_text(name, track.len ? ": " : "");
        buf_add_str(name, value_str(metric[0]));
    }
    if (metric[1].form == VALUE_INT && !str_contains(track, "["))
        buf_printf(name, " (GPU %lld)", (long long)metric[1].number);
}

static const char *add_metric(DbBlock *block, sqlite3_stmt *values, sqlite3_stmt *moment) {
    Connection *connection = block->connection;
    int type = sqlite3_column_type(values, 3);
    double value = sqlite3_column_double(values, 3);
    if (type != SQLITE_FLOAT && type != SQLITE_INTEGER)
        return type == SQLITE_NULL ? NULL : "has a counter value that is not a number";
    const Value *found = rocpd_look_up(connection, IN_STRINGS, read_value(moment, 1));
    Str track = found ? value_str(*found) : STR("");
    if (!(found = rocpd_look_up(connection, IN_METRICS, read_value(values, 2))))
        return "has a counter that the database does not list";
    Buf *name = &block->batch->scratch;
    name->len = 0;
    add_metric_name(name, track, found);
    char text[32];
    snprintf(text, sizeof text, "%.15g", value);
    if (isfinite(value) && strtod(text, NULL) != value)
        snprintf(text, sizeof text, "%.17g", value);
    return v3_add_metric(block->batch, (uint64_t)block->id, buf_str(name), read_value(moment, 0), str_of(text));
}

void rocpd_decode_metrics(DbBlock *block, sqlite3_stmt *values) {
    int64_t before = -1, nth = 0;
    for (bool more = true; more && db_next(block, values);) {
        int64_t event = value_or(read_value(values, 1), -1);
        nth = event == before ? nth + 1 : 0;
        before = event;
        sqlite3_stmt *moment = find_moment(block->connection, event, nth);
        more = db_go_on(block, moment ? add_metric(block, values, moment) : NULL);
    }
}

#include "drive.h"

#include "folder.h"
#include "formats/perfetto/protobuf.h"
#include "fuzz.h"
#include "syntax/json_scan.h"

#include <csv.h>
#include <unistd.h>

#define JOB(...) (&(const RmOptions){__VA_ARGS__})
#define CSV .output = "out.csv"
#define JSON .output = "out.json"
#define PERFETTO .output = "out.pftrace"

static const RmOptions *const jobs[] = {
    JOB(CSV),
    JOB(JSON),
    JOB(PERFETTO),
    JOB(CSV, .table = "events"),
    JOB(CSV, .native = true),
    JOB(CSV, .table = "counters"),
    JOB(CSV, .table = "api", .raw_text = true),
    JOB(CSV, .table = "stats"),
    JOB(CSV, .table = "agents"),
    JOB(CSV, .table = "markers"),
    JOB(CSV, .table = "copies"),
    JOB(CSV, .sort = "time", .memory = "1K"),
    JOB(CSV, .passes = "stack"),
    JOB(CSV, .passes = "join", .check = true, .require_gpu = true),
    JOB(CSV, .gpu = "0-2", .name = "m", .min_duration = "100ns"),
    JOB(CSV, .align = "start", .time = "1us:1s"),
    JOB(JSON, .align = "collectives", .check = true),
    JOB(JSON, .align = "marker:forward", .drop_category = "cpu_op"),
    JOB(JSON, .step = "1-2"),
    JOB(JSON, .within = "a", .min_duration = "1us"),
    JOB(PERFETTO, .time = "1us:", .gpu = "0-1"),
    JOB(CSV, .summary = "kernels", .by = "source"),
    JOB(CSV, .summary = "ops"),
    JOB(CSV, .summary = "ranks"),
    JOB(CSV, .summary = "counters"),
    JOB(CSV, .summary = "causes", .by = "source"),
    JOB(CSV, .summary = "steps", .step_name = "a"),
    JOB(CSV, .summary = "collectives", .memory = "1K"),
    JOB(.output = "out.txt", .summary = "ops", .step = "1", .memory = "1K"),
    JOB(.output = "out.md", .summary = "kernels", .baseline = "in", .max_regression = "5"),
    JOB(.output = "out.html", .summary = "counters"),
    JOB(.output = "out", .format = "compute"),
    JOB(.output = "out/"),
    JOB(.output = "out.html", .baseline = "in"),
    JOB(.output = "out.db"),
    JOB(.output = "out.parquet", .table = "events"),
    JOB(.output = "out.parquet"),
    JOB(CSV, .summary = "api"),
    JOB(CSV, .summary = "copies"),
    JOB(CSV, .summary = "ranges"),
    JOB(CSV, .summary = "shapes"),
};

typedef struct {
    size_t cells, width;
} Shape;

static void count_cell(void *text, size_t length, void *shape) {
    (void)text, (void)length;
    ((Shape *)shape)->cells++;
}

static void end_row(int terminator, void *context) {
    (void)terminator;
    Shape *shape = context;
    require(!shape->width || shape->cells == shape->width);
    *shape = (Shape){.width = shape->cells};
}

static void require_table(Str text) {
    struct csv_parser parser;
    Shape shape = {0};
    require(!csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI));
    require(csv_parse(&parser, text.at, text.len, count_cell, end_row, &shape) == text.len);
    require(!csv_fini(&parser, count_cell, end_row, &shape) && shape.width);
    csv_free(&parser);
}

/* The document is two levels deeper than its events. */
static void require_json(Buf *text) {
    JsonScan scan = {.at = buf_text(text), .copy = mem_resize(NULL, text->len + PADDING)};
    JsonStatus status = json_scan_portable(&scan);
    require(status == JSON_TOO_DEEP || (status == JSON_OK && json_skip_space(scan.at) == text->at + text->len));
    free(scan.copy);
    vec_free(&scan.members);
}

static bool is_done(RmStatus status) {
    return status == RM_DONE || status == RM_DONE_IN_DOUBT;
}

/* A run gives a well-formed output, or else an error and no file. */
static RmStatus run(RmOptions options, const char *path, Buf *output) {
    options.paths = (RmStrings){&path, 1, 1};
    options.threads = "1";
    RmReport report = rm_run(&options);
    RmStatus status = report.status;
    bool says_why = false;
    VEC_EACH (message, report.messages) {
        says_why |= message->level == RM_ERROR;
        if (getenv("ROCMERGE_FUZZ_VERBOSE"))
            fprintf(stderr, "%s -> %s: %s\n", path, options.output, message->text);
    }
    rm_report_free(&report);
    require(is_done(status) ? !says_why : says_why);
    require(folder_read(options.output, output) == is_done(status));
    if (is_done(status) && strstr(options.output, ".csv"))
        require_table(buf_str(output));
    if (is_done(status) && strstr(options.output, ".json"))
        require_json(output);
    if (is_done(status) && strstr(options.output, ".pftrace"))
        require(proto_is_message(buf_str(output)));
    return status;
}

void drive_options(RmOptions options, unsigned route) {
    Buf first = {0}, second = {0};
    options.block_size = 1 << 14;
    RmStatus status = run(options, "in", &first);
    if (!strchr(options.output, '.')) {
        /* A folder is not compared. */
    } else if (route & 1) {
        /* These are packed block by block. */
        bool same_bytes = !strstr(options.output, ".pftrace") && !strstr(options.output, ".parquet");
        unlink(options.output);
        options.portable = route & 2;
        options.always_scan = route & 4;
        options.always_sort = route & 8;
        /* What SQLite refuses is dropped to the end of its block. */
        if (!options.salvage || access(DATABASE, F_OK))
            options.block_size = 61 + 97 * (route >> 4);
        require(run(options, "in", &second) == status);
        require(!same_bytes || str_eq(buf_str(&first), buf_str(&second)));
    } else if (is_done(status) && !options.summary) {
        const char *again = strstr(options.output, ".csv") ? "again.csv" : "again.json";
        run((RmOptions){.output = again, .table = options.table, .native = options.native}, options.output, &second);
    }
    buf_free(&first);
    buf_free(&second);
    folder_clear();
}

void drive(Str input) {
    RmOptions options = *jobs[take_byte(&input) % COUNT_OF(jobs)];
    unsigned flags = take_byte(&input), route = take_byte(&input);
    options.salvage = flags & 1;
    options.report = flags & 2 ? "report" : NULL;
    folder_unpack(input);
    drive_options(options, route);
}

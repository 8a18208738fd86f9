/* The calls of each function of HIP, HSA, CUDA, RCCL and MPI. */
#include "activity/collectives.h"
#include "activity/launches.h"
#include "summaries/durations.h"

static const Column columns[] = {EACH_STATS_COLUMN("Function"), COLUMN("Domain", TYPE_TEXT, "Domain")};

typedef struct {
    Durations durations;
    Str domain;
} Function;

typedef struct {
    Summariser base;
    Arena arena; /* holds the domains */
} Api;

static bool take(Summariser *base, const Record *record) {
    SummaryContext *context = base->context;
    Durations *durations = NULL;
    if (UNLIKELY(record_is_stats(record))) {
        if (!durations_take_stats(base, record, TABLE_API, &durations))
            return false;
    } else if (!record->dropped && record_is_api_call(record)) {
        uint32_t label = str_is(record->category, NAMED_LAUNCH) ? labels_add(&context->labels, STR("(kernel launch)"))
                                                                : labels_add_record(&context->labels, record);
        durations = summariser_group(base, record->part->plan.source, label);
        durations_add(durations, record_duration(record));
    }
    Function *function = (Function *)durations;
    if (function && !function->domain.at) {
        Str told = record_is_stats(record) ? stats_domain(record->row, context->scratch) : STR("");
        function->domain = arena_copy(&((Api *)base)->arena, call_domain(record, told, context->scratch));
    }
    return true;
}

static void pool_group(Summariser *base, SummaryGroup *group, Wire *wire) {
    Function *function = (Function *)group;
    Str domain = function->domain;
    durations_pool(base, group, wire);
    wire_str(wire, &domain);
    function->domain = function->domain.at ? function->domain : domain;
}

static void add_rows(Summariser *base, SummaryGroup *group, Sheet *sheet) {
    const Function *function = (const Function *)group;
    (void)base;
    group->cost.is_waiting = name_is_host_collective(group->cost.name);
    durations_add_row(&function->durations, sheet);
    sheet_put(sheet, function->domain);
}

static bool finish(Summariser *base, Sheet *sheet, Summaries *summaries) {
    (void)base;
    (void)summaries;
    if (!sheet->rows.len)
        sheet->lacks = "the input has no API calls; record them with rocprofv3 --hip-trace, --hsa-trace or "
                       "--rccl-trace, or with ProfilerActivity.CUDA in PyTorch";
    return true;
}

static void free_api(Summariser *base) {
    arena_free(&((Api *)base)->arena);
}

const SummaryDefinition api_summary = {"api",
                                       "API calls",
                                       columns,
                                       COUNT_OF(columns),
                                       .key_columns = "Name Domain",
                                       .cost_column = "TotalDurationNs",
                                       .total_name = "time in API calls without collectives",
                                       .is_gated = true,
                                       .takes_stats = true,
                                       .size = sizeof(Api),
                                       .group_size = sizeof(Function),
                                       .take = take,
                                       .pool_group = pool_group,
                                       .add_rows = add_rows,
                                       .finish = finish,
                                       .free = free_api};

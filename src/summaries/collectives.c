/* Each operation, group and size of collective: its time, its bandwidth, and whom it waited for. */
#include "activity/collectives.h"
#include "summaries/summariser.h"

static const Column columns[] = {
    COLUMN("Name", TYPE_NAME, "Operation"),
    COLUMN("Ranks", TYPE_TEXT, "Ranks"),
    COLUMN("", TYPE_TEXT, "Sources"),
    COLUMN("Bytes", TYPE_COUNT, "Bytes"),
    COLUMN("Calls", TYPE_COUNT, "Calls", .adds = true),
    COLUMN("TotalDurationNs", TYPE_NANOSECONDS, "Total", .adds = true),
    COLUMN("LatencyNs", TYPE_NANOSECONDS, "Latency"),
    COLUMN("WaitedNs", TYPE_NANOSECONDS, "Waited", .adds = true),
    COLUMN("AlgGBps", TYPE_NUMBER, "GB/s", .optional = true),
    COLUMN("BusGBps", TYPE_NUMBER, "Bus GB/s"),
    COLUMN("Late_Rank", TYPE_ID, "Late rank"),
    COLUMN("", TYPE_ID, "Late source"),
};

/* What tells one row from another. */
typedef struct {
    int64_t bytes;
    uint32_t label, members; /* the latter is a number in `members` */
} Key;

typedef struct {
    SummaryGroup group;
    Key key;
    Operation operation;
    size_t size; /* of the group, or 0 */
    Wide matched, waited_ns;
    Wide shortest_ns, lone_ns; /* the sum of the matched calls' shortest members, and that of the other calls */
    bool is_serialised;
    uint32_t late;
    uint64_t late_ns;
} CallTotals;

typedef struct {
    Summariser base;
    Names keys;
    Names members; /* each is a list of ranks, one of sources if they have no ranks, and what else tells the group from
                      others, with NULs between */
    IntMap known;  /* from a matched group, a recorded list or a lone source to its number in `members`, plus 1 */
    IntMap waited_for; /* from a row and a source to the time that the row's members waited for it */
    VEC(int64_t) ranks;
    Buf text;
} CollectivesSummary;

static int compare_ranks(const void *a, const void *b) {
    return ORDER(*(const int64_t *)a, *(const int64_t *)b);
}

/* Writes the ranks in hand as --rank takes them. */
static void spell_ranks(CollectivesSummary *self) {
    vec_sort(&self->ranks, compare_ranks);
    const int64_t *ranks = self->ranks.at;
    for (size_t first = 0, last = 0; first < self->ranks.len; first = ++last) {
        while (last + 1 < self->ranks.len && ranks[last + 1] - ranks[last] <= 1)
            last++;
        buf_add(&self->text, ",", first > 0);
        buf_add_int(&self->text, ranks[first]);
        if (ranks[last] == ranks[first])
            continue;
        buf_add_char(&self->text, ranks[last] - ranks[first] > 1 ? '-' : ',');
        buf_add_int(&self->text, ranks[last]);
    }
}

/* PyTorch's list, such as [0, 2]. It cuts long ones short with "...". */
static bool read_rank_list(CollectivesSummary *self, Str list) {
    bool is_whole = str_strip_prefix(&list, "[") && str_strip_suffix(&list, "]") && list.len;
    for (Str item; is_whole && str_split(&list, ',', &item);) {
        int64_t rank = 0;
        is_whole = parse_digits(str_trim(item), &rank);
        vec_push(&self->ranks, rank);
    }
    self->ranks.len = is_whole ? self->ranks.len : 0;
    return is_whole;
}

static uint32_t members_of(CollectivesSummary *self, const Arrival *arrival) {
    const Analysis *analysis = &self->base.context->analysis;
    const Sources *sources = &analysis->plan->sources;
    bool is_matched = arrival->late != NO_ARRIVAL;
    uint32_t list = operation_is_pairwise(arrival->operation) ? 0 : arrival->rank_list;
    uint64_t key = hash_mix(hash_mix(list, is_matched), is_matched ? arrival->group : arrival->source);
    if (intmap_get(&self->known, key))
        return (uint32_t)intmap_get(&self->known, key) - 1;
    SourceIds ids =
        is_matched ? source_ids(&analysis->arrivals.groups, arrival->group) : (SourceIds){&arrival->source, 1};
    const Source *first = sources->at[ids.at[0]];
    bool is_ranked = true;
    self->ranks.len = self->text.len = 0;
    if (!list || !read_rank_list(self, names_get(&analysis->rank_lists, list - 1))) {
        FOR_EACH (id, ids) {
            is_ranked &= sources->at[id]->who.rank >= 0;
            vec_push(&self->ranks, sources->at[id]->who.rank);
        }
    }
    if (is_ranked)
        spell_ranks(self);
    buf_add_char(&self->text, 0);
    self->ranks.len = 0;
    for (size_t i = 0; !is_ranked && i < ids.len; i++)
        vec_push(&self->ranks, ids.at[i]);
    spell_ranks(self);
    buf_add_char(&self->text, 0);
    buf_add_str(&self->text, BYTES_OF(first->job));
    if (first->job_is_unclear)
        buf_add(&self->text, ids.at, ids.len * sizeof *ids.at);
    uint32_t number = names_add(&self->members, buf_str(&self->text));
    intmap_put(&self->known, key, number + 1);
    return number;
}

static void note_wait(CollectivesSummary *self, CallTotals *row, uint64_t row_key, uint32_t late, uint64_t wait) {
    uint64_t key = hash_mix(row_key, late), total = intmap_get(&self->waited_for, key) + wait;
    row->waited_ns += wait;
    if (total)
        intmap_put(&self->waited_for, key, total);
    row->late = total > row->late_ns ? late : row->late;
    row->late_ns = MAX(row->late_ns, total);
}

/* Adds the call whose shortest, or only, arrival this is. */
static void add_call(CollectivesSummary *self, uint32_t first) {
    const SummaryContext *context = self->base.context;
    const Analysis *analysis = &context->analysis;
    const Arrival shortest = *paged_at(&analysis->arrivals.list, first);
    bool is_matched = shortest.late != NO_ARRIVAL, is_counted = false;
    Key key = {-1, shortest.label, members_of(self, &shortest)};
    for (uint32_t i = first; i != NO_ARRIVAL; i = paged_at(&analysis->arrivals.list, i)->next) {
        int64_t bytes = paged_at(&analysis->arrivals.list, i)->bytes;
        key.bytes = MAX(key.bytes, bytes);
    }
    uint32_t number = names_add(&self->keys, BYTES_OF(key));
    for (uint32_t i = first; i != NO_ARRIVAL; i = paged_at(&analysis->arrivals.list, i)->next) {
        Arrival member = *paged_at(&analysis->arrivals.list, i);
        if (!member.is_kept)
            continue;
        CallTotals *row =
            summariser_group_as(&self->base, analysis->plan->sources.at[member.source], number, key.label);
        row->key = key;
        row->operation = shortest.operation;
        row->size = MAX(row->size, MAX((size_t)shortest.size,
                                       is_matched ? source_ids(&analysis->arrivals.groups, shortest.group).len : 0));
        row->is_serialised |= analysis->sources[member.source].is_serialised;
        row->group.cost.total += arrival_duration(&member);
        note_wait(self, row, (uint64_t)number << 32 | (context->by_source ? member.source : 0), shortest.source,
                  member.wait);
        if (is_counted && !context->by_source)
            continue;
        is_counted = true;
        row->group.cost.calls++;
        row->matched += is_matched;
        *(is_matched ? &row->shortest_ns : &row->lone_ns) += arrival_duration(&shortest);
    }
}

static void settle(Summariser *base) {
    const Arrivals *arrivals = &base->context->analysis.arrivals;
    for (uint32_t i = 0; i < arrivals->list.len && !base->context->analysis.pager.error.kind; i++) {
        uint32_t late = paged_at(&arrivals->list, i)->late;
        if (late == i || late == NO_ARRIVAL)
            add_call((CollectivesSummary *)base, i);
    }
}

static int break_tie(const void *a, const void *b) {
    Key x = ((const CallTotals *)a)->key, y = ((const CallTotals *)b)->key;
    return x.members != y.members ? ORDER(x.members, y.members) : ORDER(y.bytes, x.bytes);
}

static void put_rate(Sheet *sheet, double rate, bool is_known) {
    if (is_known)
        sheet_put_printf(sheet, "%.6g", rate);
    else
        sheet_put(sheet, STR(""));
}

static void add_rows(Summariser *base, SummaryGroup *group, Sheet *sheet) {
    const CallTotals *row = (const CallTotals *)group;
    Wide calls = row->matched ? row->matched : group->cost.calls,
         total = row->matched ? row->shortest_ns : row->lone_ns;
    bool has_rate = row->key.bytes >= 0 && total && !row->is_serialised;
    double rate = has_rate ? (double)row->key.bytes * (double)calls / (double)total : 0;
    group->cost.is_waiting = true;
    group_add_row(group, sheet);
    Str ranks = str_of(names_get(&((CollectivesSummary *)base)->members, row->key.members).at);
    const Source *late = base->context->plan->sources.at[row->late];
    sheet_put(sheet, ranks);
    sheet_put(sheet, str_of(ranks.at + ranks.len + 1));
    sheet_put_integer(sheet, row->key.bytes, row->key.bytes >= 0);
    sheet_put_integer(sheet, group->cost.calls, true);
    sheet_put_integer(sheet, group->cost.total, true);
    sheet_put_integer(sheet, (total + calls / 2) / calls, !row->is_serialised);
    sheet_put_integer(sheet, row->waited_ns, row->matched > 0);
    put_rate(sheet, rate, has_rate);
    put_rate(sheet, rate * operation_bus_factor(row->operation, MAX(row->size, 1)), has_rate && row->size);
    sheet_put_integer(sheet, late->who.rank, row->late_ns > 0);
    sheet_put_integer(sheet, late->id, row->late_ns > 0 && late->who.rank < 0);
    if (!row->matched && !row->is_serialised)
        names_add(&sheet->notes, STR("Where no call was matched, the latency includes any waiting."));
    if (row->key.bytes < 0)
        names_add(&sheet->notes, STR("Sizes come from recent PyTorch on NCCL or RCCL, and from a database of "
                                     "rocprofv3 --rccl-trace."));
}

static bool finish(Summariser *base, Sheet *sheet, Summaries *summaries) {
    (void)summaries;
    analysis_add_caveats(&base->context->analysis, &sheet->notes);
    if (!base->context->analysis.arrivals.list.len)
        sheet->lacks = "the input has no collectives; RCCL's are recorded by rocprofv3 --kernel-trace and by "
                       "ProfilerActivity.CUDA in PyTorch, and --collective names other kernels as such";
    return true;
}

static void free_collectives(Summariser *base) {
    CollectivesSummary *self = (CollectivesSummary *)base;
    names_free(&self->keys);
    names_free(&self->members);
    intmap_free(&self->known);
    intmap_free(&self->waited_for);
    vec_free(&self->ranks);
    buf_free(&self->text);
}

const SummaryDefinition collectives_summary = {"collectives",
                                               "Collectives",
                                               columns,
                                               COUNT_OF(columns),
                                               .key_columns = "Name Ranks Bytes",
                                               .cost_column = "TotalDurationNs",
                                               .total_name = "time in collectives",
                                               .shares_calls = true,
                                               .needs = NEEDS_WAITS,
                                               .size = sizeof(CollectivesSummary),
                                               .group_size = sizeof(CallTotals),
                                               .settle = settle,
                                               .break_tie = break_tie,
                                               .add_rows = add_rows,
                                               .finish = finish,
                                               .free = free_collectives};

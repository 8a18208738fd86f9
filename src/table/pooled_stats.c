/* The stats table: the profilers' own statistics, pooled across sources into one row for each domain and name. */
#include "model/file_names.h"
#include "options/settings.h"
#include "table/stats.h"

#define KERNELS "KERNEL_DISPATCH"

/* rocprofv3's names for the domains, in the order of the output, each with the ends of its files' names. DOMAINS is
 * rocprofv3's overview, which has one row for each other domain. */
static const struct {
    const char *name, *kinds[2];
} known_domains[] = {
    {KERNELS, {"kernel_stats"}},
    {"MEMORY_COPY", {"copy_stats"}},
    {"MEMORY_ALLOCATION", {"memory_allocation_stats"}},
    {"SCRATCH_MEMORY", {"scratch_memory_stats"}},
    {"HIP_API", {"hip_api_stats", "hip_stats"}},
    {"HSA_API", {"hsa_api_stats", "hsa_stats"}},
    {"MARKER_API", {"marker_api_stats", "roctx_stats"}},
    {"RCCL_API", {"rccl_api_stats"}},
    {"ROCDECODE_API", {"rocdecode_api_stats"}},
    {"ROCJPEG_API", {"rocjpeg_api_stats"}},
    {"DOMAINS", {"domain_stats"}},
};

typedef struct {
    Wide total;
    StatsStyle style;
} Domain;

typedef struct {
    uint32_t domain, number;
    Str name, file; /* as first seen */
    Stats stats;
} Entry;

typedef struct {
    Consumer consumer;
    const OutputFormat *format;
    const Settings *settings;
    Sheet sheet;
    Names domain_names, keys;
    VEC(Domain) domains;
    VEC(Entry) entries;
    const Source *first;
    bool pooled, hosts_differ; /* the rows come from several sources, and from several hosts */
    Buf key;
} Pool;

/* rocprofv3 names a domain's files after it, so KIND_stats.csv of a new kind gives its domain too. */
static Str new_domain(Str kind, Arena *arena) {
    if (!str_strip_suffix(&kind, "_stats"))
        return STR("unknown");
    char *upper = arena_alloc(arena, kind.len);
    for (size_t i = 0; i < kind.len; i++)
        upper[i] = (char)(is_letter(kind.at[i]) ? kind.at[i] & ~0x20 : kind.at[i]);
    return (Str){upper, kind.len};
}

static Str domain_of_file(const Input *input, Str path, Arena *arena) {
    if (input->facts.name)
        return new_domain(input->facts.name->kind, arena);
    FileName name = file_name_parse(path);
    if (str_is(name.kind, "stats"))
        return STR(KERNELS);
    for (size_t i = 0; i < COUNT_OF(known_domains); i++) {
        for (size_t k = 0; k < 2 && known_domains[i].kinds[k]; k++) {
            Str kind = name.kind.len ? name.kind : name.stem;
            if (str_strip_suffix(&kind, known_domains[i].kinds[k]))
                return str_of(known_domains[i].name);
        }
    }
    return new_domain(name.kind, arena);
}

static Str file_of(const Row *row, Arena *arena) {
    Str file = cell_value(row_cell(row, ROLE_SOURCE_FILE), arena);
    return file.len ? file : row->part->file;
}

Str stats_domain(const Row *row, Arena *arena) {
    Str domain = cell_value(row_cell(row, ROLE_CATEGORY), arena);
    if (domain.len)
        return domain;
    /* Saved summaries of other kinds look like one of kernels, but for their last columns. */
    if (layout_find(row->layout, "GBps") != NO_COLUMN)
        return STR("MEMORY_COPY");
    if (layout_find(row->layout, "GpuNs") != NO_COLUMN)
        return STR("MARKER_API");
    /* Stats that were stacked with --native look like a summary of kernels, but their Source_File is a stats file. */
    Str file = file_of(row, arena);
    bool names_stats = row_cell(row, ROLE_SOURCE_FILE).len && str_contains(path_base(file), "stats.csv");
    return row->part->input->facts.is_summary && !names_stats ? STR(KERNELS)
                                                              : domain_of_file(row->part->input, file, arena);
}

bool stats_may_be_of_kernels(const Row *row, Arena *arena) {
    Str domain = stats_domain(row, arena);
    return str_is(domain, KERNELS) || str_is(domain, "unknown");
}

Table stats_summed_table(const Row *row, Arena *arena) {
    Str domain = stats_domain(row, arena);
    if (row->part->input->facts.is_summary && layout_has(row->layout, ROLE_CATEGORY))
        return TABLE_API;
    if (str_is(domain, KERNELS))
        return TABLE_DISPATCHES;
    return str_is(domain, "MEMORY_COPY")       ? TABLE_COPIES
           : str_is(domain, "MARKER_API")      ? TABLE_MARKERS
           : str_strip_suffix(&domain, "_API") ? TABLE_API
                                               : TABLE_STATS;
}

static uint32_t domain_number(Pool *pool, Str name) {
    uint32_t number = names_add(&pool->domain_names, name);
    if (number == pool->domains.len)
        vec_push(&pool->domains, (Domain){0});
    return number;
}

/* Returns false unless the row has a number of calls and a total. */
static bool read_stats(const Row *row, Arena *arena, Stats *stats) {
    *stats = (Stats){0};
    if (!parse_wide(row_named(row, "Calls"), &stats->calls) || stats->calls < 0 ||
        !parse_wide(row_named(row, "TotalDurationNs"), &stats->total))
        return false;
    stats->has_range =
        parse_wide(row_named(row, "MinNs"), &stats->min) && parse_wide(row_named(row, "MaxNs"), &stats->max);
    Str cell = row_named(row, "StdDev");
    double deviation = is_number(cell) ? strtod(arena_copy(arena, cell).at, NULL) : -1;
    if (deviation >= 0 && deviation < 1e30)
        stats_set_deviation(stats, deviation);
    return true;
}

static void repair_spread(const Row *row, Str file, Stats *stats) {
    SpreadRepair repair = stats_repair_spread(stats);
    if (repair == SPREAD_KEPT)
        return;
    Str *noted = repair == SPREAD_LOST ? &part_counting(row->part)->spread_lost_in
                                       : &part_counting(row->part)->spread_repaired_in;
    if (!noted->len)
        *noted = arena_copy(&part_counting(row->part)->arena, file);
}

bool stats_of_row(const Row *row, Arena *arena, Stats *stats, Error *error) {
    if (!read_stats(row, arena, stats))
        return fail(error,
                    "%s:%llu: Calls or TotalDurationNs is not a whole number; mend the row, or stack the rows as they "
                    "are with --native",
                    row->part->input->location.path,
                    (unsigned long long)line_at(row->part->input->location, row->offset));
    /* rocmerge itself worked out the deviations in a summary or a pooled table, so those never overflowed. */
    if (!row->part->input->facts.is_summary && (!row_cell(row, ROLE_CATEGORY).len || !layout_is_merged(row->layout)))
        repair_spread(row, file_of(row, arena), stats);
    return true;
}

static void note_source(Pool *pool, const Source *source, Str file) {
    pool->first = pool->first ? pool->first : source;
    pool->pooled |= source != pool->first || str_is(file, POOLED_FILE);
    pool->hosts_differ |= !str_eq(source->who.host, pool->first->who.host);
}

static Entry *entry_for(Pool *pool, uint32_t domain, Str name, Str file) {
    pool->key.len = 0;
    buf_add_str(&pool->key, BYTES_OF(domain));
    buf_add_str(&pool->key, str_is(names_get(&pool->domain_names, domain), KERNELS) ? kernel_stem(name) : name);
    uint32_t number = names_add(&pool->keys, buf_str(&pool->key));
    if (number == pool->entries.len)
        vec_push(
            &pool->entries,
            (Entry){domain, number, arena_copy(&pool->sheet.arena, name), arena_copy(&pool->sheet.arena, file), {0}});
    return &pool->entries.at[number];
}

static bool take_row(Pool *pool, const Row *row, View *view) {
    Str name = cell_value(row_cell(row, ROLE_NAME), &view->arena);
    Str file = file_of(row, &view->arena);
    Stats stats;
    if (!stats_of_row(row, &view->arena, &stats, &view->error))
        return false;
    note_source(pool, row->part->plan.source, file);

    uint32_t number = domain_number(pool, stats_domain(row, &view->arena));
    Domain *domain = &pool->domains.at[number];
    domain->total += stats.total;
    if (stats.has_range || str_contains(row_named(row, "AverageNs"), "."))
        domain->style = STATS_AS_V3;
    stats_pool(&entry_for(pool, number, name, file)->stats, &stats);
    return true;
}

static bool take(Consumer *consumer, View *view) {
    Pool *pool = (Pool *)consumer;
    VEC_EACH (row, view->rows)
        if (!take_row(pool, row, view))
            return false;
    consumer->records = pool->entries.len;
    return true;
}

static int compare_entries(const void *a, const void *b) {
    const Entry *x = a, *y = b;
    int by = x->domain != y->domain ? ORDER(x->domain, y->domain) : ORDER(y->stats.total, x->stats.total);
    return by ? by : ORDER(x->number, y->number);
}

static void end(Consumer *consumer, Buf *out) {
    Pool *pool = (Pool *)consumer;
    Sheet *sheet = &pool->sheet;
    vec_sort(&pool->entries, compare_entries);
    VEC_EACH (entry, pool->entries) {
        const Domain *domain = &pool->domains.at[entry->domain];
        Identity who = pool->pooled ? UNKNOWN_IDENTITY : pool->first->who;
        who.host = pool->hosts_differ ? STR("") : pool->first->who.host;
        sheet_add_row(sheet);
        sheet_put(sheet, names_get(&pool->domain_names, entry->domain));
        sheet_put(sheet, entry->name);
        sheet_put_stats(sheet, &entry->stats, domain->total, domain->style);
        sheet_put_identity(sheet, pool->pooled ? -1 : (int64_t)pool->first->id, who,
                           pool->pooled ? STR(POOLED_FILE) : entry->file);
    }
    pool->format->write_sheet(sheet, pool->settings, out);
}

static void free_pool(Consumer *consumer) {
    Pool *pool = (Pool *)consumer;
    names_free(&pool->domain_names);
    names_free(&pool->keys);
    vec_free(&pool->domains);
    vec_free(&pool->entries);
    sheet_free(&pool->sheet);
    buf_free(&pool->key);
    free(pool);
}

/* Leaves one of the sheet's columns out of the output, unless some input has the column `needed`. */
static void keep_if_read(Sheet *sheet, const Selection *selection, const char *name, const char *needed) {
    FOR_EACH (layout, selection->layouts)
        if (layout_find(layout, needed) != NO_COLUMN)
            return;
    sheet->columns.at[columns_index(&sheet->columns, name)].name = STR("");
}

bool selection_pools_stats(const Selection *selection) {
    return selection->table == TABLE_STATS && !selection->plan->settings->options->native;
}

Consumer *output_writer_new(const OutputFormat *format, const Selection *selection) {
    const Settings *settings = selection->plan->settings;
    if (!selection_pools_stats(selection))
        return format->new_writer(selection);
    Pool *pool = mem_new(1, sizeof *pool);
    *pool = (Pool){{.take = take, .end = end, .free = free_pool}, format, .settings = settings};
    for (size_t i = 0; i < COUNT_OF(known_domains); i++)
        domain_number(pool, str_of(known_domains[i].name));
    vec_push(&pool->sheet.columns, (Column)COLUMN("Domain", TYPE_TEXT));
    sheet_add_columns(&pool->sheet, stats_columns, STATS_COLUMNS);
    sheet_add_source_columns(&pool->sheet);
    keep_if_read(&pool->sheet, selection, "MinNs", "MinNs");
    keep_if_read(&pool->sheet, selection, "MaxNs", "MinNs");
    keep_if_read(&pool->sheet, selection, "StdDev", "StdDev");
    pool->consumer.columns = sheet_width(&pool->sheet);
    return &pool->consumer;
}

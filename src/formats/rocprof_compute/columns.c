/* Chooses which columns of the dispatches table go to which file of a workload. */
#include "formats/rocprof_compute/parts.h"

#define MOST_NAMES_SAID 3

/* What `analyze` takes from the long table besides Kernel_ID and the counter. It needs each as a column. */
static const char *const long_columns[] = {
    "GPU_ID",    "Dispatch_ID", "Grid_Size", "Workgroup_Size", "LDS_Per_Workgroup", "Scratch_Per_Workitem",
    "Arch_VGPR", "Accum_VGPR",  "SGPR",      "Kernel_Name",    "Start_Timestamp",   "End_Timestamp"};

/* Whether a column has a value in any row, and whether it has one in the fullest row. */
typedef struct {
    bool ever, in_fullest;
} Seen;

/* The consumer that finds out which columns have values. */
typedef struct {
    Consumer consumer;
    ComputeColumns *columns;
    Multiplexing multiplexing;
    MergedTable table;
    Seen *seen; /* for each of the table's columns */
    uint32_t start_column;
    uint32_t source;  /* of the row at hand */
    uint64_t fullest; /* the score of the fullest row */
} Coverage;

static bool is_counter(const Coverage *coverage, size_t column) {
    return coverage->table.columns.at[column].role == ROLE_COUNTER;
}

/* A counter that holds text, such as rocprof's None, is a missing value to pandas. */
static bool has_value(const Coverage *coverage, const Str *cells, size_t column) {
    return cells[column].len && (!is_counter(coverage, column) || cells[column].at[0] != '"');
}

static void count_row(void *context, const Str *cells) {
    Coverage *coverage = context;
    size_t width = coverage->table.columns.len;
    /* Timestamps count for most, then counters, then the rest. */
    uint64_t score = (uint64_t)(coverage->start_column != NO_COLUMN && cells[coverage->start_column].len) << 60;
    for (size_t i = 0; i < width; i++) {
        bool has = has_value(coverage, cells, i);
        coverage->seen[i].ever |= has;
        score += (uint64_t)has << (is_counter(coverage, i) ? 30 : 0);
    }
    for (size_t i = 0; score > coverage->fullest && i < width; i++)
        coverage->seen[i].in_fullest = has_value(coverage, cells, i);
    coverage->fullest = MAX(coverage->fullest, score);
    ComputeColumns *columns = coverage->columns;
    if (columns->name_column != NO_COLUMN)
        names_add(&columns->kernels, cells[columns->name_column]);
    if (coverage->multiplexing)
        kernel_groups_note(&columns->groups, coverage->source, cells);
}

static bool take(Consumer *consumer, View *view) {
    Coverage *coverage = (Coverage *)consumer;
    consumer->records += merged_table_number(&coverage->table, view);
    VEC_EACH (row, view->rows) {
        coverage->source = row->part->plan.source->id;
        merged_table_visit(&coverage->table, row, &view->scratch, count_row, coverage);
    }
    return true;
}

static Consumer *begin_coverage(const Selection *selection, void *context) {
    Coverage *coverage = context;
    compute_columns_free(coverage->columns);
    merged_table_close(&coverage->table);
    free(coverage->seen);
    *coverage = (Coverage){.consumer.take = take, .columns = coverage->columns, .multiplexing = coverage->multiplexing};
    merged_table_open(&coverage->table, selection);
    coverage->seen = mem_new(coverage->table.columns.len, sizeof *coverage->seen);
    coverage->columns->name_column = columns_index(&coverage->table.columns, "Kernel_Name");
    coverage->columns->correlation_column = columns_index(&coverage->table.columns, role_column(ROLE_CORRELATION));
    kernel_groups_open(&coverage->columns->groups, &coverage->table.columns, coverage->multiplexing);
    coverage->start_column = columns_index(&coverage->table.columns, role_column(ROLE_START));
    return &coverage->consumer;
}

static bool require(Merge *merge, const Coverage *coverage, const char *name, const char *advice) {
    uint32_t column = columns_index(&coverage->table.columns, name);
    return (column != NO_COLUMN && coverage->seen[column].in_fullest) ||
           fail(&merge->run.error, "the dispatches have no %s, which rocprof-compute needs; %s", name, advice);
}

static Str joined(Arena *arena, Str first, Str second) {
    char *text = arena_new(arena, first.len + second.len + 1, 1);
    return str_between(text, mempcpy(mempcpy(text, first.at, first.len), second.at, second.len));
}

/* Picks the columns of pmc_perf.csv, in which each accumulator is named after its level. */
static void pick_main(Merge *merge, const Coverage *coverage, bool multiplexed, Picks *picks) {
    for (uint32_t i = 0; i < coverage->table.columns.len; i++) {
        const Seen *seen = &coverage->seen[i];
        Str name = coverage->table.columns.at[i].name;
        if (!seen->in_fullest && !(multiplexed && is_counter(coverage, i) && seen->ever))
            continue;
        Str level = is_counter(coverage, i) ? level_of_column(&merge->plan, name, &merge->profile.arena) : STR("");
        vec_push(picks, (Pick){i, level.len ? joined(&merge->profile.arena, level, STR(ACCUMULATED)) : name});
    }
}

/* A workload's own pmc_perf.csv repeats its passes' accumulators under names that tell no level, which loses nothing.
 */
static void say_unknown_levels(Merge *merge, const Picks *main) {
    size_t levels = 0, accumulated = 0;
    VEC_EACH (pick, *main) {
        Str stem = pick->name;
        levels += is_level(stem);
        accumulated += str_strip_suffix(&stem, ACCUMULATED) && is_level(stem);
    }
    VEC_EACH (pick, *main)
        if ((!accumulated || accumulated < levels) && str_starts(pick->name, ACCUMULATOR))
            run_say(&merge->run, RM_NOTE,
                    "nothing tells which level counter %s sums up, so no metric uses it; merge the passes "
                    "themselves, with one level counter in each",
                    pick->name.at);
}

static void say_left_out(Merge *merge, const Coverage *coverage, bool multiplexed) {
    for (int ever = 0; ever <= !multiplexed; ever++) {
        Buf names = {0};
        size_t count = 0;
        for (size_t i = 0; i < coverage->table.columns.len; i++) {
            const Seen *seen = &coverage->seen[i];
            if (!seen->in_fullest && seen->ever == ever && (is_counter(coverage, i) || ever) &&
                ++count <= MOST_NAMES_SAID)
                buf_printf(&names, "%s%s", count > 1 ? ", " : "", coverage->table.columns.at[i].name.at);
        }
        if (count > MOST_NAMES_SAID)
            buf_printf(&names, " and %zu more", count - MOST_NAMES_SAID);
        if (count && ever)
            run_say(&merge->run, RM_WARNING,
                    "left out %s: rocprof-compute needs one dispatch that has every column, and none does; write a "
                    "workload for each set of like sources with --rank or --include, or join passes with --passes join",
                    buf_text(&names));
        else if (count)
            run_say(&merge->run, RM_NOTE, "left out %s, for which no dispatch has a value", buf_text(&names));
        buf_free(&names);
    }
}

/* `analyze` takes all counters of a level's metric from that level's file. So the file gets the counters that were
 * measured in the level's own pass, and those of other passes only where it had none. */
static void pick_level(const Coverage *coverage, const Picks *main, Str level, Picks *picks) {
    Names taken = {0};
    for (int own_pass = 1; own_pass >= 0; own_pass--) {
        VEC_EACH (pick, *main) {
            Str pass = pick->name, name = {0}, stem = pick->name;
            str_split(&pass, '@', &name);
            bool accumulates = str_strip_suffix(&stem, ACCUMULATED), wanted = false;
            if (!is_counter(coverage, pick->column))
                wanted = own_pass && !str_starts(name, "Source_");
            else if (accumulates)
                wanted = str_eq(stem, level);
            else if ((str_starts(name, "SQ") || str_starts(name, "GRBM")) && !str_is(name, ACCUMULATOR))
                wanted = own_pass ? str_eq(pass, level) : name.len == pick->name.len;
            name = accumulates ? STR(ACCUMULATOR) : name;
            if (wanted && names_add_new(&taken, name))
                vec_push(picks, (Pick){pick->column, name});
        }
    }
    names_free(&taken);
}

static void pick_others(const Coverage *coverage, const Picks *main, Arena *arena) {
    ComputeColumns *columns = coverage->columns;
    for (size_t i = 0; i < COUNT_OF(long_columns); i++)
        vec_push(&columns->dispatch,
                 (Pick){columns_index(&coverage->table.columns, long_columns[i]), str_of(long_columns[i])});
    Names taken = {0};
    VEC_EACH (pick, *main) {
        Str level = pick->name;
        if (!is_counter(coverage, pick->column) || str_contains(pick->name, "@") || !names_add_new(&taken, pick->name))
            continue;
        vec_push(&columns->counters, *pick);
        if (str_strip_suffix(&level, ACCUMULATED) && is_level(level)) {
            WideFile file = {.name = joined(arena, level, STR(".csv"))};
            pick_level(coverage, main, level, &file.picks);
            vec_push(&columns->files, file);
        }
    }
    names_free(&taken);
}

static bool explain_no_counters(Merge *merge, const Coverage *coverage) {
    for (size_t i = 0; i < coverage->table.columns.len; i++)
        if (is_counter(coverage, i) && coverage->seen[i].ever)
            return fail(&merge->run.error, "no dispatch has both counters and timestamps, which rocprof-compute needs; "
                                           "if the files are passes of one job, use --passes join");
    return fail(&merge->run.error,
                "the dispatches have no counters for rocprof-compute to analyze; profile with --pmc, or write a CSV");
}

bool compute_columns_choose(Merge *merge, Multiplexing multiplexing, ComputeColumns *columns) {
    static const char timing[] = "profile with timestamps: rocprof --timestamp on, or rocprofv3 --kernel-trace";
    static const char origin[] = "merge the profiler's own counter files";
    Coverage coverage = {.columns = columns, .multiplexing = multiplexing};
    bool ok = merge_deliver(merge, &(Destination){&merge->plan.main, begin_coverage, .context = &coverage}, 1) &&
              require(merge, &coverage, "Kernel_Name", origin) &&
              require(merge, &coverage, role_column(ROLE_GPU), origin) &&
              require(merge, &coverage, role_column(ROLE_START), timing) &&
              require(merge, &coverage, role_column(ROLE_END), timing);
    if (ok) {
        WideFile main = {.name = STR(COMPUTE_TABLE)};
        pick_main(merge, &coverage, multiplexing != NOT_MULTIPLEXED, &main.picks);
        vec_push(&columns->files, main);
        pick_others(&coverage, &main.picks, &merge->profile.arena);
        say_unknown_levels(merge, &main.picks);
        say_left_out(merge, &coverage, multiplexing != NOT_MULTIPLEXED);
        ok = columns->counters.len || explain_no_counters(merge, &coverage);
    }
    merged_table_close(&coverage.table);
    free(coverage.seen);
    return ok;
}

void compute_columns_make_long(ComputeColumns *columns) {
    for (; columns->files.len > 1; columns->files.len--)
        vec_free(&columns->files.at[columns->files.len - 1].picks);
    columns->files.at[0].name = STR(OWN_DISPATCHES);
    FOR_EACH (pick, columns->files.at[0].picks)
        if (str_is(pick.name, role_column(ROLE_SOURCE_ID)) || str_is(pick.name, role_column(ROLE_SOURCE_RANK)))
            vec_push(&columns->dispatch, pick);
}

void compute_columns_free(ComputeColumns *columns) {
    VEC_EACH (file, columns->files)
        vec_free(&file->picks);
    vec_free(&columns->files);
    vec_free(&columns->dispatch);
    vec_free(&columns->counters);
    kernel_groups_free(&columns->groups);
    names_free(&columns->kernels);
    *columns = (ComputeColumns){0};
}

#include "formats/rocprof_compute/columns.h"

#include "formats/rocprof_compute/levels.h"
#include "pipeline/merge.h"

#define MOST_NAMES_SAID 3

typedef struct {
    bool is_counter;
    bool ever, in_fullest; /* has a value in some row; in the fullest */
} Seen;

typedef struct {
    Consumer consumer;
    ComputeColumns *columns;
    Seen *seen;
    uint32_t name_column, start_column;
    uint64_t fullest; /* its score */
} Census;

/* pandas also reads rocprof's None as a missing value. */
static bool has_value(const Seen *seen, Str cell) {
    return cell.len && (!seen->is_counter || cell.at[0] != '"');
}

static void count_row(void *context, const Str *cells) {
    Census *census = context;
    size_t width = census->columns->table.names.len;
    /* Timestamps count for most, then counters, then the rest. */
    uint64_t score = (uint64_t)(census->start_column != NO_COLUMN && cells[census->start_column].len) << 60;
    for (size_t i = 0; i < width; i++) {
        Seen *seen = &census->seen[i];
        bool has = has_value(seen, cells[i]);
        seen->ever |= has;
        score += (uint64_t)has << (seen->is_counter ? 30 : 0);
    }
    for (size_t i = 0; score > census->fullest && i < width; i++)
        census->seen[i].in_fullest = has_value(&census->seen[i], cells[i]);
    census->fullest = MAX(census->fullest, score);
    if (census->name_column != NO_COLUMN)
        names_add(&census->columns->kernels, cells[census->name_column]);
}

static bool take(Consumer *consumer, View *view) {
    Census *census = (Census *)consumer;
    wide_table_number(&census->columns->table, view);
    wide_table_each(&census->columns->table, view, count_row, census);
    consumer->records = census->columns->table.writer->records;
    return true;
}

static Consumer *begin_census(const Selection *selection, void *context) {
    Census *census = context;
    WideTable *table = &census->columns->table;
    compute_columns_free(census->columns);
    free(census->seen);
    wide_table_init(table, selection);
    *census = (Census){.consumer = {.take = take},
                       .columns = census->columns,
                       .seen = mem_new(table->names.len, sizeof *census->seen),
                       .name_column = wide_table_find(table, STR("Kernel_Name")),
                       .start_column = wide_table_find(table, str_of(role_column(ROLE_START)))};
    Names counters = {0};
    VEC_EACH (layout, selection->layouts)
        for (uint32_t i = 0; i < (*layout)->count; i++)
            if ((*layout)->columns[i].role == ROLE_COUNTER)
                names_add(&counters, (*layout)->columns[i].name);
    for (size_t i = 0; i < table->names.len; i++)
        census->seen[i].is_counter = names_find(&counters, table->names.at[i]) != NOT_FOUND;
    names_free(&counters);
    return &census->consumer;
}

static bool require(Merge *merge, const Census *census, const char *name, const char *advice) {
    uint32_t column = wide_table_find(&census->columns->table, str_of(name));
    return (column != NO_COLUMN && census->seen[column].in_fullest) ||
           fail(&merge->run.error, "the dispatches have no %s, which rocprof-compute needs; %s", name, advice);
}

static Str joined(Arena *arena, Str first, Str second) {
    char *text = arena_new(arena, first.len + second.len + 1, 1);
    memcpy(text, first.at, first.len);
    memcpy(text + first.len, second.at, second.len);
    return (Str){text, first.len + second.len};
}

/* The columns of pmc_perf.csv, in which each accumulator is named after its level. */
static void pick_main(Merge *merge, const Census *census, bool multiplexed, Picks *picks) {
    WideTable *table = &census->columns->table;
    for (uint32_t i = 0; i < table->names.len; i++) {
        const Seen *seen = &census->seen[i];
        Str name = table->names.at[i];
        if (!seen->in_fullest && !(multiplexed && seen->is_counter && seen->ever))
            continue;
        Str level = seen->is_counter ? level_of_column(&merge->plan, name, &table->arena) : STR("");
        if (!level.len && str_starts(name, ACCUMULATOR))
            run_say(&merge->run, RM_NOTE,
                    "nothing tells which level counter %s sums up, so no metric uses it; merge the passes "
                    "themselves, with one level counter in each",
                    name.at);
        vec_push(picks, (Pick){i, level.len ? joined(&table->arena, level, STR(ACCUMULATED)) : name});
    }
}

static void say_left_out(Merge *merge, const Census *census, bool multiplexed) {
    const WideTable *table = &census->columns->table;
    for (int ever = 0; ever <= !multiplexed; ever++) {
        Buf names = {0};
        size_t count = 0;
        for (size_t i = 0; i < table->names.len; i++) {
            const Seen *seen = &census->seen[i];
            if (!seen->in_fullest && seen->ever == ever && (seen->is_counter || ever) && ++count <= MOST_NAMES_SAID)
                buf_printf(&names, "%s%s", count > 1 ? ", " : "", table->names.at[i].at);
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

/* A metric of a level takes all its counters from that level's file: those of its own pass, where that had them. */
static void pick_level(const Census *census, const Picks *main, Str level, Picks *picks) {
    Names taken = {0};
    for (int own_pass = 1; own_pass >= 0; own_pass--) {
        VEC_EACH (pick, *main) {
            Str pass = pick->name, name = {0}, stem = pick->name;
            str_split(&pass, '@', &name);
            bool accumulates = str_strip_suffix(&stem, ACCUMULATED), wanted = false;
            if (!census->seen[pick->column].is_counter)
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

static void pick_others(const Census *census, const Picks *main) {
    ComputeColumns *columns = census->columns;
    Names taken = {0};
    VEC_EACH (pick, *main) {
        Str level = pick->name;
        if (!census->seen[pick->column].is_counter || str_contains(pick->name, "@") ||
            !names_add_new(&taken, pick->name))
            continue;
        vec_push(&columns->counters, *pick);
        if (str_strip_suffix(&level, ACCUMULATED) && is_level(level)) {
            WideFile file = {.name = joined(&columns->table.arena, level, STR(".csv"))};
            pick_level(census, main, level, &file.picks);
            vec_push(&columns->files, file);
        }
    }
    names_free(&taken);
}

bool compute_columns_choose(Merge *merge, bool multiplexed, ComputeColumns *columns) {
    static const char timing[] = "profile with timestamps: rocprof --timestamp on, or rocprofv3 --kernel-trace";
    static const char origin[] = "merge the profiler's own counter files";
    Census census = {.columns = columns};
    bool ok = merge_deliver(merge, &(Destination){&merge->plan.main, begin_census, .context = &census}, 1) &&
              require(merge, &census, "Kernel_Name", origin) &&
              require(merge, &census, role_column(ROLE_GPU), origin) &&
              require(merge, &census, role_column(ROLE_START), timing) &&
              require(merge, &census, role_column(ROLE_END), timing);
    if (ok) {
        WideFile main = {.name = STR(COMPUTE_TABLE)};
        pick_main(merge, &census, multiplexed, &main.picks);
        vec_push(&columns->files, main);
        pick_others(&census, &main.picks);
        say_left_out(merge, &census, multiplexed);
        ok = columns->counters.len || fail(&merge->run.error, "the dispatches have no counters for rocprof-compute to "
                                                              "analyze; profile with --pmc, or write a CSV");
    }
    free(census.seen);
    return ok;
}

#include "pipeline/join.h"

#include "model/ids.h"

typedef struct {
    uint32_t counter, length;
} ValueHeader;

typedef struct {
    uint32_t input, counter, repeats;
} Repeat;

static void open_fragment(const JoinPlan *join, uint32_t input, const Row *row, Buf *out) {
    Str id = row_cell(row, ROLE_ID);
    uint64_t name = str_hash(kernel_stem(cell_inside(row_cell(row, ROLE_NAME))), 0);
    int64_t grid = join->groups > 1 ? row_grid(row) : 0, gpu = row_gpu(row);
    Fragment fragment = {.input = input,
                         .identity = hash_mix(name, (uint64_t)gpu),
                         .kernel = hash_mix(name, (uint64_t)grid),
                         .gpu = gpu};
    fragment.identity *= !join->inputs[input].by_id_alone;
    if (!parse_int(id, &fragment.id))
        fragment.id = (int64_t)(id.len ? str_hash(id, 0) >> 1 : row->offset);
    fragment.id ^= (int64_t)join->inputs[input].part->plan.attachment << 48;
    buf_add(out, &fragment, sizeof fragment);
    row_pack(row, out);
}

static void close_fragment(Buf *out, size_t start, uint32_t values) {
    buf_add(out, "\0\0\0\0\0\0\0", -out->len & 7);
    fragment_at(out->at + start)->size = (uint32_t)(out->len - start);
    fragment_at(out->at + start)->values = values;
}

static bool same_dispatch(const Row *a, const Row *b) {
    static const Role roles[] = {ROLE_ID, ROLE_NAME, ROLE_AGENT, ROLE_GPU};
    for (size_t i = 0; i < COUNT_OF(roles); i++)
        if (!str_eq(row_cell(a, roles[i]), row_cell(b, roles[i])))
            return false;
    return row_cell(a, ROLE_ID).len > 0;
}

/* Counters mostly come in the same order for each dispatch, so the one after the last is tried first. */
static uint32_t find_counter(const Names *counters, Str name, uint32_t last) {
    uint32_t next = last + 1 < names_count(counters) ? last + 1 : 0;
    return str_eq(names_get(counters, next), name) ? next : names_find(counters, name);
}

void fragments_fold(const JoinPlan *join, uint32_t input, Batch *batch) {
    const Part *part = join->inputs[input].part;
    Buf *out = &batch->fragments;
    bool is_long = layout_is_long(part->layout);
    uint32_t counter = 0;
    rows_spell(batch->rows.at, batch->rows.len, &batch->arena);
    for (size_t i = 0; i < batch->rows.len && !batch->surprised;) {
        const Row *first = &batch->rows.at[i];
        size_t start = out->len;
        uint32_t values = 0;
        if (first->table != TABLE_DISPATCHES) {
            i++;
            continue;
        }
        open_fragment(join, input, first, out);
        for (; is_long && i < batch->rows.len &&
               (!values || (batch->rows.at[i].continues && row_cell(first, ROLE_ID).len) ||
                same_dispatch(first, &batch->rows.at[i]));
             i++, values++) {
            const Row *row = &batch->rows.at[i];
            Str value = row_cell(row, ROLE_COUNTER_VALUE);
            counter = find_counter(&part->facts.rare->counters, row_cell(row, ROLE_COUNTER_NAME), counter);
            batch->surprised |= counter == NOT_FOUND;
            ValueHeader header = {counter, (uint32_t)value.len};
            char *to = mempcpy(buf_reserve(out, sizeof header + value.len), &header, sizeof header);
            buf_commit(out, value.len ? copy_padded(to, value.at, value.len) : to);
        }
        i += !is_long;
        close_fragment(out, start, values);
    }
    batch->rows.len = 0;
}

typedef struct {
    Str cell;
    uint32_t values; /* how many values a long file has given for the counter whose first column this is */
    char *room;      /* for the sum of its instances, or NULL */
} Slot;

/* Whether a later pass may fill in a column with this role. Times and ids differ from run to run, so it may not. */
static bool holds_across_passes(Role role) {
    return role == ROLE_OTHER || role == ROLE_COUNTER || (role >= ROLE_GRID && role <= ROLE_WORKGROUP_Z);
}

static double as_double(Str cell) {
    char text[64] = "";
    memcpy(text, cell.at, MIN(cell.len, sizeof text - 1));
    return strtod(text, NULL);
}

/* Where counters come by id alone, each instance of the hardware has a row, and a counter is their sum. An instance
 * that is empty or no number makes the sum none. */
static Str add_instance(Str sum, Str more, char room[DOUBLE_CHARS]) {
    if (!sum.len || sum.at[0] == '"')
        return sum;
    if (!more.len || more.at[0] == '"')
        return more;
    int64_t x = 0, y = 0;
    if (parse_int(sum, &x) && parse_int(more, &y) && !__builtin_add_overflow(x, y, &x))
        return str_between(room, put_int(room, x));
    spell_double(room, as_double(sum) + as_double(more));
    return is_number(str_of(room)) ? str_of(room) : str_between(room, room);
}

static void add_to_slot(Slot *slot, Str cell, Arena *arena) {
    slot->room = slot->room ? slot->room : arena_alloc(arena, PADDING + DOUBLE_CHARS);
    slot->cell = add_instance(slot->cell, cell, slot->room);
}

/* Fills the empty slots of the joined row. With `continues`, the fragment before was of the same input. */
static void place(const JoinPlan *join, const Fragment *fragment, bool continues, Row *joined, Slot *slots,
                  Batch *batch) {
    const JoinInput *input = &join->inputs[fragment->input];
    const char *cursor = (const char *)(fragment + 1);
    Row row = row_unpack(&cursor);
    bool leads = !joined->part || joined->part->plan.pass == input->part->plan.pass;
    if (!joined->part) {
        *joined = row;
        joined->is_extra |= input->part->plan.pass != join->inputs[0].part->plan.pass;
    } else if (leads && !continues && joined->start == NO_TIME) {
        joined->start = row.start;
        joined->end = row.end;
        joined->rounded = row.rounded;
    }
    joined->risky |= row.risky;
    joined->continues = false;
    /* Only an input's first row gives cells, so that the result does not depend on where a block ended. */
    for (uint32_t i = 0; !continues && i < row.layout->count; i++)
        if (input->columns[i] != NO_COLUMN && !slots[input->columns[i]].cell.len &&
            (leads || holds_across_passes(row.layout->columns[i].role)))
            slots[input->columns[i]].cell = row_column(&row, i);
    bool sums = layout_is_nameless(row.layout);
    for (uint32_t i = 0; i < fragment->values; i++) {
        ValueHeader header;
        memcpy(&header, cursor, sizeof header);
        Str cell = {cursor + sizeof header, header.length};
        cursor = cell.at + cell.len;
        Span span = input->counters[header.counter];
        uint32_t nth = span.count ? slots[span.first].values++ : 0;
        joined->risky |= cell.len && cell.at[0] == '"';
        if (LIKELY(nth < span.count))
            slots[span.first + nth].cell = cell;
        else if (span.count && sums)
            add_to_slot(&slots[span.first], cell, &batch->arena);
        else if (span.count)
            buf_add(&batch->repeats, &(Repeat){fragment->input, header.counter, nth}, sizeof(Repeat));
    }
}

void fragments_combine(const JoinPlan *join, Batch *batch) {
    const Layout *layout = join->layout;
    Slot *slots = arena_alloc(&batch->arena, layout->count * sizeof *slots);
    batch->repeats.len = 0;
    for (size_t offset = 0; offset < batch->fragments.len;) {
        Row row = {0};
        size_t start = offset;
        memset(slots, 0, layout->count * sizeof *slots);
        uint32_t last_input = UINT32_MAX;
        for (bool ended = false; !ended;) {
            const Fragment *fragment = fragment_at(batch->fragments.at + offset);
            place(join, fragment, fragment->input == last_input, &row, slots, batch);
            last_input = fragment->input;
            offset += fragment->size;
            ended = fragment->ends_dispatch;
        }
        if (UNLIKELY(row.is_extra) && layout_has(layout, ROLE_DURATION))
            slots[layout->at[ROLE_DURATION]].cell.len = 0;
        RowBuilder builder =
            row_build(&row, layout, &batch->arena, offset - start + (size_t)layout->counters * DOUBLE_CHARS);
        for (const Slot *slot = slots; slot < slots + layout->count; slot++)
            row_add_cell(&builder, slot->cell);
        row_finish(&builder);
        vec_push(&batch->rows, row);
    }
}

bool fragments_learn_repeats(const JoinPlan *join, const Batch *batch) {
    for (size_t offset = 0; offset < batch->repeats.len; offset += sizeof(Repeat)) {
        Repeat repeat;
        memcpy(&repeat, batch->repeats.at + offset, sizeof repeat);
        Part *part = join->inputs[repeat.input].part;
        while (part->totals.rare->repeats.len <= repeat.counter)
            vec_push(&part_counting(part)->repeats, 0);
        part->totals.rare->repeats.at[repeat.counter] =
            MAX(part->totals.rare->repeats.at[repeat.counter], repeat.repeats);
    }
    return batch->repeats.len > 0;
}

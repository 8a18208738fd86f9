#include "model/tally.h"

/* Adds the totals that depend on the order of the records. */
static void append(Tally *sum, const Tally *more) {
    sum->captured_launches += more->captured_launches + (sum->last_mark == CAPTURE_BEGUN ? more->unmarked_launches : 0);
    sum->unmarked_launches += sum->last_mark ? 0 : more->unmarked_launches;
    if (more->last_mark) {
        tally_capture_mark(sum, more->first_mark);
        tally_capture_mark(sum, more->last_mark);
    }
    if (!more->kernel_runs)
        return;
    sum->first_run = sum->kernel_runs ? sum->first_run : more->first_run;
    sum->kernel_runs += more->kernel_runs - (more->first_run && more->first_run == sum->last_run);
    sum->last_run = more->last_run;
}

static bool means_no_value(Str text) {
    return str_is(text, "None") || str_is(text, "N/A") || str_is_nocase(text, "nan") || str_is(text, "-nan");
}

static void tally_value(Tally *tally, Str cell, unsigned bits) {
    if (!cell.len || !cell.at)
        return;
    if (cell.at[0] == '"') {
        tally->measured |= means_no_value(cell_inside(cell)) ? 0 : ANY_WORDS;
        return;
    }
    tally->measured |= bits;
    for (size_t i = 0; i < cell.len && to_lower(cell.at[i]) != 'e'; i++) {
        if (cell.at[i] > '0') {
            tally->nonzero |= bits;
            return;
        }
    }
}

void tally_counters(Tally *tally, const Row *row, Arena *arena) {
    const Layout *layout = row->layout;
    unsigned bits = ANY_COUNTER;
    Str name = value_inside(row_value(row, ROLE_COUNTER_NAME));
    for (unsigned i = 0; i < VITAL_COUNTERS; i++) {
        if (tally->nonzero >> i & 1)
            continue;
        if (layout->vital[i] != NO_COLUMN)
            tally_value(tally, row_column(row, layout->vital[i]), 1U << i);
        else if (str_is(name, vital_counter(i)))
            bits |= 1U << i;
    }
    if (layout_is_long(layout) && (bits & ~tally->nonzero))
        tally_value(tally, value_spell(row_value(row, ROLE_COUNTER_VALUE), arena), bits);
    for (uint32_t i = layout->at[ROLE_COUNTER]; i < layout->count && !(tally->nonzero & ANY_COUNTER); i++)
        if (layout->columns[i].role == ROLE_COUNTER)
            tally_value(tally, row_column(row, i), ANY_COUNTER);
}

void tally_add(Tally *sum, const Tally *more) {
    for (Table table = 0; table < TABLE_COUNT; table++)
        sum->records[table] += more->records[table];
    if (more->timed)
        tally_span(sum, more->first, more->last);
    sum->kernels += more->kernels;
    sum->event_tables |= more->event_tables;
    sum->gpus |= more->gpus;
    sum->agents |= more->agents;
    sum->gpu_agents |= more->gpu_agents;
    sum->zero_times += more->zero_times;
    sum->reversed_times += more->reversed_times;
    sum->rounded_times += more->rounded_times;
    sum->extra_rows += more->extra_rows;
    sum->launches += more->launches;
    sum->named_launches += more->named_launches;
    sum->driver_launches += more->driver_launches;
    sum->operators += more->operators;
    sum->event_records += more->event_records;
    sum->event_timed += more->event_timed;
    sum->last_launch = MAX(sum->last_launch, more->last_launch);
    sum->last_gpu_work = MAX(sum->last_gpu_work, more->last_gpu_work);
    if (more->first_sound)
        tally_sound_start(sum, more->first_sound);
    if (more->highest_call) {
        tally_call_id(sum, more->lowest_call);
        tally_call_id(sum, more->highest_call);
    }
    append(sum, more);
    sum->measured |= more->measured;
    sum->nonzero |= more->nonzero;
}

uint64_t tally_records(const Tally *tally) {
    uint64_t sum = 0;
    for (Table table = 0; table < TABLE_COUNT; table++)
        sum += tally->records[table];
    return sum;
}

typedef union {
    Tally tally;
    uint64_t words[sizeof(Tally) / sizeof(uint64_t)];
} TallyWords;
_Static_assert(sizeof(Tally) <= 64 * sizeof(uint64_t), "PackedTally has one bit for each word");

bool tally_pack(const Tally *tally, PackedTally *packed) {
    TallyWords from = {*tally};
    size_t used = 0;
    packed->present = 0;
    for (size_t i = 0; i < COUNT_OF(from.words); i++) {
        packed->present |= (uint64_t)(from.words[i] != 0) << i;
        for (uint64_t rest = from.words[i]; rest; rest >>= 7) {
            if (used == sizeof packed->bytes)
                return false;
            packed->bytes[used++] = (uint8_t)((rest & 127) | (rest > 127 ? 128 : 0));
        }
    }
    return true;
}

Tally tally_unpack(const PackedTally *packed) {
    TallyWords to = {.words = {0}};
    const uint8_t *byte = packed->bytes;
    for (uint64_t left = packed->present; left; left &= left - 1) {
        uint64_t word = *byte & 127U;
        for (unsigned shift = 7; *byte++ & 128U; shift += 7)
            word |= (uint64_t)(*byte & 127U) << shift;
        to.words[__builtin_ctzll(left)] = word;
    }
    return to.tally;
}

/* Under iteration multiplexing, the calls of a kernel take turns at measuring the sets of counters. `analyze` cuts the
 * calls into rounds of one call for each set. It fills a gap from a later call of the round, or else from the last call
 * that had the counter. It knows nothing of processes, so it would fill one's gaps with another's values.
 *
 * So the gaps are filled here, by the same rule, from each source's own calls. Where a source has too few calls for
 * that, its kernel gets a name of its own, and `analyze` treats it as it would in that source's own workload. */
#include "formats/rocprof_compute/long_table.h"

#define SEVERAL_SOURCES UINT32_MAX

/* One source's calls of one kernel. All zeros is none. */
struct CallGroup {
    VEC(Dispatch) held;
    IntMap sets;    /* hashes of the sets of counters that its first calls measured */
    size_t round;   /* the calls in a round; 0 until a set comes again */
    Buf last;       /* the latest value of each counter, as a Dispatch has them */
    bool has_begun; /* to be written, so that `is_renamed` is settled */
    bool is_renamed;
};

static Str key_of(const KernelGroups *groups, const Str *cells, Buf *key) {
    key->len = 0;
    for (size_t i = 0; i < groups->key_length; i++)
        csv_add_guarded(key, groups->key[i] == NO_COLUMN ? STR("") : cells[groups->key[i]]);
    return buf_str(key);
}

void kernel_groups_open(KernelGroups *groups, const Columns *columns, Multiplexing multiplexing) {
    static const char *const names[] = {"Kernel_Name", "Grid_Size", "Workgroup_Size", "LDS_Per_Workgroup"};
    groups->key_length = multiplexing == BY_KERNEL ? 1 : COUNT_OF(names);
    for (size_t i = 0; i < groups->key_length; i++)
        groups->key[i] = columns_index(columns, names[i]);
}

void kernel_groups_note(KernelGroups *groups, uint32_t source, const Str *cells) {
    uint32_t number = names_add(&groups->keys, key_of(groups, cells, &groups->scratch));
    if (number == groups->callers.len)
        vec_push(&groups->callers, source);
    else if (groups->callers.at[number] != source)
        groups->callers.at[number] = SEVERAL_SOURCES;
}

void kernel_groups_free(KernelGroups *groups) {
    names_free(&groups->keys);
    vec_free(&groups->callers);
    buf_free(&groups->scratch);
}

static Str values_of(const Dispatch *call) {
    return str_from(buf_str(&call->text), call->values_at);
}

/* Gives each counter that `values` lacks the value in `other`. */
static void borrow(Str *values, const Str *other, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!values[i].len)
            values[i] = other[i];
}

/* Writes the first `count` of the held calls as one round. */
static void write_round(Filler *filler, uint32_t number, size_t count, bool is_too_rare, Buf *out) {
    CallGroup *group = &filler->groups[number];
    const Picks *counters = &filler->columns->counters;
    size_t width = counters->len;
    vec_reserve(&filler->values, (count + 1) * width);
    Str *values = filler->values.at + width;
    values_split(buf_str(&group->last), values - width, width);
    for (size_t i = count; i-- > 0;) {
        values_split(values_of(&group->held.at[i]), values + i * width, width);
        if (i + 1 < count && !is_too_rare)
            borrow(values + i * width, values + (i + 1) * width, width);
    }
    if (!group->has_begun && filler->columns->groups.callers.at[number] == SEVERAL_SOURCES)
        for (size_t i = 0; i < width; i++)
            group->is_renamed |= is_too_rare || !values[i].len;
    group->has_begun = true;

    Buf suffix = {0}, last = {0};
    if (group->is_renamed)
        buf_printf(&suffix, " [source %u]", filler->source);
    for (size_t i = 0; i < count; i++) {
        if (!is_too_rare)
            borrow(values + i * width, values + i * width - width, width);
        call_add_rows(&group->held.at[i], counters, values + i * width, buf_str(&suffix), out);
    }
    for (size_t i = 0; i < width; i++) {
        buf_add_str(&last, values[(count - 1) * width + i]);
        buf_add_char(&last, ',');
    }
    filler->renamed += group->is_renamed ? count : 0;
    buf_free(&suffix);
    buf_free(&group->last);
    group->last = last;
    for (size_t i = 0; i < count; i++)
        buf_free(&group->held.at[i].text);
    memmove(group->held.at, group->held.at + count, (group->held.len -= count) * sizeof(Dispatch));
}

static uint64_t set_of(const Dispatch *call) {
    uint64_t hash = 0, counter = 0;
    for (Str rest = values_of(call), value; str_split(&rest, ',', &value); counter++)
        hash = value.len ? hash_mix(hash, counter + 1) : hash;
    return hash;
}

/* `analyze` gives no metrics for a kernel that has fewer calls than there are sets. */
static bool is_too_rare(const Filler *filler, const CallGroup *group) {
    return !group->has_begun && group->held.len < filler->sets;
}

void filler_add(Filler *filler, uint32_t source, const Str *cells, Dispatch *call, Buf *out) {
    const KernelGroups *groups = &filler->columns->groups;
    if (source != filler->source)
        filler_finish(filler, out);
    filler->source = source;
    if (!filler->groups)
        filler->groups = mem_new(groups->callers.len, sizeof(CallGroup));
    /* Only a file that changes while it is read brings a new kernel, and that fails the run. */
    uint32_t number = names_find(&groups->keys, key_of(groups, cells, &filler->key));
    if (number == NOT_FOUND)
        return;
    CallGroup *group = &filler->groups[number];
    if (!group->sets.count)
        vec_push(&filler->open, number);
    if (!group->round) {
        uint64_t set = set_of(call);
        if (intmap_get(&group->sets, set) || group->sets.count > filler->columns->counters.len)
            group->round = group->sets.count;
        intmap_put(&group->sets, set, 1);
    }
    vec_push(&group->held, *call);
    *call = (Dispatch){0};
    while (group->round && group->held.len >= group->round && !is_too_rare(filler, group))
        write_round(filler, number, group->round, false, out);
}

static void group_free(CallGroup *group) {
    VEC_EACH (call, group->held)
        buf_free(&call->text);
    vec_free(&group->held);
    intmap_free(&group->sets);
    buf_free(&group->last);
    *group = (CallGroup){0};
}

void filler_finish(Filler *filler, Buf *out) {
    FOR_EACH (number, filler->open) {
        CallGroup *group = &filler->groups[number];
        if (group->held.len)
            write_round(filler, number, group->held.len, is_too_rare(filler, group), out);
        group_free(group);
    }
    filler->open.len = 0;
}

void filler_free(Filler *filler) {
    FOR_EACH (number, filler->open)
        group_free(&filler->groups[number]);
    free(filler->groups);
    vec_free(&filler->open);
    vec_free(&filler->values);
    buf_free(&filler->key);
}

#include "plan/pairing.h"

#include "model/ids.h"
#include "plan/planner.h"

Part *dispatch_part(const Process *process) {
    FOR_EACH (part, process->parts)
        if ((part->facts.tables & TABLE_BIT(TABLE_DISPATCHES)) && part->layout && !part->input->facts.rocmerge_wrote &&
            !layout_is_nameless(part->layout))
            return part;
    return NULL;
}

int compare_passes(const Member *x, const Member *y) {
    int order = str_compare_natural(x->family, y->family);
    order = order ? order : ORDER(x->order, y->order);
    return order ? order : str_compare_natural(x->label, y->label);
}

int compare_within_pass(const void *a, const void *b) {
    const Member *x = a, *y = b;
    int order = compare_passes(x, y);
    order = order ? order : str_compare_natural(x->process->who.host, y->process->who.host);
    order = order ? order : ORDER(x->place, y->place);
    return order ? order : ORDER(x->process->parts.at[0]->plan.number, y->process->parts.at[0]->plan.number);
}

static int compare_partners(const void *a, const void *b) {
    const Member *x = a, *y = b;
    int order = x->kind != y->kind ? ORDER(x->kind, y->kind) : ORDER(x->nth, y->nth);
    return order ? order : ORDER(x->pass, y->pass);
}

/* Pids count up to a power of two, from 32,768, and start again. A gap of over half that range is such a wrap. */
static void unwrap_pids(Member *members, size_t count) {
    for (size_t first = 0, end = 0; first < count; first = end) {
        end = first + 1;
        while (end < count && members[end].pass == members[first].pass &&
               str_eq(members[end].process->who.host, members[first].process->who.host))
            end++;
        int64_t range = 32768;
        while (range <= members[end - 1].place && range < INT32_MAX)
            range *= 2;
        for (size_t i = first + 1; i < end; i++)
            if (members[i - 1].place >= 0 && members[i].place - members[i - 1].place > range / 2)
                for (size_t low = first; low < i; low++)
                    members[low].place += range;
    }
    qsort(members, count, sizeof *members, compare_within_pass);
}

typedef enum { BY_RANK, BY_RANK_AND_GPU, BY_HOST_AND_GPU, BY_GPU, BY_HOST, BY_ORDER, WAY_COUNT } Way;

static uint64_t kind_of(const Member *member, Way way) {
    const Process *process = member->process;
    bool by_rank = way <= BY_RANK_AND_GPU && process->who.rank >= 0;
    uint64_t kind = by_rank ? (uint64_t)process->who.rank + 1 : 0;
    if (by_rank && way == BY_RANK)
        return kind;
    if (way != BY_GPU && way != BY_ORDER)
        kind = str_hash(process->who.host, kind);
    return way >= BY_HOST ? kind : hash_mix(kind, member->gpus);
}

typedef struct {
    size_t sources;
    bool ambiguous; /* some had to be told apart by pid */
} Pairing;

static uint64_t count_up(IntMap *counts, uint64_t key) {
    uint64_t count = intmap_get(counts, key) + 1;
    intmap_put(counts, key, count);
    return count;
}

static Pairing number_members(Member *members, size_t count) {
    Pairing pairing = {0};
    IntMap in_pass = {0}, most = {0};
    for (Member *member = members; member < members + count; member++) {
        member->nth = (uint32_t)count_up(&in_pass, hash_mix(member->kind, member->pass)) - 1;
        pairing.ambiguous |= member->nth > 0;
        if (member->nth == intmap_get(&most, member->kind)) {
            intmap_put(&most, member->kind, member->nth + 1);
            pairing.sources++;
        }
    }
    intmap_free(&in_pass);
    intmap_free(&most);
    return pairing;
}

static Pairing try_pairing(Member *members, size_t count, Way way) {
    for (Member *member = members; member < members + count; member++)
        member->kind = kind_of(member, way);
    return number_members(members, count);
}

/* Processes pair by rank where all have one. Otherwise they pair by the most specific evidence that still finds
 * partners for most of them, since a job may get other hosts or GPUs each time that it runs. */
static Way choose_way(Member *members, size_t count) {
    bool ranked = true;
    for (size_t i = 0; i < count; i++)
        ranked &= members[i].process->who.rank >= 0;
    if (ranked) {
        Pairing by_rank = try_pairing(members, count, BY_RANK);
        return by_rank.ambiguous && try_pairing(members, count, BY_RANK_AND_GPU).sources == by_rank.sources
                   ? BY_RANK_AND_GPU
                   : BY_RANK;
    }
    size_t fullest = try_pairing(members, count, BY_ORDER).sources;
    Way way = BY_HOST_AND_GPU;
    while (way < BY_ORDER && try_pairing(members, count, way).sources >= 2 * fullest)
        way++;
    return way;
}

/* Splits each kind of members by a sign, wherever all passes of the kind agree on how many members have that sign. The
 * others stay together, since a process need not do exactly the same each time. */
static void tell_apart(Member *members, size_t count, uint64_t (*sign)(const Member *)) {
    IntMap in_pass = {0}, passes = {0}, in_all = {0}, most = {0};
    for (const Member *member = members; member < members + count; member++) {
        uint64_t finer = hash_mix(member->kind, sign(member));
        if (count_up(&in_pass, hash_mix(~member->kind, member->pass)) == 1)
            count_up(&passes, member->kind);
        uint64_t alike = count_up(&in_pass, hash_mix(finer, member->pass));
        intmap_put(&most, finer, MAX(alike, intmap_get(&most, finer)));
        count_up(&in_all, finer);
    }
    for (Member *member = members; member < members + count; member++) {
        uint64_t finer = hash_mix(member->kind, sign(member));
        if (intmap_get(&in_all, finer) == intmap_get(&most, finer) * intmap_get(&passes, member->kind))
            member->kind = finer;
    }
    intmap_free(&in_pass);
    intmap_free(&passes);
    intmap_free(&in_all);
    intmap_free(&most);
}

static uint64_t kernels_of(const Member *member) {
    return dispatch_part(member->process)->totals.rare->digest.kernels;
}
static uint64_t grids_of(const Member *member) {
    return dispatch_part(member->process)->totals.rare->digest.grids;
}
static uint64_t gpus_of(const Member *member) {
    return member->gpus;
}

/* A bit for each GPU that the part has used so far. GPUs past the 64th are not tallied, so there its first one serves.
 */
static uint64_t used_gpus(const Part *part) {
    if (!part)
        return 0;
    uint64_t gpus = part_used_gpus(part);
    return gpus ? gpus : hash_mix(1, (uint64_t)agent_gpu(part, str_of(part->facts.first_gpu))) | 1;
}

void members_pair(Member *members, size_t count) {
    for (Member *member = members; member < members + count; member++)
        member->gpus = used_gpus(dispatch_part(member->process));
    unwrap_pids(members, count);
    bool has_choice = try_pairing(members, count, BY_ORDER).ambiguous;
    Way way = choose_way(members, count);
    bool ambiguous = try_pairing(members, count, way).ambiguous;
    for (Member *member = members; member < members + count; member++) {
        Part *part = dispatch_part(member->process);
        part->planning.paired_by = has_choice && way != BY_RANK ? member->gpus : 0;
        part->input->planning.needs_digest |= ambiguous;
    }
    if (ambiguous) {
        tell_apart(members, count, kernels_of);
        tell_apart(members, count, grids_of);
        tell_apart(members, count, gpus_of);
        number_members(members, count);
    }
    qsort(members, count, sizeof *members, compare_partners);
}

bool pairings_hold(const Plan *plan) {
    FOR_EACH (part, plan->parts)
        if (part->plan.paired_by && part->plan.paired_by != used_gpus(part))
            return false;
    return true;
}

/* Finds the same records twice. Parts of the same process that start alike are read whole, and compared by digest. */
#include "model/container.h"
#include "plan/steps.h"

/* A part that starts like some other part. */
typedef struct {
    Part *part;
    uint64_t likeness;
    Identity who;
    bool looks_copied;
    uint32_t companions; /* files that share its folder and stem, as an original's do */
} Suspect;

/* The words that people and file managers add to a copy's name. */
static bool is_named_like_a_copy(Str path) {
    static const char *const words[] = {"copy", "backup", "bak", "old", "orig", "saved"};
    for (size_t begin = 0, end = 0; begin < path.len; begin = ++end) {
        while (end < path.len && is_letter(path.at[end]))
            end++;
        Str word = {path.at + begin, end - begin}, rest = str_from(path, end);
        /* rocprofv3's own memory_copy_trace.csv and rocprof's copy_stats.csv are no copies. */
        bool is_kind = str_starts(rest, "_trace") || str_starts(rest, "_stats");
        for (size_t i = 0; i < COUNT_OF(words); i++)
            if (str_is_nocase(word, words[i]) && !is_kind)
                return true;
        if (rest.len > 2 && rest.at[0] == '(' && is_digit(rest.at[1]))
            return true;
    }
    return false;
}

static uint64_t home_of(const Part *part) {
    return str_hash(path_folder(part->file), str_hash(file_name_parse(part->file).stem, 0));
}

/* Equal for parts that could be copies of each other, whoever wrote them. */
static uint64_t likeness(const Part *part) {
    if (part->input->facts.rocmerge_wrote)
        return part->facts.first_hash;
    /* The same records in another format are no fault; recordings.c deals with those. */
    uint64_t key = hash_mix(hash_mix(part->facts.first_hash, (uint64_t)part->facts.first_tid), part_recording(part));
    /* Every process on a host lists the same agents. */
    if (part->facts.rare->agents.len)
        key = hash_mix(key, home_of(part) + input_process_number(part->input));
    return hash_mix(key, (uint64_t)(part->layout && layout_is_long(part->layout)));
}

static bool same_records(Digest a, Digest b) {
    return a.counters == b.counters && (a.counters || a.rows == b.rows);
}

static int known_fields(Identity who) {
    return (who.host.len > 0) + (who.rank >= 0) + (who.pid >= 0);
}

/* Among those that are alike, the likeliest original comes first. */
static int compare_suspects(const void *a, const void *b) {
    const Suspect *x = a, *y = b;
    int order = x->likeness != y->likeness ? ORDER(x->likeness, y->likeness) : ORDER(x->looks_copied, y->looks_copied);
    order = order ? order : ORDER(known_fields(y->who), known_fields(x->who));
    order = order ? order : ORDER(y->companions, x->companions);
    return order ? order : ORDER(x->part->plan.number, y->part->plan.number);
}

/* Nanosecond timestamps do not repeat by chance, so a copy of a timed part may have lost what its name and folder told
 * of the process, and a name like "node0 (1)" is no other host or pass. Untimed parts must agree in everything. */
static bool could_be_copy(Plan *plan, const Suspect *copy, const Suspect *original) {
    Identity x = copy->who, y = original->who;
    bool is_timed = copy->part->facts.first_time > 0 && !copy->part->input->facts.rocmerge_wrote;
    bool is_renamed = copy->looks_copied && !copy->part->input->facts.rocmerge_wrote;
    return (x.pid == y.pid || ((is_timed || is_renamed) && MIN(x.pid, y.pid) < 0)) &&
           (x.rank == y.rank || ((is_timed || is_renamed) && MIN(x.rank, y.rank) < 0)) &&
           (str_eq(x.host, y.host) || (is_timed && !MIN(x.host.len, y.host.len)) ||
            (is_renamed && !copy->part->facts.recorded.host.len)) &&
           (is_renamed || str_eq(part_place(plan, copy->part).label, part_place(plan, original->part).label));
}

/* For parts that start alike, but whose records are not all the same. */
static bool is_cut_or_edited_copy(const Suspect *suspect, const Part *other) {
    const Part *part = suspect->part;
    return part->facts.first_time > 0 && !part->input->facts.rocmerge_wrote &&
           part_counter_hash(part) == part_counter_hash(other) &&
           (suspect->looks_copied || tally_records(PART_TALLY(part)) != tally_records(PART_TALLY(other)));
}

/* A copy is compared with at most this many parts that start alike: those of its own identity, and the first others. */
#define MOST_ORIGINALS 64

static void compare_with(Plan *plan, const Suspect *suspect, const Suspect *original) {
    Part *part = suspect->part, *other = original->part;
    if (part->plan.duplicates || other->plan.duplicates || parts_share_a_file(part, other))
        return;
    if (!could_be_copy(plan, suspect, original)) {
        Identity x = suspect->who, y = original->who;
        if (part->facts.first_time > 0 && x.pid == y.pid && x.rank == y.rank && !str_eq(x.host, y.host) &&
            !part->input->facts.rocmerge_wrote)
            part->planning.lookalike = other;
        return;
    }
    part->input->planning.needs_digest = other->input->planning.needs_digest = true;
    if (!part->input->totals.digested || !other->input->totals.digested)
        return;
    if (same_records(part->totals.rare->digest, other->totals.rare->digest))
        part->planning.duplicates = other;
    else if (is_cut_or_edited_copy(suspect, other))
        part->planning.overlaps = other;
}

static void mark_copies(Plan *plan, const Parts *candidates) {
    IntMap homes = {0}, earlier = {0}, latest = {0};
    VEC(Suspect) suspects = {0};
    for (size_t i = 0; candidates->len && i < plan->parts.len; i++)
        intmap_put(&homes, home_of(plan->parts.at[i]), intmap_get(&homes, home_of(plan->parts.at[i])) + 1);
    FOR_EACH (part, *candidates)
        vec_push(&suspects,
                 (Suspect){part, likeness(part), part_identity(plan, part), is_named_like_a_copy(part->input->name),
                           (uint32_t)intmap_get(&homes, home_of(part))});
    vec_sort(&suspects, compare_suspects);
    for (size_t i = 0, first = 0; i < suspects.len; i++) {
        const Suspect *suspect = &suspects.at[i];
        first = suspect->likeness == suspects.at[first].likeness ? first : i;
        /* `earlier` chains the suspects of one identity, by their index plus 1. */
        uint64_t key =
            str_hash(suspect->who.host,
                     hash_mix(hash_mix((uint64_t)suspect->who.rank, (uint64_t)suspect->who.pid), suspect->likeness));
        key = str_hash(part_place(plan, suspect->part).label, key);
        uint64_t link = intmap_get(&latest, key);
        for (size_t tried = 0, next = link; next && tried < MOST_ORIGINALS; tried++, next = intmap_get(&earlier, next))
            compare_with(plan, suspect, &suspects.at[next - 1]);
        for (size_t other = first; other < MIN(i, first + MOST_ORIGINALS); other++)
            compare_with(plan, suspect, &suspects.at[other]);
        if (suspect->part->plan.duplicates)
            continue;
        if (link)
            intmap_put(&earlier, i + 1, link);
        intmap_put(&latest, key, i + 1);
    }
    intmap_free(&homes);
    intmap_free(&earlier);
    intmap_free(&latest);
    vec_free(&suspects);
}

static uint64_t origin_key(const Part *part) {
    return str_hash(file_base(part->file), hash_mix(part->facts.first_hash, (uint64_t)part->facts.first_time));
}

/* Whether one process wrote both of these unmerged parts, as far as their names and pids tell. */
static bool are_siblings(const Part *a, const Part *b) {
    if (a->input->facts.rocmerge_wrote || a->plan.duplicates || !a->layout != !b->layout ||
        (a->facts.tables & b->facts.tables) == 0)
        return false;
    if (!a->layout)
        return a->facts.recorded.pid == b->facts.recorded.pid && a->facts.recorded.rank == b->facts.recorded.rank;
    return str_eq(path_folder(a->file), path_folder(b->file)) &&
           str_eq(file_name_parse(a->file).stem, file_name_parse(b->file).stem);
}

/* Whether the merged part holds exactly what `raw` and its siblings do. False until all of them have been digested.
 * Graph capture is a part of its own, except in what rocmerge 0.1.0 wrote. */
static bool was_merged_from(const Plan *plan, const Part *merged, const Part *raw) {
    Digest sum = {0}, of_its_kind = {0};
    merged->input->planning.needs_digest = true;
    FOR_EACH (part, plan->parts) {
        if (!are_siblings(part, raw))
            continue;
        part->input->planning.needs_digest = true;
        sum.rows += part->totals.rare->digest.rows;
        sum.counters += part->totals.rare->digest.counters;
        of_its_kind.rows += part->plan.is_capture == merged->plan.is_capture ? part->totals.rare->digest.rows : 0;
    }
    return merged->input->totals.digested && raw->input->totals.digested &&
           (same_records(sum, merged->totals.rare->digest) ||
            (!raw->layout && same_records(of_its_kind, merged->totals.rare->digest)));
}

/* Finds merged files that were given beside their own inputs. */
static void mark_merged_again(const Plan *plan, const Parts *candidates) {
    Names keys = {0};
    Parts raw = {0};
    FOR_EACH (part, *candidates) {
        uint64_t key = origin_key(part);
        if (!part->input->facts.rocmerge_wrote && names_add_new(&keys, BYTES_OF(key)))
            vec_push(&raw, part);
    }
    FOR_EACH (part, *candidates) {
        uint64_t key = origin_key(part);
        uint32_t number = part->input->facts.rocmerge_wrote ? names_find(&keys, BYTES_OF(key)) : NOT_FOUND;
        if (number < raw.len && was_merged_from(plan, part, raw.at[number]))
            part->planning.duplicates = raw.at[number];
    }
    names_free(&keys);
    vec_free(&raw);
}

void duplicates_mark(Plan *plan) {
    /* Only a part whose first record equals that of another can be a copy. */
    IntMap starts = {0};
    Parts candidates = {0};
    FOR_EACH (part, plan->parts)
        intmap_put(&starts, part->facts.first_hash, intmap_get(&starts, part->facts.first_hash) + 1);
    FOR_EACH (part, plan->parts)
        if (part->facts.tables && !part->plan.duplicates && intmap_get(&starts, part->facts.first_hash) > 1)
            vec_push(&candidates, part);
    mark_copies(plan, &candidates);
    mark_merged_again(plan, &candidates);
    intmap_free(&starts);
    vec_free(&candidates);
}

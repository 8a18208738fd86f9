/* Finds the same records twice. Parts of the same process that start alike are read whole, and compared by digest. */
#include "model/container.h"
#include "plan/steps.h"

static uint64_t hash_identity(Identity who) {
    return str_hash(who.host, hash_mix((uint64_t)who.rank, (uint64_t)who.pid));
}

static uint64_t likeness(Plan *plan, const Part *part) {
    uint64_t key = hash_mix(hash_identity(part_identity(plan, part)), part->facts.first_hash);
    key = str_hash(part_place(plan, part).label, key);
    if (part->input->facts.rocmerge_wrote)
        return key;
    /* The same records in another format are no fault. */
    key = hash_mix(key, part_recording(part));
    /* Every process on a host lists the same agents. */
    if (part->facts.agents.len)
        key = str_hash(path_folder(part->file),
                       str_hash(file_name_parse(part->file).stem, key + input_process_number(part->input)));
    return hash_mix(key, (uint64_t)(part->layout && layout_is_long(part->layout)));
}

static bool same_records(Digest a, Digest b) {
    return a.counters == b.counters && (a.counters || a.rows == b.rows);
}

static void mark_copies(Plan *plan, const Parts *candidates) {
    Names keys = {0};
    Parts firsts = {0};
    FOR_EACH (part, *candidates) {
        uint64_t key = likeness(plan, part);
        uint32_t number = names_add(&keys, BYTES_OF(key));
        if (number >= firsts.len) {
            vec_push(&firsts, part);
            continue;
        }
        /* A part that starts alike but differs later gets a key of its own, so that its own copies are found too. */
        Part *other = firsts.at[number];
        part->input->planning.needs_digest = other->input->planning.needs_digest = true;
        if (!part->input->totals.digested || !other->input->totals.digested)
            continue;
        if (!same_records(part->totals.digest, other->totals.digest)) {
            key = hash_mix(key, hash_mix(part->totals.digest.rows, part->totals.digest.counters));
            number = names_add(&keys, BYTES_OF(key));
            if (number >= firsts.len)
                vec_push(&firsts, part);
            other = firsts.at[number];
        }
        part->planning.duplicates = other == part ? NULL : other;
    }
    names_free(&keys);
    vec_free(&firsts);
}

static uint64_t origin_key(const Part *part) {
    return str_hash(path_base(part->file), hash_mix(part->facts.first_hash, (uint64_t)part->facts.first_time));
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

/* Whether the merged part holds exactly what `raw` and its siblings do. False until all of them have been digested. */
static bool was_merged_from(const Plan *plan, const Part *merged, const Part *raw) {
    Digest sum = {0};
    merged->input->planning.needs_digest = true;
    FOR_EACH (part, plan->parts) {
        if (!are_siblings(part, raw))
            continue;
        part->input->planning.needs_digest = true;
        sum.rows += part->totals.digest.rows;
        sum.counters += part->totals.digest.counters;
    }
    return merged->input->totals.digested && raw->input->totals.digested && same_records(sum, merged->totals.digest);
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
        if (part->facts.tables && intmap_get(&starts, part->facts.first_hash) > 1)
            vec_push(&candidates, part);
    mark_copies(plan, &candidates);
    mark_merged_again(plan, &candidates);
    intmap_free(&starts);
    vec_free(&candidates);
}

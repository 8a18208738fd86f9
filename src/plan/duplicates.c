#include "plan/duplicates.h"

#include "model/container.h"
#include "plan/identity.h"
#include "plan/recordings.h"

static uint64_t hash_identity(Identity who) {
    return str_hash(who.host, hash_mix((uint64_t)who.rank, (uint64_t)who.pid));
}

static uint64_t likeness(Run *run, const Part *part) {
    uint64_t key = hash_mix(hash_identity(part_identity(run, part)), part->first_hash);
    key = str_hash(part_place(run, part).label, key);
    if (part->input->rocmerge_wrote)
        return key;
    /* The same records in another format are no fault. */
    key = hash_mix(key, part_recording(part));
    /* Every process on a host lists the same agents. */
    if (part->agents.len)
        key = str_hash(path_folder(part->file),
                       str_hash(file_name_parse(part->file).stem, key + input_process_number(part->input)));
    return hash_mix(key, (uint64_t)(part->layout && layout_is_long(part->layout)));
}

static bool same_records(Digest a, Digest b) {
    return a.counters == b.counters && (a.counters || a.rows == b.rows);
}

static void mark_copies(Run *run, const Parts *candidates) {
    Names keys = {0};
    Parts firsts = {0};
    VEC_EACH (each, *candidates) {
        Part *part = *each;
        uint64_t key = likeness(run, part);
        uint32_t number = names_add(&keys, BYTES_OF(key));
        if (number >= firsts.len) {
            vec_push(&firsts, part);
            continue;
        }
        /* Each variant that is no copy gets a key of its own. */
        Part *other = firsts.at[number];
        part->input->needs_digest = other->input->needs_digest = true;
        if (!part->input->digested || !other->input->digested)
            continue;
        if (!same_records(part->digest, other->digest)) {
            key = hash_mix(key, hash_mix(part->digest.rows, part->digest.counters));
            number = names_add(&keys, BYTES_OF(key));
            if (number >= firsts.len)
                vec_push(&firsts, part);
            other = firsts.at[number];
        }
        part->duplicates = other == part ? NULL : other;
    }
    names_free(&keys);
    vec_free(&firsts);
}

static uint64_t origin_key(const Part *part) {
    return str_hash(path_base(part->file), hash_mix(part->first_hash, (uint64_t)part->first_time));
}

/* The raw parts that one process wrote, as far as their own names and pids tell. */
static bool are_siblings(const Part *a, const Part *b) {
    if (a->input->rocmerge_wrote || a->duplicates || !a->layout != !b->layout || (a->tables & b->tables) == 0)
        return false;
    if (!a->layout)
        return a->recorded.pid == b->recorded.pid && a->recorded.rank == b->recorded.rank;
    return str_eq(path_folder(a->file), path_folder(b->file)) &&
           str_eq(file_name_parse(a->file).stem, file_name_parse(b->file).stem);
}

/* Whether the merged part holds exactly what `raw` and its siblings do. False until all of them have been digested. */
static bool was_merged_from(const Run *run, const Part *merged, const Part *raw) {
    Digest sum = {0};
    merged->input->needs_digest = true;
    VEC_EACH (part, run->plan.parts) {
        if (!are_siblings(*part, raw))
            continue;
        (*part)->input->needs_digest = true;
        sum.rows += (*part)->digest.rows;
        sum.counters += (*part)->digest.counters;
    }
    return merged->input->digested && raw->input->digested && same_records(sum, merged->digest);
}

/* A merged file that is named beside its own inputs. */
static void mark_merged_again(const Run *run, const Parts *candidates) {
    Names keys = {0};
    Parts raw = {0};
    VEC_EACH (part, *candidates) {
        uint64_t key = origin_key(*part);
        if (!(*part)->input->rocmerge_wrote && names_add_new(&keys, BYTES_OF(key)))
            vec_push(&raw, *part);
    }
    VEC_EACH (part, *candidates) {
        uint64_t key = origin_key(*part);
        uint32_t number = (*part)->input->rocmerge_wrote ? names_find(&keys, BYTES_OF(key)) : NOT_FOUND;
        if (number < raw.len && was_merged_from(run, *part, raw.at[number]))
            (*part)->duplicates = raw.at[number];
    }
    names_free(&keys);
    vec_free(&raw);
}

void duplicates_mark(Run *run) {
    /* Only parts whose first record another has too. */
    IntMap starts = {0};
    Parts candidates = {0};
    VEC_EACH (part, run->plan.parts)
        intmap_put(&starts, (*part)->first_hash, intmap_get(&starts, (*part)->first_hash) + 1);
    VEC_EACH (part, run->plan.parts)
        if ((*part)->tables && intmap_get(&starts, (*part)->first_hash) > 1)
            vec_push(&candidates, *part);
    mark_copies(run, &candidates);
    mark_merged_again(run, &candidates);
    intmap_free(&starts);
    vec_free(&candidates);
}

/* Finds the same records twice. Parts of the same process that start alike are read whole, and compared by digest. */
#include "merge/process.h"

static uint64_t hash_identity(Identity who) {
    return str_hash(who.host, hash_mix((uint64_t)who.rank, (uint64_t)who.pid));
}

static uint64_t likeness(Run *run, const Part *part) {
    uint64_t key = hash_mix(hash_identity(part_identity(run, part)), part->first_hash);
    key = str_hash(part_place(run, part).label, key);
    if (part->input->rocmerge_wrote)
        return key;
    /* Every process on a host lists the same agents. */
    if (part->agents.len)
        key = str_hash(path_folder(part->file), str_hash(file_name_parse(part->file).stem, key));
    return hash_mix(key, (uint64_t)(part->layout && layout_is_long(part->layout)));
}

static bool same_records(const Part *a, const Part *b) {
    return a->digest.counters == b->digest.counters && (a->digest.counters || a->digest.rows == b->digest.rows);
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
        if (!same_records(part, other)) {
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

/* A merged file that is named beside its own inputs. */
static void mark_merged_again(const Parts *candidates) {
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
        if (number < raw.len &&
            (raw.at[number]->recorded.pid < 0 || raw.at[number]->recorded.pid == (*part)->recorded.pid))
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
    mark_merged_again(&candidates);
    intmap_free(&starts);
    vec_free(&candidates);
}

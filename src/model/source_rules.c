#include "model/source_rules.h"

#include "base/match.h"

/* The piece that the fewest rules share, and of those the longest. Empty if the glob has none. */
static Str rarest_piece(const char *glob, const IntMap *counts) {
    Str rarest = STR("");
    uint64_t least = UINT64_MAX;
    for (Str piece; glob_next_literal(&glob, &piece);) {
        uint64_t count = intmap_get(counts, str_hash(piece, 0));
        if (count < least || (count == least && piece.len > rarest.len)) {
            rarest = piece;
            least = count;
        }
    }
    return rarest;
}

void rules_index(SourceRules *rules) {
    IntMap counts = {0};
    IntSet lengths = {0};
    VEC_EACH (rule, rules->list) {
        const char *rest = rule->glob;
        for (Str piece; glob_next_literal(&rest, &piece);)
            intmap_put(&counts, str_hash(piece, 0), intmap_get(&counts, str_hash(piece, 0)) + 1);
    }
    VEC_EACH (rule, rules->list) {
        Str piece = rarest_piece(rule->glob, &counts);
        uint32_t number = names_add(&rules->pieces, piece);
        if (number == rules->by_piece.len)
            vec_push(&rules->by_piece, NULL);
        rule->next = rules->by_piece.at[number];
        rules->by_piece.at[number] = rule;
        if (intset_add(&lengths, (int64_t)piece.len))
            vec_push(&rules->lengths, piece.len);
    }
    intmap_free(&counts);
    intmap_free(&lengths);
}

/* Adds the rules under each piece that the path holds, unless that piece was `met` before. */
static void add_candidates(SourceRules *rules, Str path, IntSet *met) {
    FOR_EACH (length, rules->lengths) {
        for (size_t i = 0; i + length <= path.len; i++) {
            uint32_t number = names_find(&rules->pieces, (Str){path.at + i, length});
            if (number == NOT_FOUND || !intset_add(met, number))
                continue;
            for (SourceRule *rule = rules->by_piece.at[number]; rule; rule = rule->next)
                vec_push(&rules->found, rule);
        }
    }
}

static int compare_lines(const void *a, const void *b) {
    return ORDER((*(SourceRule *const *)a)->line, (*(SourceRule *const *)b)->line);
}

const RuleList *rules_find(SourceRules *rules, const char *file, const Input *input) {
    const char *path = input->location.path;
    IntSet met = {0};
    rules->found.len = 0;
    add_candidates(rules, str_of(file), &met);
    add_candidates(rules, str_of(path), &met);
    intmap_free(&met);
    size_t kept = 0;
    FOR_EACH (rule, rules->found) {
        if (glob_matches_path(rule->glob, file) || (strchr(rule->glob, '/') && glob_matches_path(rule->glob, path))) {
            rule->used = true;
            rules->found.at[kept++] = rule;
        }
    }
    rules->found.len = kept;
    vec_sort(&rules->found, compare_lines);
    return &rules->found;
}

void rules_free(SourceRules *rules) {
    vec_free(&rules->list);
    names_free(&rules->pieces);
    vec_free(&rules->by_piece);
    vec_free(&rules->lengths);
    vec_free(&rules->found);
}

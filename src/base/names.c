#include "base/names.h"

/* The slot that holds the name's number plus one, or the empty slot where that belongs. */
static uint32_t *slot_of(const Names *names, Str name) {
    size_t i = str_quick_hash(name) & names->mask;
    while (names->slots[i] && !str_eq(names->list.at[names->slots[i] - 1], name))
        i = (i + 1) & names->mask;
    return &names->slots[i];
}

uint32_t names_find(const Names *names, Str name) {
    return names->slots ? *slot_of(names, name) - 1 : NOT_FOUND;
}

uint32_t names_add(Names *names, Str name) {
    if (!names->slots || names->list.len * 2 >= names->mask) {
        free(names->slots);
        names->mask = names->mask * 2 | 7;
        names->slots = mem_new(names->mask + 1, sizeof *names->slots);
        for (uint32_t i = 0; i < names->list.len; i++)
            *slot_of(names, names->list.at[i]) = i + 1;
    }
    uint32_t *slot = slot_of(names, name);
    if (!*slot) {
        vec_push(&names->list, arena_copy(&names->text, name));
        *slot = names_count(names);
    }
    return *slot - 1;
}

bool names_add_new(Names *names, Str name) {
    uint32_t before = names_count(names);
    return names_add(names, name) == before;
}

void names_free(Names *names) {
    vec_free(&names->list);
    free(names->slots);
    arena_free(&names->text);
    *names = (Names){0};
}

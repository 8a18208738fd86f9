#include "base/wire.h"

#define TURN_BYTES ((size_t)256 << 10)

/* The linker marks where the program's code and static data begin and end. Each run may have them at another address.
 */
/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
extern const char __executable_start[], etext[], end[];

void wire_bytes(Wire *wire, void *bytes, size_t length) {
    if (!wire->receives) {
        buf_add(&wire->bytes, bytes ? bytes : "", bytes ? length : 0);
        if (wire->turn && wire->bytes.len >= TURN_BYTES)
            wire->turn(wire);
        return;
    }
    for (char *to = bytes; length;) {
        if (wire->used == wire->bytes.len && wire->turn)
            wire->turn(wire);
        size_t some = MIN(length, wire->bytes.len - wire->used);
        if (!some)
            end_process("a message between tasks ends early");
        to = mempcpy(to, wire->bytes.at + wire->used, some);
        wire->used += some;
        length -= some;
    }
}

uint64_t wire_number(Wire *wire, uint64_t number) {
    WIRE(wire, number);
    return number;
}

void wire_fixed(Wire *wire, void *pointer) {
    uintptr_t address = 0, start = (uintptr_t)__executable_start;
    memcpy(&address, pointer, sizeof address);
    uint64_t offset = wire_number(wire, address ? address - start : 0);
    address = offset ? start + offset : 0;
    if (wire->receives)
        memcpy(pointer, &address, sizeof address);
}

void wire_str(Wire *wire, Str *text) {
    uint64_t size = wire_number(wire, text->at ? text->len + 1 : 0);
    if (!wire->receives) {
        wire_bytes(wire, (void *)text->at, size ? text->len : 0);
        return;
    }
    Buf copy = {0};
    if (size)
        wire_bytes(wire, buf_reserve(&copy, size), size - 1);
    *text = size ? names_get(wire->texts, names_add(wire->texts, (Str){copy.at, size - 1})) : (Str){0};
    buf_free(&copy);
}

bool wire_if_fixed(Wire *wire, void *pointer) {
    uintptr_t address = 0;
    memcpy(&address, pointer, sizeof address);
    bool is_fixed =
        wire_number(wire, !address || (address > (uintptr_t)__executable_start && address < (uintptr_t)end));
    if (is_fixed)
        wire_fixed(wire, pointer);
    return is_fixed;
}

/* Some of the program's own texts are told by their address. */
void wire_text(Wire *wire, const char **text) {
    if (wire_if_fixed(wire, (void *)text))
        return;
    Str copy = wire->receives ? (Str){0} : str_of(*text);
    wire_str(wire, &copy);
    *text = copy.at;
}

void wire_buf(Wire *wire, Buf *buf) {
    size_t length = wire_number(wire, buf->len);
    if (wire->receives)
        *buf = (Buf){0};
    if (wire->receives && length)
        buf_reserve(buf, length);
    wire_bytes(wire, buf->at, buf->len = length);
}

void wire_names(Wire *wire, Names *names) {
    size_t count = wire_number(wire, names_count(names));
    if (wire->receives)
        *names = (Names){0};
    Names *kept = wire->texts;
    wire->texts = names;
    for (size_t i = 0; i < count; i++)
        wire_str(wire, wire->receives ? &(Str){0} : &names->list.at[i]);
    wire->texts = kept;
}

void wire_intmap(Wire *wire, IntMap *map) {
    WIRE(wire, *map);
    map->slots = wire_array(wire, map->slots, (map->mask + 1) * sizeof *map->slots);
}

void *wire_array(Wire *wire, void *items, size_t size) {
    if (!wire_number(wire, items != NULL))
        return NULL;
    items = wire->receives ? mem_new(1, size) : items;
    wire_bytes(wire, items, size);
    return items;
}

uint64_t wire_program(void) {
    uintptr_t start = (uintptr_t)__executable_start;
    uint64_t sizes = hash_mix((uintptr_t)etext - start, (uintptr_t)end - start);
    return str_hash(STR(ROCMERGE_VERSION), hash_mix(sizes, (uintptr_t)wire_program - start));
}

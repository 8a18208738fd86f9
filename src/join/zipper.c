#include "join/zipper.h"

#include "join/fragment.h"

typedef struct {
    Buf queue;
    size_t head, whole; /* the next dispatch is between these, once it is known to be whole */
    bool ended, begun;
    int64_t last_id;
    /* The ids so far are those of the first run of consecutive ones, and `others`. */
    int64_t run_first, run_end;
    IntSet others;
} Side;

struct Zipper {
    bool ids_differ, ids_fall; /* each is allowed, but not both: occurrences count in order of id */
    Side sides[];
};

void zipper_free(Assembly *assembly) {
    for (uint32_t i = 0; assembly->zipper && i < assembly->leg_count; i++) {
        buf_free(&assembly->zipper->sides[i].queue);
        intmap_free(&assembly->zipper->sides[i].others);
    }
    free(assembly->zipper);
    assembly->zipper = NULL;
}

static const Fragment *head_of(const Side *side) {
    return fragment_at(side->queue.at + side->head);
}

/* A long file's dispatch may go on in the next block, so it is whole only once another follows. */
static bool has_whole_dispatch(Side *side) {
    if (side->head == side->queue.len)
        return false;
    const Fragment *head = head_of(side);
    for (side->whole = MAX(side->whole, side->head + head->size); head->values && side->whole < side->queue.len;) {
        const Fragment *next = fragment_at(side->queue.at + side->whole);
        if (next->id != head->id || next->identity != head->identity)
            return true;
        side->whole += next->size;
    }
    return !head->values || side->ended;
}

static bool id_is_new(Side *side, int64_t id) {
    if (!side->begun)
        side->run_first = side->run_end = id;
    if (id == side->run_end && !side->others.count && id < INT64_MAX) {
        side->run_end++;
        return true;
    }
    return (id < side->run_first || id >= side->run_end) && intset_add(&side->others, id);
}

static bool heads_match(const Assembly *assembly) {
    Zipper *zipper = assembly->zipper;
    for (uint32_t i = 0; i < assembly->leg_count; i++) {
        Side *side = &zipper->sides[i];
        const Fragment *head = head_of(side), *before = i ? head_of(side - 1) : head;
        bool same_group = !i || assembly->legs[i].group == assembly->legs[i - 1].group;
        if (same_group ? head->id != before->id || head->identity != before->identity
                       : head->kernel != head_of(zipper->sides)->kernel)
            return false;
        if (layout_has(assembly->legs[i].part->layout, ROLE_ID) && !id_is_new(side, head->id))
            return false;
        zipper->ids_differ |= head->id != before->id;
        zipper->ids_fall |= side->begun && head->id < side->last_id;
        side->last_id = head->id;
        side->begun = true;
    }
    return !zipper->ids_differ || !zipper->ids_fall;
}

static void emit_heads(const Assembly *assembly, Buf *out) {
    size_t last = out->len;
    for (Side *side = assembly->zipper->sides; side < assembly->zipper->sides + assembly->leg_count; side++) {
        for (; side->head < side->whole; side->head += head_of(side)->size) {
            last = out->len;
            buf_add_str(out, fragment_bytes(head_of(side)));
        }
    }
    fragment_at(out->at + last)->ends_dispatch = true;
}

static bool all_whole(const Assembly *assembly) {
    for (uint32_t i = 0; i < assembly->leg_count; i++)
        if (!has_whole_dispatch(&assembly->zipper->sides[i]))
            return false;
    return true;
}

bool zipper_take(Assembly *assembly, uint32_t leg, Batch *batch, size_t window) {
    if (!assembly->zipper)
        assembly->zipper = mem_new(1, sizeof(Zipper) + assembly->leg_count * sizeof(Side));
    Side *sides = assembly->zipper->sides, *side = &sides[leg];
    if (side->head * 2 >= side->queue.len) {
        buf_drop(&side->queue, side->head);
        side->whole -= side->head;
        side->head = 0;
    }
    size_t backlog = side->queue.len - side->head;
    buf_add_str(&side->queue, buf_str(&batch->fragments));
    side->ended = batch->follows != FOLLOWS_MORE;
    for (batch->fragments.len = 0; all_whole(assembly); emit_heads(assembly, &batch->fragments))
        if (!heads_match(assembly))
            return false;
    bool spent = false, waiting = false, ended = true;
    for (side = sides; side < sides + assembly->leg_count; side++) {
        spent |= side->ended && side->head == side->queue.len;
        waiting |= side->head < side->queue.len;
        ended &= side->ended;
    }
    if (ended)
        zipper_free(assembly);
    return !(spent && waiting) && backlog * assembly->leg_count <= window;
}

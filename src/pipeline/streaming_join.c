#include "pipeline/join.h"

/* The fragments of one input that wait for those of the others. */
typedef struct {
    Buf queue;
    size_t head, whole; /* the offsets in `queue` of the next dispatch's start, and of its end so far */
    bool ended, begun;
    int64_t last_id, last_gpu;
    /* The ids seen so far are the consecutive ones from `run_first` to before `run_end`, and those in `others`. */
    int64_t run_first, run_end;
    IntSet others;
} Side;

struct StreamingJoin {
    /* Ids may differ between inputs, or come out of order. With both, sorting by id would match other dispatches. */
    bool ids_differ, ids_fall;
    /* Each pass may have run on another GPU, but only the sorting join can match those of a process that has several.
     */
    bool gpus_differ, gpus_change;
    Side sides[];
};

void streaming_join_free(JoinPlan *join) {
    for (uint32_t i = 0; join->streaming && i < join->input_count; i++) {
        buf_free(&join->streaming->sides[i].queue);
        intmap_free(&join->streaming->sides[i].others);
    }
    free(join->streaming);
    join->streaming = NULL;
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

static bool heads_match(const JoinPlan *join) {
    StreamingJoin *streaming = join->streaming;
    for (uint32_t i = 0; i < join->input_count; i++) {
        Side *side = &streaming->sides[i];
        const Fragment *head = head_of(side), *before = i ? head_of(side - 1) : head;
        bool same_group = !i || join->inputs[i].group == join->inputs[i - 1].group;
        if (same_group ? head->id != before->id || head->identity != before->identity
                       : head->kernel != head_of(streaming->sides)->kernel)
            return false;
        if (layout_has(join->inputs[i].part->layout, ROLE_ID) && !id_is_new(side, head->id))
            return false;
        streaming->ids_differ |= head->id != before->id;
        streaming->ids_fall |= side->begun && head->id < side->last_id;
        streaming->gpus_differ |= head->gpu != before->gpu;
        streaming->gpus_change |= side->begun && head->gpu != side->last_gpu;
        side->last_id = head->id;
        side->last_gpu = head->gpu;
        side->begun = true;
    }
    return !(streaming->ids_differ && streaming->ids_fall) && !(streaming->gpus_differ && streaming->gpus_change);
}

static void emit_heads(const JoinPlan *join, Buf *out) {
    size_t last = out->len;
    for (Side *side = join->streaming->sides; side < join->streaming->sides + join->input_count; side++) {
        for (; side->head < side->whole; side->head += head_of(side)->size) {
            last = out->len;
            buf_add_str(out, fragment_bytes(head_of(side)));
        }
    }
    fragment_at(out->at + last)->ends_dispatch = true;
}

static bool all_whole(const JoinPlan *join) {
    for (uint32_t i = 0; i < join->input_count; i++)
        if (!has_whole_dispatch(&join->streaming->sides[i]))
            return false;
    return true;
}

bool streaming_join_take(JoinPlan *join, uint32_t input, Batch *batch, size_t window) {
    if (!join->streaming)
        join->streaming = mem_new(1, sizeof(StreamingJoin) + join->input_count * sizeof(Side));
    Side *sides = join->streaming->sides, *side = &sides[input];
    if (side->head * 2 >= side->queue.len) {
        buf_drop(&side->queue, side->head);
        side->whole -= side->head;
        side->head = 0;
    }
    size_t backlog = side->queue.len - side->head;
    buf_add_str(&side->queue, buf_str(&batch->fragments));
    side->ended = batch->follows != FOLLOWS_MORE;
    for (batch->fragments.len = 0; all_whole(join); emit_heads(join, &batch->fragments))
        if (!heads_match(join))
            return false;
    bool spent = false, waiting = false, ended = true;
    for (side = sides; side < sides + join->input_count; side++) {
        spent |= side->ended && side->head == side->queue.len;
        waiting |= side->head < side->queue.len;
        ended &= side->ended;
    }
    if (ended)
        streaming_join_free(join);
    return !(spent && waiting) && backlog * join->input_count <= window;
}

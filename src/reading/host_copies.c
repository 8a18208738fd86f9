#include "reading/host_copies.h"

/* PyTorch's exporter in Python records no version, but has an arg that roctracer never gave. */
static bool names_a_cpu(const Event *copy, const Input *input) {
    return (str_starts(copy->name, "Memcpy DtoH") || str_starts(copy->name, "Memcpy HtoH")) &&
           !input->facts.rocmerge_wrote &&
           ((input->facts.trace->signs & SIGN_ROCPROFILER_SDK) || event_arg(copy, "hsa_queue").len);
}

void host_copies_find(Batch *batch) {
    VEC_EACH (event, batch->events) {
        if (UNLIKELY(event->kind == RECORD_COPY) && names_a_cpu(event, batch->input)) {
            event->gpu = -1;
            event->hints |= HINT_BIT(HINT_GPU);
            batch->has_host_copies = true;
        }
    }
}

bool host_copies_place(BlockReader *reader, Batch *batch) {
    uint64_t gpus = part_tally(reader->part).gpus;
    bool has_one = gpus && !(gpus & (gpus - 1));
    if (reader->counts && !has_one && (reader->has_placed_copies || (batch->has_host_copies && !gpus)))
        return false;
    if (!has_one || (!batch->has_host_copies && !reader->awaits_arrow))
        return true;
    reader->has_placed_copies = true;
    char *digits = arena_alloc(&batch->arena, INT_CHARS + PADDING);
    Str lane = str_between(digits, put_int(digits, __builtin_ctzll(gpus)));
    VEC_EACH (event, batch->events) {
        /* The end of its arrow follows it, perhaps in the next batch. */
        bool is_arrow = reader->awaits_arrow && event->phase == 'f' && event->time == reader->copy_time;
        reader->awaits_arrow = event->kind == RECORD_COPY && event->gpu < 0 && (event->hints & HINT_BIT(HINT_GPU));
        reader->copy_time = event->time;
        if (event->pid.at && (is_arrow || reader->awaits_arrow))
            event->pid = lane;
        if (reader->awaits_arrow)
            event->gpu = __builtin_ctzll(gpus);
    }
    return true;
}

#include "activity/memory.h"

#include "model/ids.h"

/* The values of PyTorch's DeviceType that are GPUs. Its builds for ROCm say CUDA too. */
enum { DEVICE_CUDA = 1, DEVICE_HIP = 6, DEVICE_XPU = 12 };

static void take_total(MemoryUse *self, const Record *record, Arena *arena) {
    int64_t type = int_or(record_arg(record, "Device Type", arena), -1), total = 0;
    if ((type != DEVICE_CUDA && type != DEVICE_HIP && type != DEVICE_XPU) ||
        !parse_digits(record_arg(record, "Total Allocated", arena), &total))
        return;
    self->has_total = true;
    self->highest_total = MAX(self->highest_total, total);
}

/* Agents' numbers count the CPUs first, and GPU_ID does not. So the two are equal only where no list of the agents told
 * which are GPUs. */
static bool agent_is_unclear(const Record *record, Arena *arena) {
    Str agent = record_arg(record, "Agent_Id", arena);
    str_strip_prefix(&agent, "Agent ");
    return !agent.len || (record->gpu >= 0 && int_or(agent, -1) == record->gpu);
}

static void take_change(MemoryUse *self, const Record *record, bool is_free, Arena *arena) {
    Str address = record_arg(record, "Address", arena);
    /* Another thread can get an address again as soon as its free has begun. */
    MemoryChange change = {str_hash(address, 0), is_free ? record->span.start : record->span.end,
                           .gpu = is_free ? NO_GPU : record->gpu, .is_free = is_free, .is_kept = !record->dropped};
    self->is_unclear |= !address.len || !record->is_placed;
    if (!is_free)
        self->is_unclear |= !parse_digits(record_arg(record, "Allocation_Size", arena), &change.bytes) ||
                            agent_is_unclear(record, arena);
    paged_push(&self->changes, &change);
}

void memory_take(MemoryUse *self, const Record *record, Arena *arena) {
    if (record->kind != RECORD_OTHER)
        return;
    Str name = record_name_inside(record);
    if (!record->dropped && str_is(name, "[memory]"))
        take_total(self, record, arena);
    else if (str_starts(name, "MEMORY_ALLOCATION_"))
        take_change(self, record, str_contains(name, "FREE"), arena);
}

static SortKey by_address(const void *item) {
    const MemoryChange *change = item;
    return (SortKey){{change->address, sort_signed(change->time)}};
}

static SortKey by_gpu(const void *item) {
    const MemoryChange *change = item;
    return (SortKey){{sort_signed(change->gpu), sort_signed(change->time), !change->is_free}};
}

/* Returns false if an address was allocated twice with no free between, so that frees must be missing. */
static bool pair_frees(MemoryUse *self) {
    MemoryChange last = {.is_free = true};
    paged_sort(&self->changes, by_address);
    for (size_t i = 0; i < self->changes.len; i++) {
        MemoryChange *change = paged_edit(&self->changes, i);
        if (!last.is_free && last.address == change->address) {
            if (!change->is_free)
                return false;
            change->bytes = last.bytes;
            change->gpu = last.gpu;
        }
        last = *change;
    }
    return true;
}

/* What the filters dropped still takes up memory. They only choose the moments that count. */
static int64_t highest_sum(MemoryUse *self) {
    int64_t peak = -1, sum = 0, gpu = NO_GPU;
    paged_sort(&self->changes, by_gpu);
    for (size_t i = 0; i < self->changes.len; i++) {
        MemoryChange change = *paged_at(&self->changes, i);
        if (change.gpu < 0)
            continue;
        sum = change.gpu == gpu ? sum : 0;
        gpu = change.gpu;
        if (__builtin_add_overflow(sum, change.is_free ? -change.bytes : change.bytes, &sum))
            return -1;
        if (change.is_kept && !change.is_free)
            peak = MAX(peak, sum);
    }
    return peak;
}

int64_t memory_end_source(MemoryUse *self) {
    int64_t peak = self->has_total                         ? self->highest_total
                   : !self->is_unclear && pair_frees(self) ? highest_sum(self)
                                                           : -1;
    self->has_total = self->is_unclear = false;
    self->highest_total = 0;
    self->changes.len = 0;
    return peak;
}

void memory_free(MemoryUse *self) {
    paged_free(&self->changes);
}

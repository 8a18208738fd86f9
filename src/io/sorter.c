#include "io/sorter.h"

#include "base/arena.h"
#include "io/spill.h"

#define FAN_IN 128
#define SMALLEST_FAST_RUN ((size_t)8 << 20)
#define READ_AHEAD ((size_t)64 << 10)

/* What precedes a record's bytes in a run. The bytes are padded to a multiple of 8. */
typedef struct {
    SortKey key;
    uint64_t length;
} Header;

typedef struct {
    uint64_t begin, end;
} Run;

typedef struct {
    Run unread;
    Buf buffer;
    size_t used;
    Sorted current;
} RunReader;

struct Sorter {
    size_t budget, held;
    bool is_packed; /* each record in the arena has its header before it */
    Arena arena;
    VEC(Sorted) records;
    size_t position; /* in `records`, when nothing was spilled */
    Spill spill;
    VEC(Run) runs;
    RunReader readers[FAN_IN];
    RunReader *heap[FAN_IN];
    size_t heap_size;
};

Sorter *sorter_new(size_t budget) {
    Sorter *sorter = mem_new(1, sizeof *sorter);
    sorter->budget = budget;
    return sorter;
}

size_t sorter_best_budget(size_t budget, uint64_t bytes) {
    return bytes < budget ? budget : (size_t)MIN(budget, MAX(SMALLEST_FAST_RUN, bytes / (FAN_IN / 2)));
}

void sorter_free(Sorter *sorter) {
    if (!sorter)
        return;
    arena_free(&sorter->arena);
    vec_free(&sorter->records);
    vec_free(&sorter->runs);
    spill_free(&sorter->spill);
    for (size_t i = 0; i < FAN_IN; i++)
        buf_free(&sorter->readers[i].buffer);
    free(sorter);
}

/* A merge sort, since qsort need not be stable. Only the part in which two halves overlap is merged. */
void sort_records(Sorted *records, size_t count, Sorted *spare) {
    if (count < 2)
        return;
    size_t half = count / 2;
    sort_records(records, half, spare);
    sort_records(records + half, count - half, spare);
    if (!sort_key_less(&records[half].key, &records[half - 1].key))
        return;
    size_t placed = 0;
    for (size_t high = half; placed < high;) {
        size_t middle = placed + (high - placed) / 2;
        if (sort_key_less(&records[half].key, &records[middle].key))
            high = middle;
        else
            placed = middle + 1;
    }
    records += placed;
    half -= placed;
    count -= placed;
    memcpy(spare, records, half * sizeof *records);
    for (size_t left = 0, right = half, out = 0; left < half; out++)
        records[out] =
            right < count && sort_key_less(&records[right].key, &spare[left].key) ? records[right++] : spare[left++];
}

static void sort_held(Sorter *sorter) {
    Sorted *spare = mem_resize(NULL, sorter->records.len / 2 * sizeof *spare);
    sort_records(sorter->records.at, sorter->records.len, spare);
    free(spare);
}

static size_t padded(size_t length) {
    return (length + 7) & ~(size_t)7;
}

static bool put_record(Spill *spill, const Sorted *record, Error *error) {
    Header header = {record->key, record->bytes.len};
    return spill_add(spill, (Str){(const char *)&header, sizeof header}, error) &&
           spill_add(spill, record->bytes, error) &&
           spill_add(spill, (Str){"\0\0\0\0\0\0\0", padded(record->bytes.len) - record->bytes.len}, error);
}

/* Records that stayed neighbours are written at once. */
static bool put_packed(Sorter *sorter, Error *error) {
    Str stretch = STR("");
    VEC_EACH (record, sorter->records) {
        const char *header = record->bytes.at - sizeof(Header);
        if (header != stretch.at + stretch.len) {
            if (!spill_add(&sorter->spill, stretch, error))
                return false;
            stretch = (Str){header, 0};
        }
        stretch.len += sizeof(Header) + padded(record->bytes.len);
    }
    return spill_add(&sorter->spill, stretch, error);
}

static bool spill_held(Sorter *sorter, Error *error) {
    sort_held(sorter);
    uint64_t begin = sorter->spill.size;
    if (sorter->is_packed && !put_packed(sorter, error))
        return false;
    for (size_t i = 0; !sorter->is_packed && i < sorter->records.len; i++)
        if (!put_record(&sorter->spill, &sorter->records.at[i], error))
            return false;
    vec_push(&sorter->runs, (Run){begin, sorter->spill.size});
    sorter->records.len = sorter->held = 0;
    arena_reset(&sorter->arena);
    return spill_flush(&sorter->spill, error);
}

bool sorter_add(Sorter *sorter, SortKey key, Str bytes, Error *error) {
    char *copy = memcpy(arena_alloc(&sorter->arena, bytes.len), bytes.at, bytes.len);
    vec_push(&sorter->records, (Sorted){key, {copy, bytes.len}});
    /* Besides its bytes, a record costs its entry, that array's spare capacity, and its share of the merge sort's
     * buffer. */
    sorter->held += padded(bytes.len) + 2 * sizeof(Sorted);
    return sorter->held < sorter->budget || spill_held(sorter, error);
}

size_t sorter_begin_record(Buf *packed, SortKey key) {
    buf_add(packed, &(Header){key, 0}, sizeof(Header));
    return packed->len;
}

void sorter_end_record(Buf *packed, size_t begun) {
    Header *header = (Header *)(void *)(packed->at + begun) - 1;
    header->length = packed->len - begun;
    buf_add(packed, "\0\0\0\0\0\0\0", padded(packed->len) - packed->len);
}

bool sorter_add_packed(Sorter *sorter, Str packed, Error *error) {
    const char *at = memcpy(arena_alloc(&sorter->arena, packed.len), packed.at, packed.len), *end = at + packed.len;
    sorter->is_packed = true;
    while (at < end) {
        const Header *header = (const Header *)(const void *)at;
        vec_push(&sorter->records, (Sorted){header->key, {at + sizeof *header, header->length}});
        at += sizeof *header + padded(header->length);
        sorter->held += 2 * sizeof(Sorted);
    }
    sorter->held += packed.len;
    return sorter->held < sorter->budget || spill_held(sorter, error);
}

/* Makes sure that the reader's buffer holds `length` unused bytes. */
static bool fill(const Spill *spill, RunReader *reader, size_t length, Error *error) {
    if (reader->buffer.len - reader->used >= length)
        return true;
    buf_drop(&reader->buffer, reader->used);
    reader->used = 0;
    size_t want = (size_t)MIN(MAX(length, READ_AHEAD) - reader->buffer.len, reader->unread.end - reader->unread.begin);
    reader->unread.begin += want;
    return spill_read(spill, reader->unread.begin - want, want, &reader->buffer, error);
}

static bool exhausted(const RunReader *reader) {
    return reader->used == reader->buffer.len && reader->unread.begin == reader->unread.end;
}

static bool load(const Spill *spill, RunReader *reader, Error *error) {
    Header header;
    if (!fill(spill, reader, sizeof header, error))
        return false;
    memcpy(&header, reader->buffer.at + reader->used, sizeof header);
    reader->used += sizeof header;
    if (!fill(spill, reader, padded(header.length), error))
        return false;
    reader->current = (Sorted){header.key, {reader->buffer.at + reader->used, header.length}};
    reader->used += padded(header.length);
    return true;
}

/* Of equal keys, the earlier run's comes first. */
static bool reader_less(const RunReader *a, const RunReader *b) {
    return sort_key_less(&a->current.key, &b->current.key) ||
           (a < b && !sort_key_less(&b->current.key, &a->current.key));
}

static void sift_down(Sorter *sorter, size_t parent) {
    RunReader **heap = sorter->heap;
    for (size_t child = 2 * parent + 1; child < sorter->heap_size; parent = child, child = 2 * parent + 1) {
        child += child + 1 < sorter->heap_size && reader_less(heap[child + 1], heap[child]);
        if (!reader_less(heap[child], heap[parent]))
            break;
        RunReader *lower = heap[child];
        heap[child] = heap[parent];
        heap[parent] = lower;
    }
}

static bool open_runs(Sorter *sorter, size_t first, size_t count, Error *error) {
    for (size_t i = 0; i < count; i++) {
        RunReader *reader = sorter->heap[i] = &sorter->readers[i];
        reader->unread = sorter->runs.at[first + i];
        reader->buffer.len = reader->used = 0;
        if (!load(&sorter->spill, reader, error))
            return false;
    }
    sorter->heap_size = count;
    while (count--)
        sift_down(sorter, count);
    return true;
}

/* Merges every FAN_IN runs into one. */
static bool merge_level(Sorter *sorter, Error *error) {
    Spill merged = {0};
    size_t count = 0;
    bool ok = true;
    for (size_t first = 0; ok && first < sorter->runs.len; first += FAN_IN) {
        uint64_t begin = merged.size;
        ok = open_runs(sorter, first, MIN(FAN_IN, sorter->runs.len - first), error);
        while (ok && sorter->heap_size)
            ok = put_record(&merged, &sorter->heap[0]->current, error) && sorter_next(sorter, error);
        sorter->runs.at[count++] = (Run){begin, merged.size};
    }
    sorter->runs.len = count;
    spill_free(&sorter->spill);
    sorter->spill = merged;
    return ok && spill_flush(&sorter->spill, error);
}

bool sorter_start(Sorter *sorter, Error *error) {
    if (!sorter->runs.len) {
        sort_held(sorter);
        sorter->position = 0;
        return true;
    }
    if (sorter->records.len && !spill_held(sorter, error))
        return false;
    vec_free(&sorter->records);
    arena_free(&sorter->arena);
    while (sorter->runs.len > FAN_IN)
        if (!merge_level(sorter, error))
            return false;
    return open_runs(sorter, 0, sorter->runs.len, error);
}

const Sorted *sorter_peek(const Sorter *sorter) {
    if (sorter->runs.len)
        return sorter->heap_size ? &sorter->heap[0]->current : NULL;
    return sorter->position < sorter->records.len ? &sorter->records.at[sorter->position] : NULL;
}

bool sorter_next(Sorter *sorter, Error *error) {
    if (!sorter->runs.len) {
        sorter->position++;
        return true;
    }
    if (exhausted(sorter->heap[0]))
        sorter->heap[0] = sorter->heap[--sorter->heap_size];
    else if (!load(&sorter->spill, sorter->heap[0], error))
        return false;
    sift_down(sorter, 0);
    return true;
}

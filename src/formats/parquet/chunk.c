/* A column starts with a dictionary. Once that no longer pays, the rest of its integers are written as deltas, and of
 * other values as they are. */
#include "formats/parquet/chunk.h"

#include "formats/parquet/metadata.h"

#include <endian.h>
#include <zstd.h>

/* Below level 1, zstd only looks for repeats. Its coding of single bytes gains little on values that straddle them. */
#define ZSTD_LEVEL 1
#define ZSTD_LEVEL_FOR_WIDE_BITS (-1)
/* A dictionary of text is kept up to the first size whether it pays or not, and never past the second. */
#define SMALL_DICTIONARY ((size_t)1 << 20)
#define LARGE_DICTIONARY ((size_t)16 << 20)
#define CACHE_LINE 64
#define INFINITY_BITS ((uint64_t)0x7ff << 52)

static void note_numbers(Chunk *chunk, Storage storage, const Datum *values, size_t count) {
    uint64_t least = chunk->has_bounds ? chunk->least : UINT64_MAX, most = chunk->most;
    for (size_t i = 0; i < count; i++) {
        uint64_t key = order_key(storage, values[i].bits);
        least = MIN(least, key);
        most = MAX(most, key);
    }
    chunk->least = least;
    chunk->most = most;
    chunk->has_bounds |= count > 0;
    chunk->has_nan = storage == AS_DOUBLE && most > order_key(AS_DOUBLE, INFINITY_BITS);
}

static int compare_bytes(Str a, Str b) {
    int order = memcmp(a.at, b.at, MIN(a.len, b.len));
    return order ? order : ORDER(a.len, b.len);
}

static void keep_bound(Buf *bound, Str text) {
    bound->len = 0;
    buf_add_str(bound, text);
}

static void note_text(Chunk *chunk, Str text) {
    Str head = str_head(text, MIN(text.len, MOST_BOUND + 1));
    if (!chunk->has_bounds || compare_bytes(head, buf_str(&chunk->least_text)) < 0)
        keep_bound(&chunk->least_text, head);
    if (!chunk->has_bounds || compare_bytes(head, buf_str(&chunk->most_text)) > 0)
        keep_bound(&chunk->most_text, head);
    chunk->has_bounds = true;
    chunk->has_bad_utf8 |= !text_is_utf8(text);
}

static void add_plain_text(Buf *out, Str text) {
    add_little_endian(out, text.len, 4);
    buf_add_str(out, text);
}

static void add_plain_numbers(Buf *out, const Datum *values, size_t count) {
    char *to = buf_reserve(out, 8 * count);
    for (size_t i = 0; i < count; i++)
        memcpy(to + 8 * i, &(uint64_t){htole64(values[i].bits)}, 8);
    out->len += 8 * count;
}

static inline size_t first_slot(uint64_t bits, unsigned slot_bits) {
    return (size_t)((bits ^ bits >> 32) * 0x9e3779b97f4a7c15U >> (64 - slot_bits));
}

/* The slot that holds this number's place, or the empty one where that belongs. */
static uint16_t *slot_of(const Dictionary *dictionary, uint64_t bits) {
    size_t i = first_slot(bits, dictionary->slot_bits), mask = ((size_t)1 << dictionary->slot_bits) - 1;
    while (dictionary->slots[i] && dictionary->numbers.at[dictionary->slots[i] - 1].bits != bits)
        i = (i + 1) & mask;
    return &dictionary->slots[i];
}

static void grow_slots(Dictionary *dictionary) {
    free(dictionary->slots);
    dictionary->slot_bits = MAX(dictionary->slot_bits + 1, 4);
    dictionary->slots = mem_new((size_t)1 << dictionary->slot_bits, sizeof *dictionary->slots);
    FOR_EACH (number, dictionary->numbers)
        *slot_of(dictionary, number.bits) = (uint16_t)(number_index + 1);
}

/* The other columns have pushed a dictionary out of the cache since its last page. Fetching all of it in order is
 * faster than missing it line by line, unless it has many more lines than there are lookups. */
static void prefetch(const void *start, size_t size, size_t lookups) {
    for (size_t done = 0; size <= lookups * CACHE_LINE && done < size; done += CACHE_LINE)
        __builtin_prefetch((const char *)start + done);
}

/* Looks for each value in its first slot alone, and lists those that are not there. Having no branch to mispredict, it
 * waits for many slots at once, which are seldom in the cache. The dictionary must not be empty. */
static size_t find_at_once(const Dictionary *dictionary, const Datum *values, size_t count, Datum *codes,
                           uint32_t *missed) {
    const uint16_t *slots = dictionary->slots;
    const Datum *numbers = dictionary->numbers.at;
    unsigned slot_bits = dictionary->slot_bits;
    size_t misses = 0;
    prefetch(slots, sizeof *slots << slot_bits, count);
    prefetch(numbers, sizeof *numbers * dictionary->numbers.len, count);
    for (size_t i = 0; i < count; i++) {
        uint64_t slot = slots[first_slot(values[i].bits, slot_bits)];
        codes[i].bits = slot - (slot > 0);
    }
    for (size_t i = 0; i < count; i++) {
        missed[misses] = (uint32_t)i;
        misses += numbers[codes[i].bits].bits != values[i].bits;
    }
    return misses;
}

/* These two give each value its number in the dictionary, and return false if that grows too large. */
static bool index_numbers(Dictionary *dictionary, const Datum *values, size_t count, size_t most,
                          PageScratch *scratch) {
    Datum *codes = scratch->codes.at;
    uint32_t *missed = scratch->missed.at;
    if (!dictionary->slots) {
        vec_push(&dictionary->numbers, values[0]);
        grow_slots(dictionary);
    }
    size_t misses = find_at_once(dictionary, values, count, codes, missed);
    for (const uint32_t *i = missed; i < missed + misses; i++) {
        uint16_t *slot = slot_of(dictionary, values[*i].bits);
        if (!*slot && dictionary->numbers.len >= most)
            return false;
        if (!*slot) {
            vec_push(&dictionary->numbers, values[*i]);
            *slot = (uint16_t)dictionary->numbers.len;
        }
        codes[*i].bits = *slot - 1U;
        if (dictionary->numbers.len * 4 > (size_t)1 << dictionary->slot_bits)
            grow_slots(dictionary);
    }
    return true;
}

static bool index_texts(Dictionary *dictionary, const Datum *values, size_t count, size_t most, PageScratch *scratch) {
    Datum *codes = scratch->codes.at;
    Names *texts = &dictionary->texts;
    for (size_t i = 0; i < count; i++) {
        codes[i].bits =
            i && values[i].text == values[i - 1].text ? codes[i - 1].bits : names_add(texts, *values[i].text);
        if (texts->text.size > (names_count(texts) > most ? SMALL_DICTIONARY : LARGE_DICTIONARY))
            return false;
    }
    return true;
}

static void drop_search(Dictionary *dictionary) {
    free(dictionary->slots);
    dictionary->slots = NULL;
    dictionary->is_given_up = true;
}

static bool are_alike(const Datum *values, size_t count) {
    return !memcmp(values, values + 1, (count - 1) * sizeof *values);
}

static void add_runs(Buf *out, Datum *codes, size_t count, unsigned width) {
    if (are_alike(codes, count))
        add_repeated_run(out, codes[0].bits, count, width);
    else
        add_packed_run(out, codes, count, width);
}

static bool add_indices(Chunk *chunk, Storage storage, const Datum *values, size_t count, size_t most_entries,
                        PageScratch *scratch) {
    Dictionary *dictionary = &chunk->dictionary;
    Datum *codes = scratch->codes.at;
    size_t distinct = are_alike(values, count) ? 1 : count, most = MIN(most_entries, chunk->values - chunk->values / 8);
    if (!(storage == AS_TEXT ? index_texts : index_numbers)(dictionary, values, distinct, most, scratch)) {
        drop_search(dictionary);
        return false;
    }
    if (storage != AS_TEXT) {
        note_numbers(chunk, storage, dictionary->numbers.at + dictionary->used,
                     dictionary->numbers.len - dictionary->used);
        dictionary->used = (uint32_t)dictionary->numbers.len;
    }
    while (dictionary->used < names_count(&dictionary->texts))
        note_text(chunk, names_get(&dictionary->texts, dictionary->used++));
    unsigned width = bits_needed((dictionary->used - 1) | 1);
    buf_add_char(&scratch->page, (char)width);
    if (distinct == 1)
        add_repeated_run(&scratch->page, codes[0].bits, count, width);
    else
        add_runs(&scratch->page, codes, count, width);
    return true;
}

static PageEncoding add_values(Chunk *chunk, Storage storage, const Datum *values, size_t count, size_t most_entries,
                               PageScratch *scratch) {
    if (!chunk->dictionary.is_given_up && add_indices(chunk, storage, values, count, most_entries, scratch))
        return ENCODED_INDICES;
    if (storage == AS_TEXT) {
        for (size_t i = 0; i < count; i++) {
            note_text(chunk, *values[i].text);
            add_plain_text(&scratch->page, *values[i].text);
        }
        return ENCODED_PLAIN;
    }
    note_numbers(chunk, storage, values, count);
    bool as_deltas = storage == AS_INT && chunk->most - chunk->least < DELTA_RANGE;
    (as_deltas ? add_deltas : add_plain_numbers)(&scratch->page, values, count);
    return as_deltas ? ENCODED_DELTAS : ENCODED_PLAIN;
}

/* Starts a page with the bits that tell values from nulls: those of the waiting nulls, and then of these rows. */
static void add_presence(const Chunk *chunk, const bool *present, size_t rows, size_t count, PageScratch *scratch) {
    Buf *page = &scratch->page;
    page->len = 0;
    add_little_endian(page, 0, 4);
    if (chunk->waiting_nulls)
        add_repeated_run(page, 0, chunk->waiting_nulls, 1);
    if (count < rows) {
        for (size_t i = 0; i < rows; i++)
            scratch->codes.at[i].bits = present[i];
        add_packed_run(page, scratch->codes.at, rows, 1);
    } else if (rows) {
        add_repeated_run(page, 1, rows, 1);
    }
    memcpy(page->at, &(uint32_t){htole32((uint32_t)page->len - 4)}, 4);
}

static void pack_page(Chunk *chunk, PageHeader header, PageScratch *scratch) {
    if (!scratch->zstd && !(scratch->zstd = ZSTD_createCCtx()))
        mem_exhausted();
    bool has_wide_bits =
        header.encoding == ENCODED_DELTAS || (header.encoding == ENCODED_INDICES && chunk->dictionary.used > 256);
    size_t room = ZSTD_compressBound(scratch->page.len);
    header.size = scratch->page.len;
    header.packed_size = ZSTD_compressCCtx(scratch->zstd, buf_reserve(&scratch->packed, room), room, scratch->page.at,
                                           header.size, has_wide_bits ? ZSTD_LEVEL_FOR_WIDE_BITS : ZSTD_LEVEL);
    if (ZSTD_isError(header.packed_size))
        mem_exhausted();
    Buf *out = header.is_dictionary ? &chunk->dictionary_page : &chunk->pages;
    size_t start = out->len;
    add_page_header(out, header);
    chunk->unpacked_size += out->len - start + header.size;
    chunk->encodings |= 1U << header.encoding;
    buf_add(out, scratch->packed.at, header.packed_size);
}

void chunk_add(Chunk *chunk, Storage storage, Datum *values, const bool *present, size_t rows, size_t most_entries,
               PageScratch *scratch) {
    const bool *first_null = memchr(present, false, rows);
    size_t count = first_null ? (size_t)(first_null - present) : rows;
    for (const bool *next = first_null; next && (next = memchr(next, true, (size_t)(present + rows - next))); next++)
        values[count++] = values[next - present];
    chunk->values += count;
    chunk->nulls += rows - count;
    if (!count) {
        chunk->waiting_nulls += rows;
        return;
    }
    vec_reserve(&scratch->codes, rows + 7);
    vec_reserve(&scratch->missed, rows);
    add_presence(chunk, present, rows, count, scratch);
    PageEncoding encoding = add_values(chunk, storage, values, count, most_entries, scratch);
    pack_page(chunk, (PageHeader){chunk->waiting_nulls + rows, .encoding = encoding}, scratch);
    chunk->waiting_nulls = 0;
}

static void dictionary_free(Dictionary *dictionary) {
    vec_free(&dictionary->numbers);
    names_free(&dictionary->texts);
    drop_search(dictionary);
}

void chunk_finish(Chunk *chunk, Storage storage, PageScratch *scratch) {
    Dictionary *dictionary = &chunk->dictionary;
    if (chunk->waiting_nulls) {
        add_presence(chunk, NULL, 0, 0, scratch);
        pack_page(chunk, (PageHeader){chunk->waiting_nulls, .encoding = ENCODED_PLAIN}, scratch);
    }
    scratch->page.len = 0;
    if (storage != AS_TEXT)
        add_plain_numbers(&scratch->page, dictionary->numbers.at, dictionary->used);
    for (uint32_t i = 0; storage == AS_TEXT && i < dictionary->used; i++)
        add_plain_text(&scratch->page, names_get(&dictionary->texts, i));
    if (dictionary->used)
        pack_page(chunk, (PageHeader){dictionary->used, .encoding = ENCODED_PLAIN, .is_dictionary = true}, scratch);
    dictionary_free(dictionary);
}

void chunk_free(Chunk *chunk) {
    dictionary_free(&chunk->dictionary);
    buf_free(&chunk->dictionary_page);
    buf_free(&chunk->pages);
    buf_free(&chunk->least_text);
    buf_free(&chunk->most_text);
    *chunk = (Chunk){0};
}

void page_scratch_free(PageScratch *scratch) {
    buf_free(&scratch->page);
    buf_free(&scratch->packed);
    vec_free(&scratch->codes);
    vec_free(&scratch->missed);
    ZSTD_freeCCtx(scratch->zstd);
}

#include "formats/parquet/file.h"

#include "base/intmap.h"
#include "formats/parquet/metadata.h"
#include "io/spill.h"
#include "io/threads.h"

#include <stdatomic.h>

/* DuckDB's own row groups have this many rows. Readers share out their work by groups. */
#define GROUP_ROWS 122880
/* A group ends sooner if its rows are this long as text, which bounds the memory of its pages. */
#define GROUP_BYTES ((size_t)128 << 20)
/* A slab should fit the cache, yet with many columns, its pages must still be worth their headers. */
#define SLAB_CELLS ((size_t)1 << 20)
#define LEAST_SLAB_ROWS 64
#define SLAB_BYTES ((size_t)2 << 20)
#define SLAB_BYTES_FOR_COLUMN 4096
/* Of all columns' dictionaries together, and of one. */
#define ALL_ENTRIES ((size_t)2 << 20)
#define MOST_ENTRIES 32768
/* A thread takes columns of about this many cells at a time. */
#define SHARE_CELLS 4096

struct Slab {
    Slab *next;
    Datum *values; /* column after column, each `slab_rows` long */
    bool *present;
    VEC(Arena *) texts;
    size_t rows, bytes, unfilled_rows;
    size_t taken_columns, encoded_columns;
    bool is_full, ends_group;
};

struct ParquetFile {
    Field *fields;
    size_t count, slab_rows;
    Names names;
    _Atomic Misfits *misfits;
    atomic_bool is_abandoned; /* nothing more is encoded */

    Lock lock; /* over the slabs' counts and links, and these: */
    Slab *oldest, *newest, *spare;
    VEC(PageScratch) scratches;
    size_t group_rows, group_bytes; /* of the group that gets new rows */
    uint64_t rows;
    Error error;

    /* Only the thread that ends a group uses these. */
    Output *output;
    Buf *memory;
    uint64_t offset;
    size_t groups;
    Buf footer;         /* the entries of the groups */
    Spill early_footer; /* and of those before them */
};

/* Readers refuse a name that is not UTF-8, and some refuse one that repeats. */
static void name_fields(ParquetFile *file, const Columns *columns) {
    Buf name = {0};
    FOR_EACH (column, *columns)
        if (text_is_utf8(column.name) && names_add_new(&file->names, column.name))
            file->fields[column_index].name = column.name;
    IntMap copies = {0};
    FOR_EACH (column, *columns) {
        if (file->fields[column_index].name.len)
            continue;
        name.len = 0;
        (text_is_utf8(column.name) ? buf_add_str : buf_add_printable)(&name, column.name);
        size_t stem = name.len;
        uint32_t original = names_find(&file->names, buf_str(&name));
        while (!names_add_new(&file->names, buf_str(&name))) {
            intmap_put(&copies, original, intmap_get(&copies, original) + 1);
            name.len = stem;
            buf_printf(&name, "_%llu", (unsigned long long)intmap_get(&copies, original) + 1);
        }
        file->fields[column_index].name = names_get(&file->names, names_count(&file->names) - 1);
    }
    intmap_free(&copies);
    buf_free(&name);
}

ParquetFile *parquet_open(const Columns *columns, const Misfits *misfits, Output *output, Buf *memory) {
    ParquetFile *file = mem_new(1, sizeof *file);
    *file = (ParquetFile){.fields = mem_new(columns->len, sizeof *file->fields),
                          .count = columns->len,
                          .slab_rows = MIN(MAX(SLAB_CELLS / columns->len, LEAST_SLAB_ROWS), MOST_PAGE_ROWS),
                          .misfits = mem_new(columns->len, sizeof *file->misfits),
                          .is_abandoned = !output && !memory,
                          .lock = LOCK_INIT,
                          .output = output,
                          .memory = memory};
    name_fields(file, columns);
    FOR_EACH (column, *columns)
        file->fields[column_index].storage = storage_for(column.type, misfits[column_index]);
    return file;
}

static void free_texts(Slab *slab) {
    FOR_EACH (text, slab->texts) {
        arena_free(text);
        free(text);
    }
    vec_free(&slab->texts);
}

static void free_slabs(Slab *slab) {
    for (Slab *next = NULL; slab; slab = next) {
        next = slab->next;
        free_texts(slab);
        free(slab->values);
        free(slab->present);
        free(slab);
    }
}

void parquet_close(ParquetFile *file) {
    if (!file)
        return;
    for (size_t i = 0; i < file->count; i++)
        chunk_free(&file->fields[i].chunk);
    VEC_EACH (scratch, file->scratches)
        page_scratch_free(scratch);
    vec_free(&file->scratches);
    free_slabs(file->oldest);
    free_slabs(file->spare);
    names_free(&file->names);
    buf_free(&file->footer);
    spill_free(&file->early_footer);
    free(file->fields);
    free((void *)file->misfits);
    free(file);
}

/* Returns the slab that takes the next row. */
static Slab *open_slab(ParquetFile *file) {
    if (file->oldest && !file->newest->is_full)
        return file->newest;
    Slab *slab = file->spare;
    if (slab) {
        file->spare = slab->next;
    } else {
        slab = mem_new(1, sizeof *slab);
        slab->values = mem_resize(NULL, file->count * file->slab_rows * sizeof *slab->values);
        slab->present = mem_resize(NULL, file->count * file->slab_rows);
    }
    *slab = (Slab){.values = slab->values, .present = slab->present};
    *(file->oldest ? &file->newest->next : &file->oldest) = slab;
    return file->newest = slab;
}

Places parquet_reserve(ParquetFile *file, const size_t *sizes, size_t count) {
    lock_take(&file->lock);
    Slab *slab = open_slab(file);
    Places places = {slab, slab->rows, 0, mem_new(1, sizeof(Arena))};
    vec_push(&slab->texts, places.text);
    for (; places.count < count && !slab->is_full; places.count++) {
        /* Even a column of nulls takes some room. */
        size_t bytes = sizes[places.count] + file->count / 4;
        slab->bytes += bytes;
        file->group_bytes += bytes;
        slab->ends_group = ++file->group_rows == GROUP_ROWS || file->group_bytes >= GROUP_BYTES;
        slab->is_full = ++slab->rows == file->slab_rows || slab->ends_group ||
                        slab->bytes >= MAX(SLAB_BYTES, file->count * SLAB_BYTES_FOR_COLUMN);
    }
    if (slab->ends_group)
        file->group_rows = file->group_bytes = 0;
    slab->unfilled_rows += places.count;
    file->rows += places.count;
    lock_release(&file->lock);
    return places;
}

void parquet_fill(ParquetFile *file, Places places, size_t column, const Str *cells, bool are_alike) {
    Storage storage = file->fields[column].storage;
    size_t first = column * file->slab_rows + places.first;
    Datum *values = places.slab->values + first;
    bool *present = places.slab->present + first;
    Misfits misfits = cells_read(storage, cells, are_alike ? 1 : places.count, values, present, places.text);
    if (are_alike) {
        memset(present, present[0], places.count);
        for (size_t i = 1, count = present[0] ? places.count : 0; i < count; i++)
            values[i] = values[0];
    }
    if (misfits && (misfits & ~file->misfits[column]))
        file->misfits[column] |= misfits;
    if (misfits & MISFIT(storage))
        file->is_abandoned = true;
}

static bool put(ParquetFile *file, const Buf *bytes, Error *error) {
    file->offset += bytes->len;
    if (file->memory) {
        buf_add_str(file->memory, buf_str(bytes));
        return true;
    }
    /* The output takes a piece's text as it is, unless that is bound for a terminal. */
    return file->output->is_terminal ? output_put(file->output, buf_str(bytes), error)
                                     : output_write(file->output, &(Piece){.text = *bytes}, error);
}

static bool put_start(ParquetFile *file, Error *error) {
    return file->offset || put(file, &(Buf){PARQUET_MAGIC, sizeof PARQUET_MAGIC - 1, 0}, error);
}

static bool write_group(ParquetFile *file, Error *error) {
    bool ok = put_start(file, error);
    add_row_group(&file->footer, file->fields, file->count, file->offset);
    file->groups++;
    for (Field *field = file->fields; field < file->fields + file->count; field++) {
        ok = ok && put(file, &field->chunk.dictionary_page, error) && put(file, &field->chunk.pages, error);
        field->is_binary |= field->chunk.has_bad_utf8;
        chunk_free(&field->chunk);
    }
    /* With thousands of columns, the footer alone would outgrow the rest of the memory. */
    if (ok && file->output && file->footer.len > SLAB_BYTES) {
        ok = spill_add(&file->early_footer, buf_str(&file->footer), error);
        file->footer.len = 0;
    }
    return ok;
}

static void encode_columns(ParquetFile *file, const Slab *slab, size_t first, size_t end, PageScratch *scratch) {
    for (size_t column = first; column < end && !file->is_abandoned; column++) {
        Field *field = &file->fields[column];
        size_t start = column * file->slab_rows;
        chunk_add(&field->chunk, field->storage, slab->values + start, slab->present + start, slab->rows,
                  MIN(ALL_ENTRIES / file->count, MOST_ENTRIES), scratch);
        if (slab->ends_group)
            chunk_finish(&field->chunk, field->storage, scratch);
    }
}

/* Lets the next slab have its turn. The lock is held before and after, as in encode_slabs(). */
static void retire_slab(ParquetFile *file, Slab *slab) {
    Error error;
    lock_release(&file->lock);
    bool ok = !slab->ends_group || file->is_abandoned || write_group(file, &error);
    free_texts(slab);
    lock_take(&file->lock);
    if (!ok) {
        file->error = error;
        file->is_abandoned = true;
    }
    file->oldest = slab->next;
    slab->next = file->spare;
    file->spare = slab;
}

/* Works until nothing is left that another thread is not at. That thread goes on to the next slab by itself. */
static void encode_slabs(ParquetFile *file) {
    for (Slab *slab = NULL;
         (slab = file->oldest) && slab->is_full && !slab->unfilled_rows && slab->taken_columns < file->count;) {
        size_t first = slab->taken_columns, end = MIN(first + 1 + SHARE_CELLS / (slab->rows + 1), file->count);
        PageScratch scratch = file->scratches.len ? file->scratches.at[--file->scratches.len] : (PageScratch){0};
        slab->taken_columns = end;
        lock_release(&file->lock);
        encode_columns(file, slab, first, end, &scratch);
        lock_take(&file->lock);
        vec_push(&file->scratches, scratch);
        slab->encoded_columns += end - first;
        if (slab->encoded_columns == file->count)
            retire_slab(file, slab);
    }
}

void parquet_commit(ParquetFile *file, Places places) {
    lock_take(&file->lock);
    places.slab->unfilled_rows -= places.count;
    encode_slabs(file);
    lock_release(&file->lock);
}

bool parquet_check(ParquetFile *file, Error *error) {
    lock_take(&file->lock);
    bool ok = !file->error.kind;
    if (!ok)
        *error = file->error;
    lock_release(&file->lock);
    return ok;
}

static bool write_footer(ParquetFile *file, Error *error) {
    Buf bytes = {0};
    bool ok = put_start(file, error);
    uint64_t start = file->offset;
    add_footer_start(&bytes, file->fields, file->count, file->rows, file->groups);
    ok = ok && put(file, &bytes, error);
    for (uint64_t done = 0; ok && done < file->early_footer.size; done += bytes.len) {
        bytes.len = 0;
        ok = spill_read(&file->early_footer, done, MIN(file->early_footer.size - done, SPILL_PIECE), &bytes, error) &&
             put(file, &bytes, error);
    }
    buf_free(&bytes);
    add_footer_end(&file->footer, file->count);
    uint64_t length = file->offset + file->footer.len - start;
    add_little_endian(&file->footer, length, 4);
    buf_add_text(&file->footer, PARQUET_MAGIC);
    if (ok && length > INT32_MAX)
        return fail(error, "the Parquet file's footer would be over 2 GiB, which is the limit; write --table counters, "
                           "or some of the ranks at a time");
    return ok && put(file, &file->footer, error);
}

bool parquet_finish(ParquetFile *file, Error *error) {
    lock_take(&file->lock);
    if (file->group_rows) {
        Slab *slab = open_slab(file);
        slab->is_full = slab->ends_group = true;
        encode_slabs(file);
    }
    lock_release(&file->lock);
    return parquet_check(file, error) && (file->is_abandoned || write_footer(file, error));
}

bool parquet_types_held(const ParquetFile *file, Misfits *misfits) {
    bool held = true;
    for (size_t i = 0; i < file->count; i++) {
        misfits[i] |= file->misfits[i];
        held &= !(misfits[i] & MISFIT(file->fields[i].storage));
    }
    return held;
}

/* The structs of parquet.thrift, in Thrift's compact protocol. A member's number is named where it is written. */
#include "formats/parquet/metadata.h"

#include <endian.h>

typedef enum { TRUE = 1, FALSE = 2, BYTE = 3, I32 = 5, I64 = 6, BINARY = 8, LIST = 9, STRUCT = 12 } ThriftType;

enum { TYPE_INT64 = 2, TYPE_DOUBLE = 5, TYPE_BYTE_ARRAY = 6 };
enum { CONVERTED_UTF8 = 0, CONVERTED_UINT_64 = 14 };
enum { DATA_PAGE = 0, DICTIONARY_PAGE = 2 };
enum { OPTIONAL = 1, CODEC_ZSTD = 6 };

/* A struct that is being written. Its members must come in order, at most 15 apart. */
typedef struct {
    Buf *out;
    int last;
} Struct;

static void begin_member(Struct *self, int number, ThriftType type) {
    buf_add_char(self->out, (char)((number - self->last) << 4 | (int)type));
    self->last = number;
}

static void add_integer(Struct *self, int number, ThriftType type, uint64_t value) {
    begin_member(self, number, type);
    add_zigzag(self->out, (int64_t)value);
}

static void add_sized(Buf *out, Str bytes) {
    add_varint(out, bytes.len);
    buf_add_str(out, bytes);
}

static void add_binary(Struct *self, int number, Str bytes) {
    begin_member(self, number, BINARY);
    add_sized(self->out, bytes);
}

static void begin_list(Struct *self, int number, ThriftType type, size_t count) {
    begin_member(self, number, LIST);
    buf_add_char(self->out, (char)(MIN(count, 15) << 4 | type));
    if (count >= 15)
        add_varint(self->out, count);
}

static Struct begin_struct(Struct *self, int number) {
    begin_member(self, number, STRUCT);
    return (Struct){self->out, 0};
}

static void end_structs(Buf *out, size_t count) {
    add_little_endian(out, 0, count);
}

void add_page_header(Buf *out, PageHeader header) {
    Struct page = {out, 0};
    add_integer(&page, 1 /* type */, I32, header.is_dictionary ? DICTIONARY_PAGE : DATA_PAGE);
    add_integer(&page, 2 /* uncompressed_page_size */, I32, header.size);
    add_integer(&page, 3 /* compressed_page_size */, I32, header.packed_size);
    Struct inner =
        begin_struct(&page, header.is_dictionary ? 7 /* dictionary_page_header */ : 5 /* data_page_header */);
    add_integer(&inner, 1 /* num_values */, I32, header.count);
    add_integer(&inner, 2 /* encoding */, I32, header.encoding);
    if (!header.is_dictionary) {
        add_integer(&inner, 3 /* definition_level_encoding */, I32, ENCODED_RUNS);
        add_integer(&inner, 4 /* repetition_level_encoding */, I32, ENCODED_RUNS);
    }
    end_structs(out, 2);
}

static unsigned physical_type(Storage storage) {
    return storage == AS_TEXT ? TYPE_BYTE_ARRAY : storage == AS_DOUBLE ? TYPE_DOUBLE : TYPE_INT64;
}

static void add_schema_element(Buf *out, const Field *field) {
    Struct element = {out, 0};
    add_integer(&element, 1 /* type */, I32, physical_type(field->storage));
    add_integer(&element, 3 /* repetition_type */, I32, OPTIONAL);
    add_binary(&element, 4 /* name */, field->name);
    bool is_string = field->storage == AS_TEXT && !field->is_binary;
    if (is_string || field->storage == AS_UINT) {
        add_integer(&element, 6 /* converted_type */, I32, is_string ? CONVERTED_UTF8 : CONVERTED_UINT_64);
        Struct logical = begin_struct(&element, 10 /* logicalType */);
        Struct kind = begin_struct(&logical, is_string ? 1 /* STRING */ : 10 /* INTEGER */);
        if (!is_string) {
            begin_member(&kind, 1 /* bitWidth */, BYTE);
            buf_add_char(out, 64);
            begin_member(&kind, 2 /* isSigned */, FALSE);
        }
        end_structs(out, 2);
    }
    end_structs(out, 1);
}

void add_footer_start(Buf *out, const Field *fields, size_t count, uint64_t rows, size_t groups) {
    Struct file = {out, 0}, root = {out, 0};
    add_integer(&file, 1 /* version */, I32, 2);
    begin_list(&file, 2 /* schema */, STRUCT, count + 1);
    add_binary(&root, 4 /* name */, STR("schema"));
    add_integer(&root, 5 /* num_children */, I32, count);
    end_structs(out, 1);
    for (size_t i = 0; i < count; i++)
        add_schema_element(out, &fields[i]);
    add_integer(&file, 3 /* num_rows */, I64, rows);
    begin_list(&file, 4 /* row_groups */, STRUCT, groups);
}

/* Makes a bound for a long text: whole characters from its start, and as an upper bound, with the last one raised.
 * Returns an empty text if there is no such bound. */
static Str shorten(Str text, bool is_upper, char room[MOST_BOUND]) {
    if (text.len <= MOST_BOUND)
        return text;
    size_t length = MOST_BOUND;
    while (length && (is_upper ? (unsigned char)text.at[length - 1] >= 0x7f : (text.at[length] & 0xc0) == 0x80))
        length--;
    memcpy(room, text.at, length);
    if (length && is_upper)
        room[length - 1]++;
    return (Str){room, length};
}

static void add_text_bounds(Struct *statistics, const Chunk *chunk) {
    char least_room[MOST_BOUND], most_room[MOST_BOUND];
    Str most = shorten(buf_str(&chunk->most_text), true, most_room);
    if (!most.len)
        return;
    add_binary(statistics, 5 /* max_value */, most);
    add_binary(statistics, 6 /* min_value */, shorten(buf_str(&chunk->least_text), false, least_room));
    begin_member(statistics, 7 /* is_max_value_exact */, chunk->most_text.len <= MOST_BOUND ? TRUE : FALSE);
    begin_member(statistics, 8 /* is_min_value_exact */, chunk->least_text.len <= MOST_BOUND ? TRUE : FALSE);
}

static void add_number_bounds(Struct *statistics, const Chunk *chunk, Storage storage) {
    uint64_t most = bits_of_key(storage, chunk->most), least = bits_of_key(storage, chunk->least);
    /* The format wants bounds of zero to take in both signs. */
    most = storage == AS_DOUBLE && most == SIGN_BIT ? 0 : most;
    least = storage == AS_DOUBLE && !least ? SIGN_BIT : least;
    add_binary(statistics, 5 /* max_value */, BYTES_OF((uint64_t){htole64(most)}));
    add_binary(statistics, 6 /* min_value */, BYTES_OF((uint64_t){htole64(least)}));
    begin_member(statistics, 7 /* is_max_value_exact */, TRUE);
    begin_member(statistics, 8 /* is_min_value_exact */, TRUE);
}

static size_t packed_size(const Chunk *chunk) {
    return chunk->dictionary_page.len + chunk->pages.len;
}

static void add_column_chunk(Buf *out, const Field *field, uint64_t offset) {
    const Chunk *chunk = &field->chunk;
    unsigned encodings = chunk->encodings | 1U << ENCODED_RUNS;
    Struct outer = {out, 0};
    add_integer(&outer, 2 /* file_offset */, I64, 0);
    Struct column = begin_struct(&outer, 3 /* meta_data */);
    add_integer(&column, 1 /* type */, I32, physical_type(field->storage));
    begin_list(&column, 2 /* encodings */, I32, (size_t)__builtin_popcount(encodings));
    for (; encodings; encodings &= encodings - 1)
        add_zigzag(out, __builtin_ctz(encodings));
    begin_list(&column, 3 /* path_in_schema */, BINARY, 1);
    add_sized(out, field->name);
    add_integer(&column, 4 /* codec */, I32, CODEC_ZSTD);
    add_integer(&column, 5 /* num_values */, I64, chunk->values + chunk->nulls);
    add_integer(&column, 6 /* total_uncompressed_size */, I64, chunk->unpacked_size);
    add_integer(&column, 7 /* total_compressed_size */, I64, packed_size(chunk));
    add_integer(&column, 9 /* data_page_offset */, I64, offset + chunk->dictionary_page.len);
    if (chunk->dictionary_page.len)
        add_integer(&column, 11 /* dictionary_page_offset */, I64, offset);
    Struct statistics = begin_struct(&column, 12 /* statistics */);
    add_integer(&statistics, 3 /* null_count */, I64, chunk->nulls);
    /* Readers disagree on where NaN sorts, so bounds beside it could make one skip rows that it wants. */
    if (chunk->has_bounds && field->storage == AS_TEXT)
        add_text_bounds(&statistics, chunk);
    else if (chunk->has_bounds && !chunk->has_nan)
        add_number_bounds(&statistics, chunk, field->storage);
    end_structs(out, 3);
}

void add_row_group(Buf *out, const Field *fields, size_t count, uint64_t offset) {
    Struct group = {out, 0};
    uint64_t packed = 0, unpacked = 0;
    begin_list(&group, 1 /* columns */, STRUCT, count);
    for (size_t i = 0; i < count; i++) {
        add_column_chunk(out, &fields[i], offset + packed);
        packed += packed_size(&fields[i].chunk);
        unpacked += fields[i].chunk.unpacked_size;
    }
    add_integer(&group, 2 /* total_byte_size */, I64, unpacked);
    add_integer(&group, 3 /* num_rows */, I64, fields[0].chunk.values + fields[0].chunk.nulls);
    add_integer(&group, 5 /* file_offset */, I64, offset);
    add_integer(&group, 6 /* total_compressed_size */, I64, packed);
    end_structs(out, 1);
}

/* Without a column's order, readers do not trust its bounds. */
void add_footer_end(Buf *out, size_t field_count) {
    Struct file = {out, 4 /* row_groups */};
    add_binary(&file, 6 /* created_by */, STR("rocmerge version " ROCMERGE_VERSION));
    begin_list(&file, 7 /* column_orders */, STRUCT, field_count);
    for (size_t i = 0; i < field_count; i++) {
        begin_struct(&(Struct){out, 0}, 1 /* TYPE_ORDER */);
        end_structs(out, 2);
    }
    end_structs(out, 1);
}

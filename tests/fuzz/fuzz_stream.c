/* gzip framing and the UTF-16 filter against zlib and iconv, and our own deflate against zlib's inflate. */
#include "folder.h"
#include "fuzz.h"
#include "io/stream.h"
#include "io/zlib_stream.h"

#include <iconv.h>

#define ZLIB_CONST
#include <zlib.h>

#define MOST_TEXT ((size_t)1 << 19)

/* Whether the file is whole. */
static bool read_all(Str file, size_t step, Buf *text) {
    Stream stream;
    Error error = {0};
    stream_init(&stream, (Location){.path = "file", .size = file.len});
    bool ok = true;
    while (ok && !stream.ended)
        ok = stream_read(&stream, text, text->len < 2048 ? step : step + 4096, &error);
    require(ok || error.kind == ERROR_DAMAGED);
    stream_close(&stream);
    return ok;
}

/* By zlib: members, with any zeros between and after them. */
static bool gunzip(Str file, Buf *text) {
    z_stream stream = {.next_in = (const Bytef *)file.at, .avail_in = (uInt)file.len};
    int status = inflateInit2(&stream, 16 + MAX_WBITS);
    while (status == Z_OK && text->len <= MOST_TEXT) {
        stream.next_out = (Bytef *)buf_reserve(text, 4096);
        stream.avail_out = 4096;
        status = inflate(&stream, Z_NO_FLUSH);
        text->len += 4096 - stream.avail_out;
        for (; status == Z_STREAM_END && stream.avail_in && !*stream.next_in; stream.avail_in--)
            stream.next_in++;
        if (status == Z_STREAM_END && stream.avail_in)
            status = inflateReset(&stream);
    }
    inflateEnd(&stream);
    return status == Z_STREAM_END;
}

static void add_member(Buf *file, Str text, unsigned choice) {
    z_stream stream = {.next_in = (const Bytef *)text.at, .avail_in = (uInt)text.len};
    gz_header header = {.name = choice & 1 ? (Bytef *)"name" : NULL,
                        .comment = choice & 2 ? (Bytef *)"comment" : NULL,
                        .extra = choice & 4 ? (Bytef *)"extra" : NULL,
                        .extra_len = 5,
                        .hcrc = (choice & 8) != 0};
    require(deflateInit2(&stream, choice & 16 ? 0 : 1, Z_DEFLATED, 16 + 9, 1, Z_DEFAULT_STRATEGY) == Z_OK);
    deflateSetHeader(&stream, &header);
    stream.avail_out = (uInt)deflateBound(&stream, text.len) + 64;
    stream.next_out = (Bytef *)buf_reserve(file, stream.avail_out);
    require(deflate(&stream, Z_FINISH) == Z_STREAM_END);
    file->len += stream.total_out;
    deflateEnd(&stream);
}

static void add_zeros(Buf *file, size_t count) {
    memset(buf_reserve(file, count), 0, count);
    file->len += count;
}

/* Two members. The zeros between them may put the end of a read anywhere in the second. */
static void pack(Str text, Str *choices, Buf *file) {
    size_t split = text.len * take_byte(choices) / 255, early = take_byte(choices);
    unsigned header = take_byte(choices);
    add_member(file, str_head(text, split), header);
    if (header & 32 && file->len + early < 512)
        add_zeros(file, 512 - early - file->len);
    add_member(file, str_from(text, split), header);
    add_zeros(file, header >> 6);
}

/* False if the content is not valid UTF-16. */
static bool from_utf16(Str content, const char *encoding, Buf *text) {
    iconv_t converter = iconv_open("UTF-8", encoding);
    size_t room = 2 * content.len;
    char *from = (char *)content.at, *to = buf_reserve(text, room);
    bool valid = iconv(converter, &from, &content.len, &to, &room) != (size_t)-1;
    buf_commit(text, to);
    iconv_close(converter);
    return valid;
}

static void require_text_of(Str content, bool whole, Str text) {
    const char *encoding = str_starts(content, "\xff\xfe")   ? "UTF-16LE"
                           : str_starts(content, "\xfe\xff") ? "UTF-16BE"
                                                             : NULL;
    Buf expected = {0};
    if (encoding && from_utf16(content, encoding, &expected))
        require(whole && str_eq(text, buf_str(&expected)));
    else if (!encoding && !memchr(content.at, 0, MIN(content.len, 2)))
        require(whole && str_eq(text, content));
    for (size_t length = 0; encoding && text.len; text = str_from(text, length))
        require((length = utf8_length(text)));
    buf_free(&expected);
}

static void check_reading(Str file, size_t step) {
    Buf content = {0}, text = {0}, stepped = {0};
    bool is_gzip = str_starts(file, "\x1f\x8b"), intact = !is_gzip || gunzip(file, &content);
    /* zlib is no judge of other compressions, or of two at once; fuzz_archive.c has those. */
    if (content.len <= MOST_TEXT && !compression_of(is_gzip ? buf_str(&content) : file)) {
        folder_write("file", file);
        bool whole = read_all(file, 1 << 16, &text);
        require(read_all(file, step, &stepped) == whole);
        require(!whole || str_eq(buf_str(&text), buf_str(&stepped)));
        if (intact)
            require_text_of(is_gzip ? buf_str(&content) : file, whole, buf_str(&text));
    }
    buf_free(&content);
    buf_free(&text);
    buf_free(&stepped);
}

/* No cut inside the last member goes unnoticed. */
static void check_cut(Str text, unsigned header, size_t lost) {
    Buf file = {0}, read = {0};
    add_member(&file, text, header);
    file.len -= MIN(lost, file.len - 2);
    folder_write("file", buf_str(&file));
    require(!read_all(buf_str(&file), 1 << 16, &read));
    buf_free(&file);
    buf_free(&read);
}

static void check_deflate(Str text, size_t split) {
    Buf first = padded_copy(str_head(text, split)), second = padded_copy(str_from(text, split)), packed = {0},
        again = {0};
    zlib_pack((Str[]){buf_str(&first), buf_str(&second)}, 2, &packed);
    require(zlib_unpack(buf_str(&packed), text.len, &again) && str_eq(buf_str(&again), text));
    buf_free(&first);
    buf_free(&second);
    buf_free(&packed);
    buf_free(&again);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size < 5)
        return 0;
    Str choices = {(const char *)data, 5}, input = {(const char *)data + 5, size - 5};
    unsigned kind = take_byte(&choices) % 4, step = take_byte(&choices) + 1;
    Buf file = {0};
    if (kind == 1)
        pack(input, &choices, &file);
    if (kind < 2)
        check_reading(kind ? buf_str(&file) : input, step);
    else if (kind == 2 && !compression_of(input))
        check_cut(input, take_byte(&choices), step);
    else
        check_deflate(input, input.len * step / 256);
    buf_free(&file);
    folder_clear();
    return 0;
}

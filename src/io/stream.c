#include "io/stream.h"

#include <unistd.h>

#define CHUNK ((size_t)64 << 10)
#define SNIFF 512
/* `zstd -r` compresses gzipped files again. */
#define MOST_LAYERS 3
/* A kilobyte of bzip2 can hold 45 GB, which would take minutes to refuse for what it is. */
#define FREE_CONTENT ((uint64_t)1 << 30)
#define MOST_RATIO 5000

/* One compression. */
struct Layer {
    Layer *source; /* the compression around it, or NULL for the file */
    Compression compression;
    Decompressor *decompressor;
    Buf packed;
    Str unread; /* of `packed` */
    uint64_t made;
    bool between_members;
    Error failure; /* it stays, so that what was read ahead can be used first */
};

void stream_init(Stream *stream, Location location) {
    *stream = (Stream){.location = location, .fd = -1};
}

void stream_park(Stream *stream) {
    if (stream->fd >= 0)
        close(stream->fd);
    stream->fd = -1;
}

void stream_close(Stream *stream) {
    stream_park(stream);
    for (Layer *layer = NULL; (layer = stream->layer); free(layer)) {
        stream->layer = layer->source;
        decompressor_free(layer->decompressor);
        buf_free(&layer->packed);
    }
    buf_free(&stream->ahead);
    stream_init(stream, stream->location);
}

Compression stream_compression(const Stream *stream) {
    return stream->layer ? stream->layer->compression : COMPRESSION_NONE;
}

uint64_t stream_file_bytes_used(const Stream *stream) {
    const Layer *layer = stream->layer;
    while (layer && layer->source)
        layer = layer->source;
    return stream->file_offset - (layer ? layer->unread.len : 0);
}

static bool read_layer(Stream *stream, Layer *layer, Buf *out, size_t want, Error *error);

/* Takes one step. False at the end, and on a failure. */
static bool decompress(Stream *stream, Layer *layer, Buf *out, size_t room) {
    Error *error = &layer->failure;
    if (!layer->unread.len) {
        layer->packed.len = 0;
        if (!read_layer(stream, layer->source, &layer->packed, CHUNK, error) && !(layer->source && layer->packed.len))
            return false;
        error->kind = ERROR_NONE;
        layer->unread = buf_str(&layer->packed);
    }
    bool starved = !layer->unread.len;
    /* Tapes and some archivers pad with zeros. */
    while (layer->between_members && layer->unread.len && !layer->unread.at[0])
        layer->unread = str_from(layer->unread, 1);
    if (layer->between_members && !layer->unread.len)
        return !starved;
    size_t before = out->len;
    if (!decompressor_run(layer->decompressor, &layer->unread, out, room, &layer->between_members, error))
        return false;
    if (starved && !layer->between_members && out->len == before)
        return fail_as(error, ERROR_DAMAGED, "the %s stream is cut off", compression_name(layer->compression));
    layer->made += out->len - before;
    return layer->made <= FREE_CONTENT + MOST_RATIO * stream_file_bytes_used(stream) ||
           fail(error, "%s: it expands to over 1 GiB and 5,000 times its size, which is the limit; decompress it first",
                stream->location.path);
}

/* Appends `want` bytes of what the layer holds, or of the file if it is NULL; fewer only at the end. */
static bool read_layer(Stream *stream, Layer *layer, Buf *out, size_t want, Error *error) {
    if (!layer) {
        want = (size_t)MIN(want, stream->location.size - stream->file_offset);
        stream->file_offset += want;
        return location_read(&stream->location, &stream->fd, stream->file_offset - want, want, out, error);
    }
    size_t goal = out->len + want;
    while (!layer->failure.kind && out->len < goal && decompress(stream, layer, out, goal - out->len)) {
    }
    if (layer->failure.kind)
        *error = layer->failure;
    return !layer->failure.kind;
}

static Encoding sniff_encoding(Str head) {
    if (str_starts(head, "\xff\xfe"))
        return ENCODING_UTF16LE;
    if (str_starts(head, "\xfe\xff"))
        return ENCODING_UTF16BE;
    /* Without a mark, text that starts with 8 ASCII characters has a zero in every other byte. */
    unsigned zeros = 0;
    for (size_t i = 0; i < 16 && head.len >= 16; i++)
        zeros |= (unsigned)!head.at[i] << i;
    return zeros == 0xaaaa ? ENCODING_UTF16LE : zeros == 0x5555 ? ENCODING_UTF16BE : ENCODING_BYTES;
}

bool stream_start(Stream *stream, size_t want, Error *error) {
    if (stream->started)
        return true;
    stream->started = true;
    if (!read_layer(stream, NULL, &stream->ahead, MIN(MAX(want, SNIFF), CHUNK), error))
        return false;
    Compression compression = COMPRESSION_NONE;
    for (int layers = 0; (compression = compression_of(buf_str(&stream->ahead))); layers++) {
        if (layers == MOST_LAYERS)
            return fail(error, "%s: it is compressed over 3 times, which is the limit", stream->location.path);
        Decompressor *decompressor = decompressor_new(compression, stream->location.path, error);
        if (!decompressor)
            return false;
        Layer *layer = mem_new(1, sizeof *layer);
        *layer = (Layer){stream->layer, compression, decompressor, stream->ahead, .unread = buf_str(&stream->ahead)};
        stream->layer = layer;
        stream->ahead = (Buf){0};
        read_layer(stream, layer, &stream->ahead, SNIFF, &(Error){0});
    }
    stream->encoding = sniff_encoding(buf_str(&stream->ahead));
    return true;
}

static uint32_t unit_at(const Stream *stream, size_t offset) {
    const unsigned char *p = (const unsigned char *)stream->ahead.at + offset;
    return stream->encoding == ENCODING_UTF16LE ? p[0] | (uint32_t)p[1] << 8 : p[1] | (uint32_t)p[0] << 8;
}

/* Moves whole characters from `ahead` to `out`, until that is `goal` bytes long. */
static void transcode(Stream *stream, Buf *out, size_t goal) {
    size_t i = 0;
    while (i + 2 <= stream->ahead.len && out->len < goal) {
        uint32_t unit = unit_at(stream, i);
        bool leads = (unit & 0xfc00) == 0xd800;
        if (leads && i + 4 > stream->ahead.len)
            break;
        i += 2;
        if (leads && (unit_at(stream, i) & 0xfc00) == 0xdc00) {
            unit = 0x10000 + ((unit & 0x3ff) << 10 | (unit_at(stream, i) & 0x3ff));
            i += 2;
        } else if ((unit & 0xf800) == 0xd800) {
            unit = 0xfffd;
        }
        buf_commit(out, utf8_put(buf_reserve(out, 4), unit));
    }
    buf_drop(&stream->ahead, i);
}

static bool read_utf16(Stream *stream, Buf *out, size_t goal, Error *error) {
    for (transcode(stream, out, goal); out->len < goal;) {
        size_t before = stream->ahead.len;
        bool ok = read_layer(stream, stream->layer, &stream->ahead, goal - out->len, error);
        if (ok && stream->ahead.len == before)
            return !before || fail_as(error, ERROR_DAMAGED, "the UTF-16 text is cut off inside a character");
        transcode(stream, out, goal);
        if (!ok)
            return false;
    }
    return true;
}

bool stream_read(Stream *stream, Buf *out, size_t want, Error *error) {
    if (!stream_start(stream, want, error))
        return stream->ended = true, false;
    size_t before = out->len;
    bool ok = true;
    if (stream->encoding == ENCODING_BYTES) {
        size_t ready = MIN(want, stream->ahead.len);
        buf_add(out, stream->ahead.at, ready);
        buf_drop(&stream->ahead, ready);
        ok = ready == want || read_layer(stream, stream->layer, out, want - ready, error);
    } else {
        ok = read_utf16(stream, out, before + want, error);
    }
    stream->offset += out->len - before;
    stream->ended = !ok || out->len - before < want;
    return ok;
}

bool stream_skip_to(Stream *stream, uint64_t offset, Error *error) {
    if (!stream_start(stream, SNIFF, error))
        return false;
    if (!stream->layer && stream->encoding == ENCODING_BYTES && offset >= stream->file_offset) {
        stream->ahead.len = 0;
        stream->offset = stream->file_offset = MIN(offset, stream->location.size);
    }
    Buf skipped = {0};
    bool ok = true;
    for (; ok && stream->offset < offset && !stream->ended; skipped.len = 0)
        ok = stream_read(stream, &skipped, (size_t)MIN(CHUNK, offset - stream->offset), error);
    buf_free(&skipped);
    return ok;
}

bool location_read_content(Location location, size_t most, Buf *text, Error *error) {
    Stream stream;
    stream_init(&stream, location);
    bool ok = true;
    while (ok && !stream.ended && stream.offset < most)
        ok = stream_read(&stream, text, (size_t)MIN(CHUNK, most - stream.offset), error);
    stream_close(&stream);
    return ok;
}

uint64_t location_content_size(Location location) {
    Stream stream;
    stream_init(&stream, location);
    stream_skip_to(&stream, UINT64_MAX, &(Error){0});
    uint64_t size = stream.offset;
    stream_close(&stream);
    return size;
}

bool location_decompress(Location *location, Spill *spill, Error *error) {
    Stream stream;
    Buf piece = {0};
    Error damage = {0};
    uint64_t begin = spill->size;
    stream_init(&stream, *location);
    bool ok = true;
    for (; ok && !stream.ended; piece.len = 0) {
        stream_read(&stream, &piece, SPILL_PIECE, &damage);
        ok = check_expansion(location->path, stream_file_bytes_used(&stream), stream.offset, error) &&
             spill_add(spill, buf_str(&piece), error);
    }
    stream_close(&stream);
    buf_free(&piece);
    if (!ok || !spill_flush(spill, error))
        return false;
    location->spill = spill;
    location->site = 0;
    location->offset = begin;
    location->size = spill->size - begin;
    if (damage.kind)
        *error = damage;
    return !damage.kind;
}

bool check_expansion(const char *path, uint64_t packed, uint64_t unpacked, Error *error) {
    return unpacked <= ((uint64_t)256 << 20) + 500 * packed ||
           fail(error, "%s: it expands to over 256 MiB and 500 times its size, which is the limit; unpack it first",
                path);
}

uint64_t line_at(Location location, uint64_t offset) {
    Stream stream;
    Error ignored;
    Buf text = {0};
    uint64_t line = 1;
    char previous = 0;
    stream_init(&stream, location);
    for (bool ok = true; ok && stream.offset < offset && !stream.ended; text.len = 0) {
        ok = stream_read(&stream, &text, (size_t)MIN(CHUNK, offset - stream.offset), &ignored);
        for (size_t i = 0; i < text.len; previous = text.at[i++])
            line += text.at[i] == '\r' || (text.at[i] == '\n' && previous != '\r');
    }
    buf_free(&text);
    stream_close(&stream);
    return line;
}

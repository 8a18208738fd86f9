#include "io/stream.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define CHUNK ((size_t)64 << 10)
#define SNIFF 512

bool location_of(const char *path, Spill *spill, Location *location, Error *error) {
    struct stat status;
    bool standard = !strcmp(path, "-");
    if (!standard && !stat(path, &status) && S_ISREG(status.st_mode)) {
        *location = (Location){.path = path, .size = (uint64_t)status.st_size};
        return true;
    }
    *location = (Location){.path = standard ? "standard input" : path, .spill = spill, .spill_offset = spill->size};
    int fd = standard ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    char chunk[CHUNK];
    ssize_t got = -1;
    bool ok = true;
    while (ok && fd >= 0 && (got = read(fd, chunk, sizeof chunk)) > 0)
        ok = spill_add(spill, (Str){chunk, (size_t)got}, error);
    if (ok && got < 0)
        ok = fail_errno(error, location->path, "read it");
    if (fd >= 0)
        close(fd);
    location->size = spill->size - location->spill_offset;
    return ok && spill_flush(spill, error);
}

bool size_changed(const char *path, uint64_t size) {
    struct stat status;
    return !stat(path, &status) && (uint64_t)status.st_size != size;
}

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
    inflater_free(stream->inflater);
    buf_free(&stream->packed);
    buf_free(&stream->ahead);
    free(stream->held);
    stream_init(stream, stream->location);
}

static bool file_ended(const Stream *stream) {
    return stream->file_offset >= stream->location.size;
}

static bool read_file(Stream *stream, Buf *out, size_t want, Error *error) {
    const Location *where = &stream->location;
    want = (size_t)MIN(want, where->size - stream->file_offset);
    if (where->spill) {
        stream->file_offset += want;
        return spill_read(where->spill, where->spill_offset + stream->file_offset - want, want, out, error);
    }
    if (stream->fd < 0)
        stream->fd = open(where->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (stream->fd < 0)
        return fail_errno(error, where->path, "open it");
    while (want) {
        /* At the end, asking for a byte too many shows a file that grew. */
        size_t extra = stream->file_offset + want == where->size;
        ssize_t got = pread(stream->fd, buf_reserve(out, want), want + extra, (off_t)stream->file_offset);
        if (got < 0)
            return fail_errno(error, where->path, "read it");
        if (got == 0 || (size_t)got > want)
            return fail(error, "%s: " SIZE_CHANGED, where->path);
        out->len += (size_t)got;
        stream->file_offset += (uint64_t)got;
        want -= (size_t)got;
    }
    return true;
}

static bool read_gzip(Stream *stream, Buf *out, size_t want, Error *error) {
    for (size_t goal = out->len + want; out->len < goal;) {
        if (!stream->unread.len && !file_ended(stream)) {
            stream->packed.len = 0;
            if (!read_file(stream, &stream->packed, CHUNK, error))
                return false;
            stream->unread = buf_str(&stream->packed);
        }
        if (stream->between_members) {
            /* Tapes and some archivers pad with zeros. */
            while (stream->unread.len && !stream->unread.at[0])
                stream->unread = str_from(stream->unread, 1);
            if (!stream->unread.len && file_ended(stream))
                return true;
            if (!stream->unread.len)
                continue;
            inflater_reset(stream->inflater);
        }
        size_t before = out->len;
        bool starved = !stream->unread.len;
        InflateStatus status = inflater_run(stream->inflater, &stream->unread, out, goal - out->len);
        stream->between_members = status == INFLATE_END;
        if (status == INFLATE_BAD_CHECKSUM)
            return fail_as(error, ERROR_DAMAGED, "the gzip checksum is wrong, so any record may be corrupt");
        if (status == INFLATE_BAD_DATA)
            return fail_as(error, ERROR_DAMAGED, "the gzip stream is corrupt");
        if (status == INFLATE_MORE && starved && out->len == before)
            return fail_as(error, ERROR_DAMAGED, "the gzip stream is cut off");
    }
    return true;
}

/* Appends `want` bytes, inflated but not transcoded; fewer only at the end. */
static bool read_bytes(Stream *stream, Buf *out, size_t want, Error *error) {
    if (stream->held) {
        *error = *stream->held;
        return false;
    }
    return stream->inflater ? read_gzip(stream, out, want, error) : read_file(stream, out, want, error);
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

/* Reads the first bytes into `ahead`, and finds the compression and the encoding from them. */
static bool start(Stream *stream, size_t want, Error *error) {
    stream->started = true;
    if (!read_file(stream, &stream->ahead, MIN(MAX(want, SNIFF), CHUNK), error))
        return false;
    if (str_starts(buf_str(&stream->ahead), "\x1f\x8b")) {
        stream->packed = stream->ahead;
        stream->ahead = (Buf){0};
        stream->unread = buf_str(&stream->packed);
        stream->inflater = inflater_new();
        if (!read_gzip(stream, &stream->ahead, SNIFF, error))
            stream->held = memcpy(mem_new(1, sizeof *error), error, sizeof *error);
        error->kind = ERROR_NONE;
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
        bool ok = read_bytes(stream, &stream->ahead, goal - out->len, error);
        if (ok && stream->ahead.len == before)
            return !before || fail_as(error, ERROR_DAMAGED, "the UTF-16 text is cut off inside a character");
        transcode(stream, out, goal);
        if (!ok)
            return false;
    }
    return true;
}

bool stream_read(Stream *stream, Buf *out, size_t want, Error *error) {
    if (!stream->started && !start(stream, want, error))
        return false;
    size_t before = out->len;
    bool ok = true;
    if (stream->encoding == ENCODING_BYTES) {
        size_t ready = MIN(want, stream->ahead.len);
        buf_add(out, stream->ahead.at, ready);
        buf_drop(&stream->ahead, ready);
        ok = ready == want || read_bytes(stream, out, want - ready, error);
    } else {
        ok = read_utf16(stream, out, before + want, error);
    }
    stream->offset += out->len - before;
    stream->ended = !ok || out->len - before < want;
    return ok;
}

bool stream_skip_to(Stream *stream, uint64_t offset, Error *error) {
    if (!stream->started && !start(stream, SNIFF, error))
        return false;
    if (!stream->inflater && stream->encoding == ENCODING_BYTES && offset >= stream->file_offset) {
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

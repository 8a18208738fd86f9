#include "io/compression.h"

#include "io/gzip.h"
#include "io/late_libraries.h"

#include <zstd.h>
#include <zstd_errors.h>

/* 2 GiB, as `zstd --long=31` writes. Memory is touched only as far as the content goes. */
#define WINDOW_LOG 31

static const struct {
    const char *text;
    Compression compression;
} suffixes[] = {{".gz", COMPRESSION_GZIP},   {".zst", COMPRESSION_ZSTD},  {".xz", COMPRESSION_XZ},
                {".bz2", COMPRESSION_BZIP2}, {".zstd", COMPRESSION_ZSTD}, {0}};

Compression compression_of(Str head) {
    /* pzstd starts with a skippable frame. */
    bool is_skippable = head.len >= 8 && (head.at[0] & 0xf0) == 0x50 && str_starts(str_from(head, 1), "*M\x18");
    /* "BZh" alone could be text. A block follows it, or the end of an empty stream. */
    bool is_bzip2 =
        head.len >= 5 && str_starts(head, "BZh") && is_digit(head.at[3]) && (head.at[4] == '1' || head.at[4] == '\x17');
    return str_starts(head, "\x1f\x8b")                           ? COMPRESSION_GZIP
           : is_skippable || str_starts(head, "\x28\xb5\x2f\xfd") ? COMPRESSION_ZSTD
           : str_starts(head, "\xfd\x37zXZ")                      ? COMPRESSION_XZ
           : is_bzip2                                             ? COMPRESSION_BZIP2
                                                                  : COMPRESSION_NONE;
}

const char *compression_name(Compression compression) {
    static const char *const names[] = {"none", "gzip", "zstd", "xz", "bzip2"};
    return names[compression];
}

const char *compression_suffix(size_t index) {
    return suffixes[index].text;
}

Compression strip_compression(Str *name) {
    size_t i = 0;
    while (suffixes[i].text && !str_strip_suffix(name, suffixes[i].text))
        i++;
    return suffixes[i].compression;
}

Str without_compression(Str name) {
    while (strip_compression(&name)) {
    }
    return name;
}

struct Decompressor {
    Compression compression;
    const char *path;
    bool inside; /* a member, frame or stream */
    Inflater *gzip;
    ZSTD_DCtx *zstd;
    lzma_stream xz;
    bz_stream bzip2;
};

Decompressor *decompressor_new(Compression compression, const char *path, Error *error) {
    if (compression >= COMPRESSION_XZ && !late_load(compression == COMPRESSION_XZ ? LIBLZMA : LIBBZ2, path, error))
        return NULL;
    Decompressor *decompressor = mem_new(1, sizeof *decompressor);
    decompressor->compression = compression;
    decompressor->path = path;
    return decompressor;
}

static InflateStatus run_gzip(Decompressor *decompressor, Str *in, Buf *out, size_t room) {
    if (!decompressor->gzip)
        decompressor->gzip = inflater_new();
    else if (!decompressor->inside)
        inflater_reset(decompressor->gzip);
    return inflater_run(decompressor->gzip, in, out, room);
}

static InflateStatus run_zstd(Decompressor *decompressor, Str *in, Buf *out, size_t room) {
    if (!decompressor->zstd) {
        if (!(decompressor->zstd = ZSTD_createDCtx()))
            mem_exhausted();
        ZSTD_DCtx_setParameter(decompressor->zstd, ZSTD_d_windowLogMax, WINDOW_LOG);
    }
    ZSTD_inBuffer from = {in->at, in->len, 0};
    ZSTD_outBuffer to = {buf_reserve(out, room), room, 0};
    size_t result = ZSTD_decompressStream(decompressor->zstd, &to, &from);
    *in = str_from(*in, from.pos);
    out->len += to.pos;
    switch (ZSTD_getErrorCode(result)) {
    case ZSTD_error_no_error: return result ? INFLATE_MORE : INFLATE_END;
    case ZSTD_error_checksum_wrong: return INFLATE_BAD_CHECKSUM;
    case ZSTD_error_frameParameter_windowTooLarge: return INFLATE_LONG_WINDOW;
    case ZSTD_error_memory_allocation: return INFLATE_NO_MEMORY;
    default: return INFLATE_BAD_DATA;
    }
}

static InflateStatus run_xz(Decompressor *decompressor, Str *in, Buf *out, size_t room) {
    lzma_stream *stream = &decompressor->xz;
    /* liblzma counts its own state with the window. */
    if (!decompressor->inside && late.lzma_stream_decoder(stream, (1ULL << WINDOW_LOG) + (1 << 20), 0) != LZMA_OK)
        mem_exhausted();
    stream->next_in = (const uint8_t *)in->at;
    stream->avail_in = in->len;
    stream->next_out = (uint8_t *)buf_reserve(out, room);
    stream->avail_out = room;
    lzma_ret result = late.lzma_code(stream, LZMA_RUN);
    *in = str_from(*in, in->len - stream->avail_in);
    out->len += room - stream->avail_out;
    switch (result) {
    case LZMA_OK:
    case LZMA_BUF_ERROR: return INFLATE_MORE;
    case LZMA_STREAM_END: return INFLATE_END;
    case LZMA_MEMLIMIT_ERROR: return INFLATE_LONG_WINDOW;
    case LZMA_MEM_ERROR: return INFLATE_NO_MEMORY;
    default: return INFLATE_BAD_DATA;
    }
}

static InflateStatus run_bzip2(Decompressor *decompressor, Str *in, Buf *out, size_t room) {
    bz_stream *stream = &decompressor->bzip2;
    if (!decompressor->inside) {
        late.BZ2_bzDecompressEnd(stream);
        if (late.BZ2_bzDecompressInit(stream, 0, 0) != BZ_OK)
            mem_exhausted();
    }
    stream->next_in = (char *)in->at;
    stream->avail_in = (unsigned)in->len;
    stream->next_out = buf_reserve(out, room);
    stream->avail_out = (unsigned)room;
    int result = late.BZ2_bzDecompress(stream);
    *in = str_from(*in, in->len - stream->avail_in);
    out->len += room - stream->avail_out;
    if (result == BZ_MEM_ERROR)
        mem_exhausted();
    return result == BZ_OK ? INFLATE_MORE : result == BZ_STREAM_END ? INFLATE_END : INFLATE_BAD_DATA;
}

bool decompressor_run(Decompressor *decompressor, Str *in, Buf *out, size_t room, bool *ended, Error *error) {
    static InflateStatus (*const runs[])(Decompressor *, Str *, Buf *, size_t) = {NULL, run_gzip, run_zstd, run_xz,
                                                                                  run_bzip2};
    const char *name = compression_name(decompressor->compression);
    InflateStatus status = runs[decompressor->compression](decompressor, in, out, room);
    *ended = status == INFLATE_END;
    decompressor->inside = !*ended;
    switch (status) {
    case INFLATE_BAD_CHECKSUM:
        return fail_as(error, ERROR_DAMAGED, "the %s checksum is wrong, so any record may be corrupt", name);
    case INFLATE_BAD_DATA: return fail_as(error, ERROR_DAMAGED, "the %s stream is corrupt", name);
    case INFLATE_LONG_WINDOW:
        return fail(error, "%s: its %s window is over 2 GiB, which is the limit; decompress it first",
                    decompressor->path, name);
    case INFLATE_NO_MEMORY: return fail(error, "%s: out of memory for its %s window", decompressor->path, name);
    default: return true;
    }
}

void decompressor_free(Decompressor *decompressor) {
    inflater_free(decompressor->gzip);
    ZSTD_freeDCtx(decompressor->zstd);
    if (decompressor->compression == COMPRESSION_XZ)
        late.lzma_end(&decompressor->xz);
    if (decompressor->compression == COMPRESSION_BZIP2)
        late.BZ2_bzDecompressEnd(&decompressor->bzip2);
    free(decompressor);
}

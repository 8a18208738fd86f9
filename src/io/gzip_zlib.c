#include "io/gzip.h"

#define ZLIB_CONST
#include <zlib.h>

struct Inflater {
    z_stream stream;
};

Inflater *inflater_new(void) {
    Inflater *inflater = mem_new(1, sizeof *inflater);
    if (inflateInit2(&inflater->stream, 16 + MAX_WBITS) != Z_OK)
        mem_exhausted();
    return inflater;
}

void inflater_reset(Inflater *inflater) {
    inflateReset(&inflater->stream);
}

InflateStatus inflater_run(Inflater *inflater, Str *in, Buf *out, size_t room) {
    z_stream *stream = &inflater->stream;
    stream->next_in = (const Bytef *)in->at;
    stream->avail_in = (uInt)in->len;
    stream->next_out = (Bytef *)buf_reserve(out, room);
    stream->avail_out = (uInt)room;
    int status = inflate(stream, Z_NO_FLUSH);
    *in = str_from(*in, in->len - stream->avail_in);
    out->len += room - stream->avail_out;
    if (status == Z_MEM_ERROR)
        mem_exhausted();
    if (status == Z_OK || status == Z_BUF_ERROR)
        return INFLATE_MORE;
    if (status == Z_STREAM_END)
        return INFLATE_END;
    bool checksum = stream->msg && (strstr(stream->msg, "data check") || strstr(stream->msg, "length check"));
    return checksum ? INFLATE_BAD_CHECKSUM : INFLATE_BAD_DATA;
}

void inflater_free(Inflater *inflater) {
    if (inflater)
        inflateEnd(&inflater->stream);
    free(inflater);
}

uint32_t deflate_piece(Str in, Buf *out, Buf *work) {
    (void)work;
    z_stream stream = {.next_in = (const Bytef *)in.at, .avail_in = (uInt)in.len};
    if (deflateInit2(&stream, 1, Z_DEFLATED, -MAX_WBITS, 8, Z_DEFAULT_STRATEGY) != Z_OK)
        mem_exhausted();
    size_t room = deflateBound(&stream, in.len) + 64;
    stream.next_out = (Bytef *)buf_reserve(out, room);
    stream.avail_out = (uInt)room;
    deflate(&stream, Z_SYNC_FLUSH);
    out->len += room - stream.avail_out;
    deflateEnd(&stream);
    return (uint32_t)crc32_z(0, (const Bytef *)in.at, in.len);
}

uint32_t adler_add(uint32_t sum, Str bytes) {
    return (uint32_t)adler32_z(sum, (const Bytef *)bytes.at, bytes.len);
}

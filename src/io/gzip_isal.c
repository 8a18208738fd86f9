#include "io/gzip.h"

#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>

struct Inflater {
    struct inflate_state state;
    struct isal_gzip_header header;
    bool past_header;
};

Inflater *inflater_new(void) {
    Inflater *inflater = mem_resize(NULL, sizeof *inflater);
    inflater_reset(inflater);
    return inflater;
}

void inflater_reset(Inflater *inflater) {
    isal_inflate_init(&inflater->state);
    isal_gzip_header_init(&inflater->header);
    inflater->state.crc_flag = ISAL_GZIP_NO_HDR_VER;
    inflater->past_header = false;
}

/* isal_inflate() can read the header too, but forgets its flags where the input ends inside it. */
static int advance(Inflater *inflater) {
    if (!inflater->past_header) {
        int status = isal_read_gzip_header(&inflater->state, &inflater->header);
        if (status != ISAL_DECOMP_OK)
            return status == ISAL_END_INPUT ? ISAL_DECOMP_OK : status;
        inflater->past_header = true;
    }
    return isal_inflate(&inflater->state);
}

InflateStatus inflater_run(Inflater *inflater, Str *in, Buf *out, size_t room) {
    struct inflate_state *state = &inflater->state;
    state->next_in = (uint8_t *)in->at;
    state->avail_in = (uint32_t)in->len;
    state->next_out = (uint8_t *)buf_reserve(out, room);
    state->avail_out = (uint32_t)room;
    int status = advance(inflater);
    /* Corrupt data leaves the count of unread bytes wrapped around. */
    if (status == ISAL_DECOMP_OK)
        *in = str_from(*in, in->len - state->avail_in);
    out->len += room - state->avail_out;
    if (status != ISAL_DECOMP_OK)
        return status == ISAL_INCORRECT_CHECKSUM ? INFLATE_BAD_CHECKSUM : INFLATE_BAD_DATA;
    return state->block_state == ISAL_BLOCK_FINISH ? INFLATE_END : INFLATE_MORE;
}

void inflater_free(Inflater *inflater) {
    free(inflater);
}

/* Without a dictionary, ISA-L 2.30 hashes the stream's address in place of the first bytes, so its output varies from
 * run to run. The first byte therefore goes into a stored block, and serves as the dictionary of the rest. */
uint32_t deflate_piece(Str in, Buf *out, Buf *work) {
    static const uint8_t STORED_BLOCK_OF_ONE[] = {0, 1, 0, 0xfe, 0xff};
    buf_add(out, STORED_BLOCK_OF_ONE, sizeof STORED_BLOCK_OF_ONE);
    buf_add_char(out, in.at[0]);

    struct isal_zstream *stream = (void *)buf_reserve(work, sizeof *stream + ISAL_DEF_LVL1_DEFAULT);
    size_t room = in.len + in.len / 8 + 1024;
    isal_deflate_init(stream);
    stream->level = 1;
    stream->level_buf = (uint8_t *)(stream + 1);
    stream->level_buf_size = ISAL_DEF_LVL1_DEFAULT;
    stream->flush = SYNC_FLUSH;
    stream->next_in = (uint8_t *)in.at + 1;
    stream->avail_in = (uint32_t)in.len - 1;
    stream->next_out = (uint8_t *)buf_reserve(out, room);
    stream->avail_out = (uint32_t)room;
    /* There is room for stored blocks, so this cannot fail. */
    if (isal_deflate_set_dict(stream, (uint8_t *)in.at, 1) != COMP_OK || isal_deflate(stream) != COMP_OK ||
        stream->avail_in || !stream->avail_out)
        abort();
    out->len += room - stream->avail_out;
    return crc32_gzip_refl(0, (const uint8_t *)in.at, in.len);
}

uint32_t adler_add(uint32_t sum, Str bytes) {
    return isal_adler32(sum, (const unsigned char *)bytes.at, bytes.len);
}

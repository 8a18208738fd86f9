#include "io/output.h"

#include "io/gzip.h"
#include "io/spill.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

/* The page cache takes large aligned writes much faster than ragged ones. */
#define WRITE_UNIT ((size_t)256 << 10)

bool output_is_stream(const char *path) {
    struct stat status;
    return !path || str_starts(str_of(path), "/dev/std") || str_starts(str_of(path), "/dev/fd/") ||
           (!stat(path, &status) && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode));
}

static void add_folder(Buf *buf, const char *path) {
    buf_add(buf, path, strlen(path) - path_base(str_of(path)).len);
    buf_add_text(buf, "./");
}

static void forget_temporary(Output *output) {
    if (output->temporary.len)
        litter_forget(buf_text(&output->temporary));
    output->temporary.len = 0;
}

/* Calls `claim` with one temporary name after another until one is free. */
static bool name_temporary(Output *output, bool (*claim)(Output *, const char *)) {
    for (unsigned attempt = 0;; attempt++) {
        add_folder(&output->temporary, output->target);
        buf_printf(&output->temporary, TEMPORARY_PREFIX "%ld-%u", (long)getpid(), attempt);
        litter_add(buf_text(&output->temporary));
        if (claim(output, buf_text(&output->temporary)))
            return true;
        int failure = errno;
        forget_temporary(output);
        errno = failure;
        if (failure != EEXIST)
            return false;
    }
}

static bool claim_by_creating(Output *output, const char *name) {
    output->fd = open(name, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666);
    return output->fd >= 0;
}

static bool claim_by_linking(Output *output, const char *name) {
    char self[64];
    snprintf(self, sizeof self, "/proc/self/fd/%d", output->fd);
    return !linkat(AT_FDCWD, self, AT_FDCWD, name, AT_SYMLINK_FOLLOW);
}

static bool create(Output *output, const char *path) {
    struct stat old;
    bool replaces = !stat(path, &old);
    if (replaces && S_ISDIR(old.st_mode)) {
        errno = EISDIR;
        return false;
    }
    /* A symbolic link stays, and the file behind it is replaced. */
    output->target = mem_checked(replaces ? realpath(path, NULL) : strdup(path));
    if (!output->target)
        return false;
    Buf folder = {0};
    add_folder(&folder, output->target);
    if (!access("/proc/self/fd", X_OK))
        output->fd = open(buf_text(&folder), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
    buf_free(&folder);
    if (output->fd < 0 && !name_temporary(output, claim_by_creating))
        return false;
    if (replaces)
        fchmod(output->fd, old.st_mode & 0777);
    return true;
}

static bool distrusts_terminal;

void output_distrust_terminal(void) {
    distrusts_terminal = true;
}

bool output_open(Output *output, const char *path, Compression compression, Error *error) {
    *output = (Output){.label = path ? path : "standard output", .compression = compression, .fd = -1, .open = true};
    if (!path)
        output->fd = dup(STDOUT_FILENO);
    else if (output_is_stream(path))
        output->fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    else if (!create(output, path))
        return fail_errno(error, path, "create it");
    if (output->fd < 0)
        return fail_errno(error, output->label, "open it");
    output->is_terminal = !compression && !distrusts_terminal && isatty(output->fd);
    if (compression == COMPRESSION_GZIP)
        buf_add_str(&output->pending, STR("\x1f\x8b\x08\0\0\0\0\0\0\x03"));
    return true;
}

/* Unlike deflate's blocks, zstd's cannot be compressed apart and joined, so each piece is a frame. */
static void pack_zstd(Piece *piece) {
    if (!piece->zstd && !(piece->zstd = ZSTD_createCCtx()))
        mem_exhausted();
    /* This keeps up with ISA-L's gzip, and still makes a timeline smaller. Level 1 takes half as long again. */
    ZSTD_CCtx_setParameter(piece->zstd, ZSTD_c_compressionLevel, -2);
    ZSTD_CCtx_setParameter(piece->zstd, ZSTD_c_hashLog, 12);
    ZSTD_CCtx_setParameter(piece->zstd, ZSTD_c_minMatch, 7);
    ZSTD_CCtx_setParameter(piece->zstd, ZSTD_c_checksumFlag, 1);
    size_t room = ZSTD_compressBound(piece->text.len);
    piece->packed.len =
        ZSTD_compress2(piece->zstd, buf_reserve(&piece->packed, room), room, piece->text.at, piece->text.len);
    if (ZSTD_isError(piece->packed.len))
        mem_exhausted();
}

void output_pack(const Output *output, Piece *piece) {
    piece->packed.len = 0;
    for (Str rest = buf_str(&piece->text), line; output->is_terminal && str_split(&rest, '\n', &line);) {
        buf_add_printable(&piece->packed, line);
        buf_add(&piece->packed, "\n", rest.at != NULL);
    }
    if (output->compression == COMPRESSION_GZIP && piece->text.len)
        piece->crc = deflate_piece(buf_str(&piece->text), &piece->packed, &piece->work);
    if (output->compression == COMPRESSION_ZSTD && piece->text.len)
        pack_zstd(piece);
}

static bool write_units(Output *output, Str bytes) {
    Buf *pending = &output->pending;
    size_t past = (pending->len + bytes.len) % WRITE_UNIT;
    if (pending->len + bytes.len >= WRITE_UNIT) {
        if (!write_both(output->fd, buf_str(pending), str_head(bytes, bytes.len - past)))
            return false;
        pending->len = 0;
        bytes = str_from(bytes, bytes.len - past);
    }
    buf_add_str(pending, bytes);
    return true;
}

bool output_write_packed(Output *output, Str packed, uint64_t length, uint32_t crc, Error *error) {
    if (output->divert)
        return output->divert(output, packed, length, crc, error);
    if (output->compression == COMPRESSION_GZIP)
        output->crc = (uint32_t)crc32_combine(output->crc, crc, (z_off_t)length);
    output->length += length;
    return write_units(output, packed) || fail_errno(error, output->label, "write");
}

bool output_write(Output *output, const Piece *piece, Error *error) {
    const Buf *packed = output->compression || output->is_terminal ? &piece->packed : &piece->text;
    return !piece->text.len || output_write_packed(output, buf_str(packed), piece->text.len, piece->crc, error);
}

bool output_put(Output *output, Str text, Error *error) {
    /* A report or a summary can be large, so text that needs no packing is not copied. */
    if (!output->compression && !output->is_terminal)
        return output_write(output, &(Piece){.text = {.at = (char *)text.at, .len = text.len}}, error);
    Piece piece = {0};
    buf_add_str(&piece.text, text);
    output_pack(output, &piece);
    bool ok = output_write(output, &piece, error);
    piece_free(&piece);
    return ok;
}

bool output_rewrite_start(Output *output, Str text, Error *error) {
    bool ok = write_all(output->fd, buf_str(&output->pending)) && !lseek(output->fd, 0, SEEK_SET) &&
              write_all(output->fd, text) && lseek(output->fd, 0, SEEK_END) >= 0;
    output->pending.len = 0;
    return ok || fail_errno(error, output->label, "write");
}

bool output_finish(Output *output, Error *error) {
    if (output->compression == COMPRESSION_GZIP) {
        buf_add_str(&output->pending, STR("\x03\0")); /* an empty final block */
        uint64_t trailer = output->crc | output->length << 32;
        for (int shift = 0; shift < 64; shift += 8)
            buf_add_char(&output->pending, (char)(trailer >> shift));
    }
    if (output->compression == COMPRESSION_ZSTD && !output->length)
        buf_add_str(&output->pending, STR("\x28\xb5\x2f\xfd\x20\0\x01\0\0")); /* an empty frame */
    if (!write_all(output->fd, buf_str(&output->pending)))
        return fail_errno(error, output->label, "write");
    if (output->target && !output->temporary.len && !name_temporary(output, claim_by_linking))
        return fail_errno(error, output->label, "create it");
    /* Network file systems report a full disk only now. */
    int status = close(output->fd);
    output->fd = -1;
    return !status || fail_errno(error, output->label, "write");
}

bool output_fill(Output *output, const char *path, Compression compression, Str text, Error *error) {
    return output_open(output, path, compression, error) && output_put(output, text, error) &&
           output_finish(output, error);
}

bool output_publish(Output *output, Error *error) {
    if (output->target && rename(buf_text(&output->temporary), output->target))
        return fail_errno(error, output->label, "replace it");
    forget_temporary(output);
    return true;
}

void output_close(Output *output) {
    if (output->open && output->fd >= 0)
        close(output->fd);
    if (output->temporary.len)
        unlink(buf_text(&output->temporary));
    forget_temporary(output);
    free(output->target);
    buf_free(&output->temporary);
    buf_free(&output->pending);
    *output = (Output){0};
}

void piece_free(Piece *piece) {
    buf_free(&piece->text);
    buf_free(&piece->packed);
    buf_free(&piece->work);
    ZSTD_freeCCtx(piece->zstd);
    piece->zstd = NULL;
}

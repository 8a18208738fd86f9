#include "io/spill.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/uio.h>
#include <unistd.h>

static const char *spill_folder(void) {
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : "/tmp";
}

bool write_all(int fd, Str bytes) {
    while (bytes.len) {
        ssize_t written = write(fd, bytes.at, bytes.len);
        if (written < 0)
            return false;
        bytes = str_from(bytes, (size_t)written);
    }
    return true;
}

bool write_both(int fd, Str first, Str second) {
    struct iovec both[] = {{(void *)first.at, first.len}, {(void *)second.at, second.len}};
    ssize_t written = writev(fd, both, 2);
    if (written < 0)
        return false;
    size_t of_first = MIN((size_t)written, first.len);
    return write_all(fd, str_from(first, of_first)) && write_all(fd, str_from(second, (size_t)written - of_first));
}

static int open_unnamed(void) {
    int fd = open(spill_folder(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    if (fd >= 0 || (errno != EOPNOTSUPP && errno != EISDIR))
        return fd;
    Buf path = {0};
    buf_printf(&path, "%s/.rocmerge-XXXXXX", spill_folder());
    fd = mkostemp(buf_text(&path), O_CLOEXEC);
    if (fd >= 0)
        unlink(path.at);
    buf_free(&path);
    return fd;
}

static bool flush_with(Spill *spill, Str more, Error *error) {
    if (!spill->open) {
        spill->fd = open_unnamed();
        spill->open = spill->fd >= 0;
    }
    if (!spill->open || !write_both(spill->fd, buf_str(&spill->pending), more))
        return fail(error, "%s: cannot write a spill file: %m; set TMPDIR to a folder with room", spill_folder());
    spill->pending.len = 0;
    return true;
}

bool spill_flush(Spill *spill, Error *error) {
    return flush_with(spill, STR(""), error);
}

bool spill_add(Spill *spill, Str bytes, Error *error) {
    spill->size += bytes.len;
    if (spill->pending.len + bytes.len >= SPILL_PIECE)
        return flush_with(spill, bytes, error);
    buf_add_str(&spill->pending, bytes);
    return true;
}

bool spill_write_at(Spill *spill, uint64_t offset, Str bytes, Error *error) {
    if (spill->open && lseek(spill->fd, (off_t)offset, SEEK_SET) < 0)
        return fail_errno(error, spill_folder(), "write a spill file");
    spill->size = MAX(spill->size, offset + bytes.len);
    return flush_with(spill, bytes, error);
}

bool spill_read_at(const Spill *spill, uint64_t offset, char *to, size_t length, Error *error) {
    for (size_t done = 0; done < length;) {
        ssize_t got = pread(spill->fd, to + done, length - done, (off_t)(offset + done));
        if (got <= 0)
            return fail_errno(error, spill_folder(), "read a spill file");
        done += (size_t)got;
    }
    return true;
}

bool spill_read(const Spill *spill, uint64_t offset, size_t length, Buf *out, Error *error) {
    if (!spill->open) {
        buf_add_str(out, str_head(str_from(buf_str(&spill->pending), (size_t)offset), length));
        return true;
    }
    bool ok = spill_read_at(spill, offset, buf_reserve(out, length), length, error);
    out->len += ok ? length : 0;
    return ok;
}

void spill_free(Spill *spill) {
    if (spill->open)
        close(spill->fd);
    buf_free(&spill->pending);
    *spill = (Spill){0};
}

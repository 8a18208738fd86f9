#include "io/unpacker.h"

#include "io/late_libraries.h"

#include <errno.h>
#include <stdio.h>

#define TAR_BLOCK 512
/* Reads start small after each jump, since a header may be all that is wanted there. */
#define FIRST_READ ((size_t)4 << 10)
/* libarchive keeps a tar member's headers in memory, several times over. */
#define MOST_HEADER_BYTES ((uint64_t)16 << 20)
/* The work of an entry, and of a byte of xz or bzip2, beside that of a byte of gzip. */
#define ENTRY_WORK 2048
#define SLOW_BYTE_WORK 8

/* The oldest tars and GNU's volume labels have no "ustar", but any header holds the sum of its bytes, in octal. */
static bool is_tar_header(Str head) {
    enum { SUM_AT = 148, SUM_LENGTH = 8, MAGIC_AT = 257 };
    if (head.len < TAR_BLOCK || !memchr(head.at, 0, MAGIC_AT))
        return false;
    char digits[SUM_LENGTH + 1] = "";
    unsigned long sum = 0;
    for (size_t i = 0; i < TAR_BLOCK; i++)
        sum += i >= SUM_AT && i < SUM_AT + SUM_LENGTH ? ' ' : (unsigned char)head.at[i];
    memcpy(digits, head.at + SUM_AT, SUM_LENGTH);
    return strtoul(digits, NULL, 8) == sum || str_starts(str_from(head, MAGIC_AT), "ustar");
}

ArchiveKind archive_kind_of(Str head) {
    if (is_tar_header(head))
        return ARCHIVE_TAR;
    bool is_zip = str_starts(head, "PK\x03\x04") || str_starts(head, "PK\x05\x06") || str_starts(head, "PK\x07\x08");
    return is_zip ? ARCHIVE_ZIP : ARCHIVE_NONE;
}

ArchiveKind strip_archive_suffix(Str *name) {
    static const char *const suffixes[] = {".zip", ".tar", ".tgz", ".tzst", ".txz", ".tbz2", ".tbz"};
    Str stem = without_compression(*name);
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        if (str_strip_suffix(&stem, suffixes[i])) {
            *name = stem;
            return i ? ARCHIVE_TAR : ARCHIVE_ZIP;
        }
    }
    return ARCHIVE_NONE;
}

static bool spend(Unpacker *unpacker, uint64_t work) {
    unpacker->work += work;
    unpacker->over_budget = unpacker->budget && unpacker->work > unpacker->budget;
    return !unpacker->over_budget || fail(&unpacker->error, "over budget");
}

bool unpacker_count(Unpacker *unpacker, uint64_t bytes) {
    Expansion *expansion = unpacker->expansion;
    expansion->unpacked += bytes;
    return check_expansion(unpacker->stream.location.path, expansion->packed, expansion->unpacked, &unpacker->error);
}

static bool read_block(Unpacker *unpacker) {
    Stream *stream = &unpacker->stream;
    uint64_t size = stream->location.size;
    Error error = {0};
    if (unpacker->seeks)
        location_read(&stream->location, &stream->fd, MIN(unpacker->position, size),
                      (size_t)MIN(unpacker->block_size, size - MIN(unpacker->position, size)), &unpacker->block,
                      &error);
    else
        stream_read(stream, &unpacker->block, unpacker->block_size, &error);
    size_t got = unpacker->block.len;
    /* What came before damage is still good, and the next read meets the damage again. */
    if (error.kind && (!got || error.kind != ERROR_DAMAGED)) {
        unpacker->error = error;
        return false;
    }
    unpacker->position += got;
    unpacker->block_size = MIN(2 * unpacker->block_size, SPILL_PIECE);
    if (!unpacker->is_nested)
        unpacker->expansion->packed =
            unpacker->seeks ? MIN(unpacker->expansion->packed + got, size) : stream_file_bytes_used(stream);
    return spend(unpacker, got * (stream_compression(stream) >= COMPRESSION_XZ ? SLOW_BYTE_WORK : 1)) &&
           (unpacker->seeks || unpacker_count(unpacker, got));
}

static la_ssize_t on_read(struct archive *archive, void *context, const void **block) {
    (void)archive;
    Unpacker *unpacker = context;
    unpacker->block.len = 0;
    if (!unpacker->error.kind && unpacker->header_limit && unpacker->position > unpacker->header_limit)
        error_set(&unpacker->error, ERROR_FAILED, "%s: a member's header is over 16 MiB, which is the limit",
                  unpacker->stream.location.path);
    if (unpacker->error.kind || !read_block(unpacker))
        return -1;
    *block = unpacker->block.at;
    return (la_ssize_t)unpacker->block.len;
}

static la_int64_t on_seek(struct archive *archive, void *context, la_int64_t offset, int whence) {
    (void)archive;
    Unpacker *unpacker = context;
    uint64_t size = unpacker->stream.location.size;
    uint64_t to = (whence == SEEK_SET ? 0 : whence == SEEK_CUR ? unpacker->position : size) + (uint64_t)offset;
    unpacker->block_size = FIRST_READ;
    unpacker->position = MIN(to, size);
    return (la_int64_t)unpacker->position;
}

/* It stops at the file's end, so that libarchive notices a cut. */
static la_int64_t on_skip(struct archive *archive, void *context, la_int64_t length) {
    la_int64_t from = (la_int64_t)((Unpacker *)context)->position;
    return on_seek(archive, context, length, SEEK_CUR) - from;
}

static bool fail_as_damaged(Unpacker *unpacker, const char *what) {
    return fail_as(&unpacker->error, ERROR_DAMAGED, "the %s archive is %s",
                   unpacker->kind == ARCHIVE_ZIP ? "zip" : "tar", what);
}

/* Passes on libarchive's error, unless one of ours caused it. */
static bool fail_with(Unpacker *unpacker) {
    const char *text = late.archive_error_string(unpacker->archive);
    Str said = str_trim(str_of(text ? text : "no reason given"));
    char what[200];
    if (unpacker->error.kind)
        return false;
    if (late.archive_errno(unpacker->archive) == ENOMEM)
        return fail(&unpacker->error, "%s: out of memory for unpacking it", unpacker->stream.location.path);
    if (str_contains(said, "nsupported"))
        return fail(&unpacker->error, "%s: %.*s; unpack it first", unpacker->stream.location.path, STR_BRIEF(said));
    if (str_contains(said, "Unrecognized archive format"))
        return fail_as_damaged(unpacker, "cut off or corrupt");
    snprintf(what, sizeof what, "corrupt (%.*s)", STR_BRIEF(said));
    /* zlib's -5 says that it ran out of input. */
    return fail_as_damaged(unpacker, str_contains(said, "runcated") || str_contains(said, "(-5)") ? "cut off" : what);
}

static bool find_kind(Unpacker *unpacker, Location location) {
    Stream *stream = &unpacker->stream;
    if (!stream_start(stream, 0, &unpacker->error))
        return false;
    unpacker->kind = archive_kind_of(buf_str(&stream->ahead)) == ARCHIVE_ZIP ? ARCHIVE_ZIP : ARCHIVE_TAR;
    unpacker->seeks = !stream_compression(stream);
    /* A zip's index lies at its end. A look within a budget does without it. */
    if (unpacker->seeks || unpacker->kind == ARCHIVE_TAR || unpacker->budget)
        return true;
    stream_close(stream);
    if (!location_decompress(&location, &unpacker->decompressed, &unpacker->error))
        return false;
    unpacker->expansion->packed += unpacker->is_nested ? 0 : stream->location.size;
    unpacker->is_nested = unpacker->seeks = true;
    stream_init(stream, location);
    return unpacker_count(unpacker, location.size);
}

bool unpacker_open(Unpacker *unpacker, Location location) {
    stream_init(&unpacker->stream, location);
    unpacker->block_size = FIRST_READ;
    if (!find_kind(unpacker, location) || !late_load(LIBARCHIVE, location.path, &unpacker->error))
        return false;
    struct archive *archive = unpacker->archive = late.archive_read_new();
    if (!archive)
        mem_exhausted();
    /* libarchive gives names in the locale's encoding, and none at all that it cannot spell there. */
    unpacker->utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    int status = unpacker->kind == ARCHIVE_TAR ? late.archive_read_support_format_tar(archive)
                 : unpacker->takes_cut_zips    ? late.archive_read_support_format_zip(archive)
                                               : late.archive_read_support_format_zip_seekable(archive);
    /* Reading on past the end mark finds what `cat` appended, and checks the compression's checksum. libarchive would
     * hold each of macOS's "._" files in memory. */
    const char *options =
        unpacker->kind == ARCHIVE_TAR ? "tar:read_concatenated_archives,tar:!mac-ext" : "zip:!mac-ext";
    if (status != ARCHIVE_OK || late.archive_read_set_options(archive, options) != ARCHIVE_OK ||
        (unpacker->seeks && late.archive_read_set_seek_callback(archive, on_seek) != ARCHIVE_OK) ||
        late.archive_read_open2(archive, unpacker, NULL, on_read, unpacker->seeks ? on_skip : NULL, NULL) != ARCHIVE_OK)
        return fail_with(unpacker);
    return true;
}

static bool describe(Unpacker *unpacker, struct archive_entry *entry) {
    const char *name = late.archive_entry_pathname(entry), *hard = late.archive_entry_hardlink(entry);
    const char *target = hard ? hard : late.archive_entry_symlink(entry);
    unsigned type = late.archive_entry_filetype(entry);
    if (!name && !unpacker->utf8)
        return fail(&unpacker->error,
                    "%s: a member's name is not ASCII, and this system lacks the C.UTF-8 locale; unpack it first",
                    unpacker->stream.location.path);
    if (!name)
        return fail_as_damaged(unpacker, "corrupt (a member's name is not UTF-8)");
    unpacker->entry = (ArchiveEntry){.kind = hard               ? ENTRY_HARD_LINK
                                             : type == AE_IFREG ? ENTRY_FILE
                                             : type == AE_IFDIR ? ENTRY_FOLDER
                                             : type == AE_IFLNK ? ENTRY_SYMLINK
                                                                : ENTRY_SPECIAL,
                                     .name = str_of(name),
                                     .target = str_of(target ? target : ""),
                                     .size = (uint64_t)MAX(late.archive_entry_size(entry), 0),
                                     .is_encrypted = late.archive_entry_is_encrypted(entry)};
    unpacker->is_sparse = late.archive_entry_sparse_count(entry) > 0;
    return true;
}

static bool read_header(Unpacker *unpacker) {
    struct archive *archive = unpacker->archive;
    struct archive_entry *entry = NULL;
    uint64_t last_end = (uint64_t)late.archive_filter_bytes(archive, 0);
    unpacker->header_limit = unpacker->kind == ARCHIVE_TAR ? last_end + MOST_HEADER_BYTES : 0;
    int status = late.archive_read_next_header(archive, &entry);
    unpacker->header_limit = 0;
    unpacker->begin = (uint64_t)late.archive_filter_bytes(archive, 0);
    unpacker->done = 0;
    /* libarchive does not miss the end mark of a tar that was cut between members. */
    if (status == ARCHIVE_EOF && unpacker->kind == ARCHIVE_TAR && unpacker->begin < last_end + TAR_BLOCK)
        return fail_as_damaged(unpacker, "cut off");
    /* A tar's name that cannot be converted is given as it is. A zip's checksums settle its other doubts. */
    const char *warning = status == ARCHIVE_WARN ? late.archive_error_string(archive) : NULL;
    if (status == ARCHIVE_OK || (warning && (unpacker->kind == ARCHIVE_ZIP || strstr(warning, "convert"))))
        return describe(unpacker, entry);
    return status != ARCHIVE_EOF && fail_with(unpacker);
}

bool unpacker_next(Unpacker *unpacker) {
    if (unpacker->error.kind || !spend(unpacker, ENTRY_WORK))
        return false;
    if (unpacker->kind == ARCHIVE_TAR && unpacker->entry.name.at &&
        late.archive_read_data_skip(unpacker->archive) != ARCHIVE_OK)
        return fail_with(unpacker);
    locale_t before = uselocale(unpacker->utf8);
    bool found = read_header(unpacker);
    uselocale(before);
    return found;
}

bool unpacker_read(Unpacker *unpacker, Buf *out, size_t want) {
    for (la_ssize_t got = 1; want && got; want -= (size_t)got) {
        char *to = buf_reserve(out, want);
        got = late.archive_read_data(unpacker->archive, to, want);
        if (got < 0)
            return fail_with(unpacker);
        /* libarchive leaves out a hole at the end. */
        if (!got && unpacker->is_sparse && unpacker->done < unpacker->entry.size)
            memset(to, 0, (size_t)(got = (la_ssize_t)MIN(want, unpacker->entry.size - unpacker->done)));
        out->len += (size_t)got;
        unpacker->done += (uint64_t)got;
        bool expands = unpacker->kind == ARCHIVE_ZIP || unpacker->is_sparse;
        if (expands && (!spend(unpacker, (uint64_t)got) || !unpacker_count(unpacker, (uint64_t)got)))
            return false;
    }
    return true;
}

bool unpacker_find_in_place(const Unpacker *unpacker, Location *location) {
    const Location *whole = &unpacker->stream.location;
    if (unpacker->kind != ARCHIVE_TAR || !unpacker->seeks || unpacker->is_sparse ||
        unpacker->begin + unpacker->entry.size > whole->size)
        return false;
    *location = (Location){.size = unpacker->entry.size,
                           .spill = whole->spill,
                           .offset = whole->offset + unpacker->begin,
                           .archive = location_is_file(whole) ? whole->path : whole->archive,
                           .site = whole->site};
    return true;
}

void unpacker_close(Unpacker *unpacker) {
    if (unpacker->archive)
        late.archive_read_free(unpacker->archive);
    if (unpacker->utf8)
        freelocale(unpacker->utf8);
    stream_close(&unpacker->stream);
    buf_free(&unpacker->block);
    spill_free(&unpacker->decompressed);
}

/* Reads a tar or zip archive member by member, through libarchive. It never creates a file by a member's name. */
#pragma once

#include "io/stream.h"

#include <locale.h>

typedef enum { ARCHIVE_NONE, ARCHIVE_TAR, ARCHIVE_ZIP } ArchiveKind;

/* By the first bytes of a file's content. */
ArchiveKind archive_kind_of(Str head);
/* Takes a suffix such as .zip, .tgz or .tar.zst off the name, if it has one. */
ArchiveKind strip_archive_suffix(Str *name);

/* How many bytes an archive and those inside it gave, for how many of the outermost file. See check_expansion(). */
typedef struct {
    uint64_t packed, unpacked;
} Expansion;

typedef enum { ENTRY_FILE, ENTRY_FOLDER, ENTRY_SYMLINK, ENTRY_HARD_LINK, ENTRY_SPECIAL } EntryKind;

/* Its texts last until the next entry. They are as recorded, so they may lead anywhere. */
typedef struct {
    EntryKind kind;
    Str name, target;
    uint64_t size; /* as declared, or 0 */
    bool is_encrypted;
} ArchiveEntry;

typedef struct {
    /* The caller sets these, and leaves the rest zero. */
    Expansion *expansion;
    bool is_nested;      /* its bytes were counted as unpacked already */
    bool takes_cut_zips; /* a zip that lacks the index at its end is read from its start */
    uint64_t budget;     /* stop after about so many bytes of work; 0 for never */

    ArchiveEntry entry;
    Error error;      /* the first; the text of ERROR_DAMAGED names no file */
    bool over_budget; /* that is the error */

    ArchiveKind kind;
    Stream stream;
    bool seeks; /* the stream is not compressed */
    uint64_t position, work;
    uint64_t header_limit; /* the position that the header being read must not pass, or 0 */
    size_t block_size;
    Buf block;
    Spill decompressed; /* a zip that was compressed once more */
    struct archive *archive;
    bool is_sparse;
    uint64_t begin, done; /* where the entry's data starts, and how much of it was read */
    locale_t utf8;
} Unpacker;

/* These return false with `error` set. `unpacker` must not move, and must be closed even if opening fails. */
bool unpacker_open(Unpacker *unpacker, Location location);
/* Moves to the next entry. At the end of a whole archive, returns false without an error. */
bool unpacker_next(Unpacker *unpacker);
/* Appends `want` bytes of the entry, or fewer at its end. */
bool unpacker_read(Unpacker *unpacker, Buf *out, size_t want);
/* Counts bytes as unpacked. */
bool unpacker_count(Unpacker *unpacker, uint64_t bytes);
/* If the entry lies in the archive as it is, whole: says where, so that it needs no copy. */
bool unpacker_find_in_place(const Unpacker *unpacker, Location *location);
void unpacker_close(Unpacker *unpacker);

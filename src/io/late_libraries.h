/* The libraries that few runs need, loaded on first use. libarchive brings in libxml2, ICU and libstdc++, which would
 * more than double the start-up time of every run. A build without LOAD_LATE, as for the static program, links them. */
#pragma once

#include "base/error.h"

#include <archive.h>
#include <archive_entry.h>
#include <bzlib.h>
#include <lzma.h>

typedef enum { LIBARCHIVE, LIBBZ2, LIBLZMA, LATE_LIBRARY_COUNT } LateLibrary;

#define EACH_LATE_FUNCTION(X)                                                                                          \
    X(LIBARCHIVE, archive_entry_filetype)                                                                              \
    X(LIBARCHIVE, archive_entry_hardlink)                                                                              \
    X(LIBARCHIVE, archive_entry_is_encrypted)                                                                          \
    X(LIBARCHIVE, archive_entry_pathname)                                                                              \
    X(LIBARCHIVE, archive_entry_size)                                                                                  \
    X(LIBARCHIVE, archive_entry_sparse_count)                                                                          \
    X(LIBARCHIVE, archive_entry_symlink)                                                                               \
    X(LIBARCHIVE, archive_errno)                                                                                       \
    X(LIBARCHIVE, archive_error_string)                                                                                \
    X(LIBARCHIVE, archive_filter_bytes)                                                                                \
    X(LIBARCHIVE, archive_read_data)                                                                                   \
    X(LIBARCHIVE, archive_read_data_skip)                                                                              \
    X(LIBARCHIVE, archive_read_free)                                                                                   \
    X(LIBARCHIVE, archive_read_new)                                                                                    \
    X(LIBARCHIVE, archive_read_next_header)                                                                            \
    X(LIBARCHIVE, archive_read_open2)                                                                                  \
    X(LIBARCHIVE, archive_read_set_options)                                                                            \
    X(LIBARCHIVE, archive_read_set_seek_callback)                                                                      \
    X(LIBARCHIVE, archive_read_support_format_tar)                                                                     \
    X(LIBARCHIVE, archive_read_support_format_zip)                                                                     \
    X(LIBARCHIVE, archive_read_support_format_zip_seekable)                                                            \
    X(LIBBZ2, BZ2_bzDecompress)                                                                                        \
    X(LIBBZ2, BZ2_bzDecompressEnd)                                                                                     \
    X(LIBBZ2, BZ2_bzDecompressInit)                                                                                    \
    X(LIBLZMA, lzma_code)                                                                                              \
    X(LIBLZMA, lzma_end)                                                                                               \
    X(LIBLZMA, lzma_stream_decoder)

#define LATE_POINTER(library, function) __typeof__(function) *function; /* NOLINT(bugprone-macro-parentheses) */

typedef struct {
    EACH_LATE_FUNCTION(LATE_POINTER)
} LateFunctions;

/* Call a function as `late.NAME(...)`, once its library is loaded. */
extern LateFunctions late;

/* Safe from any thread. The error names the file at `path`, which needs the library. */
bool late_load(LateLibrary library, const char *path, Error *error);

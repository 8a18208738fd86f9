/* A file that appears whole or not at all, or else a pipe or device. */
#pragma once

#include "io/compression.h"

/* How temporary names start, on file systems that have no unnamed files. */
#define TEMPORARY_PREFIX ".rocmerge-"

/* A stretch of output. Any thread may compress a piece, and the pieces are then written in order. */
typedef struct {
    Buf text, packed, work;
    uint32_t crc;
    struct ZSTD_CCtx_s *zstd;
} Piece;

typedef struct Output {
    const char *label; /* for messages */
    char *target;      /* NULL unless it is a regular file */
    Buf temporary;     /* the file's present name, if it has one */
    int fd;
    Compression compression; /* none, gzip or zstd */
    bool open, is_terminal;
    uint32_t crc;
    uint64_t length; /* of the text */
    Buf pending;
    /* If this is set, there is no file, and it stands for output_write_packed(). */
    bool (*divert)(struct Output *output, Str packed, uint64_t length, uint32_t crc, Error *error);
} Output;

/* Whether bytes written to `path` (NULL: standard output) cannot be taken back. */
bool output_is_stream(const char *path);

/* From now on, a terminal gets the bytes that a file would. */
void output_distrust_terminal(void);

bool output_open(Output *output, const char *path, Compression compression, Error *error);
void output_pack(const Output *output, Piece *piece);
bool output_write(Output *output, const Piece *piece, Error *error);
/* The same for a piece of which only the packed bytes are at hand, with the length and the CRC of its text. */
bool output_write_packed(Output *output, Str packed, uint64_t length, uint32_t crc, Error *error);
/* Packs and writes. */
bool output_put(Output *output, Str text, Error *error);
/* Replaces the first bytes of a file that is neither compressed nor a stream. */
bool output_rewrite_start(Output *output, Str text, Error *error);
/* Writes what is left. After this, a full disk can no longer make the output fail. */
bool output_finish(Output *output, Error *error);
/* Opens, puts and finishes. */
bool output_fill(Output *output, const char *path, Compression compression, Str text, Error *error);
/* Gives a finished file its name. */
bool output_publish(Output *output, Error *error);
/* Discards whatever was not published. All zeros is closed. */
void output_close(Output *output);

void piece_free(Piece *piece);

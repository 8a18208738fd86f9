/* The scanners that have vector forms, for each kind of CPU.
 *
 * The file for a kind of CPU defines these, and then includes the scanners' loops. A mask has a bit for each of 64
 * bytes. Chunk, load(p)                    64 bytes equal(chunk, c), equal_either(chunk, c, d), digits(chunk)    masks
 *   below(chunk, c)                   the mask of the bytes below c, and of those outside ASCII
 *   with_digits_zero(chunk)           the chunk with '0' for each digit
 *   prefix_xor(mask)                  each bit becomes the parity of the bits up to it
 *   squeeze(to, chunk, mask)          writes the bytes of the mask, touching up to 64
 *   put_places(to, mask, base)        writes `base` plus the place of each bit, touching up to 64
 *   ENTRY, NAMED(scanner)             the attributes and the name of its form of a scanner */
#pragma once

#include "base/cpu.h"
#include "syntax/csv_scan.h"
#include "syntax/json_outline.h"
#include "syntax/json_scan.h"

typedef struct {
    CsvScanner *scan_csv;
    JsonScanner *scan_json;
    JsonOutliner *outline_json;
} Scanners;

/* The entries that this build lacks are empty. */
extern const Scanners scanners_by_vectors[VECTORS_COUNT];

/* The fastest that this CPU runs, or the portable ones. */
static inline const Scanners *best_scanners(bool portable) {
    return &scanners_by_vectors[portable ? VECTORS_NONE : cpu_vectors()];
}

CsvScanner csv_scan_avx2, csv_scan_avx512, csv_scan_neon;
JsonScanner json_scan_avx2;
JsonOutliner json_outline_avx2, json_outline_avx512, json_outline_neon;

/* For each mask of 8 bits, the places of its bits, a byte each. */
extern const uint64_t places_of_bits[256];

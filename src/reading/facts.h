/* Learns a part's facts and totals from its records. A probe learns from the head of a file, and a full scan from all
 * of it. When a file that was only probed is merged, each record is checked against what the head showed. */
#pragma once

#include "model/batch.h"

/* Forgets the totals, before the file is read from its start. */
void facts_begin(Input *input);
/* Learns from each record, and gives it its part. Batches must come one at a time, in order. */
bool facts_learn(Input *input, Batch *batch, bool digest);
/* Keeps only the part's records, and sets `surprised` if one is not as the facts say. On any thread. With `sole`, the
 * part is thought to be the file's only one, and the records are tallied. */
void facts_check(Part *part, Batch *batch, bool sole);
/* Adds a hash for each record's process to `hashes`, so that the parts can be counted without keeping them. */
void facts_collect_keys(Batch *batch, uint64_t seed, IntMap *hashes);
/* Notes that the whole file has been read. */
void facts_end(Input *input);

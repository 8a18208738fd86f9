/* What records tell of their part. A probe learns it from a file's head, a scan from all of it; streaming a file that
 * was only probed checks each record against it. */
#pragma once

#include "model/batch.h"

/* Forgets the totals, before the file is read from its start. */
void facts_begin(Input *input);
/* Learns from each record, and gives it its part. One batch at a time, in order. */
bool facts_learn(Input *input, Batch *batch, bool digest);
/* Keeps only the part's records, and sets `surprised` if one is not as the facts say. On any thread. With `sole`, the
 * part is thought to be the file's only one, and the records are tallied. */
void facts_check(Part *part, Batch *batch, bool sole);
/* Keeps a collective of the part, unless it has `most` already. */
void facts_keep_collective(Part *part, Collective collective, size_t most);
/* Puts the hash of each record's key, which tells its part. */
void facts_collect_keys(Batch *batch, IntMap *hashes);
/* The whole file has been read. */
void facts_end(Input *input);

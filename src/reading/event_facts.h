/* facts.h, for events. */
#pragma once

#include "model/batch.h"

/* False, with the batch's error, if a merged trace has an event of a source that it does not list. */
bool event_facts_learn(Input *input, Batch *batch, bool digest);
void event_facts_check(Part *part, Batch *batch, bool sole);
void event_facts_collect_keys(const Batch *batch, uint64_t seed, IntMap *hashes);

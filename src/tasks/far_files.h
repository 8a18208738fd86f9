/* Lets each task read the files, and the spill files, of every other. A thread on each task answers such requests. It
 * also notices when a task has died and the launcher has not ended the job for that. */
#pragma once

#include "io/location.h"

void far_files_open(void);
/* Call it once no task will ask for anything. */
void far_files_close(void);

/* Lets a side file be found, though it lies on another node than the file that it goes with. */
void far_files_list(const char *path, uint32_t site);

/* As location_read(), but keeps nothing for later reads, so it suits a spill file that is used again. */
bool far_files_fetch(const Location *location, uint64_t offset, size_t length, Buf *out, Error *error);

/* How many bytes this task has given to others. */
uint64_t far_files_sent(void);

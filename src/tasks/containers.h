/* The reader of a container needs all that its probe found, which only that reader understands. That does not travel.
 * A task keeps it for the files that it has probed, and probes again any other that it has to read. */
#pragma once

#include "model/container.h"
#include "model/profile.h"
#include "options/run.h"

/* All zeros is none. */
typedef struct {
    Names files;
    VEC(Container *) list; /* numbered like `files` */
} Containers;

/* Equal on all tasks for the inputs of one file, once it is probed. */
uint64_t input_file_key(const Input *input);

/* Keeps the containers that this task's probes have made for these inputs. */
void containers_keep(Containers *kept, const Inputs *inputs);
/* Makes the members among the inputs ready to be read. Returns as an InputWork does. */
size_t containers_restore(Containers *kept, Run *run, Profile *profile, const Inputs *inputs);
void containers_free(Containers *kept);

/* Call it before containers are freed: the batches keep their databases open. */
void containers_disconnect(Run *run);

/* What a page says of its input: its name, its GPUs and the options that chose from it. None of it is an absolute path.
 */
#pragma once

#include "model/plan.h"

struct json_t;

/* An object of texts: the input's `name`, the `filters`, and the start of a `command` that reads the same sources, with
 * its `align` apart. The tasks of --share pass it on in their reports, since the run that merges them cannot tell. */
struct json_t *about_input(const Plan *plan);
/* Appends the product name of the source's GPUs, if its files tell. */
void about_gpu_model(const Source *source, Buf *out);
/* Appends the name of the file or folder that the path leads to. */
void about_path(const char *path, Buf *out);

/* Appends texts such as "4 ranks on 2 hosts" and "4 × AMD Instinct MI300X". */
void about_sources(const Plan *plan, Buf *out);
void about_gpus(const Plan *plan, Buf *out);

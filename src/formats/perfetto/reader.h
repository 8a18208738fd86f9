/* Perfetto traces, which reach the decoder as the Chrome trace that formats/perfetto/read_packets.h makes of them. */
#pragma once

#include "model/plan.h"
#include "model/reader.h"

extern const Reader perfetto_reader;

/* What tells the process that an event of a profiler's Perfetto trace belongs to. */
static inline Str perfetto_process(const Event *event) {
    const char *space = event->pid.len ? memchr(event->pid.at, ' ', event->pid.len) : NULL;
    return space ? str_between(event->pid.at, space) : event->pid;
}

/* Fills in the pid of a part whose key is such a process. */
void perfetto_describe_part(Part *part);

/* Skips a merged.proto that `cat` made of the traces beside it, as their sizes show. */
void perfetto_skip_joined(const Inputs *inputs);

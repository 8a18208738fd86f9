/* Ranges and operators: the spans of CPU time that a program names. */
#pragma once

#include "activity/host_threads.h"
#include "activity/labels.h"

#define MODULE_PREFIX "nn.Module: "

/* Whether it is an annotation, a ROCTx range, a module or a step: what --within can name. */
bool record_is_range(const Record *record);
/* Whether GPU work can be attributed to it: an operator, an annotation, or any slice of a trace with unknown
 * categories. */
bool record_is_operator(const Record *record);
/* Whether it is either of those, or a call of the runtime. */
bool record_is_host_slice(const Record *record);
/* Whether the profiler wrote it about itself, so that it is no work. */
bool record_is_profilers_mark(const Record *record);
/* Whether it is the mark that spans one recording. A schedule that repeats makes several of one process. */
bool record_spans_recording(const Record *record);

/* Whether it is a sample of a metric, such as a GPU's power. Those go on before and after a program's work. */
bool record_is_metric(const Record *record);

/* A module's name without the number of its instance. Any other name stays as it is. */
Str module_class(Str name);

/* Notes what a host slice shows of its thread and of the steps. Returns the kind of step that it may be, and leaves
 * its thread in `threads->last`. */
StepKind note_host_slice(HostThreads *threads, Steps *steps, const Labels *labels, const Record *record, uint32_t label,
                         TimeSpan span);

#include "model/findings.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#define MOST_EVIDENCE 3
#define MOST_RANGES 8

const FindingKind finding_kinds[FINDING_COUNT] = {
    [FINDING_REGRESSION] = {"regression", true,
                            "That is over the limit; if the change is meant, make this run the new baseline"},
    [FINDING_MISSING_RANK] =
        {"missing-rank", true,
         "It likely died before its profiler wrote, wrote to a node's own disk, or shared a file name with another "
         "rank; gather every node's files, or use --allow missing-rank if you profiled only some"},
    [FINDING_NO_GPU_RECORDS] = {"no-gpu-records", true,
                                "GPU tracing likely never started there: kernel tracing was off, another profiler held "
                                "the GPU, or the worker inherited ROCPROFILER_REGISTER_LIBRARY from its parent; unset "
                                "that variable for the workers, and profile again"},
    [FINDING_LOST_KERNELS] = {"lost-kernels", true,
                              "The profiler's buffer likely filled, or it stopped before the GPU did, so GPU time is "
                              "too low; profile fewer steps, and synchronize before stopping"},
    [FINDING_LOST_RECORDS] =
        {"lost-records", true,
         "Totals are too low; profile a shorter period, or enlarge the buffer "
         "(ROCPROFSYS_PERFETTO_BUFFER_SIZE_KB for rocprof-sys, --perfetto-buffer-size for rocprofv3)"},
    [FINDING_EVENT_TIMED] =
        {"event-timed", true,
         "PyTorch falls back to that when it cannot trace the GPU, and nested operators then count the same GPU time "
         "twice; use a build whose GPU tracing works, with no other profiler attached"},
    [FINDING_ZERO_COUNTERS] = {"zero-counters", true,
                               "The counters likely never ran, for lack of permission or of a stable power state, or "
                               "because another profiler held them; profile again as the GPU's only user"},
    [FINDING_MISSING_COUNTERS] = {"missing-counters", true,
                                  "The profiler likely could not collect them there, so figures from counters leave it "
                                  "out; check its log, and profile again as the GPU's only user"},
    [FINDING_BAD_DEVICE_MASK] = {"bad-device-mask", true,
                                 "The process likely had other GPUs than intended: HIP_VISIBLE_DEVICES indexes what "
                                 "ROCR_VISIBLE_DEVICES leaves; set only one of them, before the process starts"},
    [FINDING_SHARED_GPU] = {"shared-gpu", false,
                            "Their kernels slow each other down; if each rank had a GPU of its own through a mask, "
                            "give the masks in --sources"},
    [FINDING_DUPLICATE_SOURCE] =
        {"duplicate-source", true,
         "A copy or an earlier output likely lies among the inputs; remove it, or leave it out with --exclude"},
    [FINDING_MULTIPLE_RUNS] = {"multiple-runs", true,
                               "The folder likely holds more than one run; choose one with --include or --exclude"},
    [FINDING_STALE_FILE] = {"stale-file", true,
                            "They are likely of different runs, and are merged all the same; check the files' dates, "
                            "and choose one run with --include or --exclude"},
    [FINDING_UNREAD_FILE] = {"unread-file", true,
                             "Its records are in no output and no total; mend it, or leave it out with --exclude"},
    [FINDING_EMPTY_SOURCE] =
        {"empty-source", true,
         "The process likely ran nothing on a GPU, or was killed before the profiler wrote; check its log"},
    [FINDING_BAD_TIMESTAMPS] = {"bad-timestamps", true,
                                "Do not trust their durations; a spreadsheet rounds long numbers, so use the "
                                "profiler's own file, or profile again"},
    [FINDING_UNMATCHED_DISPATCHES] = {"unmatched-dispatches", true,
                                      "The job did not do the same work in each pass. Every dispatch keeps its row in "
                                      "tables, but time is counted from one pass, and repeats of one kernel may "
                                      "be paired wrongly; make the job deterministic, or use --passes stack"},
    [FINDING_AMBIGUOUS_PASSES] = {"ambiguous-passes", true,
                                  "Counters may be joined to another rank's dispatches; put ranks in the file names, "
                                  "or give them with --sources or --rank-from"},
    [FINDING_CLOCK_DOMAINS] =
        {"clock-domains", true,
         "Times of different sources cannot be compared; use --align, or give each its offset_ns in a --sources file"},
    [FINDING_DROPPED_DATA] = {"dropped-data", true,
                              "--salvage kept the whole records, so totals are too low; profile again, with one output "
                              "file for each process"},
    [FINDING_REPAIRED_INPUT] = {"repaired-input", false, "This is a known fault of the profiler, and nothing was lost"},
    [FINDING_UNREAD_PACKETS] = {"unread-packets", false,
                                "They are no track events, or lack their clock, their name or their begin; open the "
                                "file itself in Perfetto to see what it makes of them"},
    [FINDING_DIFFERENT_COUNTERS] =
        {"different-counters", false,
         "Cells that a source did not measure are empty; if these are passes of one job, use --passes join"},
    [FINDING_SEVERAL_JOBS] = {"several-jobs", false,
                              "They are likely replicas, or prefill and decode servers, and each job is analysed on "
                              "its own; choose one with --include or --exclude"},
    [FINDING_GRAPH_CAPTURE] = {"graph-capture", false,
                               "Summaries and checks leave capture out, and tables and timelines keep it; to sum it "
                               "up, name its files alone"},
    [FINDING_LAUNCHED_AHEAD] = {"launched-ahead", false,
                                "Such a kernel waits for the one before it on its stream, so its recorded duration is "
                                "too long; --summary=ranks, steps and causes count it from the end of that one"},
    [FINDING_SLOW_STEP] = {"slow-step", false,
                           "--summary=steps shows each step, and --summary=causes with --step where its time went"},
    [FINDING_STRAGGLER] = {"straggler", false,
                           "It likely has more work, slower input, or a slower GPU or CPU; --summary=causes says "
                           "where it was held up, and --summary=ranks who waited"},
};

void findings_add(Findings *findings, FindingCode code, const Source *source, const char *format, ...) {
    Finding *finding = &findings->by_code[code];
    char evidence[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(evidence, sizeof evidence, format, arguments);
    va_end(arguments);
    names_add(&finding->evidence, str_of(evidence));
    if (source)
        vec_push(&finding->sources, source);
}

static int compare_ids(const void *a, const void *b) {
    return ORDER((*(const Source *const *)a)->id, (*(const Source *const *)b)->id);
}

void findings_settle(Findings *findings) {
    for (FindingCode code = 0; code < FINDING_COUNT; code++) {
        SourceRefs *sources = &findings->by_code[code].sources;
        size_t kept = 0;
        vec_sort(sources, compare_ids);
        FOR_EACH (source, *sources)
            if (!kept || source != sources->at[kept - 1])
                sources->at[kept++] = source;
        sources->len = kept;
    }
}

size_t findings_count_warnings(const Findings *findings) {
    size_t count = 0;
    for (FindingCode code = 0; code < FINDING_COUNT; code++)
        count += finding_is_raised(&findings->by_code[code]) && finding_is_warning(findings, code);
    return count;
}

void findings_free(Findings *findings) {
    for (FindingCode code = 0; code < FINDING_COUNT; code++) {
        vec_free(&findings->by_code[code].sources);
        names_free(&findings->by_code[code].evidence);
        findings->by_code[code].advice = NULL;
    }
}

/* Appends a text such as "ranks 1-7, 9", or "sources 0-3" if some source has no rank. */
static void add_sources(const SourceRefs *sources, Buf *out) {
    bool ranked = true;
    FOR_EACH (source, *sources)
        ranked &= source->who.rank >= 0;
#define NUMBER(i) (ranked ? sources->at[i]->who.rank : (int64_t)sources->at[i]->id)
    buf_printf(out, "%s%s ", ranked ? "rank" : "source", NUMBER(0) == NUMBER(sources->len - 1) ? "" : "s");
    for (size_t first = 0, ranges = 0; first < sources->len; ranges++) {
        size_t last = first;
        while (last + 1 < sources->len && NUMBER(last + 1) - NUMBER(last) <= 1)
            last++;
        if (ranges == MOST_RANGES) {
            buf_printf(out, " and %zu more", sources->len - first);
            break;
        }
        buf_printf(out, "%s%" PRId64, first ? ", " : "", NUMBER(first));
        if (NUMBER(last) > NUMBER(first))
            buf_printf(out, "-%" PRId64, NUMBER(last));
        first = last + 1;
    }
#undef NUMBER
    buf_add_text(out, ": ");
}

void finding_message(const Findings *findings, FindingCode code, Buf *out) {
    const Finding *finding = &findings->by_code[code];
    uint32_t count = names_count(&finding->evidence);
    if (finding->sources.len)
        add_sources(&finding->sources, out);
    for (uint32_t i = 0; i < MIN(count, MOST_EVIDENCE); i++)
        buf_printf(out, "%s%s", i ? "; " : "", names_get(&finding->evidence, i).at);
    if (count > MOST_EVIDENCE)
        buf_printf(out, "; and %u more", count - MOST_EVIDENCE);
    buf_printf(out, ". %s.", finding->advice ? finding->advice : finding_kinds[code].advice);
}

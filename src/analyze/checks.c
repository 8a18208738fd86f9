/* One function for each finding. */
#include "analyze/checks.h"

#include "model/container.h"

#include "analyze/devices.h"
#include "analyze/gpu_work.h"

#include <inttypes.h>
#include <jansson.h>

/* Finding a line's number means reading up to it, which a mere note is not worth far into a file. */
#define FARTHEST_NOTED_LINE ((uint64_t)16 << 20)

static const Source *source_of(const Input *input) {
    return input->parts.len ? input->parts.at[0]->source : NULL;
}

static void add_incident(Plan *plan, FindingCode code, const Input *input, const Incident *incident) {
    if (!incident->count)
        return;
    Buf text = {0};
    if (!input_has_lines(input))
        buf_printf(&text, "%s: %s", input->name.at, incident->what);
    else if (code == FINDING_DROPPED_DATA || incident->offset < FARTHEST_NOTED_LINE)
        buf_printf(&text, "%s:%" PRIu64 ": %s", input->name.at, line_at(input->location, incident->offset),
                   incident->what);
    else
        buf_printf(&text, "%s, byte %" PRIu64 ": %s", input->name.at, incident->offset, incident->what);
    buf_add_text(&text, " (");
    buf_add_counted(&text, incident->count, "place", "places");
    findings_add(&plan->findings, code, source_of(input), "%s %s)", buf_text(&text),
                 code == FINDING_DROPPED_DATA ? "dropped" : "repaired");
    buf_free(&text);
}

/* Many builds of PyTorch write that after the events. */
static bool lost_its_base(const Input *input) {
    return input->dropped.count && !input->trace.has_base &&
           names_find(&input->trace.keys, STR("schemaVersion")) != NOT_FOUND && input->parts.len &&
           !time_is_wall_clock(input->parts.at[0]->tally.last);
}

static void damaged_files(Plan *plan) {
    VEC_EACH (input, *plan->inputs) {
        add_incident(plan, FINDING_DROPPED_DATA, *input, &(*input)->dropped_above);
        add_incident(plan, FINDING_DROPPED_DATA, *input, &(*input)->dropped);
        if (lost_its_base(*input))
            findings_add(&plan->findings, FINDING_DROPPED_DATA, source_of(*input),
                         "%s lost its base time and any rank with its end, so its times are not absolute; give its "
                         "rank and offset_ns in --sources",
                         (*input)->name.at);
        add_incident(plan, FINDING_REPAIRED_INPUT, *input, &(*input)->repaired);
        const TraceFacts *trace = &(*input)->trace;
        if (trace->unread_packets)
            findings_add(&plan->findings, FINDING_UNREAD_PACKETS, source_of(*input),
                         "%s: %" PRIu64 " %s at byte %" PRIu64, (*input)->name.at, trace->unread_packets,
                         trace->unread_packets > 1 ? "packets, the first" : "packet", trace->first_unread);
    }
}

static void empty_source(Plan *plan) {
    VEC_EACH (each, *plan->inputs) {
        const Input *input = *each;
        bool no_records = input->reader && input->surveyed && !input->parts.at[0]->tables && !input->dropped.count &&
                          !input->trace.from_rocprof;
        if (input->empty || no_records)
            findings_add(&plan->findings, FINDING_EMPTY_SOURCE, source_of(input), "%s %s", input->name.at,
                         input->empty ? "is empty" : "holds no records");
    }
}

static void duplicate_source(Plan *plan) {
    VEC_EACH (part, plan->parts) {
        const Part *original = (*part)->duplicates;
        if (original)
            findings_add(&plan->findings, FINDING_DUPLICATE_SOURCE, original->source,
                         "%s repeats %s, and is counted once", (*part)->input->name.at, original->input->name.at);
    }
}

static int compare_processes(const void *a, const void *b) {
    const Part *x = *(Part *const *)a, *y = *(Part *const *)b;
    int order = x->who.pid != y->who.pid ? ORDER(x->who.pid, y->who.pid) : ORDER(x->who.rank, y->who.rank);
    order = order ? order : str_compare_natural(x->who.host, y->who.host);
    return order ? order : ORDER(x->number, y->number);
}

static bool overlap(const Part *a, const Part *b) {
    bool same_kind = (a->gives & b->gives) || ((a->gives | b->gives) & TABLE_BIT(TABLE_EVENTS));
    return same_kind && !parts_have_other_steps(a, b) && a->input != b->input &&
           (a->input->rocmerge_wrote || b->input->rocmerge_wrote) && a->tally.first <= b->tally.last &&
           b->tally.first <= a->tally.last;
}

/* A merged file beside another form or a filtered copy of its records. Neither can be dropped without loss. */
static void overlapping_merges(Plan *plan) {
    Parts parts = {0};
    bool any_merged = false;
    VEC_EACH (part, plan->parts) {
        any_merged |= (*part)->input->rocmerge_wrote;
        if ((*part)->gives && (*part)->tally.timed && (*part)->who.pid >= 0)
            vec_push(&parts, *part);
    }
    parts.len *= any_merged;
    vec_sort(&parts, compare_processes);
    for (size_t i = 1; i < parts.len; i++) {
        for (size_t j = i; j-- > 0;) {
            const Part *part = parts.at[i], *other = parts.at[j];
            if (part->who.pid != other->who.pid || part->who.rank != other->who.rank ||
                !str_eq(part->who.host, other->who.host))
                break;
            if (overlap(part, other))
                findings_add(&plan->findings, FINDING_DUPLICATE_SOURCE, part->source,
                             "%s and %s cover one process at one time but are no exact copies, so any records that "
                             "they share are there twice",
                             other->input->name.at, part->input->name.at);
        }
    }
    vec_free(&parts);
}

static void add_missing(Buf *list, int64_t first, int64_t end) {
    if (first < end)
        buf_printf(list, end - first > 1 ? "%s%" PRId64 "-%" PRId64 : "%s%" PRId64, list->len ? ", " : "", first,
                   end - 1);
}

/* One rank alone may be all that was profiled, unless it knows of more. Pooled stats may hold any rank. */
static void missing_rank(Plan *plan) {
    int64_t world = 0, highest = -1, next = 0, present = 0;
    VEC_EACH (each, plan->parts) {
        const Part *part = *each;
        if (str_is(part->file, POOLED_FILE))
            return;
        world = MAX(world, MAX(part->environment.world_size, part->input->trace.world_size));
        highest = MAX(highest, part->who.rank);
    }
    Buf list = {0};
    VEC_EACH (source, plan->sources) {
        int64_t rank = (*source)->who.rank;
        if (rank >= next) {
            add_missing(&list, next, rank);
            next = rank + (rank < INT64_MAX);
            present++;
        }
    }
    int64_t size = MAX(world, highest + (highest < INT64_MAX));
    add_missing(&list, next, size);
    if (list.len && present && (present > 1 || world || highest >= next))
        findings_add(&plan->findings, FINDING_MISSING_RANK, NULL, "no records of rank%s %.200s, though %s %" PRId64,
                     size - present > 1 ? "s" : "", buf_text(&list),
                     world == size ? "the world size is" : "there is a file of rank", world == size ? world : highest);
    buf_free(&list);
}

static bool did_work(const Source *source) {
    VEC_EACH (part, source->parts)
        if (((*part)->gives & (TABLE_BIT(TABLE_DISPATCHES) | TABLE_BIT(TABLE_EVENTS))) &&
            !str_contains((*part)->file, ".async_llm."))
            return true;
    return false;
}

/* SGLang's TP-n repeats in each data-parallel or pipeline group, which the rest of the name tells. */
static Str parallel_group(Str path) {
    const char *tp = strstr(path_base(path).at, "-TP-");
    return tp ? str_of(tp + 4 + strspn(tp + 4, "0123456789")) : STR("");
}

static void multiple_runs(Plan *plan) {
    Names claims = {0};
    SourceRefs claimants = {0};
    VEC_EACH (each, plan->sources) {
        const Source *source = *each;
        if (source->who.rank < 0 || !did_work(source))
            continue;
        uint64_t key[] = {(uint64_t)source->who.rank,
                          str_hash(source->parts.at[0]->pass_label, str_hash(parallel_group(source->path), 0))};
        uint32_t number = names_add(&claims, BYTES_OF(key));
        if (number >= claimants.len)
            vec_push(&claimants, source);
        const Source *both[] = {claimants.at[number], source};
        for (int i = 0; i < 2 && both[0] != source; i++)
            findings_add(&plan->findings, FINDING_MULTIPLE_RUNS, both[i], "%s and %s both claim rank %" PRId64,
                         both[0]->path.at, source->path.at, source->who.rank);
    }
    names_free(&claims);
    vec_free(&claimants);
}

/* One process's time on one clock. */
typedef struct {
    uint64_t clock;
    int64_t first, last;
    const Part *part;
} Stay;

static int compare_stays(const void *a, const void *b) {
    const Stay *x = a, *y = b;
    return x->clock != y->clock   ? ORDER(x->clock, y->clock)
           : x->first != y->first ? ORDER(x->first, y->first)
                                  : ORDER(x->part->number, y->part->number);
}

/* 0 where times cannot be compared with any other process's. */
static uint64_t clock_of(const Part *part) {
    if (time_is_wall_clock(part->tally.first))
        return 1;
    return part->who.host.len                  ? str_hash(part->who.host, 0)
           : part->in_workload && part->job.at ? str_hash(part->job, 1)
                                               : 0;
}

static void stale_file(Plan *plan) {
    VEC(Stay) stays = {0};
    VEC_EACH (source, plan->sources) {
        size_t own = stays.len;
        VEC_EACH (each, (*source)->parts) {
            const Part *part = *each;
            if (!part->tally.timed || part->tally.rounded_times || part->tally.first <= 0 || !clock_of(part))
                continue;
            Stay *last = stays.len > own ? &stays.at[stays.len - 1] : NULL;
            if (last && last->part->pass == part->pass && last->clock == clock_of(part))
                *last = (Stay){last->clock, MIN(last->first, part->tally.first), MAX(last->last, part->tally.last),
                               last->part};
            else
                vec_push(&stays, (Stay){clock_of(part), part->tally.first, part->tally.last, part});
        }
    }
    vec_sort(&stays, compare_stays);
    int64_t latest = 0;
    for (size_t i = 0, unreported = 0; i < stays.len; i++) {
        if (i && stays.at[i].clock != stays.at[i - 1].clock) {
            unreported = i;
            latest = 0;
        }
        for (; unreported < i && stays.at[i].first - latest > HOUR_NS; unreported++)
            findings_add(&plan->findings, FINDING_STALE_FILE, stays.at[unreported].part->source,
                         "%s ends %" PRId64 " h before %s begins", stays.at[unreported].part->file.at,
                         (stays.at[i].first - stays.at[unreported].last) / HOUR_NS, stays.at[i].part->file.at);
        latest = MAX(latest, stays.at[i].last);
    }
    vec_free(&stays);
}

static void bad_timestamps(Plan *plan) {
    VEC_EACH (each, plan->parts) {
        const Part *part = *each;
        const uint64_t counts[] = {part->tally.rounded_times, part->tally.zero_times, part->tally.reversed_times};
        static const char *const faults[] = {"with timestamps rounded, as in 8.1E+14", "with a timestamp of 0",
                                             "with the end before the start"};
        for (size_t i = 0; i < COUNT_OF(counts); i++)
            if (counts[i] && part->gives)
                findings_add(&plan->findings, FINDING_BAD_TIMESTAMPS, part->source, "%s has %" PRIu64 " record%s %s",
                             part->file.at, counts[i], counts[i] == 1 ? "" : "s", faults[i]);
    }
}

static void unmatched_dispatches(Plan *plan) {
    VEC_EACH (source, plan->sources)
        if ((*source)->unmatched.count)
            findings_add(&plan->findings, FINDING_UNMATCHED_DISPATCHES, *source, "%" PRIu64 " dispatch%s no match (%s)",
                         (*source)->unmatched.count, (*source)->unmatched.count == 1 ? " has" : "es have",
                         (*source)->unmatched.what);
}

static void different_counters(Plan *plan) {
    const Source *first = NULL;
    uint64_t first_hash = 0;
    VEC_EACH (each, plan->sources) {
        const Source *source = *each;
        uint64_t hash = 0;
        bool dispatches = false;
        VEC_EACH (part, source->parts) {
            hash += part_counter_hash(*part);
            dispatches |= ((*part)->gives & TABLE_BIT(TABLE_DISPATCHES)) && (*part)->layout && !(*part)->job.at;
        }
        if (dispatches && !first) {
            first = source;
            first_hash = hash;
        } else if (dispatches && hash != first_hash) {
            findings_add(&plan->findings, FINDING_DIFFERENT_COUNTERS, source, "the counters differ from those of %s",
                         first->path.at);
        }
    }
}

/* An aligned source is on the clock of the one that stayed in place. */
static bool keeps_own_clock(const Plan *plan, const Source *source) {
    bool aligned =
        source->aligned || json_integer_value(json_object_get(source->parts.at[0]->merged_entry, "offset_ns"));
    return source->selected && (!aligned || source == plan->clock_reference);
}

/* Time since boot is another clock on each host. */
static void clock_domains(Plan *plan) {
    const Part *first = NULL, *first_with_host = NULL;

    VEC_EACH (source, plan->sources) {
        VEC_EACH (each, (*source)->parts) {
            const Part *part = *each;
            if (!keeps_own_clock(plan, *source) || !(part->gives & plan->reads) || !part->tally.timed || part->pass)
                continue;
            bool wall = time_is_wall_clock(part->tally.last);
            first = first ? first : part;
            first_with_host = first_with_host || wall || !part->who.host.len ? first_with_host : part;
            if (wall != time_is_wall_clock(first->tally.last))
                findings_add(&plan->findings, FINDING_CLOCK_DOMAINS, *source, "%s counts time from %s, unlike %s",
                             part->file.at, wall ? "1970" : "boot", first->file.at);
            else if (!wall && part->who.host.len && !str_eq(part->who.host, first_with_host->who.host))
                findings_add(&plan->findings, FINDING_CLOCK_DOMAINS, *source,
                             "%.*s and %.*s each count time from their own boot", STR_ARG(first_with_host->who.host),
                             STR_ARG(part->who.host));
        }
    }
}

static void left_unaligned(Plan *plan) {
    VEC_EACH (source, plan->sources)
        if (plan->clock_reference && (*source)->selected && !(*source)->aligned && source_tally(*source).timed)
            findings_add(&plan->findings, FINDING_CLOCK_DOMAINS, *source,
                         "--align found nothing to go by in %s, which stays where it was", (*source)->path.at);
}

void checks_run(Plan *plan, CheckOptions options) {
    left_unaligned(plan);
    if (options.compares_times)
        clock_domains(plan);
    check_no_gpu_records(plan, options.requires_gpu);
    check_zero_counters(plan, !options.stacks_passes);
    static void (*const checks[])(Plan *) = {
        missing_rank,  check_lost_kernels, check_event_timed,    check_bad_device_mask, check_shared_gpu,
        damaged_files, empty_source,       duplicate_source,     overlapping_merges,    multiple_runs,
        stale_file,    bad_timestamps,     unmatched_dispatches, different_counters};
    for (size_t i = 0; i < COUNT_OF(checks); i++)
        checks[i](plan);
    findings_settle(&plan->findings);
}

/* Findings about files: damaged, empty, or there twice. */
#include "checks/checks.h"
#include "model/container.h"

#include <inttypes.h>

/* Finding a line's number means reading up to it, which a mere note is not worth far into a file. */
#define FARTHEST_NOTED_LINE ((uint64_t)16 << 20)

static const Source *source_of(const Input *input) {
    return input->parts.len ? input->parts.at[0]->plan.source : NULL;
}

static void add_incident(Findings *findings, FindingCode code, const Input *input, const Incident *incident) {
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
    findings_add(findings, code, source_of(input), "%s %s)", buf_text(&text),
                 code == FINDING_DROPPED_DATA ? "dropped" : "repaired");
    buf_free(&text);
}

/* Many builds of PyTorch write the base time after the events, so a cut-off trace lacks it. */
static bool lost_its_base(const Input *input) {
    return input->totals.rare->dropped.count && !input->facts.trace->has_base &&
           names_find(&input->facts.trace->keys, STR("schemaVersion")) != NOT_FOUND && input->parts.len &&
           !time_is_wall_clock(part_tally(input->parts.at[0]).last);
}

void check_damaged_files(const Plan *plan, Findings *findings) {
    FOR_EACH (part, plan->parts)
        if (part->totals.rare->spread_repaired_in.len)
            findings_add(findings, FINDING_REPAIRED_INPUT, part->plan.source,
                         "%s has a StdDev that overflowed, since its total is over 4.29 s",
                         part->totals.rare->spread_repaired_in.at);
    FOR_EACH (input, plan->profile->inputs) {
        add_incident(findings, FINDING_DROPPED_DATA, input, &input->facts.rare->dropped_above);
        add_incident(findings, FINDING_DROPPED_DATA, input, &input->totals.rare->dropped);
        if (lost_its_base(input))
            findings_add(findings, FINDING_DROPPED_DATA, source_of(input),
                         "%s lost its base time and any rank with its end, so its times are not absolute; give its "
                         "rank and offset_ns in --sources",
                         input->name.at);
        add_incident(findings, FINDING_REPAIRED_INPUT, input, &input->totals.rare->repaired);
        FOR_EACH (part, input->parts)
            if (part_lost_records(part))
                findings_add(findings, FINDING_LOST_RECORDS, part->plan.source, "%s records that %s", input->name.at,
                             part_lost_records(part));
        const TraceFacts *trace = input->facts.trace;
        if (trace->unread_packets)
            findings_add(findings, FINDING_UNREAD_PACKETS, source_of(input), "%s: %" PRIu64 " %s at byte %" PRIu64,
                         input->name.at, trace->unread_packets,
                         trace->unread_packets > 1 ? "packets, the first" : "packet", trace->first_unread);
    }
}

void check_empty_source(const Plan *plan, Findings *findings) {
    FOR_EACH (input, plan->profile->inputs) {
        bool no_records = input->facts.reader && input->totals.fully_read && !input->parts.at[0]->facts.tables &&
                          !input->totals.rare->dropped.count && !input->facts.trace->from_rocprof;
        if (input_is_lost(input))
            findings_add(findings, FINDING_UNREAD_FILE, NULL, "%s is %s", input->name.at, input->facts.skipped);
        if (input->facts.empty || no_records)
            findings_add(findings, FINDING_EMPTY_SOURCE, source_of(input), "%s %s", input->name.at,
                         input->facts.empty ? "is empty" : "holds no records");
    }
}

void check_duplicate_source(const Plan *plan, Findings *findings) {
    FOR_EACH (part, plan->parts) {
        const Part *original = part->plan.duplicates;
        if (part->input->facts.trace->seams.are_interleaved && part_tally(part).kernels && part->plan.gives) {
            findings->by_code[FINDING_MULTIPLE_RUNS].advice = "Their GPU work cannot be told apart, so it may be "
                                                              "linked wrongly; give the traces that it was made from";
            findings_add(findings, FINDING_MULTIPLE_RUNS, part->plan.source,
                         "%s mixes the events of several processes, and is read as one", part->file.at);
        }
        /* Another tool's merge beside its inputs is no mistake, and has its own reason to be left out. */
        if (original && !part->plan.left_out)
            findings_add(findings, FINDING_DUPLICATE_SOURCE, original->plan.source,
                         "%s repeats %s, and is counted once", part->input->name.at, original->input->name.at);
        else if (!original && part->plan.overlaps && part->plan.gives && part->plan.overlaps->plan.gives)
            findings_add(findings, FINDING_DUPLICATE_SOURCE, part->plan.source,
                         "%s starts like %s but is no exact copy, so any records that they share are there twice",
                         part->input->name.at, part->plan.overlaps->input->name.at);
    }
}

static int compare_processes(const void *a, const void *b) {
    const Part *x = *(Part *const *)a, *y = *(Part *const *)b;
    int order = x->plan.who.pid != y->plan.who.pid ? ORDER(x->plan.who.pid, y->plan.who.pid)
                                                   : ORDER(x->plan.who.rank, y->plan.who.rank);
    order = order ? order : str_compare_natural(x->plan.who.host, y->plan.who.host);
    return order ? order : ORDER(x->plan.number, y->plan.number);
}

static bool overlap(const Part *a, const Part *b) {
    bool same_kind = (a->plan.gives & b->plan.gives) || ((a->plan.gives | b->plan.gives) & TABLE_BIT(TABLE_EVENTS));
    return same_kind && !parts_have_other_steps(a, b) && !parts_share_a_file(a, b) &&
           (a->input->facts.rocmerge_wrote || b->input->facts.rocmerge_wrote) &&
           part_tally(a).first <= part_tally(b).last && part_tally(b).first <= part_tally(a).last;
}

/* Finds a merged file that lies beside a filtered copy, or another form, of its own records. Neither can be dropped
 * without loss. */
void check_overlapping_merges(const Plan *plan, Findings *findings) {
    Parts parts = {0};
    bool any_merged = false;
    FOR_EACH (part, plan->parts) {
        any_merged |= part->input->facts.rocmerge_wrote;
    }
    FOR_EACH (part, plan->parts) {
        if (any_merged && part->plan.gives && part_tally(part).timed && !part->plan.also_in_timeline &&
            part->plan.who.pid >= 0)
            vec_push(&parts, part);
    }
    vec_sort(&parts, compare_processes);
    for (size_t i = 1; i < parts.len; i++) {
        for (size_t j = i; j-- > 0;) {
            const Part *part = parts.at[i], *other = parts.at[j];
            if (part->plan.who.pid != other->plan.who.pid || part->plan.who.rank != other->plan.who.rank ||
                !str_eq(part->plan.who.host, other->plan.who.host))
                break;
            if (overlap(part, other))
                findings_add(findings, FINDING_DUPLICATE_SOURCE, part->plan.source,
                             "%s and %s cover one process at one time but are no exact copies, so any records that "
                             "they share are there twice",
                             other->input->name.at, part->input->name.at);
        }
    }
    vec_free(&parts);
}

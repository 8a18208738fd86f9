#include "summaries/work.h"

#include "model/ids.h"
#include "syntax/json_walk.h"

/* A timestamp of 0 shows as one only before the source's offset is added. */
static void place(Work *work, TimeSpan span, int64_t zero) {
    TimeSpan recorded = {(int64_t)((uint64_t)span.start - (uint64_t)zero),
                         (int64_t)((uint64_t)span.end - (uint64_t)zero)};
    work->is_placed = recorded.start || (recorded.end > 0 && span_is_sound(recorded));
    work->span = (TimeSpan){span.start, work->is_placed ? MAX(span.start, span.end) : span.start};
}

Work work_of_row(const Row *row) {
    Work work = {.row = row, .part = row->part, .kind = row_kind(row), .dropped = row->dropped};
    work.is_slice = row->start != NO_TIME && row->end != NO_TIME;
    if (row->start != NO_TIME)
        place(&work, (TimeSpan){row->start, work.is_slice ? row->end : row->start}, row->part->plan.source->offset_ns);
    return work;
}

Work work_of_event(const Event *event) {
    const Part *part = event->part;
    Work work = {.event = event, .part = part, .kind = event->kind, .dropped = event->dropped};
    work.is_slice = event->phase == 'X';
    place(&work, event_exact_span(event), part->plan.source->offset_ns);
    /* PyTorch writes a lost timestamp as its base time, which may lie weeks before. The duration still holds. */
    int64_t base = part->input->facts.trace.base_ns;
    if (UNLIKELY((uint64_t)event->time - (uint64_t)part->plan.source->offset_ns == (uint64_t)base))
        work.is_placed &=
            part->input->facts.rocmerge_wrote || (uint64_t)part->facts.first_time - (uint64_t)base < HOUR_NS;
    return work;
}

bool work_is_operator(const Work *work) {
    static const char *const others[] = {"python_function", "Trace", "overhead", "allocation", "scratch", "sample"};
    if (work->kind != RECORD_OTHER || !work->is_slice)
        return work->is_slice && (work->kind == RECORD_OPERATOR || work->kind == RECORD_ANNOTATION);
    Str category = work->row ? row_category(work->row) : work->event->category;
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (str_is(category, others[i]))
            return false;
    /* rocprof's calls of the runtime have no category. */
    Str name = work->row ? cell_inside(row_name(work->row)) : work->event->name;
    if (!category.len && (str_starts(name, "hip") || str_starts(name, "__hip") || str_starts(name, "hsa_")))
        return false;
    /* The oldest PyTorch repeats each operator there, timed by GPU events. */
    return work->row || !str_is(work->event->pid, "CUDA functions");
}

static Str row_arg(const Row *row, const char *key, Arena *arena) {
    Str args = row_cell(row, ROLE_ARGS);
    return args.len ? json_unquoted(json_find(cell_value(args, arena), key)) : args;
}

/* A timeline that was made from tables has markers and calls on lanes of their own, and their thread in args. */
uint64_t work_thread(const Work *work) {
    if (work->row)
        return lane_key(cell_inside(row_cell(work->row, ROLE_TID)));
    const Event *event = work->event;
    Str tid = work->part->facts.merged_entry && !event->external_id.len ? event_arg(event, "TID") : STR("");
    return tid.len ? lane_key(tid) : event_thread(event);
}

static int64_t link_of(const Work *work, Str id) {
    return id.len && id.at[0] != '-' ? id_within(work->part, id) : 0;
}

int64_t work_correlation(const Work *work) {
    return link_of(work, work->row ? cell_inside(row_cell(work->row, ROLE_CORRELATION)) : work->event->correlation);
}

int64_t work_external_id(const Work *work, Arena *arena) {
    if (work->event)
        return link_of(work, work->event->external_id);
    Str id = row_arg(work->row, "External id", arena);
    return link_of(work, id.len ? id : row_arg(work->row, "external id", arena));
}

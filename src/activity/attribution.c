#include "activity/attribution.h"

#include "activity/launches.h"
#include "activity/ranges.h"

#define NO_SLICE SIZE_MAX

void attribution_init(Attribution *self, Labels *labels, Pager *pager) {
    *self = (Attribution){.labels = labels,
                          .slices.pages.pager = pager,
                          .charges.pages.pager = pager,
                          .by_correlation.pages.pager = pager,
                          .by_external_id.pages.pager = pager,
                          .works.pages.pager = pager};
}

void attribution_take_work(Attribution *self, const Record *record, uint32_t label, uint32_t collective) {
    Work work = {.span = record->span,
                 .correlation = record->correlation,
                 .external_id = record->external_id,
                 .stream = record->kind == RECORD_KERNEL ? record_stream(record) : 0,
                 .launch = {record->span.start, record->span.start},
                 .thread = record->row && record->thread ? host_threads_add(&self->threads, record->thread) : NO_THREAD,
                 .label = label,
                 .range = NO_LABEL,
                 .collective = collective,
                 .kind = record->kind,
                 .dropped = record->dropped,
                 .is_placed = record->is_placed,
                 .starts_launch = !record->dropped};
    self->facts.has_gpu_records = true;
    self->facts.has_external_ids |= work.external_id && work.external_id != work.correlation;
    paged_push(&self->works, &work);
}

uint32_t attribution_take_slice(Attribution *self, const Record *record, uint32_t label) {
    const Label *meaning = &self->labels->list.at[label];
    HostSlice slice = {.span = record->span, .label = label, .is_kept = !record->dropped};
    slice.step_kind = (uint8_t)note_host_slice(&self->threads, &self->steps, self->labels, record, label, record->span);
    slice.thread = self->threads.last;
    slice.kind = record->kind == RECORD_API_CALL                        ? HOST_CALL
                 : record->kind == RECORD_ANNOTATION || slice.step_kind ? HOST_RANGE
                 : meaning->is_module                                   ? HOST_MODULE
                                                                        : HOST_OPERATOR;
    slice.is_range = slice.kind < HOST_OPERATOR || (record->kind == RECORD_OTHER && record_is_range(record));
    slice.shapes = record->shapes_hash ? shapes_add(&self->shapes, record, label) : 0;
    IdHolder by_correlation = {launching_id(record->kind, record->correlation), slice.span.start, self->slices.len},
             by_external_id = {record->external_id, slice.span.start, self->slices.len};
    if (by_correlation.id)
        paged_push(&self->by_correlation, &by_correlation);
    if (by_external_id.id && slice.kind != HOST_CALL && slice.kind != HOST_MODULE)
        paged_push(&self->by_external_id, &by_external_id);
    self->facts.has_places |= slice.kind != HOST_CALL;
    self->facts.has_launches |= slice.kind == HOST_CALL && by_correlation.id;
    paged_push(&self->slices, &slice);
    return slice.thread;
}

static SortKey holder_key(const void *item) {
    const IdHolder *holder = item;
    return (SortKey){{sort_signed(holder->id), sort_signed(holder->start)}};
}

static bool holder_is_after(const IdHolders *holders, size_t index, int64_t id, int64_t time) {
    const IdHolder *holder = paged_at(holders, index);
    return holder->id != id ? holder->id > id : holder->start > time;
}

/* Ids repeat where a source is several recordings. So this gives the last slice with the id that started by this time,
 * or else the first; or NO_SLICE. The search spreads out from `near`, where the last one ended. */
static size_t find_holder(const IdHolders *holders, int64_t id, int64_t time, size_t *near) {
    size_t low = *near, high = *near;
    for (size_t reach = 1; low && holder_is_after(holders, low - 1, id, time); reach *= 2)
        low -= MIN(reach, low);
    for (size_t reach = 1; high < holders->len && !holder_is_after(holders, high, id, time); reach *= 2)
        high = MIN(high + reach, holders->len);
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (holder_is_after(holders, middle, id, time))
            high = middle;
        else
            low = middle + 1;
    }
    *near = low;
    if (low && paged_at(holders, low - 1)->id == id)
        return paged_at(holders, low - 1)->slice;
    return low < holders->len && paged_at(holders, low)->id == id ? paged_at(holders, low)->slice : NO_SLICE;
}

static Charges *charges_of(Attribution *self, size_t slice) {
    uint32_t number = paged_at(&self->slices, slice)->charges;
    if (!number) {
        paged_push(&self->charges, &(Charges){0});
        paged_edit(&self->slices, slice)->charges = number = (uint32_t)self->charges.len;
    }
    return paged_edit(&self->charges, number - 1);
}

void orphans_add(Orphans *orphans, Charge charge) {
    orphans->records += charge.records;
    orphans->ns += charge.ns;
    orphans->ahead_ns += charge.ahead_ns;
    orphans->collective_ns += MIN(charge.collective_ns, charge.ns);
}

static Charge charge_of(const Attribution *self, const Work *work) {
    uint64_t ns = work->dropped == DROPPED ? 0 : span_length(work->span);
    bool is_collective = work->kind == RECORD_KERNEL && self->labels->list.at[work->label].is_collective;
    return (Charge){work->dropped ? 0 : ns, work->dropped ? ns : 0, is_collective ? ns : 0, .records = !work->dropped};
}

/* `launch` is the call that launched the work, or else the range or operator that it names. `owner` gets its time. */
static void link_work(Attribution *self, Work *work, size_t launch, size_t owner) {
    HostSlice slice = *paged_at(&self->slices, launch);
    Charge charge = charge_of(self, work);
    work->launch = (TimeSpan){slice.span.start, MIN(slice.span.end, work->span.start)};
    work->thread = slice.thread;
    work->is_linked = self->facts.has_links = true;
    if (slice.kind == HOST_RANGE && (!slice.step_kind || slice.step_kind != self->steps.kind))
        work->range = slice.label;
    Charges *charges = charges_of(self, launch);
    work->starts_launch &= slice.kind != HOST_CALL || !charges->launched_ns;
    charges->launched_ns += charge.ns;
    charges->launched_unnamed_ns += charge.unnamed_ns;
    Charge *own = &(owner == launch ? charges : charges_of(self, owner))->own;
    *own = (Charge){own->ns + charge.ns, own->unnamed_ns + charge.unnamed_ns, own->collective_ns + charge.collective_ns,
                    .records = own->records + charge.records};
    work->charges = paged_at(&self->slices, owner)->charges;
}

static Orphans *orphans_of(AttributionFacts *facts, const Work *unlinked) {
    return &facts->orphans[unlinked->correlation && facts->has_launches ? ORPHAN_BEFORE_WINDOW : ORPHAN_UNATTRIBUTED];
}

void attribution_note_ahead(Attribution *self, const Work *work, uint64_t ns) {
    Charge *own = work->charges ? &paged_edit(&self->charges, work->charges - 1)->own : NULL;
    if (own && work->dropped != DROPPED)
        *(work->dropped ? &own->unnamed_ahead_ns : &own->ahead_ns) += ns;
    else if (!work->dropped)
        orphans_of(&self->facts, work)->ahead_ns += ns;
}

void attribution_link(Attribution *self) {
    AttributionFacts *facts = &self->facts;
    size_t near_launch = 0, near_operator = 0;
    steps_close(&self->steps);
    host_threads_close(&self->threads);
    paged_sort(&self->by_correlation, holder_key);
    if (facts->has_external_ids)
        paged_sort(&self->by_external_id, holder_key);
    for (size_t i = 0; i < self->works.len; i++) {
        Work work = *paged_at(&self->works, i);
        size_t launch = find_holder(&self->by_correlation, work.correlation, work.span.start, &near_launch);
        int64_t launched = launch == NO_SLICE ? work.span.start : paged_at(&self->slices, launch)->span.start;
        size_t named = facts->has_external_ids
                           ? find_holder(&self->by_external_id, work.external_id, launched, &near_operator)
                           : NO_SLICE;
        if (launch == NO_SLICE && named == NO_SLICE) {
            orphans_add(orphans_of(facts, &work), charge_of(self, &work));
            continue;
        }
        facts->has_range_ids |= launch != NO_SLICE && paged_at(&self->slices, launch)->kind != HOST_CALL;
        link_work(self, &work, launch == NO_SLICE ? named : launch, named == NO_SLICE ? launch : named);
        *paged_edit(&self->works, i) = work;
    }
}

void attribution_clear(Attribution *self) {
    self->slices.len = self->charges.len = self->by_correlation.len = self->by_external_id.len = self->works.len = 0;
    VEC_EACH (stays, self->stays)
        stays->len = 0;
    host_threads_free(&self->threads);
    steps_free(&self->steps);
    self->facts = (AttributionFacts){0};
}

void attribution_free(Attribution *self) {
    attribution_clear(self);
    paged_free(&self->slices);
    paged_free(&self->charges);
    paged_free(&self->by_correlation);
    paged_free(&self->by_external_id);
    paged_free(&self->works);
    VEC_EACH (stays, self->stays)
        paged_free(stays);
    vec_free(&self->stays);
    shapes_free(&self->shapes);
}

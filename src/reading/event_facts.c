#include "reading/event_facts.h"

#include "activity/launches.h"
#include "activity/steps.h"
#include "convert/kernel_rows.h"
#include "model/container.h"
#include "model/ids.h"
#include "model/masks.h"
#include "model/reader.h"
#include "reading/host_copies.h"
#include "reading/seams.h"

/* A merged trace's pids tell its sources and their graph capture, and a Perfetto trace's its processes; in any other,
 * the seams do. A database's member has one part. The key may borrow `number`, which in a merged trace is the start of
 * the event's range of pids. */
static Str event_key(const Input *input, const Event *event, int64_t *number) {
    int64_t pid = input->facts.rocmerge_wrote ? int_or(event->pid, -LANES_PER_SOURCE) : 0;
    *number = pid - (input->facts.trace->has_capture_lanes ? pid % FIRST_CAPTURE_LANE : pid % LANES_PER_SOURCE);
    if (UNLIKELY(input->facts.trace->holds_several && input->facts.trace->seams.at.len)) {
        *number = seams_stretch(input, event->offset);
        return BYTES_OF(*number);
    }
    return input->facts.rocmerge_wrote        ? (input->facts.member ? STR("") : BYTES_OF(*number))
           : input->facts.reader->process_key ? input->facts.reader->process_key(event)
                                              : STR("");
}

/* The process's own pid, if this event shows it: lanes also stand for GPUs, and rocprof's for kinds of record. */
static int64_t own_pid(const Input *input, const Event *event) {
    if (!event_is_record(event) || input->facts.trace->lacks_pid ||
        (event_is_on_gpu(event) && !input->facts.trace->from_rocprof))
        return -1;
    if (!input->facts.trace->from_rocprof)
        return MAX(int_or(event->pid, -1), -1);
    const char *key = event->args.len ? memmem(event->args.at, event->args.len, "\"pid\":\"", 7) : NULL;
    return key ? int_or((Str){key + 7, strcspn(key + 7, "\"")}, -1) : -1;
}

static int64_t event_step(const Event *event) {
    return step_number(event->kind, event->phase == 'X', event->name);
}

static uint64_t event_hash(const Event *event) {
    return str_hash(event->name, hash_mix((uint64_t)event->time, (uint64_t)event->duration));
}

static inline bool is_odd(const Event *event, const Edit *edit, Str *id) {
    int64_t local = 0;
    if (edit->kind < EDIT_ID || LIKELY(edit_is_small_number(event, edit, &local)))
        return false;
    *id = json_unquoted(edit_value(event, edit));
    return !id_local(*id, event->part->input->facts.rocmerge_wrote, &local);
}

__attribute__((always_inline)) static inline void tally_event(Tally *tally, const Event *event) {
    if (event->kind != RECORD_METADATA)
        tally_span(tally, event->time, event_end(event));
    if (!event_is_record(event))
        return;
    tally->records[TABLE_EVENTS]++;
    tally->kernels += event->kind == RECORD_KERNEL;
    tally->event_tables |= TABLE_BIT(event_table(event));
    tally->operators += event->kind == RECORD_OPERATOR;
    if (event->time && event->time != event->part->input->facts.trace->base_ns)
        tally_sound_start(tally, event->time);
    if (event->kind == RECORD_KERNEL)
        tally_kernel_run(tally, value_text(event->correlation));
    if (event_is_gpu_time(event)) {
        /* rocprofiler-sdk gives a copy the device that it goes to, which may be another rank's. */
        if (event->kind == RECORD_KERNEL || !(part_signs(event->part) & SIGN_ROCPROFILER_SDK))
            tally->gpus |= gpu_bit(event->gpu);
        tally->last_gpu_work = MAX(tally->last_gpu_work, event_end(event));
        tally->reversed_times += event->duration < 0 && event->duration != NO_TIME;
        tally->zero_times +=
            event->time == event->part->input->facts.trace->base_ns && !event->part->input->facts.rocmerge_wrote;
    } else if (event->kind == RECORD_API_CALL || event->part->input->facts.trace->from_rocprof) {
        int64_t id = 0;
        tally_call(tally, event->name, event->time);
        tally->named_launches += str_is(event->category, NAMED_LAUNCH);
        if (parse_digits(event->correlation, &id) && id)
            tally_call_id(tally, id);
    } else if (event->kind == RECORD_OTHER) {
        tally->event_timed += str_is(event->pid, "CUDA functions");
    }
}

static void learn_event(Part *part, const Event *event, Batch *batch, bool digest) {
    const Input *input = part->input;
    Str id;
    if (!part->facts.tables && event_is_record(event)) {
        part->learning.tables = TABLE_BIT(TABLE_EVENTS);
        part->learning.first_time = event->time;
        part->learning.first_hash = event_hash(event);
    }
    if (part->facts.recorded.pid < 0 && !input->facts.rocmerge_wrote && input->facts.reader->describe_process)
        input->facts.reader->describe_process(part);
    if (part->facts.recorded.pid < 0 && !input->facts.rocmerge_wrote &&
        (!input->facts.reader->describe_process || input->facts.trace->holds_several))
        part->learning.recorded.pid = own_pid(input, event);
    tally_event(tally_counting(part), event);
    if (event_step(event) >= 0)
        intset_add(&part_counting(part)->steps, event_step(event));
    for (uint32_t i = 0; i < event->edit_count; i++)
        if (is_odd(event, &event->edits[i], &id))
            names_add(&part_learning(part)->odd_ids, id);
    if (digest && event_is_record(event))
        part_counting(part)->digest.rows += event_hash(event);
    if (digest)
        launch_ids_add_event(&part_counting(part)->launches, event);
    if (digest && event->kind == RECORD_KERNEL) {
        batch->scratch.len = 0;
        kernel_pack(event, &batch->scan, &batch->arena, &batch->scratch);
        kernels_learn_columns(buf_str(&batch->scratch), &part_counting(part)->kernel_columns);
    }
}

bool event_facts_learn(Input *input, Batch *batch, bool digest) {
    host_copies_find(batch);
    VEC_EACH (event, batch->events) {
        seams_learn(input, event);
        int64_t number = 0;
        Part *part = event->part = input_enter_part(input, event_key(input, event, &number), event->offset);
        if (!input->facts.member)
            part->learning.marked_capture = input->facts.rocmerge_wrote && number % LANES_PER_SOURCE;
        if (input->facts.member) {
            if (!part->facts.tables)
                member_identify(input->facts.member, part);
        } else if (!input->facts.rocmerge_wrote && !input->facts.trace->holds_several) {
            part->learning.recorded.rank = input->facts.trace->has_rank ? input->facts.trace->rank : -1;
            if (input->facts.trace->host.len && !part->facts.recorded.host.len)
                part->learning.recorded.host =
                    arena_copy(&part_learning(part)->arena, buf_str(&input->facts.trace->host));
        } else if (input->facts.rocmerge_wrote && !part->facts.rare->merged_entry &&
                   !input->facts.reader->describe_merged(input->facts.trace, number / LANES_PER_SOURCE, part)) {
            input_error(input, event->offset, "an event's pid is of no source that the \"rocmerge\" key lists", false,
                        &batch->error);
            return false;
        }
        learn_event(part, event, batch, digest);
    }
    return true;
}

void event_facts_check(Part *part, Batch *batch, bool sole) {
    size_t kept = 0;
    Tally tally = {0};
    /* Its offsets are not those of its file, and it has no other part's events. */
    bool is_regrouped = part->totals.rare->regrouped.spill;
    const InputFacts *facts = &part->input->facts;
    bool has_one_key = is_regrouped || (!facts->rocmerge_wrote && !facts->trace->holds_several &&
                                        !facts->reader->process_key && !part->key.len);
    host_copies_find(batch);
    if (sole)
        seams_check(part, batch);
    VEC_EACH (event, batch->events) {
        int64_t number = 0;
        Str id;
        /* The key depends only on the pid, so an event on the thread of the last one that was kept has it too. */
        bool is_known = event->thread && kept && event->thread == batch->events.at[kept - 1].thread;
        if (!has_one_key && !is_known && !str_eq(event_key(part->input, event, &number), part->key)) {
            batch->surprised |= sole;
            continue;
        }
        event->part = part;
        batch->has_begins |= event->phase == 'B';
        for (const Edit *edit = event->edits; edit < event->edits + event->edit_count; edit++)
            batch->surprised |= is_odd(event, edit, &id) && names_find(&part->facts.rare->odd_ids, id) == NOT_FOUND;
        if (sole) {
            tally_event(&tally, event);
            if (UNLIKELY(event_step(event) >= 0))
                vec_push(&batch->steps, event_step(event));
        }
        if (event != &batch->events.at[kept])
            batch->events.at[kept] = *event;
        kept++;
    }
    batch->events.len = kept;
    tally_add(&batch->tally, &tally);
}

void event_facts_collect_keys(const Batch *batch, uint64_t seed, IntMap *hashes) {
    int64_t number = 0;
    VEC_EACH (event, batch->events)
        intmap_put(hashes, str_hash(event_key(batch->input, event, &number), seed), 1);
}

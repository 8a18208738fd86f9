#include "formats/common/lanes.h"

#include "model/hints.h"
#include "model/ids.h"
#include "model/secrets.h"
#include "syntax/json_text.h"

/* How many of a track's last slices a new one is checked against. */
#define RECENT 64
#define MOST_TRACKS 512
/* A source's early indexes are its first pid plus these: its CPU's from 0, then its GPUs', then the profiler's own. */
enum { EARLY_GPUS = 100, EARLY_BOOKKEEPING = 400, EARLY_END = FIRST_CAPTURE_LANE - 1 };

typedef struct {
    int64_t start, end;
} Interval;

/* A row of slices that do not collide. */
typedef struct {
    uint32_t tid;
    uint32_t count;
    int64_t latest_end;
    Interval *recent;
    int64_t early_index;
} Track;

typedef struct {
    uint32_t process;
    uint64_t key; /* as recorded, of its pid and tid */
    Str tid;
    VEC(Track) tracks;
    uint32_t last_track; /* of its last slice, which an arrow follows */
} Thread;

typedef struct {
    uint64_t key;
    Str pid;
    bool is_gpu;
    int64_t gpu;
    int64_t early_index;
} Process;

typedef struct {
    uint32_t thread, track;
} TrackNumber;

/* What one recorded pid and tid stand for. In a container, process 1 and GPU 1 can share both. */
typedef struct {
    uint32_t thread[2]; /* by whether it is on a GPU; plus 1 */
    bool is_own_pid, last_on_gpu;
    Str name[2];
    int64_t sort_index;
    bool has_sort_index;
} Recorded;

struct Lanes {
    const Source *source;
    uint32_t first_pid, most_pids;
    VEC(Process) processes;
    VEC(Thread) threads;
    VEC(Recorded) recorded;
    IntMap process_numbers, recorded_numbers, process_names;
    IntMap told_places; /* by recorded pid: 1 plus the place among its source's processes that a merged file gave it */
    VEC(TrackNumber) undeclared;
    uint32_t declared_processes;
    VEC(Str) names;
    uint32_t spare_tids;
    Arena arena;
};

Lanes *lanes_new(const Source *source, uint32_t first_pid, uint32_t most_pids) {
    Lanes *lanes = mem_new(1, sizeof *lanes);
    lanes->source = source;
    lanes->first_pid = first_pid;
    lanes->most_pids = most_pids;
    return lanes;
}

void lanes_free(Lanes *lanes) {
    if (!lanes)
        return;
    VEC_EACH (thread, lanes->threads)
        vec_free(&thread->tracks);
    vec_free(&lanes->processes);
    vec_free(&lanes->threads);
    vec_free(&lanes->recorded);
    vec_free(&lanes->names);
    vec_free(&lanes->undeclared);
    intmap_free(&lanes->told_places);
    intmap_free(&lanes->process_numbers);
    intmap_free(&lanes->recorded_numbers);
    intmap_free(&lanes->process_names);
    arena_free(&lanes->arena);
    free(lanes);
}

static Recorded *recorded_at(Lanes *lanes, uint64_t key) {
    uint64_t number = intmap_get(&lanes->recorded_numbers, key);
    if (UNLIKELY(!number)) {
        vec_push(&lanes->recorded, (Recorded){0});
        number = lanes->recorded.len;
        intmap_put(&lanes->recorded_numbers, key, number);
    }
    return &lanes->recorded.at[number - 1];
}

/* A copy of one of the event's args, if that is a string or a number. */
static Str arg_of(Lanes *lanes, const Event *event, const char *key) {
    Str value = event_arg_json(event, key);
    return str_starts(value, "\"") || is_number(value) ? arena_copy(&lanes->arena, json_unquoted(value)) : (Str){0};
}

/* Takes in metadata that names or orders a lane. Returns whether the event is to be left out of the output. */
static bool take_metadata(Lanes *lanes, const Event *event) {
    if (str_is(event->name, "process_name")) {
        /* A merged trace's names start with a title that is made anew. */
        vec_push(&lanes->names, arg_of(lanes, event, event->part->input->facts.rocmerge_wrote ? "lane" : "name"));
        intmap_put(&lanes->process_names, lane_key(event->pid), lanes->names.len);
    } else if (str_is(event->name, "thread_name")) {
        Str name = arg_of(lanes, event, "name");
        recorded_at(lanes, event_thread(event))->name[str_starts(name, "stream")] = name;
    } else if (str_is(event->name, "thread_sort_index")) {
        Recorded *recorded = recorded_at(lanes, event_thread(event));
        recorded->has_sort_index = parse_int(arg_of(lanes, event, "sort_index"), &recorded->sort_index);
    } else if (str_is(event->name, EARLY_INDEX)) {
        uint64_t index = (uint64_t)int_or(arg_of(lanes, event, "index"), 1);
        intmap_put(&lanes->told_places, lane_key(event->pid), 1 + (index - 1) % FIRST_CAPTURE_LANE);
    } else {
        /* Other tools record a command line or an environment as metadata. */
        return str_starts(event->name, "process_") || mentions_secret(event->text);
    }
    return true;
}

static uint32_t spare_tid(Lanes *lanes) {
    return FIRST_SPARE_TID + lanes->spare_tids++;
}

/* The thread's number plus 1, or 0 past the limit. */
static uint32_t add_thread(Lanes *lanes, const Event *event, bool on_gpu) {
    uint64_t key = hash_mix(lane_key(event->pid), on_gpu), process = intmap_get(&lanes->process_numbers, key);
    if (!process) {
        if (lanes->processes.len == lanes->most_pids)
            return 0;
        vec_push(&lanes->processes,
                 (Process){lane_key(event->pid), arena_copy(&lanes->arena, event->pid), on_gpu, .gpu = event->gpu});
        process = lanes->processes.len;
        intmap_put(&lanes->process_numbers, key, process);
    }
    uint64_t tid = lane_key(event->tid);
    Thread thread = {
        .process = (uint32_t)process - 1, .key = event_thread(event), .tid = arena_copy(&lanes->arena, event->tid)};
    vec_push(&thread.tracks, (Track){.tid = tid && tid < FIRST_SPARE_TID ? (uint32_t)tid : spare_tid(lanes)});
    vec_push(&lanes->undeclared, (TrackNumber){(uint32_t)lanes->threads.len, 0});
    vec_push(&lanes->threads, thread);
    return (uint32_t)lanes->threads.len;
}

static bool fits(const Track *track, Interval slice, bool may_nest) {
    for (uint32_t i = 0; i < MIN(track->count, RECENT) && slice.start < track->latest_end; i++) {
        Interval other = track->recent[i];
        bool nests = (slice.start >= other.start && slice.end <= other.end) ||
                     (other.start >= slice.start && other.end <= slice.end);
        if (slice.start < other.end && other.start < slice.end && !(may_nest && nests))
            return false;
    }
    return true;
}

/* Viewers drop a slice that overlaps another of its thread without nesting, and GPU work that nests is no call stack.
 */
static void choose_track(Lanes *lanes, Thread *thread, const Event *event) {
    Interval slice = {event->time, event_end(event)};
    uint32_t number = 0;
    while (number < thread->tracks.len && number + 1 < MOST_TRACKS &&
           !fits(&thread->tracks.at[number], slice, !event_is_on_gpu(event)))
        number++;
    if (number == thread->tracks.len) {
        vec_push(&thread->tracks, (Track){.tid = spare_tid(lanes)});
        vec_push(&lanes->undeclared, (TrackNumber){(uint32_t)(thread - lanes->threads.at), number});
    }
    Track *track = &thread->tracks.at[number];
    if (!track->recent) {
        track->recent = arena_alloc(&lanes->arena, RECENT * sizeof *track->recent);
        track->latest_end = slice.end;
    }
    track->latest_end = MAX(track->latest_end, slice.end);
    track->recent[track->count % RECENT] = slice;
    track->count = track->count + 1 == 2 * RECENT ? RECENT : track->count + 1;
    thread->last_track = number;
}

/* The track of the recent slice that starts where the arrow ends. */
static uint32_t track_of_arrow(const Thread *thread, int64_t time) {
    for (uint32_t step = 0; step < thread->tracks.len; step++) {
        uint32_t number = (thread->last_track + step) % (uint32_t)thread->tracks.len;
        const Track *track = &thread->tracks.at[number];
        for (uint32_t i = 0; i < MIN(track->count, RECENT); i++)
            if (track->recent[i].start == time)
                return number;
    }
    return 0;
}

bool lanes_place(Lanes *lanes, Event *event) {
    if (UNLIKELY(event->kind == RECORD_METADATA) && take_metadata(lanes, event)) {
        event->dropped = true;
        return true;
    }
    if (event->dropped)
        return true;
    Recorded *recorded = recorded_at(lanes, event_thread(event));
    /* Only the process's own pid can stand for two lanes. An arrow that precedes its slice ends on the GPU. */
    bool is_new = !recorded->thread[0] && !recorded->thread[1];
    if (UNLIKELY(is_new))
        recorded->is_own_pid = lane_key(event->pid) == (uint64_t)lanes->source->who.pid;
    if (recorded->is_own_pid && (event->kind != RECORD_FLOW || is_new))
        recorded->last_on_gpu = event_is_on_gpu(event) ||
                                (event->phase == 'f' && str_is(event->category, "ac2g") && lanes->source->who.pid < 16);
    uint32_t *number = &recorded->thread[recorded->last_on_gpu];
    if (UNLIKELY(!*number))
        *number = add_thread(lanes, event, recorded->last_on_gpu);
    if (!*number)
        return false;
    Thread *thread = &lanes->threads.at[*number - 1];
    Process *process = &lanes->processes.at[thread->process];
    if (event_is_on_gpu(event) && (!process->is_gpu || process->gpu < 0)) {
        process->is_gpu = true;
        process->gpu = event->gpu;
    }
    uint32_t track = 0;
    if (event->phase == 'X' && (event_is_gpu_time(event) || event->may_overlap)) {
        choose_track(lanes, thread, event);
        track = thread->last_track;
    } else if (event->kind == RECORD_FLOW && thread->tracks.len > 1) {
        track = track_of_arrow(thread, event->time);
    }
    event->out_pid = lanes->first_pid + thread->process;
    event->out_tid = thread->tracks.at[track].tid;
    if (event->out_tid >= FIRST_SPARE_TID || event->recorded_tid.at || event->tid_arg.at)
        event_hint_tid(event);
    return true;
}

static void name_process(const Lanes *lanes, const Process *process, Buf *name) {
    uint64_t number = intmap_get(&lanes->process_names, process->key);
    Str recorded = number ? lanes->names.at[number - 1] : (Str){0};
    if (process->is_gpu && process->gpu >= 0)
        buf_printf(name, "GPU %lld", (long long)process->gpu);
    else if (recorded.len)
        buf_add_str(name, recorded);
    else if (process->is_gpu || int_or(process->pid, INT64_MIN) == lanes->source->who.pid)
        buf_add_text(name, process->is_gpu ? "GPU" : "CPU");
    else if (process->pid.len && !strchr("{[", process->pid.at[0]))
        buf_printf(name, is_number(process->pid) ? "pid %.*s" : "%.*s", STR_ARG(process->pid));
    else
        buf_add_text(name, "other");
}

static bool is_bookkeeping(const Buf *name) {
    return str_is(buf_str(name), "Spans") || str_is(buf_str(name), "Traces") || str_is(buf_str(name), "other");
}

/* The CPU, then the GPUs by number, then PyTorch's lanes about the profiler itself. */
static int64_t *rank_processes(Lanes *lanes) {
    size_t count = lanes->processes.len;
    int64_t *keys = arena_new(&lanes->arena, count, sizeof *keys),
            *ranks = arena_new(&lanes->arena, count, sizeof *ranks);
    Buf name = {0};
    for (size_t i = 0; i < count; i++, name.len = 0) {
        const Process *process = &lanes->processes.at[i];
        name_process(lanes, process, &name);
        keys[i] = process->is_gpu ? process->gpu : is_bookkeeping(&name) ? INT64_MAX : INT64_MIN;
    }
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < count; j++)
            ranks[i] += keys[j] < keys[i] || (keys[j] == keys[i] && j < i);
    buf_free(&name);
    return ranks;
}

static void name_thread(const Thread *thread, const Recorded *recorded, bool on_gpu, Buf *name) {
    bool shared = recorded->thread[0] && recorded->thread[1];
    Str known = recorded->name[on_gpu].len || shared ? recorded->name[on_gpu] : recorded->name[!on_gpu];
    if (known.len)
        buf_add_str(name, known);
    else if (thread->tid.len && !is_number(thread->tid) && !strchr("{[", thread->tid.at[0]))
        buf_add_str(name, thread->tid);
    else
        buf_printf(name, "%s %.*s", on_gpu ? "stream" : "thread", is_number(thread->tid) ? (int)thread->tid.len : 0,
                   thread->tid.at);
}

static int64_t sort_index_of(Lanes *lanes, const Thread *thread) {
    const Recorded *recorded = recorded_at(lanes, thread->key);
    return recorded->has_sort_index ? recorded->sort_index : int_or(thread->tid, thread->tracks.at[0].tid);
}

/* The order of rank_processes(), without knowing which processes are still to come. */
static int64_t early_place(const Lanes *lanes, const Process *process, uint32_t number) {
    int64_t told = (int64_t)intmap_get(&lanes->told_places, process->key);
    Buf name = {0};
    name_process(lanes, process, &name);
    int64_t place = told              ? told - 1
                    : process->is_gpu ? EARLY_GPUS + 1 + MIN(MAX(process->gpu, -1), EARLY_BOOKKEEPING - EARLY_GPUS - 2)
                    : is_bookkeeping(&name) ? MIN(EARLY_BOOKKEEPING + number, EARLY_END - 1)
                                            : MIN(number, EARLY_GPUS - 1);
    buf_free(&name);
    return place;
}

void lanes_declare(Lanes *lanes, void (*visit)(void *context, const LaneInfo *lane), void *context) {
    for (; lanes->declared_processes < lanes->processes.len; lanes->declared_processes++) {
        uint32_t k = lanes->declared_processes;
        Process *process = &lanes->processes.at[k];
        process->early_index = lanes->first_pid + early_place(lanes, process, k);
        visit(context, &(LaneInfo){lanes->first_pid + k, .early_index = process->early_index});
    }
    FOR_EACH (number, lanes->undeclared) {
        const Thread *thread = &lanes->threads.at[number.thread];
        Track *track = &thread->tracks.at[number.track];
        track->early_index = sort_index_of(lanes, thread);
        visit(context, &(LaneInfo){lanes->first_pid + thread->process, track->tid, .early_index = track->early_index});
    }
    lanes->undeclared.len = 0;
}

void lanes_each(Lanes *lanes, void (*visit)(void *context, const LaneInfo *lane), void *context) {
    const int64_t *ranks = rank_processes(lanes);
    uint32_t first_pid = lanes->first_pid;
    Buf name = {0};
    for (uint32_t k = 0; k < lanes->processes.len; k++) {
        name.len = 0;
        name_process(lanes, &lanes->processes.at[k], &name);
        visit(context,
              &(LaneInfo){first_pid + k, 0, buf_str(&name), first_pid + ranks[k], lanes->processes.at[k].early_index});
        VEC_EACH (thread, lanes->threads) {
            const Recorded *recorded = recorded_at(lanes, thread->key);
            for (uint32_t i = 0; thread->process == k && i < thread->tracks.len; i++) {
                name.len = 0;
                name_thread(thread, recorded, lanes->processes.at[k].is_gpu, &name);
                if (i)
                    buf_printf(&name, " (overlap %u)", i);
                const Track *track = &thread->tracks.at[i];
                visit(context, &(LaneInfo){first_pid + k, track->tid, buf_str(&name), sort_index_of(lanes, thread),
                                           track->early_index});
            }
        }
    }
    buf_free(&name);
}

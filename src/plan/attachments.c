/* rocprofv3 can attach to a running process more than once. It then adds _1, _2 and so on to the name of each later
 * recording. All of them are one process. */
#include "plan/steps.h"

#define MOST_ATTACHMENTS 4096

typedef struct {
    Process *process, *first;
    int64_t number;
} Attachment;

static void key_of(Buf *key, const Process *process, Str stem) {
    key->len = 0;
    buf_printf(key, "%.*s/%.*s", STR_ARG(path_folder(process->parts.at[0]->input->absolute)), STR_ARG(stem));
}

static bool is_from_rocprofv3(const Process *process) {
    const Part *part = process->parts.at[0];
    return part_recording(part) != AS_OTHER && part_file_name(part).kind.len;
}

/* A kernel trace records neither pid nor host, so its name must then start with the pid. */
static bool is_same_process(Identity first, Identity later, Str stem) {
    return first.pid >= 0 && (later.pid == first.pid || (later.pid < 0 && int_or(stem, -1) == first.pid)) &&
           (!later.host.len || str_eq(first.host, later.host)) && first.rank == later.rank;
}

/* Recordings of one process follow each other in time, and its calls' ids count on. Both need all of the records. */
static bool can_follow(const Process *first, const Process *later) {
    Tally before = {0}, after = {0};
    bool repeats_calls = false;
    FOR_EACH (part, later->parts)
        tally_add(&after, PART_TALLY(part));
    FOR_EACH (part, first->parts) {
        tally_add(&before, PART_TALLY(part));
        FOR_EACH (other, later->parts)
            repeats_calls |= intsets_meet(&other->totals.rare->launches.calls, &part->totals.rare->launches.calls);
    }
    return !repeats_calls && (!before.timed || !after.timed || before.last < after.first);
}

static void fold(Process *first, Process *later, uint32_t number) {
    FOR_EACH (part, later->parts) {
        part->planning.attachment = number;
        if (first->agents && part->facts.tables == TABLE_BIT(TABLE_AGENTS)) {
            part->planning.superseded = (uint16_t)part->facts.tables;
            part->planning.left_out = "an earlier recording of its process lists the same agents";
        } else {
            vec_push(&first->parts, part);
        }
    }
    first->agents = first->agents ? first->agents : later->agents;
    vec_free(&later->parts);
}

static int compare_attachments(const void *a, const void *b) {
    const Attachment *x = a, *y = b;
    return x->number != y->number ? ORDER(x->number, y->number)
                                  : ORDER(x->process->parts.at[0]->plan.number, y->process->parts.at[0]->plan.number);
}

static void ask_for_digests(const Process *process) {
    FOR_EACH (part, process->parts)
        part->input->planning.needs_digest = true;
}

void attachments_fold(Processes *processes) {
    Names keys = {0};
    Processes by_key = {0};
    VEC(Attachment) attachments = {0};
    Buf key = {0};
    FOR_EACH (process, *processes)
        FOR_EACH (part, process->parts)
            part->planning.attachment = 0;
    for (int finding = 0; finding < 2; finding++) {
        FOR_EACH (process, *processes) {
            if (!is_from_rocprofv3(process))
                continue;
            FileName name = {0};
            Str stem = part_file_name(process->parts.at[0]).stem;
            parse_host_and_pid(stem, &name); /* any text and a number, joined by '_' */
            key_of(&key, process, finding ? name.host : stem);
            if (!finding && names_add_new(&keys, buf_str(&key)))
                vec_push(&by_key, process);
            uint32_t found = finding && name.host.len ? names_find(&keys, buf_str(&key)) : NOT_FOUND;
            if (found < by_key.len && name.pid < MOST_ATTACHMENTS &&
                is_same_process(by_key.at[found]->who, process->who, name.host))
                vec_push(&attachments, (Attachment){process, by_key.at[found], name.pid});
        }
    }
    vec_sort(&attachments, compare_attachments);
    VEC_EACH (later, attachments) {
        ask_for_digests(later->first);
        ask_for_digests(later->process);
        if (later->first->parts.len && can_follow(later->first, later->process))
            fold(later->first, later->process, (uint32_t)later->number + 1);
    }
    size_t kept = 0;
    FOR_EACH (process, *processes)
        if (process->parts.len)
            processes->at[kept++] = process;
    processes->len = kept;
    names_free(&keys);
    vec_free(&by_key);
    vec_free(&attachments);
    buf_free(&key);
}

/* A file that holds several kinds of record, perhaps of several processes: a rocpd database, or rocprofv3's JSON. Each
 * kind of each process is a member, and becomes an Input of its own, as if it were the CSV file of that kind. */
#pragma once

#include "model/input.h"

/* A source takes over a kilobyte of memory. Once a file shows this many, the rest are counted before any is kept. */
#define MANY_SOURCES 20000

/* What a container's metadata says about one of its processes. A reader may embed it first in a larger struct. */
typedef struct {
    uint32_t number; /* in the container, from 0 */
    Identity recorded;
    Environment environment;
    Str guid;
    Agents agents; /* only for their uuids */
    Arena arena;
    /* If rocmerge wrote the container: fills in a member's part from what it recorded of the source. Else NULL. */
    void (*describe_merged)(const ContainerMember *member, Part *part);
} ContainerProcess;

struct ContainerMember {
    Container *container;
    const Reader *reader;
    const Layout *layout;
    const char *dialect;
    const ContainerProcess *process;
    unsigned kind;      /* which records; each reader has its own numbers */
    int64_t begin, end; /* in a text, where its records lie; in a database, the ids of its first and last rows */
    uint64_t size;      /* about how many bytes of the file reading it takes */
    Input *input;
    const struct json_t *merged; /* what rocmerge recorded of it, if it wrote the container */
    int64_t base_ns;             /* the base time of the trace that such a member was made of, where it matters */
};

struct Container {
    bool is_database;
    VEC(ContainerMember) members;
    VEC(ContainerProcess *) processes;
    void (*free_process)(ContainerProcess *process);
    Buf unread; /* lists the records that no member has */
    size_t users;
};

/* A container with one user. */
Container *container_new(bool is_database, void (*free_process)(ContainerProcess *process));
/* The last user frees it. `container` may be NULL. */
void container_release(Container *container);
/* Notes `count` records, in the table or array `what`, that fit no member. */
void container_note_unread(Container *container, uint64_t count, Str what);

/* Gives a member's part what the metadata says of its process. */
void member_identify(const ContainerMember *member, Part *part);
/* The uuid of the process's agent on this node, or 0. */
uint64_t member_agent_uuid(const ContainerMember *member, int64_t node);
/* Whether any member of the container gives records. */
bool container_gives(const Container *container);

static inline bool input_is_database(const Input *input) {
    return input->facts.container && input->facts.container->is_database;
}

/* Tells the processes of one file apart: from 1 where it holds several, else 0. */
static inline uint64_t input_process_number(const Input *input) {
    return input->facts.member && input->facts.container->processes.len > 1 ? input->facts.member->process->number + 1
                                                                            : 0;
}

/* Whether it is a part of a database that rocmerge wrote. Those of one process never repeat each other's records. */
static inline bool part_is_merged_member(const Part *part) {
    return part->input->facts.member && part->input->facts.rocmerge_wrote;
}

/* Whether they lie in one Input, or in one database that rocmerge wrote. */
static inline bool parts_share_a_file(const Part *a, const Part *b) {
    return a->input == b->input || (part_is_merged_member(a) && a->input->facts.container == b->input->facts.container);
}

/* Whether an earlier Input stands for the same file. */
static inline bool input_is_later_member(const Input *input) {
    return input->facts.member && input->facts.member != input->facts.container->members.at;
}

/* A binary file has no lines, so messages about it give a byte or a row instead. */
static inline bool input_has_lines(const Input *input) {
    return !input_is_database(input) && !input->facts.is_binary;
}

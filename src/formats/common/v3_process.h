/* What rocpd and rocprofv3's JSON both say of a process: who it was, and its agents. */
#pragma once

#include "model/container.h"

typedef struct {
    int64_t node;
    const Str *cells; /* the values of its row in agent_info.csv */
    Str recorded;     /* the profiler's own JSON object for it, if there is one */
} V3Agent;

typedef struct {
    ContainerProcess facts;
    VEC(V3Agent) agents;
} V3Process;

/* Allocates `size` bytes that start with a V3Process, and adds them to the container. */
void *v3_process_new(Container *container, size_t size);
/* Frees all that v3_process_new() allocated. */
void v3_process_free(ContainerProcess *process);

/* Adds an agent from the JSON objects that describe it. What `first` lacks is taken from `second`. */
void v3_add_agent(V3Process *process, Str first, Str second);
/* Adds the member that lists the process's agents, if it has any. */
void v3_add_agents_member(Container *container, V3Process *process, Layouts *layouts);
/* The profiler's own JSON object for the agent on this node, or else an empty object. */
Str v3_recorded_agent(const ContainerProcess *process, int64_t node);

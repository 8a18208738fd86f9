/* A site is a set of tasks that see the same file; see Location. Site 1 + N is task N alone. All tasks have the same
 * list of sites, which only grows. */
#pragma once

#include "base/wire.h"

typedef struct {
    const uint32_t *at;
    size_t len;
} TaskList;

void sites_open(void);
void sites_close(void);

static inline uint32_t site_of_task(uint32_t task) {
    return task + 1;
}
/* In order. Site 0, which a Location has before it has left its task, is this task. */
TaskList site_tasks(uint32_t site);
bool site_is_here(uint32_t site);

/* For task 0: the site with the tasks of both. The others learn of it by sites_wire(). */
uint32_t sites_join(uint32_t one, uint32_t other);
void sites_wire(Wire *wire);

/* Something to be read by one task. */
typedef struct {
    uint64_t bytes;
    uint32_t site;    /* of the tasks that may, or 0 for all */
    uint32_t prefers; /* 1 + the task that would have less to do for it; or 0 */
    uint32_t task;    /* the result */
} Load;

/* Gives each load a task, so that all get about as many bytes. */
void loads_deal(Load *loads, size_t count);

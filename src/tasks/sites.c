#include "tasks/sites.h"

#include "tasks/team.h"

static Names sites; /* each is an array of tasks */
static IntSet own;
static IntMap joined; /* from two sites */

static uint32_t add_site(Str tasks) {
    uint32_t site = names_add(&sites, tasks);
    FOR_EACH (task, site_tasks(site + 1))
        if (task == team_task())
            intset_add(&own, site + 1);
    return site + 1;
}

void sites_open(void) {
    for (uint32_t task = 0; task < team_size(); task++)
        add_site(BYTES_OF(task));
}

void sites_close(void) {
    names_free(&sites);
    intmap_free(&own);
    intmap_free(&joined);
}

TaskList site_tasks(uint32_t site) {
    Str bytes = names_get(&sites, site ? site - 1 : team_task());
    return (TaskList){(const uint32_t *)(const void *)bytes.at, bytes.len / sizeof(uint32_t)};
}

bool site_is_here(uint32_t site) {
    return !site || intset_has(&own, site);
}

uint32_t sites_join(uint32_t one, uint32_t other) {
    uint64_t key = (uint64_t)one << 32 | other;
    if (intmap_get(&joined, key))
        return (uint32_t)intmap_get(&joined, key);
    TaskList a = site_tasks(one), b = site_tasks(other);
    Buf both = {0};
    for (size_t i = 0, k = 0; i < a.len || k < b.len;) {
        uint32_t task = MIN(i < a.len ? a.at[i] : ANY_TASK, k < b.len ? b.at[k] : ANY_TASK);
        i += i < a.len && a.at[i] == task;
        k += k < b.len && b.at[k] == task;
        buf_add_str(&both, BYTES_OF(task));
    }
    uint32_t site = add_site(buf_str(&both));
    intmap_put(&joined, key, site);
    buf_free(&both);
    return site;
}

void sites_wire(Wire *wire) {
    Names all = sites;
    wire_names(wire, &all);
    if (!wire->receives)
        return;
    FOR_EACH (tasks, all.list)
        add_site(tasks);
    names_free(&all);
}

static size_t count_choices(const Load *load) {
    return load->site ? site_tasks(load->site).len : team_size();
}

/* Those with the fewest tasks to choose from come first, and among them the largest. */
static int compare_loads(const void *a, const void *b) {
    const Load *x = *(Load *const *)a, *y = *(Load *const *)b;
    int order = ORDER(count_choices(x), count_choices(y));
    order = order ? order : ORDER(y->bytes, x->bytes);
    return order ? order : ORDER(x, y);
}

void loads_deal(Load *loads, size_t count) {
    uint64_t *given = mem_new(team_size(), sizeof *given), total = 0;
    VEC(Load *) order = {0};
    for (size_t i = 0; i < count; i++) {
        vec_push(&order, &loads[i]);
        total += loads[i].bytes;
    }
    vec_sort(&order, compare_loads);
    uint64_t bearable = total / team_size() + total / team_size() / 4;
    FOR_EACH (load, order) {
        TaskList tasks = site_tasks(load->site);
        load->task = load->site ? tasks.at[0] : 0;
        for (uint32_t i = 0, choices = (uint32_t)count_choices(load); i < choices; i++) {
            uint32_t task = load->site ? tasks.at[i] : i;
            load->task = given[task] < given[load->task] ? task : load->task;
        }
        if (load->prefers && (!given[load->prefers - 1] || given[load->prefers - 1] + load->bytes <= bearable))
            load->task = load->prefers - 1;
        given[load->task] += load->bytes;
    }
    vec_free(&order);
    free(given);
}

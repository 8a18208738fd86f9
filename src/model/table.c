#include "model/table.h"

const TableInfo table_info[TABLE_COUNT] = {
    [TABLE_DISPATCHES] = {"dispatches", "dispatch", "dispatches"},
    [TABLE_EVENTS] = {"events", "event", "events"},
    [TABLE_COUNTERS] = {"counters", "counter value", "counter values"},
    [TABLE_API] = {"api", "API call", "API calls"},
    [TABLE_MARKERS] = {"markers", "marker", "markers"},
    [TABLE_COPIES] = {"copies", "copy", "copies"},
    [TABLE_ALLOCATIONS] = {"allocations", "allocation", "allocations"},
    [TABLE_SCRATCH] = {"scratch", "scratch record", "scratch records"},
    [TABLE_SAMPLES] = {"samples", "sample", "samples"},
    [TABLE_AGENTS] = {"agents", "agent", "agents"},
    [TABLE_STATS] = {"stats", "stats row", "stats rows"},
};

/* Keeps an arrow of a timeline only if the filters keep the slices at both of its ends.
 *
 * An arrow's end usually follows its slice directly in the file. One that does not is "loose", and belongs to any slice
 * of its thread that covers its time. All times here are as recorded, without the source's offset. */
#pragma once

#include "model/consumer.h"

typedef struct {
    uint64_t thread;
    int64_t time;
    int64_t arrow; /* from arrow_id() */
    bool starts;   /* it is the arrow's tail */
    bool kept;
} ArrowEnd;

/* The slice that came last in a source's events. All zeros is none. */
typedef struct {
    uint64_t thread;
    int64_t time;
    bool kept;
} LastSlice;

/* One source's arrows. All zeros knows of none. */
typedef struct {
    IntSet starts, finishes; /* the arrows that have such an end on a slice that is kept */
    VEC(ArrowEnd) loose;
    LastSlice last; /* for arrows_prune() */
} Arrows;

/* Tells a source's arrows apart. Those that rocmerge draws between rows have LAUNCH_ARROW as their category and name.
 */
int64_t arrow_id(const Part *part, Str category, Str name, int64_t id);
ArrowEnd arrow_end_of(const Event *end);

static inline bool arrow_follows(const LastSlice *slice, const ArrowEnd *end) {
    return slice->time == end->time && slice->thread == end->thread;
}

/* While looking ahead: notes an end whose slice is kept. */
void arrows_keep_end(Arrows *arrows, const ArrowEnd *end);
/* Once all loose ends are listed, sort them. Then show arrows_keep_loose() each slice that is kept. */
void arrows_sort_loose(Arrows *arrows);
void arrows_keep_loose(Arrows *arrows, uint64_t thread, TimeSpan slice);

/* While writing: marks the ends of all other arrows as dropped. Takes the source's events in order. */
void arrows_prune(Arrows *arrows, const Events *events);
void arrows_free(Arrows *arrows);

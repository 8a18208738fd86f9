/* One reading of the input, for any number of consumers. Each block of a file goes through seven stages:
 *
 *   cut      reads it, up to a likely record boundary
 *   decode   turns it into rows or events
 *   confirm  checks that boundary, reports faults, pairs begins with ends, and joins dispatches
 *   shape    shifts times, builds and filters records, and makes each consumer's view (views.h)
 *   take     shows the views to their consumers
 *   encode   makes and compresses the output's bytes
 *   write    writes them
 *
 * Decode, shape and encode run on any thread. The others take one block at a time, in order. */
#pragma once

#include "io/sorter.h"
#include "model/batch.h"
#include "model/division.h"
#include "options/divider.h"
#include "pipeline/filter.h"

/* Where one selection's records go. */
typedef struct {
    const Selection *selection;
    Consumer *consumer;
    Output *output;           /* if NULL, nothing is encoded */
    uint64_t untimed;         /* counts the rows that had no place on its timeline */
    const Division *division; /* or NULL */
    unsigned variant;         /* for its `open` */
} Outlet;

typedef struct Reading {
    const char *purpose; /* for -v, as in "to check it" */
    Outlet *outlets;
    size_t outlet_count;
    Filter *filter;         /* or NULL */
    bool *joins_by_sorting; /* needed if a selection has joins; turns true when a streaming join fails */
} Reading;

/* Fails with ERROR_REPLAN when the input contradicts the plan. */
bool pipeline_run(Run *run, const Reading *reading);

/* Turns the bytes of some of a sorter's entries back into the batch's rows. */
typedef void Unpack(Str bytes, const Selection *selection, Batch *batch);
/* Sends rows that were held back in a sorter to their outlet, without reading the input. Frees the sorter. */
bool pipeline_release(Run *run, Outlet *outlet, Sorter *held, Unpack *unpack);

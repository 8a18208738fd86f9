/* The reports for people. */
#pragma once

#include "model/output_format.h"
#include "model/plan.h"
#include "model/summaries.h"
#include "rocmerge/rocmerge.h"

struct Page {
    const RmReport *said; /* the findings, and the run's other notes and warnings */
    const Plan *plan;
    const Summaries *summaries;
    SummaryKind first; /* the sheet that leads */
    unsigned kinds;    /* a SUMMARY_BIT for each sheet that it may show */
    bool is_whole;     /* false if only the first sheet was asked for, which then shows all its rows */
    unsigned width;    /* of the terminal, or 0 */
};

/* Writes one HTML file of under 2 MB, which loads no other file. */
void page_write_html(const Page *page, Buf *out);
/* Writes the verdict, the findings and the first rows of the main sheets, for a CI job's summary. */
void page_write_markdown(const Page *page, Buf *out);
/* Writes only the first sheet, as an aligned table. */
void page_write_text(const Page *page, Buf *out);

/* The most messages that a page shows, and the most characters of each. */
#define MOST_MESSAGES 24
#define MOST_MESSAGE_LENGTH 1500

/* Calls `visit` with each message to show, warnings first, and its text made printable. Returns how many there are. */
size_t page_each_message(const Page *page, void (*visit)(Buf *out, const RmMessage *message, Str text), Buf *out);
/* Appends the sentences that follow that many messages, if there are any to say. */
void page_add_after_messages(const Page *page, size_t count, Buf *out);
bool page_is_filtered(const Page *page);
/* The sheet at this place on the page, or NULL. */
const Sheet *page_sheet(const Page *page, size_t place);

/* Appends the input's name, made printable. */
void page_add_title(const Page *page, Buf *out);
/* Calls `visit` with each thing to say of the input, such as its GPUs, made printable. */
void page_each_fact(const Page *page, void (*visit)(Buf *out, const char *label, Str text), Buf *out);

/* Of the source that has the most. */
size_t page_count_steps(const Page *page);
/* Of all sources together. */
Spent page_spent(const Page *page);
/* False if no source has a GPU span or a collective, or if all collected counters. */
bool page_tells_causes(const Page *page);

typedef struct {
    Buf headline, more; /* one sentence, and any others */
} PageVerdict;
PageVerdict page_verdict(const Page *page);

/* The reports for people. */
#pragma once

#include "model/output_format.h"
#include "model/summaries.h"
#include "rocmerge/rocmerge.h"

struct Page {
    const RmReport *said; /* the findings, and the run's other notes and warnings */
    const Summaries *summaries;
    SummaryKind first; /* the sheet that leads */
    unsigned kinds;    /* a SUMMARY_BIT for each sheet that it may show */
    size_t sources;
    bool is_whole;  /* false if only the first sheet was asked for, which then shows all its rows */
    unsigned width; /* of the terminal, or 0 */
};

/* Writes one HTML file of under 2 MB, which loads no other file. */
void page_write_html(const Page *page, Buf *out);
/* Writes the findings and the first rows of each sheet, for a CI job's summary. */
void page_write_markdown(const Page *page, Buf *out);
/* Writes only the first sheet, as an aligned table. */
void page_write_text(const Page *page, Buf *out);

/* The most messages that a page shows, and the most characters of each. */
#define MOST_MESSAGES 24
#define MOST_MESSAGE_LENGTH 1500

/* Calls `visit` with each message to show, warnings first, and its text made printable. Returns how many there are. */
size_t page_each_message(const Page *page, void (*visit)(Buf *out, const RmMessage *message, Str text), Buf *out);
size_t page_count_warnings(const Page *page);
/* The sheet at this place on the page, or NULL. Ranks come first, unless another sheet leads. */
const Sheet *page_sheet(const Page *page, size_t place);

/* The files of report/page/, which the build embeds. Each has a NUL after it. */
extern const unsigned char page_html[], page_css[], page_js[];
/* Appends printable text, escaped for an HTML element or a quoted attribute. */
void html_add_escaped(Buf *out, Str text);
/* The headline figures, the timeline overview and the time split. */
void html_add_figures(const Page *page, Buf *out);
void html_add_charts(const Summaries *summaries, Buf *out);

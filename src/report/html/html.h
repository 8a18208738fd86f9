/* The parts of the HTML report. Everything is in the HTML itself; the script only zooms, sorts and searches. */
#pragma once

#include "report/excerpt.h"
#include "report/page.h"

/* The files of report/page/, which the build embeds. Each has a NUL after it. */
extern const unsigned char page_html[], page_css[], page_js[];

/* Appends printable text, escaped for an HTML element or a quoted attribute. */
void html_add_escaped(Buf *out, Str text);
/* The same for any bytes, shortened to `width` characters as human_add_name() does it. */
void html_add_name(Buf *out, Str name, size_t width);

/* The causes in the order in which charts stack them, with their classes in the style sheet. */
typedef struct {
    Cause cause;
    const char *style, *label;
} CauseLook;
extern const CauseLook cause_looks[CAUSE_COUNT];
/* The look of the cause that a sheet spells so, or NULL. */
const CauseLook *cause_look_named(Str name);

bool band_straggles(const Page *page, size_t band);
/* Appends a band's label, with a word on what is wrong with it. */
void html_add_band_label(const Page *page, size_t number, Buf *out);

/* Each appends the body of one section, or nothing if the input lacks what it shows. */
void html_add_changes(const Page *page, Buf *out);
void html_add_split(const Page *page, Buf *out);
void html_add_step_map(const Page *page, Buf *out);
void html_add_timeline(const Page *page, Buf *out);
void html_add_bandwidth(const Sheet *collectives, Buf *out);
/* Appends the rows that matter most, in at most `budget` bytes. `cost` names the columns to put first. */
void html_add_table(const Sheet *sheet, const char *cost, size_t budget, Buf *out);

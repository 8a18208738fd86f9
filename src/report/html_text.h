/* What the parts of the HTML page share. */
#pragma once

#include "report/page.h"

/* The files of report/page/, which the build embeds. Each has a NUL after it. */
extern const unsigned char page_html[], page_css[], page_js[];

/* Appends printable text, escaped for an element or a quoted attribute. */
static inline void html_add_escaped(Buf *out, Str text) {
    for (size_t i = 0; i < text.len; i++) {
        char c = text.at[i];
        const char *entity = c == '<' ? "&lt;" : c == '>' ? "&gt;" : c == '&' ? "&amp;" : c == '"' ? "&quot;" : NULL;
        if (entity)
            buf_add_text(out, entity);
        else
            buf_add_char(out, c);
    }
}

/* The headline figures, the timeline overview and the time split. */
void html_add_figures(const Page *page, Buf *out);
void html_add_charts(const Summaries *summaries, Buf *out);

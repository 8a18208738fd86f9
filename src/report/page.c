#include "report/page.h"

size_t page_each_message(const Page *page, void (*visit)(Buf *out, const RmMessage *message, Str text), Buf *out) {
    Buf text = {0};
    size_t count = 0;
    for (RmLevel level = RM_WARNING; level >= RM_NOTE; level--) {
        VEC_EACH (message, page->said->messages) {
            Str whole = str_of(message->text);
            if (message->level != level || count++ >= MOST_MESSAGES)
                continue;
            text.len = 0;
            buf_add_printable(&text, str_head(whole, MIN(whole.len, MOST_MESSAGE_LENGTH)));
            buf_add_text(&text, whole.len > MOST_MESSAGE_LENGTH ? "\u2026" : "");
            visit(out, message, buf_str(&text));
        }
    }
    buf_free(&text);
    return count;
}

size_t page_count_warnings(const Page *page) {
    size_t count = 0;
    VEC_EACH (message, page->said->messages)
        count += message->level == RM_WARNING;
    return count;
}

const Sheet *page_sheet(const Page *page, size_t place) {
    for (size_t i = 0; i < 2 + SUMMARY_COUNT; i++) {
        SummaryKind kind = i == 0 ? page->first : i == 1 ? SUMMARY_RANKS : (SummaryKind)(i - 2);
        bool came_before = (i > 0 && kind == page->first) || (i > 1 && kind == SUMMARY_RANKS);
        if (page->summaries->sheets[kind].title && (page->kinds & SUMMARY_BIT(kind)) && !came_before && !place--)
            return &page->summaries->sheets[kind];
    }
    return NULL;
}

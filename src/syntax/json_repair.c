#include "syntax/json_repair.h"

#include "syntax/json_text.h"

typedef enum { AT_TOP, AS_KEY, IN_OBJECT, AS_NAME, IN_ARRAY } Position;

typedef struct {
    const char *p, *end;
    bool touched_end;
    Buf *out;
} Mender;

static const char *peek(Mender *mender, const char *p) {
    p = json_skip_space(p);
    mender->touched_end |= p >= mender->end;
    return p;
}

/* The closing quote, if the string's escapes are valid. */
static const char *strict_close(Mender *mender, const char *p) {
    for (size_t length = 0;; p += length) {
        p += strcspn(p, "\"\\");
        mender->touched_end |= mender->end - p < 6 && *p != '"';
        length = *p == '\\' ? json_escape_length(p) : 0;
        if (!length)
            return *p == '"' ? p : NULL;
    }
}

/* Whether a quoted key and its colon start at `p`. With `only`, that key. */
static bool key_starts(Mender *mender, const char *p, const char *only) {
    if (*p != '"')
        return false;
    const char *close = p + 1 + strcspn(p + 1, "\"\r\n");
    close = !only && close[-1] == '\\' && strict_close(mender, p + 1) ? strict_close(mender, p + 1) : close;
    mender->touched_end |= close >= mender->end;
    return *close == '"' && (!only || str_is(str_between(p + 1, close), only)) && *peek(mender, close + 1) == ':';
}

/* Whether what follows a quote is what follows a string in this position. */
static bool could_close(Mender *mender, const char *quote, Position position) {
    const char *next = peek(mender, quote + 1);
    if (position == AS_KEY || next >= mender->end)
        return *next == ':' || (position != AS_KEY && next >= mender->end);
    if (*next == ',') {
        next = peek(mender, next + 1);
        return position == IN_ARRAY || *next == '}' || key_starts(mender, next, NULL);
    }
    if (*next != (position == IN_ARRAY ? ']' : '}'))
        return false;
    next = peek(mender, next + 1);
    return next >= mender->end || *next == ',' || *next == '}' || *next == ']';
}

/* A string never holds the keys that every event has: past one, it would swallow what is left of a torn event. */
static bool crosses_event(Mender *mender, const char *quote) {
    return key_starts(mender, quote, "ph") || key_starts(mender, quote, "ts");
}

/* The first quote from `p` on that closes the string, whatever precedes it. PyTorch writes "pid" after "name". */
static const char *find_close(Mender *mender, const char *p, Position position, bool before_pid) {
    for (;; p++) {
        p += strcspn(p, "\"");
        mender->touched_end |= p >= mender->end;
        if (!*p || crosses_event(mender, p))
            return NULL;
        const char *next = peek(mender, p + 1);
        if (before_pid ? *next == ',' && key_starts(mender, peek(mender, next + 1), "pid")
                       : could_close(mender, p, position))
            return p;
    }
}

static JsonStatus mend_string(Mender *mender, Position position) {
    const char *begin = mender->p + 1, *close = strict_close(mender, begin);
    bool escaped = close && could_close(mender, close, position);
    if (!escaped && position == AS_KEY)
        return JSON_INVALID;
    if (!escaped) {
        close = position == AS_NAME ? find_close(mender, begin, position, true) : NULL;
        close = close ? close : find_close(mender, begin, position, false);
    }
    if (!close)
        return JSON_INVALID;
    /* A writer that escaped nothing meant each backslash as itself. */
    buf_add_char(mender->out, '"');
    for (const char *p = begin, *slash = NULL; p < close; p = slash ? slash + 2 : close) {
        slash = escaped ? memchr(p, '\\', (size_t)(close - p)) : NULL;
        json_add_escaped(mender->out, str_between(p, slash ? slash : close));
        buf_add(mender->out, slash, slash ? 2 : 0);
    }
    buf_add_char(mender->out, '"');
    mender->p = close + 1;
    return JSON_OK;
}

static JsonStatus mend_word(Mender *mender, Position position) {
    static const char *const odd_numbers[] = {"inf", "infinity", "nan", "n/a"};
    Str word = {mender->p, strcspn(mender->p, ",]} \t\r\n")}, size = str_from(word, str_starts(word, "-"));
    bool odd = false;
    peek(mender, word.at + word.len);
    for (size_t i = 0; i < COUNT_OF(odd_numbers); i++)
        odd |= str_is_nocase(size, odd_numbers[i]);
    if (odd)
        json_add_string(mender->out, word);
    else if (!word.len && position != IN_ARRAY && (*word.at == ',' || *word.at == '}'))
        buf_add_text(mender->out, "null");
    else if (json_is_number(word) || str_is(word, "true") || str_is(word, "false") || str_is(word, "null"))
        buf_add_str(mender->out, word);
    else
        return JSON_INVALID;
    mender->p += word.len;
    return JSON_OK;
}

static JsonStatus mend_value(Mender *mender, Position position, int depth);

static JsonStatus mend_member(Mender *mender, int depth) {
    bool is_name = depth == 1 && key_starts(mender, mender->p, "name");
    if (*mender->p != '"' || mend_string(mender, AS_KEY) != JSON_OK)
        return JSON_INVALID;
    buf_add_char(mender->out, ':');
    mender->p = peek(mender, mender->p) + 1;
    return mend_value(mender, is_name ? AS_NAME : IN_OBJECT, depth);
}

static JsonStatus mend_value(Mender *mender, Position position, int depth) {
    mender->p = peek(mender, mender->p);
    char opener = *mender->p, closer = (char)(opener + 2);
    if (opener == '"')
        return mend_string(mender, position);
    if (opener != '{' && opener != '[')
        return mend_word(mender, position);
    if (depth == JSON_MAX_DEPTH)
        return JSON_TOO_DEEP;
    buf_add_char(mender->out, opener);
    mender->p = peek(mender, mender->p + 1);
    for (bool first = true; *mender->p != closer; first = false) {
        buf_add(mender->out, ",", !first);
        JsonStatus status = opener == '{' ? mend_member(mender, depth + 1) : mend_value(mender, IN_ARRAY, depth + 1);
        if (status != JSON_OK)
            return status;
        mender->p = peek(mender, mender->p);
        if (*mender->p == ',')
            mender->p = peek(mender, mender->p + 1);
        else if (*mender->p != closer)
            return JSON_INVALID;
    }
    buf_add_char(mender->out, *mender->p++);
    return JSON_OK;
}

JsonStatus json_repair(const char **at, const char *end, bool final, Buf *out) {
    Mender mender = {.p = *at, .end = end, .out = out};
    JsonStatus status = mend_value(&mender, AT_TOP, 0);
    *at = mender.p;
    buf_text(out);
    return mender.touched_end && status != JSON_TOO_DEEP && (!final || status != JSON_OK) ? JSON_UNFINISHED : status;
}

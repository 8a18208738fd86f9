/* The grammar behind both JSON scanners. The file that includes it defines SCANNER and KERNEL, and two kernels:
 *   skip_space(p)     the first byte that is no whitespace
 *   copy_plain(p, to) copies up to the first quote, backslash, control or non-ASCII byte, and returns how many */

KERNEL const char *after_space(const char *p) {
    if (LIKELY((unsigned char)*p > ' '))
        return p;
    return *p == ' ' && (unsigned char)p[1] > ' ' ? p + 1 : skip_space(p);
}

KERNEL const char *skip_digits(const char *p) {
    while (is_digit(*p))
        p++;
    return p;
}

/* Each of these copies a token to `*to`, moves both on, and says whether it is valid. */
KERNEL bool take_string(const char **at, char **to) {
    const char *p = *at + 1;
    char *out = *to;
    *out++ = '"';
    for (;;) {
        size_t length = copy_plain(p, out);
        p += length;
        out += length;
        if (LIKELY(*p == '"'))
            break;
        length = *p == '\\' ? json_escape_length(p) : (unsigned char)*p < ' ' ? 0 : utf8_length((Str){p, 4});
        if (!length) {
            *at = p;
            return false;
        }
        memcpy(out, p, 8);
        p += length;
        out += length;
    }
    *out = '"';
    *at = p + 1;
    *to = out + 1;
    return true;
}

KERNEL bool take_number(const char **at, char **to) {
    const char *whole = *at + (**at == '-'), *p = skip_digits(whole);
    bool valid = p > whole && (*whole != '0' || p == whole + 1);
    if (*p == '.') {
        valid &= is_digit(p[1]);
        p = skip_digits(p + 1);
    }
    if (UNLIKELY((*p | 0x20) == 'e')) {
        p += p[1] == '+' || p[1] == '-' ? 2 : 1;
        valid &= is_digit(*p);
        p = skip_digits(p);
    }
    *to = copy_padded(*to, *at, (size_t)(p - *at));
    *at = p;
    return valid;
}

KERNEL bool take_word(const char **at, char **to) {
    size_t length = !memcmp(*at, "true", 4) || !memcmp(*at, "null", 4) ? 4 : !memcmp(*at, "false", 5) ? 5 : 0;
    *to = copy_padded(*to, *at, length);
    *at += length;
    return length > 0;
}

SCANNER(JsonScan *scan) {
    const char *p = after_space(scan->at);
    char *const copy = scan->copy, *to = copy;
    char closers[JSON_MAX_DEPTH + 1], closer = 0;
    uint32_t depth = 0, recorded = 0; /* members are recorded while depth <= recorded */
    JsonStatus status = JSON_INVALID;
    /* Kept out of `scan` meanwhile, since any byte that is copied could alias it. */
    JsonMember *members = scan->members.at;
    size_t count = 0, room = MIN(scan->members.cap, JSON_MAX_MEMBERS);
    size_t open[3] = {0}; /* the member being read at each depth that is recorded */

value:
    if (*p == '"') {
        if (!take_string(&p, &to))
            goto done;
    } else if (LIKELY((*p | 0x20) != '{')) {
        if (!(*p <= '9' ? take_number(&p, &to) : take_word(&p, &to)))
            goto done;
    } else {
        if (UNLIKELY(depth == JSON_MAX_DEPTH)) {
            status = JSON_TOO_DEEP;
            goto done;
        }
        if (!depth && *p == '{' && !scan->skips_members)
            recorded = 2;
        closers[depth++] = closer;
        closer = (char)(*p + 2);
        *to++ = *p;
        p = after_space(p + 1);
        if (*p == closer)
            goto close;
        if (closer == '}')
            goto key;
        goto value;
    }

after_value:
    if (!depth) {
        status = JSON_OK;
        goto done;
    }
    p = after_space(p);
    if (closer == '}' && depth <= recorded)
        members[open[depth]].end = (uint32_t)(to - copy);
    if (*p == ',') {
        *to++ = ',';
        p = after_space(p + 1);
        if (closer == '}')
            goto key;
        goto value;
    }
    if (*p != closer)
        goto done;

close:
    *to++ = *p++;
    closer = closers[--depth];
    goto after_value;

key : {
    uint32_t key = (uint32_t)(to - copy) + 1;
    if (*p != '"' || !take_string(&p, &to))
        goto done;
    p = after_space(p);
    if (*p != ':')
        goto done;
    *to++ = ':';
    p = after_space(p + 1);
    if (depth <= recorded) {
        if (UNLIKELY(count == room)) {
            if (count == JSON_MAX_MEMBERS && scan->limits_members) {
                status = JSON_TOO_WIDE;
                goto done;
            }
            if (count == scan->members.cap)
                members = scan->members.at = mem_grow(members, &scan->members.cap, count + 1, sizeof *members);
            room = count < JSON_MAX_MEMBERS ? MIN(scan->members.cap, JSON_MAX_MEMBERS) : scan->members.cap;
        }
        open[depth] = count;
        members[count++] = (JsonMember){key, (uint32_t)(to - copy), 0, depth};
    }
    goto value;
}

done:
    scan->members.len = count;
    scan->at = p;
    scan->length = (size_t)(to - copy);
    return status;
}

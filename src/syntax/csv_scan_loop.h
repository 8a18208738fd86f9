/* The vector form of the CSV scanner. Each CPU's file includes it; see scanners.h. */

ENTRY CsvShape NAMED(csv_scan)(Str text, char separator, uint32_t cells, uint32_t *cuts) {
    /* The state at the end of the previous 64 bytes. */
    uint64_t was_inside = 0, was_end = 1, was_close = 0, was_fraction = 0;
    uint64_t odd = 0;
    uint32_t count = 0;
    cuts[0] = 0;
    for (size_t offset = 0; offset < text.len && count < cells; offset += 64) {
        const char *p = text.at + offset;
        Chunk chunk = load(p);
        uint64_t quote = equal(chunk, '"'), nul = equal(chunk, 0);
        if (was_inside && !(quote | nul))
            continue;
        uint64_t line_end = equal_either(chunk, '\n', '\r'), digit = digits(chunk), point = equal(chunk, '.');
        uint64_t present = text.len - offset < 64 ? ((uint64_t)1 << (text.len - offset)) - 1 : UINT64_MAX;
        uint64_t inside = prefix_xor(quote) ^ was_inside; /* with the opening quote, without the closing one */
        uint64_t last = line_end & ~inside & present;
        uint64_t record = (last ^ (last - 1)) & present;
        uint64_t ends = (equal(chunk, separator) | line_end) & ~inside & record;
        uint64_t open = quote & inside, close = quote & ~inside;
        uint64_t starts = ends << 1 | was_end, after_close = close << 1 | was_close;
        if (((open & ~starts & ~after_close) | (after_close & ~ends & ~open) | nul) & record)
            return CSV_IRREGULAR;

        uint64_t bare = ~(inside | close | ends) & record, points = point & bare, past_fraction = 0;
        /* Adding carries the bit after a point along the digits that follow, to where a second point would be. */
        was_fraction = __builtin_add_overflow(points << 1 | was_fraction, digit, &past_fraction) | points >> 63;
        odd |= (bare & ~(digit | point)) | (points & (starts | past_fraction));
        for (uint64_t quoted = open & starts & record; quoted; quoted &= quoted - 1) {
            char first = p[__builtin_ctzll(quoted) + 1];
            odd |= !is_letter(first) && first != '_';
        }

        put_places(cuts + count + 1, ends, (uint32_t)offset + 1);
        count += (uint32_t)__builtin_popcountll(ends);
        if (last)
            return count != cells ? CSV_IRREGULAR : odd ? CSV_ODD : CSV_PLAIN;
        was_inside = (uint64_t)((int64_t)inside >> 63);
        was_end = ends >> 63;
        was_close = close >> 63;
    }
    return CSV_IRREGULAR;
}

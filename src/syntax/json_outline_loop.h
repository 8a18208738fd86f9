/* The vector form of the JSON outliner. Each CPU's file includes it; see scanners.h. */

/* What a byte stands for depends on the two before it, so each chunk repeats the last two bytes of the one before. */
#define STRIDE 62

/* The mask of the bytes up to the brace that closes the object, or 0 if that comes in a later chunk. */
KERNEL uint64_t up_to_the_end(uint64_t opens, uint64_t closes, int *depth) {
    for (; closes; closes &= closes - 1) {
        uint64_t before = closes ^ (closes - 1);
        if (--*depth + __builtin_popcountll(opens & before) == 0)
            return before;
    }
    *depth += __builtin_popcountll(opens);
    return 0;
}

/* Left alone, compilers move masks to and fro between two kinds of register. */
KERNEL uint64_t held(uint64_t mask) {
    __asm__("" : "+r"(mask));
    return mask;
}

ENTRY bool NAMED(json_outline)(Str text, char *copy, JsonOutline *outline) {
    uint64_t fresh = UINT64_MAX, was_inside = 0, was_value = 0;
    int depth = 0;
    char *copy_end = copy, *text_end = outline->text;
    uint32_t *next_hole = outline->hole_ends + 1, limit = (uint32_t)MIN(text.len, LONGEST_OUTLINED);
    outline->hole_ends[0] = 0;
    for (uint32_t offset = 0; offset < limit; offset += STRIDE, fresh = UINT64_MAX << (64 - STRIDE)) {
        Chunk chunk = load(text.at + offset);
        uint64_t quote = held(equal(chunk, '"')), blank = held(below(chunk, ' ' + 1)), digit = held(digits(chunk));
        uint64_t inside = held(prefix_xor(quote) ^ was_inside); /* with the opening quote, without the closing one */
        uint64_t outside = held(~inside & fresh);

        uint64_t after_colon = held(equal(chunk, ':')) << 1;
        uint64_t value_starts = (after_colon | (after_colon & blank) << 1) & quote & inside;
        /* Adding carries the bit of an opening quote through its string, and clears the string's bits. */
        uint64_t value = inside & ~(inside + (value_starts | was_value));
        uint64_t hole = value | digit, hole_ends = hole << 1 & ~hole & fresh;
        uint64_t copied = ~(blank & outside) & fresh, kept = ~(hole << 1 & hole) & fresh;

        uint64_t first_zero = held(equal(chunk, '0')) & ~((digit | held(equal(chunk, '.'))) << 1);
        uint64_t wrong = (first_zero << 1 & digit & outside) | (held(below(chunk, ' ') | equal(chunk, '\\')) & inside);
        uint64_t last = up_to_the_end(held(equal(chunk, '{')) & outside, held(equal(chunk, '}')) & outside, &depth);

        squeeze(copy_end, chunk, copied);
        squeeze(text_end, with_digits_zero(chunk), kept);
        put_places(next_hole, hole_ends, offset);
        if (last) {
            outline->taken = offset + (uint32_t)__builtin_popcountll(last);
            outline->copied = (uint32_t)(copy_end - copy + __builtin_popcountll(copied & last));
            outline->length = (uint32_t)(text_end - outline->text + __builtin_popcountll(kept & last));
            outline->holes = (uint32_t)(next_hole - outline->hole_ends + __builtin_popcountll(hole_ends & last)) - 1;
            return !(wrong & last) && outline->taken <= limit;
        }
        if (UNLIKELY(wrong))
            return false;
        copy_end += __builtin_popcountll(copied);
        text_end += __builtin_popcountll(kept);
        next_hole += __builtin_popcountll(hole_ends);
        was_inside = 0 - (inside >> (STRIDE - 1) & 1);
        was_value = value >> STRIDE;
        was_value &= 0 - was_value;
    }
    return false;
}

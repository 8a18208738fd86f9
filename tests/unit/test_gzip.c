#include "unit.h"

#include "io/gzip.h"

static const char TEXT[] =
    "{\"name\":\"a\"},{\"name\":\"b\"},[\"name\",\"c\"],\"name\",name,{\"nam\":1},{\"name\":\"d\"}";

TEST(the_address_of_the_scratch_memory_changes_no_byte) {
    enum { PLACES = 600 };
    static Buf works[PLACES];
    Buf first = {0}, other = {0};
    for (size_t i = 0; i < PLACES; i++) {
        other.len = 0;
        deflate_piece((Str){TEXT, sizeof TEXT - 1}, i ? &other : &first, &works[i]);
        if (i)
            assert_true(str_eq(buf_str(&first), buf_str(&other)));
    }
    for (size_t i = 0; i < PLACES; i++)
        buf_free(&works[i]);
    buf_free(&first);
    buf_free(&other);
}

TEST(short_and_incompressible_pieces_make_one_member) {
    static const char HEADER[10] = {0x1f, (char)0x8b, 8};
    Buf packed = {0}, work = {0}, expected = {0}, unpacked = {0};
    buf_add(&packed, HEADER, sizeof HEADER);
    for (size_t len = 1; len < sizeof TEXT; len++) {
        deflate_piece((Str){TEXT, len}, &packed, &work);
        buf_add(&expected, TEXT, len);
    }
    size_t start = expected.len;
    for (uint64_t seed = 1; expected.len < 1 << 20;)
        buf_add_char(&expected, (char)random_below(&seed, 256));
    deflate_piece(str_from(buf_str(&expected), start), &packed, &work);

    Inflater *inflater = inflater_new();
    Str in = buf_str(&packed);
    assert_int_equal(inflater_run(inflater, &in, &unpacked, 2 * expected.len), INFLATE_MORE);
    assert_true(str_eq(buf_str(&unpacked), buf_str(&expected)));
    inflater_free(inflater);
    buf_free(&packed);
    buf_free(&work);
    buf_free(&expected);
    buf_free(&unpacked);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_address_of_the_scratch_memory_changes_no_byte),
        cmocka_unit_test(short_and_incompressible_pieces_make_one_member),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

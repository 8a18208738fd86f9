#include "activity/flops.h"

#include "syntax/json_walk.h"

#define MOST_DIMS 8

typedef struct {
    const char *name;
    unsigned first; /* which input is the left matrix; the right one follows it */
    bool is_batched;
    bool is_packed; /* each element holds two 4-bit values */
} Form;

/* These multiply [M,K] by [K,N]. A transposed tensor has the shape that it has after transposing. */
static const Form aten_forms[] = {
    {.name = "aten::mm"},
    {.name = "aten::addmm", .first = 1},
    {.name = "aten::bmm", .is_batched = true},
    {.name = "aten::baddbmm", .first = 1, .is_batched = true},
    {.name = "aten::_scaled_mm"},
};

/* These multiply [M,K] by weights of [N,K]. Each name is a prefix, since a backend's name may follow. */
static const Form aiter_forms[] = {
    {.name = "gemm_a16w16"},
    {.name = "gemm_a8w8"},
    {.name = "flatmm_a8w8"},
    {.name = "gemm_a4w4", .is_packed = true},
    {.name = "batched_gemm_a8w8", .is_batched = true},
    {.name = "batched_gemm_bf16", .is_batched = true},
};

static const Form *find_form(Str name, bool *is_aiters) {
    *is_aiters = str_strip_prefix(&name, "aiter::_") || str_strip_prefix(&name, "aiter::");
    for (size_t i = 0; *is_aiters && i < COUNT_OF(aiter_forms); i++)
        if (str_starts(name, aiter_forms[i].name))
            return &aiter_forms[i];
    for (size_t i = 0; !*is_aiters && i < COUNT_OF(aten_forms); i++)
        if (str_is(name, aten_forms[i].name))
            return &aten_forms[i];
    return NULL;
}

static Str item_at(Str list, unsigned index) {
    for (Str item; json_next_item(&list, &item);)
        if (!index--)
            return item;
    return STR("");
}

/* Returns how many sizes the shape has, or 0 if it is no short list of them. */
static size_t read_sizes(Str shape, int64_t sizes[MOST_DIMS]) {
    size_t count = 0;
    for (Str item; json_next_item(&shape, &item); count++)
        if (count == MOST_DIMS || !parse_digits(item, &sizes[count]))
            return 0;
    return count;
}

Product product_of(Str operator_name, OperatorInputs inputs) {
    bool is_aiters = false;
    const Form *form = find_form(operator_name, &is_aiters);
    if (!form)
        return (Product){0};
    int64_t left[MOST_DIMS], right[MOST_DIMS];
    size_t lefts = read_sizes(item_at(inputs.dims, form->first), left),
           rights = read_sizes(item_at(inputs.dims, form->first + 1), right);
    if (rights != (form->is_batched ? 3 : 2) || lefts < rights || (form->is_batched && left[0] != right[0]))
        return (Product){0};
    int64_t k = right[rights - (is_aiters ? 1 : 2)], n = right[rights - (is_aiters ? 2 : 1)];
    bool is_packed = form->is_packed || str_contains(item_at(inputs.types, form->first), "Float4_e2m1fn_x2");
    Product product = {k == left[lefts - 1], is_aiters, 0};
    product.is_known &= !__builtin_mul_overflow(n, is_packed ? 4 : 2, &product.flops);
    for (size_t i = 0; i < lefts; i++)
        product.is_known &= !__builtin_mul_overflow(product.flops, left[i], &product.flops);
    return product;
}

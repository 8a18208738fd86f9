/* libFuzzer's entry points, and what every target needs. */
#pragma once

#include "base/buf.h"

#include <stdio.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t most);

#define require(condition)                                                                                             \
    ((condition) ? (void)0 : (fprintf(stderr, "%s:%d: not so: %s\n", __FILE__, __LINE__, #condition), abort()))

/* Takes a byte off the input, or gives 0. */
static inline unsigned take_byte(Str *input) {
    unsigned byte = input->len ? (unsigned char)input->at[0] : 0;
    *input = str_from(*input, input->len > 0);
    return byte;
}

/* A copy with a NUL and PADDING after it and no more, so that AddressSanitizer sees any read past them. */
static inline Buf padded_copy(Str text) {
    Buf copy = {0};
    buf_add_str(&copy, text);
    memset(copy.at + copy.len, 0, PADDING);
    return copy;
}

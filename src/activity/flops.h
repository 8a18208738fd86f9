/* Which operators are matrix products, and how much arithmetic one call does. */
#pragma once

#include "model/record.h"

typedef struct {
    bool is_known;     /* it is a matrix product, and its inputs have the shapes of one */
    bool may_delegate; /* an operator inside it may launch its kernel */
    int64_t flops;     /* 2MNK */
} Product;

Product product_of(Str operator_name, OperatorInputs inputs);

/* cmocka with the headers that it needs first, and seeded random numbers. */
#pragma once

#include "random.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* The project has a fail() of its own, so include this file first. */
#undef fail

#define TEST(name) static void name(void **state __attribute__((unused)))

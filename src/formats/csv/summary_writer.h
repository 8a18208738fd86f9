#pragma once

#include "model/sheet.h"

/* `guard` is against spreadsheets. Returns how many columns it wrote. */
uint32_t sheet_write_csv(const Sheet *sheet, bool guard, Buf *out);

#pragma once

#include "model/sheet.h"

/* An aligned table, for a terminal of this width; 0 if there is none. */
void sheet_write_text(const Sheet *sheet, unsigned width, Buf *out);

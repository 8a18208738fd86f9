/* Turns a Perfetto trace into a Chrome trace, as a stream. Interned names make each packet depend on all before it, so
 * this runs ahead of the decoders, which then work on any thread as they do for JSON. */
#pragma once

#include "io/stream.h"

/* Damage is reported with its byte in the file, once inflated. The text's trailer is `,"unread":[COUNT,BYTE]}`: how
 * many packets were not understood, and where the first is. */
extern const Translator perfetto_translator;

#define UNREAD_TRAILER ",\"unread\":["

/* Command lines and environments may hold tokens, so they reach no output. They are known by the words that name them:
 * "env", "cmd", "command" and "argv", in any letter case. */
#pragma once

#include "base/str.h"

/* Whether such a word stands anywhere in the text. Use it on a run's metadata, where dropping too much does no harm. */
bool mentions_secret(Str text);

/* Whether such a word begins a word of the name, as in process_env and commandLine, but not in eigenvalue. Use it on
 * the names of measured values, which must not be dropped by mistake. */
bool names_secret(Str name);

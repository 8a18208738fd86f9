/* Command lines and environments may hold tokens, so they reach no output. They are known by the words that name them:
 * "env", "cmd", "command" and "argv", in any letter case. */
#pragma once

#include "base/str.h"

/* Whether one stands anywhere in the text. For what describes a run, where dropping too much costs no measurement. */
bool mentions_secret(Str text);

/* Whether one begins a word of the name, as in process_env and commandLine, but not in eigenvalue. For the names of
 * what was measured. */
bool names_secret(Str name);

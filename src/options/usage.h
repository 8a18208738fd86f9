/* Which options go together. */
#pragma once

#include "options/settings.h"

/* Fails on an option that cannot apply to the output, or beside another. */
bool usage_check(const Settings *settings, const RmOptions *options, Error *error);

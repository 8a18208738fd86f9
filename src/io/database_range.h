/* Lets SQLite read a database that is a range of another file: of a spill file, or of a tar archive. A file of its own
 * for each would hold a descriptor open for each. */
#pragma once

#include "io/location.h"

/* Appends the URI that opens it, as immutable. `location` must outlive the connection. */
void database_range_uri(Buf *uri, const Location *location);

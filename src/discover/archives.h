/* What the files that deal with archives share. archives.c decides which archives to unpack, and where their members
 * count as lying. archive_look.c tells whether one is worth it, and archive_members.c unpacks it. */
#pragma once

#include "discover/discover.h"
#include "io/unpacker.h"

/* Archives inside one another. */
#define MOST_DEPTH 4
#define TOO_DEEP "archives are nested over 4 deep, which is the limit"
/* This much of a member tells its format. */
#define MEMBER_HEAD ((size_t)64 << 10)

typedef enum {
    HOLDS_NO_PROFILE,
    HOLDS_MORE,       /* than a quick look could see */
    HOLDS_UNREADABLE, /* it is damaged, encrypted or past a limit, before any profile showed */
    HOLDS_PROFILE,
} Holding;

/* Looks at the heads of the members, for a bounded time, and writes nothing. With HOLDS_UNREADABLE, `why` says what it
 * met. */
Holding archive_look(Location location, unsigned depth, Buf *why);

/* Whether a file of this name, which starts with `head`, seems to be a profile. */
bool head_is_of_profile(Str name, Str head);

typedef struct {
    uint32_t number; /* in the listing */
    bool loud;
    const char *skipped;
} Member;

typedef struct Archive Archive;
struct Archive {
    Listing listing; /* first, so that a member's Location leads here */
    Input *file;
    Archive *outermost; /* itself, unless it is a member */
    unsigned depth;     /* 1 for the outermost */
    Expansion expansion;
    Holding holding;
    const char *why;
    bool is_unpacked;
    bool has_own_folder; /* it holds nothing but one folder of its own name, as `tar -cf run.tar run` makes it */
    VEC(Member) members; /* until they are inputs */
};

/* Fills in `listing` and `members`. What cannot be read in place goes to the profile's spill file. */
bool archive_read_members(Run *run, Profile *profile, Archive *archive);

/* The path within the archive of the member at `location`. */
static inline Str member_path(const Archive *archive, const Location *location) {
    return str_of(location->path + strlen(archive->file->location.path) + 1);
}

/* Appends a member's Source_File. */
static inline void add_member_name(Buf *name, const Archive *archive, Str path) {
    if (!archive->file->named)
        buf_printf(name, "%s/", archive->file->name.at);
    buf_add_str(name, path);
}

/* A scan meets archives of source code, checkpoints and spreadsheets, which must neither stop nor delay the merge. */
#include "discover/archives.h"
#include "model/file_names.h"

/* In bytes of gzip. */
#define BUDGET ((uint64_t)64 << 20)
/* Only so many members are opened whose names suggest neither a profile nor an archive, and less is read of them. */
#define MOST_UNLIKELY 256
#define UNLIKELY_HEAD ((size_t)8 << 10)

/* A spill file this small stays in memory. */
static Location location_in_memory(Spill *spill, Str name, Str bytes) {
    _Static_assert(MEMBER_HEAD < SPILL_PIECE, "a head is never written");
    spill_add(spill, bytes, &(Error){0});
    return (Location){.path = name.at, .size = bytes.len, .spill = spill};
}

bool head_is_of_profile(Str name, Str head) {
    Spill spill = {0};
    bool is_profile = probe_recognises(name, location_in_memory(&spill, name, head));
    spill_free(&spill);
    return is_profile;
}

typedef struct {
    Unpacker unpacker;
    unsigned depth, unlikely;
    Buf head, *why;
} Look;

static Holding look_within(Location location, unsigned depth, uint64_t *budget, Buf *why);

/* Only the head of the inner archive is at hand. */
static Holding look_at_inner(Look *look) {
    Unpacker *unpacker = &look->unpacker;
    if (look->depth == MOST_DEPTH) {
        buf_add_text(look->why, TOO_DEEP);
        return HOLDS_UNREADABLE;
    }
    Spill spill = {0};
    Location inner = location_in_memory(&spill, unpacker->entry.name, buf_str(&look->head));
    uint64_t left = unpacker->budget - unpacker->work, budget = left;
    Holding holding = look_within(inner, look->depth + 1, &budget, look->why);
    unpacker->work += left - budget;
    spill_free(&spill);
    if (holding != HOLDS_UNREADABLE || str_is(buf_str(look->why), TOO_DEEP))
        return holding;
    look->why->len = 0;
    return look->head.len == MEMBER_HEAD ? HOLDS_MORE : HOLDS_NO_PROFILE;
}

static Holding look_at_entry(Look *look) {
    const ArchiveEntry *entry = &look->unpacker.entry;
    Str stem = entry->name;
    FileName name = file_name_parse(entry->name);
    bool is_archive = strip_archive_suffix(&stem), is_likely = is_archive || name.is_data;
    if (name.is_profile && entry->kind != ENTRY_FOLDER)
        return HOLDS_PROFILE;
    if (entry->is_encrypted && is_likely) {
        buf_add_text(look->why, "its members are encrypted");
        return HOLDS_UNREADABLE;
    }
    if (entry->kind != ENTRY_FILE || entry->is_encrypted || (!is_likely && ++look->unlikely > MOST_UNLIKELY))
        return HOLDS_NO_PROFILE;
    look->head.len = 0;
    /* What was read before a fault may still show a profile. */
    bool ok = unpacker_read(&look->unpacker, &look->head, is_likely ? MEMBER_HEAD : UNLIKELY_HEAD);
    if (is_archive)
        return ok ? look_at_inner(look) : HOLDS_NO_PROFILE;
    return head_is_of_profile(entry->name, buf_str(&look->head)) ? HOLDS_PROFILE : HOLDS_NO_PROFILE;
}

static Holding look_within(Location location, unsigned depth, uint64_t *budget, Buf *why) {
    Look look = {{&(Expansion){0}, .takes_cut_zips = true, .budget = MAX(*budget, 1)}, depth, .why = why};
    Unpacker *unpacker = &look.unpacker;
    Holding holding = HOLDS_NO_PROFILE;
    for (unpacker_open(unpacker, location); holding < HOLDS_UNREADABLE && unpacker_next(unpacker);) {
        Holding of_entry = look_at_entry(&look);
        holding = MAX(holding, of_entry);
    }
    if (holding < HOLDS_UNREADABLE && unpacker->error.kind) {
        Str text = str_of(unpacker->error.text);
        if (str_strip_prefix(&text, location.path))
            str_strip_prefix(&text, ": ");
        holding = unpacker->over_budget ? HOLDS_MORE : HOLDS_UNREADABLE;
        buf_add_str(why, unpacker->over_budget ? STR("") : text);
    }
    *budget -= MIN(*budget, unpacker->work);
    unpacker_close(unpacker);
    buf_free(&look.head);
    return holding;
}

Holding archive_look(Location location, unsigned depth, Buf *why) {
    return look_within(location, depth, &(uint64_t){BUDGET}, why);
}

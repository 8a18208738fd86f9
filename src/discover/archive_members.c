/* Lists an archive's members as unpacking it would leave them, in one reading. */
#include "discover/archives.h"
#include "io/output.h"
#include "io/threads.h"
#include "model/file_names.h"

/* A larger member is copied only if it may be needed. Side files, such as a workload's settings, are smaller. */
#define ALWAYS_COPIED ((uint64_t)4 << 20)
#define MOST_NAME_BYTES ((size_t)128 << 20)
/* While one thread decompresses a piece of a member, another writes the last. */
#define PIECES 4
/* Links to links. */
#define MOST_LINK_DEPTH 8

typedef struct {
    Str path, target; /* both start with the archive's path */
    bool is_resolved;
} Link;

typedef struct {
    Run *run;
    Profile *profile;
    Archive *archive;
    Unpacker unpacker;
    size_t root;      /* the length of the archive's path, with which `path` and `target` start */
    Buf path, target; /* of the entry */
    Buf name;
    Buf pieces[PIECES];
    bool has_more;     /* of the member that is being copied */
    uint64_t next_at;  /* where its next piece goes in the spill file */
    Error spill_error; /* apart from the unpacker's, which another thread sets */
    VEC(Link) links;
    Arena link_texts;
    uint64_t entries, replaced;
} Reading;

/* Appends a relative path without its "." and "..". False if it leads out of the first `root` bytes. */
static bool add_path(Buf *path, size_t root, Str more) {
    if (str_starts(more, "/"))
        return false;
    for (Str name; str_split(&more, '/', &name);) {
        if (str_is(name, "..") && path->len == root)
            return false;
        if (str_is(name, ".."))
            path->len = path_folder(buf_str(path)).len;
        else if (name.len && !str_is(name, "."))
            buf_printf(path, "/%.*s", STR_ARG(name));
    }
    return true;
}

static const char *reason_for_entry(Reading *reading, Str path) {
    reading->name.len = 0;
    add_member_name(&reading->name, reading->archive, path);
    return reason_to_leave_out(reading->run, buf_text(&reading->name), buf_text(&reading->path));
}

static bool refuse(Reading *reading, const char *what) {
    return fail(&reading->unpacker.error,
                "%s: the member '%.200s' %s; unpack it yourself, or leave that out with --exclude",
                reading->archive->file->location.path, reading->unpacker.entry.name.at, what);
}

static uint32_t list(Archive *archive, Str path, Location location) {
    Listing *listing = &archive->listing;
    uint32_t number = names_add(&listing->paths, path);
    location.path = names_get(&listing->paths, number).at;
    location.listing = listing;
    if (number == listing->files.len)
        vec_push(&listing->files, location);
    listing->files.at[number] = location;
    return number;
}

/* A later member replaces an earlier one of its name, as when `tar -u` added it. */
static void add_member(Reading *reading, Location location, const char *skipped, bool loud) {
    Archive *archive = reading->archive;
    Member member = {list(archive, buf_str(&reading->path), location), loud, skipped};
    if (member.number == archive->members.len)
        vec_push(&archive->members, member);
    else
        reading->replaced += file_name_parse(buf_str(&reading->path)).is_data;
    archive->members.at[member.number] = member;
}

static void show_progress(const Reading *reading) {
    const Unpacker *unpacker = &reading->unpacker;
    uint64_t done = unpacker->seeks ? unpacker->position : unpacker->stream.file_offset;
    run_advance(reading->run, done - MIN(done, reading->run->bytes_done));
}

static bool may_be_needed(Str path, Str head) {
    Str stem = file_base(path);
    return file_name_parse(path).is_data || strip_archive_suffix(&stem) || str_strip_suffix(&stem, "-wal") ||
           str_strip_suffix(&stem, "-journal") || head_is_of_profile(path, head);
}

static Step read_piece(void *context, void *slot) {
    Reading *reading = context;
    Buf *piece = slot;
    if (!reading->has_more)
        return STEP_END;
    /* The page cache takes aligned writes faster. */
    size_t want = SPILL_PIECE - (size_t)(reading->next_at % SPILL_PIECE);
    piece->len = 0;
    reading->has_more = unpacker_read(&reading->unpacker, piece, want) && piece->len == want;
    reading->next_at += piece->len;
    show_progress(reading);
    return STEP_NEXT;
}

static Step write_piece(void *context, void *slot) {
    Reading *reading = context;
    return spill_add(&reading->profile->spill, buf_str(slot), &reading->spill_error) ? STEP_NEXT : STEP_FAILED;
}

/* Copies the head, which is in the first piece, and then any more. */
static bool copy(Reading *reading) {
    static const Stage stages[] = {{read_piece, true}, {write_piece, true}};
    void *slots[PIECES];
    for (size_t i = 0; i < PIECES; i++)
        slots[i] = &reading->pieces[i];
    bool ok = write_piece(reading, slots[0]) == STEP_NEXT,
         is_large = reading->unpacker.entry.size > PIECES * SPILL_PIECE;
    reading->next_at = reading->profile->spill.size;
    if (ok && reading->has_more)
        ok = !ring_run(stages, COUNT_OF(stages), slots, PIECES, is_large ? MIN(reading->run->settings.threads, 2) : 1,
                       reading);
    if (!ok)
        reading->unpacker.error = reading->spill_error;
    return ok;
}

static bool add_file(Reading *reading, const char *left_out) {
    Unpacker *unpacker = &reading->unpacker;
    Spill *spill = &reading->profile->spill;
    Buf *head = &reading->pieces[0];
    Location location = {.spill = spill, .offset = spill->size};
    if (unpacker_find_in_place(unpacker, &location))
        return add_member(reading, location, left_out, false), true;
    head->len = 0;
    reading->has_more = unpacker_read(unpacker, head, MEMBER_HEAD) && head->len == MEMBER_HEAD;
    Str path = {buf_text(&reading->path), reading->path.len};
    if (reading->has_more && unpacker->entry.size > ALWAYS_COPIED && (left_out || !may_be_needed(path, buf_str(head))))
        return add_member(reading, (Location){0}, left_out ? left_out : "not profile data", false), true;
    if (!copy(reading))
        return false;
    /* --salvage keeps what came before damage. */
    location.size = spill->size - location.offset;
    if (location.size || !unpacker->error.kind)
        add_member(reading, location, left_out, false);
    return !unpacker->error.kind;
}

static bool add_hard_link(Reading *reading, const char *left_out) {
    const Listing *listing = &reading->archive->listing;
    uint32_t number = names_find(&listing->paths, buf_str(&reading->target));
    Location location = number == NOT_FOUND ? (Location){0} : listing->files.at[number];
    bool is_lost = location_is_file(&location) && !left_out;
    add_member(reading, location, is_lost ? "a hard link to a member that was not unpacked" : left_out,
               is_lost && file_name_parse(buf_str(&reading->path)).is_data);
    return unpacker_count(&reading->unpacker, location.size);
}

static bool add_link(Reading *reading, const char *left_out) {
    const ArchiveEntry *entry = &reading->unpacker.entry;
    Str path = buf_str(&reading->path);
    reading->target.len = 0;
    buf_add_str(&reading->target, entry->kind == ENTRY_SYMLINK ? path_folder(path) : str_head(path, reading->root));
    if (!add_path(&reading->target, reading->root, entry->target))
        return left_out || refuse(reading, "is a link that leads out of the archive");
    if (entry->kind == ENTRY_HARD_LINK)
        return add_hard_link(reading, left_out);
    vec_push(&reading->links, (Link){arena_copy(&reading->link_texts, path),
                                     arena_copy(&reading->link_texts, buf_str(&reading->target)), left_out != NULL});
    return true;
}

static bool check_limits(Reading *reading) {
    const char *path = reading->archive->file->location.path;
    Error *error = &reading->unpacker.error;
    if (reading->profile->inputs.len + ++reading->entries > MAX_FILES)
        return fail(error, "%s: with its members, " TOO_MANY_FILES, path);
    if (reading->archive->listing.paths.text.size + reading->link_texts.size > MOST_NAME_BYTES)
        return fail(error, "%s: its members' names are over 128 MiB, which is the limit", path);
    show_progress(reading);
    return run_may_go_on(reading->run, error);
}

static bool add_entry(Reading *reading) {
    const ArchiveEntry *entry = &reading->unpacker.entry;
    reading->path.len = reading->root;
    if (!add_path(&reading->path, reading->root, entry->name)) {
        reading->path.len = reading->root;
        return reason_for_entry(reading, entry->name) || refuse(reading, "has a name that leads out of the archive");
    }
    if (entry->kind == ENTRY_FOLDER || reading->path.len == reading->root ||
        str_starts(path_base(entry->name), TEMPORARY_PREFIX))
        return true;
    const char *left_out = reason_for_entry(reading, str_from(buf_str(&reading->path), reading->root + 1));
    if (entry->is_encrypted && !left_out)
        return refuse(reading, "is encrypted");
    if (entry->is_encrypted || entry->kind == ENTRY_SPECIAL)
        return add_member(reading, (Location){0}, left_out ? left_out : "not a regular file", false), true;
    return entry->kind == ENTRY_FILE ? add_file(reading, left_out) : add_link(reading, left_out);
}

/* As in a folder, a file that links lead to counts once, under its own name. Only side files are sought by a link's. */
static void resolve_links(Reading *reading) {
    Archive *archive = reading->archive;
    for (int round = 0; round <= MOST_LINK_DEPTH; round++) {
        VEC_EACH (link, reading->links) {
            uint32_t target = link->is_resolved ? NOT_FOUND : names_find(&archive->listing.paths, link->target);
            if (link->is_resolved || names_find(&archive->listing.paths, link->path) != NOT_FOUND)
                continue;
            if (target != NOT_FOUND)
                list(archive, link->path, archive->listing.files.at[target]);
            else if (round == MOST_LINK_DEPTH && file_name_parse(link->path).is_data)
                vec_push(&archive->members,
                         (Member){list(archive, link->path, (Location){0}), true, "a link that leads nowhere"});
        }
    }
}

static bool conclude(Reading *reading) {
    Run *run = reading->run;
    Input *file = reading->archive->file;
    const Error *error = &reading->unpacker.error;
    if (error->kind == ERROR_DAMAGED && !run->options->salvage)
        return fail(&run->error, "%s: %s; copy it again, or use --salvage to keep what comes before the damage",
                    file->location.path, error->text);
    if (error->kind && error->kind != ERROR_DAMAGED)
        return run->error = *error, false;
    if (error->kind)
        incident_note(&input_learning(file)->dropped_above, 0, error->text);
    file->learning.is_binary = true;
    if (reading->replaced)
        run_say(run, RM_WARNING,
                "%s holds several members of one name, and only the last is read, as unpacking leaves it",
                file->location.path);
    resolve_links(reading);
    return !reading->profile->spill.size || spill_flush(&reading->profile->spill, &run->error);
}

bool archive_read_members(Run *run, Profile *profile, Archive *archive) {
    Location location = archive->file->location;
    Reading reading = {run, profile, archive,
                       .unpacker = {&archive->outermost->expansion, .is_nested = archive->depth > 1,
                                    .takes_cut_zips = run->options->salvage},
                       .root = strlen(location.path)};
    buf_add_text(&reading.path, location.path);
    run_begin_reading(run, "unpacking", "to unpack an archive", 1, location.size);
    for (bool ok = unpacker_open(&reading.unpacker, location); ok && unpacker_next(&reading.unpacker);)
        ok = check_limits(&reading) && add_entry(&reading);
    bool ok = conclude(&reading);
    unpacker_close(&reading.unpacker);
    buf_free(&reading.path);
    buf_free(&reading.target);
    buf_free(&reading.name);
    for (size_t i = 0; i < PIECES; i++)
        buf_free(&reading.pieces[i]);
    vec_free(&reading.links);
    arena_free(&reading.link_texts);
    return ok;
}

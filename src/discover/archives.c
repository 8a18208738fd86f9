/* Replaces each archive among the inputs by its members, as if it had been unpacked where it lies. */
#include "discover/archives.h"
#include "io/threads.h"
#include "model/file_names.h"

#include <unistd.h>

#define COMPARED ((size_t)256 << 10)

typedef struct {
    Run *run;
    Profile *profile;
    VEC(Archive *) archives;
    size_t first_new; /* of `archives`: these may still turn out to be none */
    Names absolutes;  /* of the first `indexed` inputs, if they count */
    Inputs by_absolute;
    size_t indexed;
    Names kinds; /* of the archives that were unpacked; see kind_of() */
    Lock lock;
    Buf scratch;
} Unpacking;

static Archive *archive_of(const Input *member) {
    return (Archive *)member->location.listing;
}

static bool is_named_as_archive(const Input *input) {
    Str name = input->name;
    return strip_archive_suffix(&name);
}

static bool is_only_path(const Run *run, const Input *input) {
    return input->named && run->options->paths.len == 1;
}

/* Opening each file of a large profile once more would slow it down, so a name like a profile's is believed here. The
 * probe reports an archive that hides behind one. */
static bool may_be_archive(const Run *run, const Input *input, Str *data_extension) {
    if (input->facts.skipped)
        return input->facts.skipped == not_included && (input->named || is_named_as_archive(input));
    if (is_only_path(run, input) || input->location.is_piped)
        return true;
    /* Most files have the extension of the one before, which spares parsing their names. */
    Str base = file_base(input->name);
    const char *dot = memrchr(base.at, '.', base.len);
    Str extension = dot ? str_between(dot, base.at + base.len) : STR("");
    if (!(extension.len && str_eq(extension, *data_extension)) && !file_name_parse(base).is_data)
        return true;
    /* ".tmp" follows another extension. */
    *data_extension = str_is(extension, ".tmp") ? STR("") : extension;
    return false;
}

static bool is_archive(const Input *input) {
    Buf head = {0};
    Error error = {0};
    location_read_content(input->location, 512, &head, &error);
    /* Opening it as an archive will meet the error again, and report it. */
    bool found = archive_kind_of(buf_str(&head)) || (error.kind && is_named_as_archive(input));
    buf_free(&head);
    return found;
}

static void look_at(void *context, size_t index, unsigned worker) {
    (void)worker;
    Unpacking *unpacking = context;
    Archive *archive = unpacking->archives.at[unpacking->first_new + index];
    Buf why = {0};
    archive->holding = is_only_path(unpacking->run, archive->file)
                           ? HOLDS_PROFILE
                           : archive_look(archive->file->location, MIN(archive->depth, MOST_DEPTH), &why);
    Buf text = {0};
    buf_printf(&text, "an archive that cannot be read: %s", buf_text(&why));
    lock_take(&unpacking->lock);
    archive->why = why.len ? arena_copy(&unpacking->profile->arena, buf_str(&text)).at : NULL;
    lock_release(&unpacking->lock);
    buf_free(&why);
    buf_free(&text);
}

typedef struct {
    Input *input;
    bool is_archive;
} Candidate;

static void sniff(void *candidates, size_t index, unsigned worker) {
    (void)worker;
    Candidate *candidate = (Candidate *)candidates + index;
    candidate->is_archive = is_archive(candidate->input);
}

static void find_archives(Unpacking *unpacking, size_t first) {
    Profile *profile = unpacking->profile;
    unsigned threads = unpacking->run->settings.threads;
    VEC(Candidate) candidates = {0};
    Str data_extension = STR("");
    for (size_t i = first; i < profile->inputs.len; i++)
        if (may_be_archive(unpacking->run, profile->inputs.at[i], &data_extension))
            vec_push(&candidates, (Candidate){profile->inputs.at[i], false});
    parallel_for(candidates.len > 256 ? threads : 1, candidates.len, sniff, candidates.at);
    unpacking->first_new = unpacking->archives.len;
    VEC_EACH (candidate, candidates) {
        if (!candidate->is_archive)
            continue;
        Archive *archive = arena_new(&profile->arena, 1, sizeof *archive), *outer = archive_of(candidate->input);
        archive->file = candidate->input;
        archive->outermost = outer ? outer->outermost : archive;
        archive->depth = outer ? outer->depth + 1 : 1;
        vec_push(&unpacking->archives, archive);
        vec_push(&profile->listings, &archive->listing);
    }
    vec_free(&candidates);
    parallel_for(threads, unpacking->archives.len - unpacking->first_new, look_at, unpacking);
}

/* node0.tgz and node1.tgz are of one kind. */
static Str kind_of(Unpacking *unpacking, const Archive *archive) {
    Str base = path_base(archive->file->name);
    unpacking->scratch.len = 0;
    for (size_t i = 0; i < base.len; i++)
        buf_add(&unpacking->scratch, base.at + i, !is_digit(base.at[i]));
    return buf_str(&unpacking->scratch);
}

static bool have_same_bytes(const Location *a, const Location *b) {
    Buf bytes = {0};
    Error ignored;
    int fds[] = {-1, -1};
    bool same = a->size == b->size;
    for (uint64_t done = 0; same && done < a->size; done += COMPARED, bytes.len = 0) {
        size_t length = (size_t)MIN(COMPARED, a->size - done);
        same = location_read(a, &fds[0], done, length, &bytes, &ignored) &&
               location_read(b, &fds[1], done, length, &bytes, &ignored) &&
               !memcmp(bytes.at, bytes.at + length, length);
    }
    for (size_t i = 0; i < COUNT_OF(fds); i++)
        if (fds[i] >= 0)
            close(fds[i]);
    buf_free(&bytes);
    return same;
}

static Str path_in(Unpacking *unpacking, Str home, const Archive *archive, const Member *member) {
    unpacking->scratch.len = 0;
    buf_printf(&unpacking->scratch, "%.*s/%s", STR_ARG(home),
               member_path(archive, &archive->listing.files.at[member->number]).at);
    return buf_str(&unpacking->scratch);
}

/* The input that unpacking into `home` would overwrite with this member, or NULL. */
static const Input *twin_of(Unpacking *unpacking, Str home, const Archive *archive, const Member *member) {
    uint32_t number = names_find(&unpacking->absolutes, path_in(unpacking, home, archive, member));
    return number == NOT_FOUND || member->skipped ? NULL : unpacking->by_absolute.at[number];
}

typedef enum { NO_TWINS, EQUAL_TWINS, OTHER_TWINS } Twins;

static Twins compare_with(Unpacking *unpacking, Str home, const Archive *archive) {
    Twins twins = NO_TWINS;
    VEC_EACH (member, archive->members) {
        const Input *twin = twin_of(unpacking, home, archive, member);
        if (!twin || !file_name_parse(twin->name).is_data)
            continue;
        if (!have_same_bytes(&twin->location, &archive->listing.files.at[member->number]))
            return OTHER_TWINS;
        twins = EQUAL_TWINS;
    }
    return twins;
}

static bool has_own_folder(const Archive *archive, Str stem) {
    VEC_EACH (member, archive->members) {
        Str rest = member_path(archive, &archive->listing.files.at[member->number]), top = {0};
        str_split(&rest, '/', &top);
        if (!(rest.at && str_eq(top, stem)) && !str_is(top, "__MACOSX") && !str_starts(top, "._"))
            return false;
    }
    return true;
}

/* The folder that the members count as lying in: where they were unpacked already, else where a file manager would put
 * them. Producers' folder conventions then hold for archives too, as for pmc_1.zip and pmc_2.zip. */
static Str choose_home(Unpacking *unpacking, Archive *archive, bool *is_repeated) {
    Str own = archive->file->absolute, folder = path_folder(own), stem = own;
    /* A pipe's name tells nothing, and /dev/fd/63 is not rank 63. */
    if (archive->file->location.is_piped)
        return STR("/pipe");
    strip_archive_suffix(&stem);
    archive->has_own_folder = has_own_folder(archive, path_base(stem));
    Twins beside = compare_with(unpacking, folder, archive);
    Twins within = beside == EQUAL_TWINS ? NO_TWINS : compare_with(unpacking, stem, archive);
    *is_repeated = beside == EQUAL_TWINS || within == EQUAL_TWINS;
    if (*is_repeated)
        return beside == EQUAL_TWINS ? folder : stem;
    /* Other files of the same names are another run's, and must not seem to share a folder with these. */
    if ((archive->has_own_folder ? beside : within) == OTHER_TWINS)
        return own;
    return archive->has_own_folder ? folder : stem;
}

static void index_inputs(Unpacking *unpacking) {
    const Inputs *inputs = &unpacking->profile->inputs;
    for (; unpacking->indexed < inputs->len; unpacking->indexed++) {
        Input *input = inputs->at[unpacking->indexed];
        if (!input->facts.skipped && names_add_new(&unpacking->absolutes, input->absolute))
            vec_push(&unpacking->by_absolute, input);
    }
}

static void add_inputs(Unpacking *unpacking, Archive *archive) {
    Arena *arena = &unpacking->profile->arena;
    const Input *file = archive->file;
    bool is_repeated = false;
    index_inputs(unpacking);
    Str home = choose_home(unpacking, archive, &is_repeated);
    size_t above = file->location.is_piped ? home.len + 1 : file->absolute.len - input_unpacked_name(file).len;
    VEC_EACH (member, archive->members) {
        const Location *location = &archive->listing.files.at[member->number];
        Str absolute = arena_copy(arena, path_in(unpacking, home, archive, member));
        unpacking->scratch.len = 0;
        add_member_name(&unpacking->scratch, archive, member_path(archive, location));
        Input *input = input_new(arena, location->path, arena_copy(arena, buf_str(&unpacking->scratch)), absolute);
        input->location = *location;
        input->argument = file->argument;
        input_learning(input)->unpacked_name = str_from(absolute, above);
        const Input *twin = is_repeated ? twin_of(unpacking, home, archive, member) : NULL;
        if (member->skipped)
            input_skip(input, member->skipped, member->loud);
        else if (twin && (file_name_parse(twin->name).is_data || have_same_bytes(&twin->location, location)))
            input_skip(input, "it lies unpacked beside the archive", false);
        vec_push(&unpacking->profile->inputs, input);
    }
}

static bool unpack(Unpacking *unpacking, Archive *archive) {
    Run *run = unpacking->run;
    Input *file = archive->file;
    if (archive->depth > MOST_DEPTH)
        return fail(&run->error, "%s: " TOO_DEEP, file->location.path);
    if (file->is_target)
        return fail(&run->error, "%s: it is both an input and the output; write to another name", file->location.path);
    names_add(&unpacking->kinds, kind_of(unpacking, archive));
    bool ok = archive_read_members(run, unpacking->profile, archive);
    input_skip(file, file->facts.rare->dropped_above.count ? "a damaged archive" : "an archive without files", false);
    if (ok)
        add_inputs(unpacking, archive);
    archive->is_unpacked = true;
    vec_free(&archive->members);
    return ok;
}

static bool has_any_profile(const Profile *profile) {
    Buf head = {0};
    bool found = false;
    for (size_t i = 0; i < profile->inputs.len && !found; i++, head.len = 0) {
        const Input *input = profile->inputs.at[i];
        if (input->facts.skipped || !file_name_parse(input->name).is_data)
            continue;
        location_read_content(input->location, MEMBER_HEAD, &head, &(Error){0});
        found = head_is_of_profile(input->name, str_head(buf_str(&head), MIN(head.len, MEMBER_HEAD)));
    }
    buf_free(&head);
    return found;
}

/* An archive in which the quick look saw no profile is still unpacked if one of its kind held some. So is one that the
 * look could not finish, if the user named it or there is nothing else to merge. Returns whether there is any such. */
static bool reconsider(Unpacking *unpacking) {
    bool any = false;
    int has_profile = -1;
    FOR_EACH (archive, unpacking->archives) {
        if (archive->is_unpacked || !is_named_as_archive(archive->file))
            continue;
        bool is_open = archive->holding != HOLDS_NO_PROFILE;
        has_profile = is_open && has_profile < 0 ? has_any_profile(unpacking->profile) : has_profile;
        if ((is_open && (archive->file->named || !has_profile)) ||
            names_find(&unpacking->kinds, kind_of(unpacking, archive)) != NOT_FOUND) {
            archive->holding = HOLDS_PROFILE;
            any = true;
        }
    }
    return any;
}

static void skip_the_rest(const Unpacking *unpacking) {
    FOR_EACH (archive, unpacking->archives) {
        Input *file = archive->file;
        if (archive->is_unpacked || file->facts.skipped)
            continue;
        /* Under another name, such as a checkpoint's, it is unlikely to hold a profile. */
        bool may_hold = is_named_as_archive(file);
        if (archive->holding == HOLDS_NO_PROFILE)
            input_skip(file, "an archive without profile data", false);
        else if (archive->holding == HOLDS_MORE)
            input_skip(file,
                       "a large archive that does not start with profile data; give it as a PATH to read all of it",
                       may_hold);
        else
            input_skip(file, archive->why, may_hold);
        file->learning.is_unread = may_hold && archive->holding == HOLDS_UNREADABLE;
    }
}

/* Where one archive holds all the data, it is like a folder that is the PATH: its name could be anything. */
static void hide_lone_name(const Profile *profile) {
    const Archive *lone = NULL;
    FOR_EACH (input, profile->inputs) {
        if (input->facts.skipped || !file_name_parse(input->name).is_data)
            continue;
        if (!archive_of(input) || (lone && lone != archive_of(input)))
            return;
        lone = archive_of(input);
    }
    FOR_EACH (input, profile->inputs) {
        if (!lone || archive_of(input) != lone)
            continue;
        Str rest = member_path(lone, &input->location), top;
        if (lone->has_own_folder)
            str_split(&rest, '/', &top);
        if (rest.len)
            input_learning(input)->unpacked_name = rest;
    }
}

/* The members of an archive that is a PATH go by their own paths, unless those are another PATH's too. */
static void tell_paths_apart(Unpacking *unpacking) {
    Profile *profile = unpacking->profile;
    Names names = {0};
    bool clash = false;
    FOR_EACH (input, profile->inputs)
        clash |= !input->facts.skipped && file_name_parse(input->name).is_data && !names_add_new(&names, input->name);
    names_free(&names);
    for (size_t i = 0; clash && i < profile->inputs.len; i++) {
        Input *input = profile->inputs.at[i];
        if (!archive_of(input) || !archive_of(input)->outermost->file->named)
            continue;
        unpacking->scratch.len = 0;
        buf_printf(&unpacking->scratch, "%s/%s", archive_of(input)->outermost->file->name.at, input->name.at);
        input->name = arena_copy(&profile->arena, buf_str(&unpacking->scratch));
    }
}

/* An archive stays among the inputs only if there is something to say about it. */
static void remove_unpacked(const Unpacking *unpacking) {
    Inputs *inputs = &unpacking->profile->inputs;
    size_t kept = 0, next = 0;
    FOR_EACH (input, *inputs) {
        bool is_next = next < unpacking->archives.len && unpacking->archives.at[next]->file == input;
        const Archive *archive = is_next ? unpacking->archives.at[next++] : NULL;
        if (!archive || !archive->listing.files.len || input->facts.rare->dropped_above.count)
            inputs->at[kept++] = input;
        else
            input_free(input);
    }
    inputs->len = kept;
}

bool archives_unpack(Run *run, Profile *profile) {
    Unpacking unpacking = {run, profile, .lock = LOCK_INIT};
    bool ok = true;
    for (size_t seen = 0; ok && (seen < profile->inputs.len || reconsider(&unpacking));) {
        find_archives(&unpacking, seen);
        seen = profile->inputs.len;
        FOR_EACH (archive, unpacking.archives)
            ok = ok && (archive->is_unpacked || archive->holding != HOLDS_PROFILE || unpack(&unpacking, archive));
    }
    if (ok && unpacking.archives.len) {
        skip_the_rest(&unpacking);
        hide_lone_name(profile);
        tell_paths_apart(&unpacking);
        remove_unpacked(&unpacking);
    }
    vec_free(&unpacking.archives);
    names_free(&unpacking.absolutes);
    vec_free(&unpacking.by_absolute);
    names_free(&unpacking.kinds);
    buf_free(&unpacking.scratch);
    return ok;
}

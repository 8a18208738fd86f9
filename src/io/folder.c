#include "io/folder.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

const char *folder_join(Folder *folder, Str parent, Str name) {
    Buf path = {0};
    buf_printf(&path, "%.*s%s%.*s", STR_ARG(parent), parent.at[parent.len - 1] == '/' ? "" : "/", STR_ARG(name));
    const char *kept = arena_copy(&folder->arena, buf_str(&path)).at;
    buf_free(&path);
    return kept;
}

/* Creates the folders that lead to the file. */
static bool create(Folder *folder, Str file, Error *error) {
    for (size_t end = 1; end < file.len; end++) {
        if (file.at[end] != '/')
            continue;
        Str path = arena_copy(&folder->arena, str_head(file, end));
        if (!access(path.at, F_OK))
            continue;
        litter_add(path.at);
        if (mkdir(path.at, 0777)) {
            error_set_errno(error, path.at, "create the folder");
            litter_forget(path.at);
            return false;
        }
        names_add(&folder->created, path);
    }
    return true;
}

FolderFile *folder_add(Folder *folder, Str name, Error *error) {
    const char *path = folder_join(folder, folder->path, name);
    if ((!folder->files.len || str_contains(name, "/")) && !create(folder, str_of(path), error))
        return NULL;
    FolderFile *file = arena_new(&folder->arena, 1, sizeof *file);
    *file = (FolderFile){.name = arena_copy(&folder->arena, name), .path = path};
    vec_push(&folder->files, file);
    return file;
}

void folder_drop(Folder *folder, size_t index) {
    FolderFile **file = &folder->files.at[index];
    output_close(&(*file)->output);
    memmove(file, file + 1, (--folder->files.len - index) * sizeof *file);
}

bool folder_has(const Folder *folder, Str name) {
    FOR_EACH (file, folder->files)
        if (str_eq(file->name, name))
            return true;
    return false;
}

bool folder_remove(Folder *folder, Str name, Error *error) {
    const char *path = folder_join(folder, folder->path, name);
    return !unlink(path) || errno == ENOENT || fail_errno(error, path, "remove it");
}

void folder_close(Folder *folder) {
    FOR_EACH (file, folder->files)
        output_close(&file->output);
    /* Only those that stayed empty go. */
    for (uint32_t i = names_count(&folder->created); i-- > 0;) {
        rmdir(names_get(&folder->created, i).at);
        litter_forget(names_get(&folder->created, i).at);
    }
    vec_free(&folder->files);
    names_free(&folder->created);
    arena_free(&folder->arena);
    *folder = (Folder){0};
}

/* Files of one folder that are all finished before any is published. */
#pragma once

#include "base/names.h"
#include "io/output.h"

typedef struct {
    Str name;
    const char *path;
    Output output;
} FolderFile;

/* All zeros is closed. */
typedef struct {
    Str path;
    Names created; /* folders, outermost first */
    VEC(FolderFile *) files;
    Arena arena;
} Folder;

/* Lasts until the folder is closed. */
const char *folder_join(Folder *folder, Str parent, Str name);
/* Adds a file, which is not yet open, and creates its folders if need be. NULL if that fails. */
FolderFile *folder_add(Folder *folder, Str name, Error *error);
/* Discards one of `files`. Those after it move up. */
void folder_drop(Folder *folder, size_t index);
bool folder_has(const Folder *folder, Str name);
/* Removes a file that is there already, if it is. */
bool folder_remove(Folder *folder, Str name, Error *error);
/* Discards whatever was not published, and the folders that were created for it. */
void folder_close(Folder *folder);

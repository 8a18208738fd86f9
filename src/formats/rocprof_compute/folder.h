/* A workload folder that rocmerge writes. Its profiling_config.yaml lists the files that are rocmerge's to replace. */
#pragma once

#include "io/folder.h"
#include "pipeline/merge.h"

/* All zeros is closed. */
typedef struct {
    Folder out;
    Names earlier; /* the files of the output that is there already */
    Names present; /* all that is there */
} ComputeFolder;

/* Fails unless the output folder is new, empty or an earlier output, and takes what is in it out of the inputs. Changes
 * nothing on disk. Call it before probing. */
bool compute_folder_claim(ComputeFolder *folder, Merge *merge);

/* Adds a file, which is not yet open, and creates the folder if need be. NULL if it would replace another's file. */
FolderFile *compute_folder_add(ComputeFolder *folder, Str name, Error *error);
/* Adds a finished file. */
bool compute_folder_put(ComputeFolder *folder, const char *name, Str text, Error *error);
/* Adds profiling_config.yaml, with these lines of YAML and the list of files. It must be the last. */
bool compute_folder_seal(ComputeFolder *folder, Str settings, Error *error);

/* Whether a file that rocmerge did not write will still be there under this name. */
bool compute_folder_keeps(const ComputeFolder *folder, const char *name);

/* Gives the finished files their names, and removes what is left of the earlier output. */
bool compute_folder_publish(ComputeFolder *folder, Error *error);
/* Discards whatever was not published, and the folders that were created for it. */
void compute_folder_close(ComputeFolder *folder);

#pragma once

#include "formats/registry.h"

bool csv_parse_name(Str base, FileName *name);
/* Finds a CSV file's header, dialect and spelling. */
Verdict csv_probe(Input *input, Head *head, Error *error);

/* Whether the text is a word such as "Total". */
bool is_label_of_sums(Str text);
/* Sets the `rows_of_sums` of a stats file. */
void find_rows_of_sums(Input *input, Head *head);

/* rocprofv3's files of kinds that are newer than this program; see new_kinds.c. */
#define NEW_KIND "it is named like a file of rocprofv3's, of a kind that this version does not read"
void new_kinds_guess(const Inputs *inputs);
void new_kinds_confirm(const Inputs *inputs);

/* For a file whose header has dispatch ids, but no kernel names; see per_process.c. */
Verdict per_process_accept(Input *input, Head *head, Error *error);
void skip_repeated_counters(const Inputs *inputs);

/* Gives `symbols` to each file that is named like a process's dispatches, if its symbols lie beside it. */
void symbols_find_files(const Inputs *inputs);
/* Reads the symbols that the input's dispatches use, and adds their columns to its layout. */
bool symbols_load(Input *input, Head *head, Error *error);
/* Appends the kernel's name and registers to a row. False if its kernel has no symbol. */
bool symbols_name_row(Batch *batch, Row *row);

/* What the input's name tells. */
static inline FileName input_file_name(const Input *input) {
    return input->facts.name ? *input->facts.name : file_name_parse(input->name);
}
/* Sets what input_file_name() gives. NULL goes back to the name alone. */
void input_rename(Input *input, const FileName *name);
/* The file's name without its folder and extensions. */
Str csv_base_name(const Input *input);
/* A hash of the input's folder and a text. */
static inline uint64_t in_folder(const Input *input, Str text) {
    return str_hash(text, str_hash(path_folder(input->absolute), 0));
}
/* What the names of one process's files share, in any format: PREFIX_results.db has that of PREFIX_KIND.csv. */
Str process_stem(const Input *input);
/* Fills in the name if `base` is KIND_PASS_PID. */
bool parse_per_process(Str base, const char *kind, FileName *name);

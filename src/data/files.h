/* The files that a corpus is read from. */
#ifndef WF_DATA_FILES_H
#define WF_DATA_FILES_H

#include "src/base/memory.h"
#include "src/data/spool.h"

/* Training never reads the test split, and data may have none. */
typedef enum { WF_SPLIT_TRAIN, WF_SPLIT_EVAL, WF_SPLIT_TEST, WF_SPLITS } wf_split;

/* "train", "val" (also "dev", "valid", "validation", "eval") or "test". */
bool wf_split_parse(const char *name, wf_split *split, wf_error *err);
/* "train", "val" or "test". */
const char *wf_split_name(wf_split split);

/* Strings from malloc. Start from {0}. */
typedef WF_LIST(char *) wf_lines;
bool wf_lines_add(wf_lines *lines, const char *bytes, size_t count, wf_error *err);
/* By their bytes, but numbers by their value. */
void wf_lines_sort(wf_lines *lines);
void wf_lines_clear(wf_lines *lines);

/* Adds a file's text to a spool, as encoding.h gives it. A guess at the encoding sets `warning`,
 * unless that is NULL or set already. */
bool wf_file_append(const char *path, wf_spool *spool, wf_error *warning, wf_error *err);
/* The same for an empty spool that will get no more, so that a large file can stay where it is. */
bool wf_file_load(const char *path, wf_spool *spool, wf_error *warning, wf_error *err);

bool wf_path_exists(const char *path);
/* The same for a source, which may be "FIRST,SECOND" or end in ":FROM-TO". */
bool wf_source_exists(const char *source);
/* The comma between two paths, which may have commas of their own; or NULL. */
char *wf_source_comma(char *source);
bool wf_path_is_folder(const char *path);
/* The path of a file in a folder, for free(). */
char *wf_path_in(const char *folder, const char *name, wf_error *err);
bool wf_folder_has(const char *folder, const char *name);
/* Unless it is there already. */
bool wf_path_make_folder(const char *path, wf_error *err);
/* False for anything but a folder with no entry at all. */
bool wf_folder_is_empty(const char *path);
/* Adds the absolute form of a path that exists. */
void wf_path_add_absolute(wf_text *text, const char *path);
/* Borrowed: what follows the last slash. */
const char *wf_path_name(const char *path);
/* That up to its last dot: "walk" for "/films/walk.mp4". */
wf_phrase wf_path_stem(const char *path);
/* What follows the last dot of its name, not counting ".gz": "en" for "train.en.gz". */
wf_phrase wf_path_extension(const char *path);
/* Where `word` is first among the runs of letters in a name, whatever their case; or NULL. */
const char *wf_name_find_word(const char *name, const char *word);

/* Adds the paths of the files in a folder and below it, in the order of their bytes. It leaves out
 * what is hidden, and notes such as README and LICENSE. Fails if there are none. */
bool wf_folder_list(const char *folder, wf_lines *paths, wf_error *err);
/* The split that a word of a listed path names, as in "wiki.valid.txt" or "train/a.txt"; WF_SPLITS
 * if none does. */
wf_split wf_folder_split(const char *folder, const char *path);

#endif

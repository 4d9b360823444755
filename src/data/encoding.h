/* The one place where a file's bytes become text. Whatever saved it, and gzipped or not, the text
 * is UTF-8 with no byte order mark and no zero byte, and its lines end in LF. */
#ifndef WF_DATA_ENCODING_H
#define WF_DATA_ENCODING_H

#include <jansson.h>

#include "src/base/text.h"

typedef struct wf_text_file wf_text_file;

/* A file or a pipe, or with NULL standard input. Errors here and in wf_text_file_take do not name
 * it. Archives and workbooks are refused by what they are. */
wf_text_file *wf_text_file_open(const char *path, wf_error *err);
/* Accepts NULL. */
void wf_text_file_close(wf_text_file *file);
/* Adds about a block to `text`. Fails on an interrupt. */
bool wf_text_file_take(wf_text_file *file, wf_text *text, wf_error *err);
bool wf_text_file_is_done(const wf_text_file *file);
/* Whether the text so far is the file's own bytes. */
bool wf_text_file_is_verbatim(const wf_text_file *file);
/* A line that is not UTF-8 is read as Windows-1252, which is a guess. This is a sentence about the
 * first such line so far, or "". */
wf_phrase wf_text_file_doubt(const wf_text_file *file);

/* Adds all of a file to `text`. Errors name it. */
bool wf_text_file_read(const char *path, wf_text *text, wf_error *err);
/* Adds its first block, to see what a file holds. False if that is not text. */
bool wf_text_file_peek(const char *path, wf_text *text);
/* A new reference to the JSON in a file. Errors name it. */
json_t *wf_text_file_json(const char *path, wf_error *err);

#endif

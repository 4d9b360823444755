/* Writing a file so that it appears under its name only when it is whole. Errors give only the
 * cause: the caller adds the name. */
#ifndef WF_BASE_DRAFT_H
#define WF_BASE_DRAFT_H

#include <stddef.h>
#include <stdint.h>

#include "src/base/error.h"

/* Start from {0}. */
typedef struct {
    char *path;   /* of the draft, in the folder of its target */
    char *target; /* the name that it is to have */
} wf_draft;

/* Makes an empty file at draft->path. End with wf_draft_clear, whatever the outcome. A link stands
 * for the file that it leads to, and a pipe or a device is refused. */
bool wf_draft_begin(wf_draft *draft, const char *target, wf_error *err);
/* Gives the file its name, in place of any that had it. */
bool wf_draft_publish(wf_draft *draft, wf_error *err);
/* Removes the file, unless it was published. */
void wf_draft_clear(wf_draft *draft);

/* Makes an empty, hidden folder beside `target`, for files that are to appear together. Returns its
 * path, for free(). The caller renames or removes it. */
char *wf_draft_folder(const char *target, wf_error *err);

/* All three steps, but a pipe or a device is written as it is. Its error names the file. */
bool wf_write_file(const char *path, const void *bytes, size_t count, wf_error *err);

typedef struct {
    const void *bytes;
    size_t count;
} wf_span;

/* The same for bytes that lie in several places. */
bool wf_write_spans(const char *path, const wf_span *spans, int64_t count, wf_error *err);
/* Writes straight to a file, such as a draft. */
bool wf_fill_file(const char *path, const wf_span *spans, int64_t count, wf_error *err);

#endif

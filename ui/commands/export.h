/* Writing part of a run to a file. */
#ifndef WF_UI_COMMANDS_EXPORT_H
#define WF_UI_COMMANDS_EXPORT_H

#include "ui/commands/picture_choice.h"

/* Start from {0}. */
typedef struct {
    const char *what; /* as --what names it; with NULL, the run and the file's extension choose */
    bool with_data;   /* a store also holds the data that its runs read */
    bool announced;   /* a note says what tables were written */
    wf_picture_choice pictures; /* of a summary */
} wf_export_options;

/* The file appears only once it is whole, so a failure leaves an earlier one as it was. */
bool wf_session_export(wf_session *session, int64_t id, const char *path,
                       const wf_export_options *options, wf_error *err);
/* Fails if writing to `path` would replace the store. */
bool wf_session_check_target(const wf_session *session, const char *path, wf_error *err);
/* False if either does not exist. */
bool wf_is_same_file(const char *a, const char *b);
/* A document as a file holds it, for free(). Takes over the reference; NULL gives NULL. */
char *wf_json_file_text(json_t *document, wf_error *err);

#endif

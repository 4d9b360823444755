/* Numbered files, from 0, that appear together or not at all. They are named by a pattern with one
 * %d or %04d in its last part, or by a folder, which then gets frame_00000.png and so on. Errors
 * give only the cause: the caller adds the name. */
#ifndef WF_MEDIA_SERIES_H
#define WF_MEDIA_SERIES_H

#include <stdint.h>

#include "src/base/error.h"

#define WF_SERIES_EXTENSION ".png" /* in a folder */

/* Whether it ends in a slash, or is a folder already. */
bool wf_series_names_folder(const char *path);
/* Whether it is that, or a pattern. */
bool wf_series_is_named_by(const char *path);

typedef struct wf_series wf_series;

/* A folder is made if it is missing, but a pattern needs its folder to exist. */
wf_series *wf_series_begin(const char *path, wf_error *err);
bool wf_series_add(wf_series *series, const uint8_t *bytes, int64_t count, wf_error *err);
/* Gives the files their names. A folder loses the rest of an earlier, longer series, and a pattern
 * refuses to run into one. A lone file takes a name with a plain %d as it stands, since that may be
 * chance, as in "100%done.png". */
bool wf_series_publish(wf_series *series, wf_error *err);
/* Removes what was not published. Accepts NULL. */
void wf_series_free(wf_series *series);

#endif

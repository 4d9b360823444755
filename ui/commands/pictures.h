/* The latest images and clips of a stored run, in a file or in a window. */
#ifndef WF_UI_COMMANDS_PICTURES_H
#define WF_UI_COMMANDS_PICTURES_H

#include "ui/commands/session.h"

/* The last step that has a picture in a list from wf_store_list_media, or -1. */
int64_t wf_pictures_step(const json_t *media);

/* Both fail, saying so, on a run that has no pictures. */
bool wf_pictures_export(wf_session *session, int64_t id, const char *path, wf_error *err);
/* Returns once the window is open, or with no display once they are in the terminal. */
bool wf_pictures_play(wf_session *session, int64_t id, wf_error *err);

#endif

/* The images and clips of stored runs, in a file, a window or the terminal. */
#ifndef WF_UI_COMMANDS_PICTURES_H
#define WF_UI_COMMANDS_PICTURES_H

#include "src/media/writer.h"
#include "ui/commands/picture_choice.h"
#include "ui/commands/present.h"

/* The last step that has a picture in a list from wf_store_list_media, or -1. */
int64_t wf_pictures_step(const json_t *media);

/* Presents those of one run, or of several side by side. It returns once a window is open. A run
 * that has no pictures is an error. */
bool wf_pictures_present(wf_session *session, const int64_t *ids, int count,
                         const wf_picture_choice *choice, wf_destination where, wf_error *err);
/* For a command that may have opened a window. Windows close with the process, so the shell waits
 * for it. The prompt goes on. */
void wf_pictures_wait(const wf_session *session, wf_destination where);

/* Writes stored pixels as they are, and says where: to `path`, or if several samples are chosen to
 * a file for each, whose name has the sample's number. */
bool wf_pictures_export_bare(wf_session *session, int64_t id, const wf_picture_choice *choice,
                             const char *path, wf_error *err);

/* Finishes a file of bare pixels, and prints any warning about it. */
bool wf_finish_bare(wf_video_writer *writer, const char *path, wf_error *err);

#endif

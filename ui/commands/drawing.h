/* Drawing and completing images with a stored run, for the commands and Lua alike. */
#ifndef WF_UI_COMMANDS_DRAWING_H
#define WF_UI_COMMANDS_DRAWING_H

#include "src/data/files.h"
#include "src/media/clip.h"
#include "src/models/image_sample.h"
#include "ui/commands/session.h"

/* What a user may ask for by name. */
extern const wf_settings wf_drawing_settings;

/* Start from {0} and wf_drawing_begin, set what is asked, and clear it whatever the outcome. */
typedef struct {
    wf_session *session;
    int64_t id;

    /* What is asked. All but the options are borrowed, and may be NULL. The top of an image is
     * given by at most one of the next three. */
    wf_config *options;
    const char *from;  /* a picture, a clip or a folder of pictures */
    wf_clip *pictures; /* the same in memory */
    const char *split; /* of the run's own data */
    const char *data;  /* where that is now, if it has moved */
    const char *to;    /* a file for the presentation, or a folder for the images themselves */
    const char *mesh;
    const char *layout;
    const char *remedy; /* never NULL: how to ask for a file, as in present.h */

    /* The model, once it is open. */
    wf_loaded_run run;
    wf_config *config;
    wf_graph *graph;
    wf_engine *engine;
    wf_frames size;   /* of one image, without pixels */
    wf_lines classes; /* their names; none if the model is unconditional */

    /* The latest drawing, as a grid with a row for each start. */
    wf_tensor *starts;       /* NULL if nothing was given */
    WF_LIST(int32_t) labels; /* of the rows */
    bool guessed;            /* the model chose them */
    int64_t given_rows;
    int64_t columns;
    wf_tensor *images; /* uint8 [image, height, width, channel] */
} wf_drawing;

bool wf_drawing_begin(wf_drawing *d, wf_session *session, int64_t id, wf_error *err);
void wf_drawing_clear(wf_drawing *d);

/* Reads the run, and puts its weights on the devices. */
bool wf_drawing_open(wf_drawing *d, wf_error *err);
/* Checks all that is asked, and draws with progress on the terminal. It may be called again. */
bool wf_drawing_draw(wf_drawing *d, wf_error *err);
/* Writes the files that were asked for. With `show` it presents the grid if there are none. */
bool wf_drawing_deliver(const wf_drawing *d, bool show, wf_error *err);

/* The parts of wf_drawing_draw. */
bool wf_drawing_read_starts(wf_drawing *d, wf_error *err);
/* Leaves the labels empty if the model is to guess them. */
bool wf_drawing_read_classes(wf_drawing *d, wf_error *err);
bool wf_drawing_check_targets(const wf_drawing *d, wf_error *err);
bool wf_drawing_check_format(const char *to, wf_error *err);
/* Whether the user has given that option. */
bool wf_drawing_has(const wf_drawing *d, const char *option);

/* Draws what each line of standard input names. It is in ui/repl, with the editor. */
bool wf_draw_interactively(wf_drawing *d, wf_error *err);

#endif

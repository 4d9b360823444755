/* Presenting predicted frames that no store holds. */
#ifndef WF_UI_COMMANDS_PREDICTED_CLIPS_H
#define WF_UI_COMMANDS_PREDICTED_CLIPS_H

#include "src/media/curves.h"
#include "src/media/quality.h"
#include "ui/commands/picture_choice.h"
#include "ui/commands/present.h"

/* The decodes of one clip. All of it is borrowed. */
typedef struct {
    const char *title;
    wf_frames inputs;
    const wf_spool *outputs; /* the frames of each decode */
    int64_t decodes;
    const wf_spool *truth; /* may be empty, or shorter than the outputs */
    double fps;
    /* Each is of one sample, and may have no values. */
    wf_scores scores[WF_SCORES];
    wf_scores repeated[WF_SCORES]; /* of the last input */
    wf_picture_choice shape;       /* only its size and rate count */
} wf_predictions;

/* Presents them as a stored summary is presented. A few decodes stand side by side. */
bool wf_present_predictions(const wf_predictions *predictions, wf_destination where,
                            const char *remedy, wf_error *err);

#endif

/* Presenting predicted frames that no store holds. */
#ifndef WF_UI_COMMANDS_PREDICTED_CLIPS_H
#define WF_UI_COMMANDS_PREDICTED_CLIPS_H

#include "src/media/summary.h"
#include "ui/commands/present.h"

/* All of it is borrowed. */
typedef struct {
    const char *title;
    const wf_continuation *samples; /* `targets` may be {0}, or shorter than the outputs */
    int64_t count;
    double fps;       /* 0 for WF_USUAL_FPS */
    bool are_decodes; /* of one clip, so that a few stand side by side */
} wf_predictions;

/* Presents them as a stored summary is presented, with their scores where there is a truth. */
bool wf_present_predictions(const wf_predictions *predictions, wf_destination where,
                            const char *remedy, wf_error *err);

#endif

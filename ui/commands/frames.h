/* Using a stored frame predictor, for the commands and Lua alike. */
#ifndef WF_UI_COMMANDS_FRAMES_H
#define WF_UI_COMMANDS_FRAMES_H

#include "src/data/spool.h"
#include "src/models/next_frame_forecast.h"
#include "ui/commands/model_commands.h"
#include "ui/commands/picture_choice.h"

/* Continuing a clip. Start from {0}, set what is asked, and clear it whatever the outcome. */
typedef struct {
    wf_forecast_options options;
    wf_clip *clip;           /* a reference of its own; or NULL, to read `from` */
    const char *from;        /* borrowed, as `to` is */
    const char *to;          /* optional: a file for the presentation */
    bool bare;               /* which gets only the predicted frames instead, as they come */
    bool keep;               /* fills `outputs` and `truth` */
    bool show;               /* plays the presentation */
    const char *remedy;      /* how to get a file instead, if there is no display */
    wf_picture_choice shape; /* a size and a rate, and nothing else */

    int64_t id;
    wf_loaded_run run;
    wf_forecast *forecast;
    wf_spool shown[WF_MAX_FORECAST_DECODES]; /* the frames of each decode, to be presented */
    wf_spool shown_truth;
    wf_tensor *outputs[WF_MAX_FORECAST_DECODES]; /* clips */
    wf_tensor *truth;                            /* NULL if the clip has none */
    json_t *report; /* its facts, and a list for each curve of scores */
} wf_frames_job;

bool wf_session_continue_clip(wf_session *session, int64_t id, wf_frames_job *job, wf_error *err);
void wf_frames_job_clear(wf_frames_job *job);

/* Its step that fills the report. */
bool wf_frames_job_score(wf_frames_job *job, wf_error *err);
/* Adds a table of the scores, and a line on what was predicted, without a final newline. */
void wf_frames_job_describe(const wf_frames_job *job, wf_text *out);

/* "next_frame_tiny, run 3, step 1,000" */
wf_phrase wf_frames_title(int64_t id, const wf_loaded_run *run);
/* "35.21" for PSNR, and "0.9876" for SSIM. */
wf_phrase wf_format_score(wf_score score, double value);

/* `weft decode`: continues the clips of a split of the run's own data. */
wf_model_command wf_frames_decode;

#endif

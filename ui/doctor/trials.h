/* The trials of `weft doctor`. Each uses a part of weft for real, and leaves nothing behind. */
#ifndef WF_UI_DOCTOR_TRIALS_H
#define WF_UI_DOCTOR_TRIALS_H

#include "ui/commands/session.h"

typedef enum {
    WF_PART_OK,
    WF_PART_MISSING, /* weft can do without it */
    WF_PART_BROKEN,  /* weft needs it, or it is there and does not work */
} wf_health;

/* Says in `found` what worked, or what did not. `cost` starts as what is lost without the whole
 * part, and a trial that finds less than that lacking puts it right. */
typedef wf_health wf_trial(wf_session *session, wf_text *found, const char **cost);

wf_trial wf_try_kernels;
wf_trial wf_try_blas;
wf_trial wf_try_codecs;
wf_trial wf_try_fonts;
wf_trial wf_try_display;
wf_trial wf_try_mpi;

/* Adds the error's message to what was found, and returns `health`. */
wf_health wf_trial_failed(wf_text *found, const wf_error *err, wf_health health);

#endif

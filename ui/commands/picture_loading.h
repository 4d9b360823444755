/* Reading the pictures that were chosen from the store. */
#ifndef WF_UI_COMMANDS_PICTURE_LOADING_H
#define WF_UI_COMMANDS_PICTURE_LOADING_H

#include "ui/commands/picture_choice.h"
#include "ui/dashboard/records.h"

/* Start from {0}, and free the items. */
typedef WF_LIST(int64_t) wf_step_list;

/* The steps of a run that the choice names, in order. Of all its steps, `most` are taken, evenly
 * spaced from the first to the last. Having none is an error. */
bool wf_choose_picture_steps(wf_session *session, int64_t id, const wf_picture_choice *choice,
                             int most, wf_step_list *steps, wf_error *err);

/* Adds the chosen pictures of one step, at least one. Of a summary they are the chosen samples of
 * one decode, with their truths and strips. */
bool wf_load_pictures(wf_store *store, int64_t id, int64_t step, const wf_picture_choice *choice,
                      wf_media_list *pictures, wf_error *err);

/* Gives a run's grids their held-out "bits_per_dim", and if `charted` gives the first of them the
 * curves of ui/plot/scoreboard.h. */
void wf_add_bits(wf_store *store, int64_t id, bool charted, wf_media *pictures, int64_t count);

/* "output", "truth", "strip", "grid" or "". */
const char *wf_picture_role(const wf_media *picture);

#endif

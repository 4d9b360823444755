/* Reading the pictures that were chosen from the store. */
#ifndef WF_UI_COMMANDS_PICTURE_LOADING_H
#define WF_UI_COMMANDS_PICTURE_LOADING_H

#include "ui/commands/picture_choice.h"
#include "ui/dashboard/records.h"

/* What a run has stored, and the steps that were chosen from it. Start from {store, id}. */
typedef struct {
    wf_store *store;
    int64_t id;
    json_t *media; /* as wf_store_list_media gives it */
    WF_LIST(int64_t) steps;
} wf_portfolio;

/* Sets the steps that the choice names, in order. Of all steps, `most` are taken, evenly spaced
 * from the first to the last. Having none is an error. Clear the portfolio whatever the outcome. */
bool wf_portfolio_open(wf_portfolio *portfolio, const wf_session *session,
                       const wf_picture_choice *choice, int most, wf_error *err);
void wf_portfolio_clear(wf_portfolio *portfolio);

/* Adds the chosen pictures of one of those steps, at least one. Of a summary they are the chosen
 * samples of one decode, with their truths and, if the choice is bare, their strips. */
bool wf_portfolio_load(const wf_portfolio *portfolio, int64_t step, const wf_picture_choice *choice,
                       wf_media_list *pictures, wf_error *err);

/* Gives a run's grids their held-out "bits_per_dim", and if `charted` gives the first of them the
 * curves of ui/plot/scoreboard.h. */
void wf_add_bits(wf_store *store, int64_t id, bool charted, wf_media *pictures, int64_t count);

/* "output", "truth", "strip", "grid" or "". */
const char *wf_picture_role(const wf_media *picture);

#endif

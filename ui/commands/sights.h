/* What a stored run does with a text, as numbers and as a plot. */
#ifndef WF_UI_COMMANDS_SIGHTS_H
#define WF_UI_COMMANDS_SIGHTS_H

#include "src/models/inspection.h"
#include "ui/commands/session.h"
#include "ui/plot/plot.h"

/* Start from {0}, with the options. */
typedef struct {
    wf_inspect_options options;
    wf_inspection inspection;
    wf_phrase title;
} wf_sight;

/* With the weights of the latest checkpoint, or those of now for a run in the background. Clear
 * the inspection whatever the outcome. */
bool wf_session_inspect(wf_session *session, int64_t id, wf_sight *sight, wf_error *err);
/* A panel for each layer. */
void wf_plot_add_sight(wf_plot *plot, const wf_sight *sight);

#endif

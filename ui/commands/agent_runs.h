/* Runs of agents, for the commands. */
#ifndef WF_UI_COMMANDS_AGENT_RUNS_H
#define WF_UI_COMMANDS_AGENT_RUNS_H

#include "src/data/dataset.h"
#include "src/run/config.h"
#include "ui/commands/session.h"

/* A new data set for an agent to learn in. `source` is a game, or else a run that has a world
 * model, whose dream it then is. */
wf_dataset *wf_session_open_venue(wf_session *session, const wf_config *config, const char *source,
                                  wf_error *err);

#endif

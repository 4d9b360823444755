/* Runs of agents and of world models, for the commands. */
#ifndef WF_UI_COMMANDS_AGENT_RUNS_H
#define WF_UI_COMMANDS_AGENT_RUNS_H

#include "src/agents/world.h"
#include "ui/commands/session.h"

/* A new reference to the world model that a run has trained, or has learnt in. `mesh` and `layout`
 * may be NULL. */
wf_world *wf_session_world(wf_session *session, int64_t id, const char *mesh, const char *layout,
                           wf_error *err);
/* A new data set for an agent to learn in. `source` is a game, or else a run that has a world
 * model, whose dream it then is. */
wf_dataset *wf_session_open_venue(wf_session *session, const wf_config *config, const char *source,
                                  wf_error *err);

#endif

#include "ui/commands/agent_runs.h"

#include "src/agents/agent.h"
#include "src/agents/venue.h"
#include "src/models/train.h"
#include "ui/commands/kinds.h"

wf_world *wf_session_world(wf_session *session, int64_t id, const char *mesh, const char *layout,
                           wf_error *err)
{
    wf_loaded_run run = {0};
    if (!wf_session_load_model(session, id, &run, err))
        return NULL;
    const bool is_agent = wf_same(run.recipe.kind, wf_agent_kind.name);
    wf_world *world = (is_agent ? wf_agent_world : wf_world_load)(&run.recipe, &run.checkpoint,
                                                                  mesh, layout, err);
    wf_loaded_run_clear(&run);
    return world;
}

static wf_dataset *open_dream(wf_session *session, int64_t id, wf_error *err)
{
    wf_world *world = wf_session_world(session, id, NULL, NULL, err);
    wf_dataset *data = world ? wf_games_data_of_world(world, err) : NULL;
    wf_world_unref(world);
    return data;
}

wf_dataset *wf_session_open_venue(wf_session *session, const wf_config *config, const char *source,
                                  wf_error *err)
{
    wf_dataset *data = wf_train_data(config, source, err);
    int64_t id = 0;
    if (data)
        return data;
    if (wf_store_find_run(session->store, source, &id, &(wf_error){0}))
        return open_dream(session, id, err);
    wf_error_prefix(err, "an agent learns in a game, or in the run of a world model");
    return NULL;
}

const wf_kind_traits wf_agent_traits = {
    .kind = &wf_agent_kind,
    .arrange = wf_train_arrange,
    .weights = wf_agent_weights,
};

#include "ui/commands/kinds.h"

#include <pthread.h>

#include "src/agents/agent_family.h"
#include "src/agents/world_model.h"

static const wf_kind_traits *const built_in[] = {
    &wf_training_traits, &wf_inference_traits,  &wf_agent_traits,
    &wf_log_traits,      &wf_evaluation_traits,
};

static void add_built_in(void)
{
    for (int i = 0; i < WF_COUNT(built_in); i++)
        wf_registry_add_all(wf_run_kinds(), built_in[i]->kind, 1, sizeof(wf_run_kind));
    wf_world_register();
    wf_agent_add_presets(wf_presets());
}

void wf_kinds_register(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, add_built_in);
}

const wf_kind_traits *wf_traits_of(const char *kind)
{
    static const wf_kind_traits none = {0};
    for (int i = 0; i < WF_COUNT(built_in); i++)
        if (wf_same(built_in[i]->kind->name, kind))
            return built_in[i];
    return &none;
}

const wf_kind_traits *wf_session_traits(wf_session *session, int64_t id, wf_error *err)
{
    wf_run_list runs = {0};
    if (!wf_store_list_runs(session->store, id, &runs, err))
        return NULL;
    const wf_kind_traits *traits = wf_traits_of(runs.items->kind);
    wf_run_list_clear(&runs);
    return traits;
}

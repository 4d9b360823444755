/* What can be told of a model without running it. */
#include <stdlib.h>

#include "src/models/arrange.h"
#include "src/models/phase.h"
#include "src/models/train.h"
#include "src/run/precision.h"
#include "src/run/teamwork.h"

static bool prepare(wf_phase *phase, wf_engine *engine, const wf_config *config, wf_error *err)
{
    phase->graph = wf_model_build(config, phase->training, err);
    return phase->graph && wf_phase_prepare(phase, engine, config, err);
}

static void add_precision(json_t *plan, const wf_config *config, const wf_watcher *watcher)
{
    const char *asked = wf_config_string(config, "precision");
    const char *used = wf_precision_used(asked, wf_kernel_set_active()->name);
    json_object_set_new(plan, "precision", json_string(used));
    wf_warn_of_precision(watcher, asked);
}

json_t *wf_train_plan(const wf_config *config, const wf_train_options *options,
                      const wf_watcher *watcher, wf_error *err)
{
    wf_sharding sharding;
    const wf_arranger arranger = wf_model_arranger(config);
    if (!wf_arrange(&options->where, &arranger, watcher, &sharding, err))
        return NULL;
    wf_engine *engine = wf_engine_new(&sharding, 1, err);
    wf_phase training = {.training = true};
    wf_phase evaluation = {0};
    const bool ready = engine && prepare(&training, engine, config, err) &&
                       prepare(&evaluation, engine, config, err);
    json_t *plan = ready ? wf_phases_plan(&training, &evaluation, engine, config, err) : NULL;
    if (plan) {
        json_object_set_new(plan, "teamwork",
                            json_string(wf_teamwork_text(&sharding.teamwork).text));
        add_precision(plan, config, watcher);
        wf_warn_of_idle_settings(watcher, config);
    }
    wf_phase_clear(&evaluation);
    wf_phase_clear(&training);
    wf_engine_free(engine);
    return plan;
}

int64_t wf_train_parameter_count(const wf_config *config, wf_error *err)
{
    wf_graph *g = wf_model_build(config, true, err);
    wf_value_list weights = {0};
    const bool listed = g && wf_model_variables(g, true, &weights, err);
    int64_t count = 0;
    for (int64_t i = 0; i < weights.count; i++)
        count += wf_shape_count(&weights.items[i]->shape);
    free(weights.items);
    wf_graph_free(g);
    return listed ? count : -1;
}

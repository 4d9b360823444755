/* What can be told of a model without running it. */
#include <stdlib.h>

#include "src/engine/plan.h"
#include "src/models/arrange.h"
#include "src/models/programs.h"
#include "src/models/train.h"

json_t *wf_train_plan(const wf_config *config, const wf_train_options *options,
                      const wf_watcher *watcher, wf_error *err)
{
    wf_graph *g = wf_model_build(config, true, err);
    wf_model_program step = {0};
    wf_sharding sharding;
    const bool ready = g && wf_step_program(&step, g, config, err) &&
                       wf_arrange_batch(&sharding, options->mesh, options->layout,
                                        wf_config_integer(config, "batch_size"), watcher, err);
    json_t *plan = ready ? wf_plan(wf_batch_request(&step), &sharding, err) : NULL;
    if (plan)
        wf_warn_of_idle_settings(watcher, config);
    wf_model_program_clear(&step);
    wf_graph_free(g);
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

/* What can be told of a model without running it. */
#include <stdlib.h>

#include "src/engine/plan.h"
#include "src/models/arrange.h"
#include "src/models/blocks.h"
#include "src/models/footprint.h"
#include "src/models/phase.h"
#include "src/models/train.h"
#include "src/run/precision.h"
#include "src/run/teamwork.h"

static void add_precision(json_t *plan, const wf_config *config, const wf_watcher *watcher)
{
    const char *asked = wf_config_string(config, "precision");
    const char *used = wf_precision_used(asked, wf_kernel_set_active()->name);
    json_object_set_new(plan, "precision", json_string(used));
    wf_warn_of_precision(watcher, asked);
}

static int64_t bytes_at(const json_t *memory, const char *key)
{
    return json_integer_value(json_object_get(memory, key));
}

/* What would keep training from starting is only a warning here. */
static void check_memory(json_t *plan, const wf_graph *g, const wf_config *config)
{
    const json_t *memory = json_object_get(plan, "memory");
    const wf_memory_need need = {bytes_at(memory, "weights"), bytes_at(memory, "state"),
                                 bytes_at(memory, "working")};
    wf_error excess;
    if (!wf_check_footprint(&need, bytes_at(memory, "available"), g, config, &excess))
        json_array_append_new(json_object_get(plan, "warnings"), json_string(excess.message));
}

static void add_blocks(json_t *plan, const wf_graph *g, const wf_config *config)
{
    wf_error none;
    json_t *report = wf_model_blocks(g, config, &none);
    if (!report)
        return;
    json_t *notice = json_object_get(report, "notice");
    if (notice)
        json_array_append(json_object_get(plan, "warnings"), notice);
    json_object_set_new(plan, "kfac", report);
}

static json_t *plan_on(const wf_config *config, const wf_sharding *sharding, wf_machine machine,
                       wf_error *err)
{
    machine.ranks = sharding->teamwork.local ? 1 : machine.ranks;
    wf_model_work model;
    json_t *plan = wf_model_work_open(&model, config, err)
                       ? wf_plan_work(&model.work, sharding, &machine, err)
                       : NULL;
    if (plan) {
        check_memory(plan, model.training.graph, config);
        add_blocks(plan, model.training.graph, config);
    }
    wf_model_work_close(&model);
    return plan;
}

static json_t *plan_settled(const wf_config *config, const wf_train_options *options,
                            const wf_watcher *watcher, wf_error *err)
{
    wf_machine machine;
    if (!wf_arrangement_machine(&options->where, &machine, err) ||
        !wf_machine_change(&machine, &options->elsewhere, err))
        return NULL;
    wf_ranking ranking = {0};
    wf_arrangement where = options->where;
    where.ranks = machine.ranks;
    where.cores = machine.cores;
    where.machine = &machine;
    where.ranking = &ranking;
    wf_sharding sharding;
    const wf_arranger arranger = wf_model_arranger(config);
    json_t *plan = wf_arrange(&where, &arranger, watcher, &sharding, err)
                       ? plan_on(config, &sharding, machine, err)
                       : NULL;
    if (!plan)
        return NULL;
    if (ranking.count > 0)
        json_object_set_new(plan, "search", wf_ranking_describe(&ranking));
    json_object_set_new(plan, "teamwork", json_string(wf_teamwork_text(&sharding.teamwork).text));
    add_precision(plan, config, watcher);
    wf_warn_of_idle_settings(watcher, config);
    return plan;
}

json_t *wf_train_plan(const wf_config *config, const wf_train_options *options,
                      const wf_watcher *watcher, wf_error *err)
{
    wf_config *settled = wf_model_settle(config, NULL, watcher, err);
    json_t *plan = settled ? plan_settled(settled, options, watcher, err) : NULL;
    wf_config_free(settled);
    return plan;
}

int64_t wf_train_parameter_count(const wf_config *config, wf_error *err)
{
    wf_config *settled = wf_model_settle(config, NULL, NULL, err);
    wf_graph *g = settled ? wf_model_build(settled, true, err) : NULL;
    wf_config_free(settled);
    wf_value_list weights = {0};
    const bool listed = g && wf_model_variables(g, true, &weights, err);
    int64_t count = 0;
    for (int64_t i = 0; i < weights.count; i++)
        count += wf_shape_count(&weights.items[i]->shape);
    free(weights.items);
    wf_graph_free(g);
    return listed ? count : -1;
}

#include "src/models/programs.h"

#include <stdlib.h>

#include "src/data/dataset.h"
#include "src/graph/autodiff.h"
#include "src/graph/build.h"

#define METRIC_PREFIX "metric/"
#define GAUGE_PREFIX "gauge/"

bool wf_model_variables(const wf_graph *g, bool only_trainable, wf_value_list *list, wf_error *err)
{
    for (int id = 0; id < wf_graph_node_count(g); id++) {
        wf_value *x = wf_graph_node(g, id)->outputs;
        const bool wanted = only_trainable ? wf_value_is_trainable(x) : wf_value_is_variable(x);
        if (wanted && !wf_list_add(list, x, err))
            return false;
    }
    return true;
}

static bool add_output(wf_model_program *program, const char *name, wf_value *value, wf_error *err)
{
    name = wf_intern(name, err);
    return name && wf_list_add(&program->names, name, err) &&
           wf_list_add(&program->outputs, value, err);
}

/* Checks a loss or a metric. */
static bool check_measure(const char *name, const wf_value *value, wf_error *err)
{
    if (!value)
        return wf_fail(err, "the model does not export '%s'", name);
    if (wf_shape_without(&value->shape, WF_NAMES(WF_BATCH)).rank > 0)
        return wf_fail(err, "the model's '%s' is %s, but must be one number, or one an example",
                       name, wf_shape_text(&value->shape).text);
    return true;
}

static bool add_metrics(wf_model_program *program, wf_graph *g, bool training, wf_error *err)
{
    int count;
    const wf_export *exports = wf_graph_exports(g, &count);
    for (const wf_export *e = exports; e < exports + count; e++) {
        if (strncmp(e->name, METRIC_PREFIX, strlen(METRIC_PREFIX)) != 0)
            continue;
        const wf_phrase name =
            wf_format("%s%s", training ? "" : "eval/", e->name + strlen(METRIC_PREFIX));
        if (!check_measure(e->name, e->value, err) ||
            !add_output(program, name.text, training ? wf_mean(g, e->value, NULL) : e->value, err))
            return false;
    }
    return true;
}

static bool add_gauges(wf_model_program *program, const wf_graph *g, wf_error *err)
{
    int count;
    const wf_export *exports = wf_graph_exports(g, &count);
    for (const wf_export *e = exports; e < exports + count; e++) {
        if (strncmp(e->name, GAUGE_PREFIX, strlen(GAUGE_PREFIX)) != 0)
            continue;
        if (e->value->shape.rank != 1)
            return wf_fail(err, "the model's '%s' is %s, but must have one dimension", e->name,
                           wf_shape_text(&e->value->shape).text);
        if (!add_output(program, e->name + strlen(GAUGE_PREFIX), e->value, err))
            return false;
        program->gauge_count++;
    }
    return true;
}

static bool finish(wf_model_program *program, const wf_graph *g, wf_value *guard, wf_error *err)
{
    program->request = (wf_request){
        .graph = g,
        .outputs = program->outputs.items,
        .output_count = (int)program->outputs.count,
        .form = WF_OUTPUTS_WHOLE,
        .writes = program->update.writes.items,
        .write_count = (int)program->update.writes.count,
        .guard = guard,
    };
    return wf_graph_check(g, err);
}

static bool add_update(wf_update *update, wf_graph *g, const wf_config *config, wf_value *loss,
                       wf_error *err)
{
    wf_value_list weights = {0};
    wf_value **gradients = wf_model_variables(g, true, &weights, err)
                               ? wf_alloc_array(weights.count, sizeof *gradients, err)
                               : NULL;
    const bool ok = gradients != NULL;
    if (ok) {
        wf_gradients(g, &loss, NULL, 1, weights.items, (int)weights.count, gradients);
        wf_optimizer_update(g, config, weights.items, gradients, (int)weights.count, update);
    }
    free(gradients);
    free(weights.items);
    return ok;
}

bool wf_step_program(wf_model_program *program, wf_graph *g, const wf_config *config, wf_error *err)
{
    wf_value *loss = wf_graph_exported(g, "loss");
    if (!check_measure("loss", loss, err))
        return false;
    loss = loss->shape.rank > 0 ? wf_mean(g, loss, NULL) : loss;
    return add_update(&program->update, g, config, loss, err) &&
           add_output(program, "loss", loss, err) &&
           add_output(program, "grad_norm", program->update.grad_norm, err) &&
           add_metrics(program, g, true, err) && add_gauges(program, g, err) &&
           finish(program, g, wf_add(g, loss, program->update.grad_norm), err);
}

bool wf_eval_program(wf_model_program *program, wf_graph *g, wf_error *err)
{
    wf_value *loss = wf_graph_exported(g, "task_loss");
    return check_measure("task_loss", loss, err) && add_output(program, "eval/loss", loss, err) &&
           add_metrics(program, g, false, err) && finish(program, g, NULL, err);
}

void wf_model_program_clear(wf_model_program *program)
{
    free(program->outputs.items);
    free(program->names.items);
    free(program->update.writes.items);
    *program = (wf_model_program){0};
}

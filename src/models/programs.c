#include "src/models/programs.h"

#include <float.h>
#include <stdlib.h>

#include "src/graph/autodiff.h"
#include "src/graph/build.h"
#include "src/models/family.h"
#include "src/run/checkpoint.h"

/* A program in the making. */
typedef struct {
    wf_model_program *program;
    wf_graph *g;
    const wf_config *config;
    wf_error *err;
    wf_value *weights; /* of the batch's examples, or their sum */
    wf_value *weight;  /* their sum */
    wf_value *keeps;   /* NULL unless batches are accumulated */
    wf_value *total;   /* the weight of all the batches of a step */
    wf_value_list trainable;
    wf_value **gradients; /* of those, over the step */
} builder;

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

static bool add_output(const builder *b, wf_output_use use, const char *name, wf_value *value)
{
    const wf_output_label label = {use, wf_intern(name, b->err)};
    return label.name && wf_list_add(&b->program->labels, label, b->err) &&
           wf_list_add(&b->program->outputs, value, b->err);
}

/* Checks a loss, a weight or a metric. */
static bool check_measure(const char *name, const wf_value *value, wf_error *err)
{
    if (!value)
        return wf_fail(err, "the model does not export '%s'", name);
    if (wf_shape_without(&value->shape, WF_NAMES(WF_BATCH)).rank > 0)
        return wf_fail(err, "the model's '%s' is %s, but must be one number, or one an example",
                       name, wf_shape_text(&value->shape).text);
    return true;
}

static wf_value *as_real(const builder *b, wf_value *x)
{
    return wf_cast(b->g, x, wf_graph_real(b->g));
}

static bool find_weights(builder *b)
{
    b->weights = wf_graph_exported(b->g, "weight");
    if (b->weights) {
        if (!check_measure("weight", b->weights, b->err))
            return false;
        b->weights = as_real(b, b->weights);
    } else {
        wf_form form;
        int64_t rows;
        if (!wf_form_of_graph(b->g, &form, &rows, b->err))
            return false;
        const int64_t units = wf_config_preset(b->config)->family->units_per_example(b->config);
        b->weights = wf_fill(b->g, wf_graph_real(b->g), WF_SHAPE({WF_BATCH, rows}), (double)units);
    }
    return wf_graph_check(b->g, b->err);
}

/* 0 where there is no weight, as in a batch of nothing but padding. */
static wf_value *per_weight(const builder *b, wf_value *sum, wf_value *weight)
{
    return wf_div(b->g, sum, wf_maximum(b->g, weight, wf_scalar(b->g, FLT_MIN)));
}

static wf_value *mean_over_batch(const builder *b, wf_value *x)
{
    if (x->shape.rank == 0)
        return x;
    if (!wf_graph_exported(b->g, "weight") || b->weights->shape.rank == 0)
        return wf_mean(b->g, x, NULL);
    return per_weight(b, wf_dot(b->g, as_real(b, x), b->weights, NULL), b->weight);
}

/* What a batch's `x` adds up to over a step. The sum is kept in a variable named after `name`. */
static wf_value *sum_over_step(const builder *b, const char *name, wf_value *x)
{
    if (!b->keeps || !x)
        return x;
    wf_graph *g = b->g;
    wf_value *zeros = wf_fill(g, wf_graph_real(g), &x->shape, 0);
    wf_value *sum = wf_variable(g, wf_format(WF_SCRATCH_PREFIX "%s", name).text,
                                wf_marked(g, zeros, wf_mark_of(x)), false);
    /* Not a product with 0, through which a NaN of an earlier step would last. */
    wf_value *kept = wf_where(g, b->keeps, sum, wf_scalar(g, 0));
    const wf_write write = {sum, wf_add(g, kept, as_real(b, x))};
    if (!wf_list_add(&b->program->sums, write, b->err))
        return wf_graph_fail(g, "%s", b->err->message);
    return sum;
}

static wf_value *mean_over_step(const builder *b, const char *name, wf_value *x)
{
    if (!b->keeps || !x)
        return x;
    wf_value *term = wf_mul(b->g, as_real(b, x), b->weight);
    wf_value *sum = sum_over_step(b, name, wf_marked(b->g, term, wf_mark_of(x)));
    return wf_cast(b->g, per_weight(b, sum, b->total), x->dtype);
}

/* Each is given an export, and what follows the prefix of its name. */
typedef bool export_reader(const builder *b, const wf_export *e, const char *rest);

static bool read_exports(const builder *b, const char *prefix, export_reader *read)
{
    int count;
    const wf_export *exports = wf_graph_exports(b->g, &count);
    for (const wf_export *e = exports; e < exports + count; e++)
        if (wf_starts_with(e->name, prefix) && !read(b, e, e->name + strlen(prefix)))
            return false;
    return true;
}

static bool read_metric(const builder *b, const wf_export *e, const char *name)
{
    return check_measure(e->name, e->value, b->err) &&
           add_output(b, WF_AS_METRIC, name,
                      mean_over_step(b, e->name, mean_over_batch(b, e->value)));
}

static bool read_eval_metric(const builder *b, const wf_export *e, const char *name)
{
    return check_measure(e->name, e->value, b->err) &&
           add_output(b, WF_AS_METRIC, wf_format("eval/%s", name).text, e->value);
}

static bool read_gauge(const builder *b, const wf_export *e, const char *name)
{
    if (e->value->shape.rank != 1)
        return wf_fail(b->err, "the model's '%s' is %s, but must have one dimension", e->name,
                       wf_shape_text(&e->value->shape).text);
    return add_output(b, WF_AS_GAUGE, name, sum_over_step(b, e->name, e->value));
}

/* A step gives cause for a warning if each of its batches does. */
static bool read_warning(const builder *b, const wf_export *e, const char *text)
{
    if (e->value->shape.rank != 0)
        return wf_fail(b->err, "the model's '%s' is %s, but must be one number", e->name,
                       wf_shape_text(&e->value->shape).text);
    wf_value *zero = wf_scalar(b->g, 0);
    const wf_phrase name = wf_format("warning/%d", (int)b->program->outputs.count);
    wf_value *healthy = sum_over_step(b, name.text, wf_ge(b->g, zero, e->value));
    return add_output(b, WF_AS_WARNING, text, wf_eq(b->g, healthy, zero));
}

static bool read_learner(const builder *b, const wf_export *e, const char *text)
{
    int64_t i = 0;
    while (i < b->trainable.count && b->trainable.items[i] != e->value)
        i++;
    if (i == b->trainable.count)
        return wf_fail(b->err, "the model's '%s' is not a weight", e->name);
    wf_value *square = wf_dot(b->g, b->gradients[i], b->gradients[i], NULL);
    return add_output(b, WF_AS_WARNING, text, wf_eq(b->g, square, wf_scalar(b->g, 0)));
}

static bool read_update(const builder *b, const wf_export *e, const char *name)
{
    for (int id = 0; id < wf_graph_node_count(b->g); id++) {
        wf_value *x = wf_graph_node(b->g, id)->outputs;
        if (wf_value_is_variable(x) && !wf_value_is_trainable(x) &&
            wf_same(wf_value_name(x), name)) {
            const wf_write write = {x, mean_over_step(b, e->name, e->value)};
            return wf_list_add(&b->program->update.writes, write, b->err);
        }
    }
    return wf_fail(b->err, "the model exports '%s', but reads no such state", e->name);
}

static bool finish(const builder *b, wf_value *guard)
{
    wf_model_program *program = b->program;
    program->request = (wf_request){
        .graph = b->g,
        .outputs = program->outputs.items,
        .output_count = (int)program->outputs.count,
        .form = WF_OUTPUTS_WHOLE,
        .writes = program->update.writes.items,
        .write_count = (int)program->update.writes.count,
        .guard = guard,
    };
    if (b->keeps)
        program->gather = (wf_request){
            .graph = b->g,
            .writes = program->sums.items,
            .write_count = (int)program->sums.count,
        };
    return wf_graph_check(b->g, b->err);
}

static bool add_optimizer(builder *b, wf_value *loss)
{
    if (!wf_model_variables(b->g, true, &b->trainable, b->err))
        return false;
    const int count = (int)b->trainable.count;
    wf_value *const *weights = b->trainable.items;
    b->gradients = wf_alloc_array(count, sizeof *b->gradients, b->err);
    if (!b->gradients)
        return false;
    wf_gradients(b->g, &loss, NULL, 1, weights, count, b->gradients);
    for (int i = 0; i < count; i++)
        b->gradients[i] = wf_shared(b->g, b->gradients[i], wf_value_name(weights[i]));
    for (int i = 0; i < count; i++)
        b->gradients[i] = mean_over_step(
            b, wf_format("gradient/%s", wf_value_name(weights[i])).text, b->gradients[i]);
    wf_optimizer_update(b->g, b->config, weights, b->gradients, count, &b->program->update);
    return wf_graph_check(b->g, b->err);
}

int64_t wf_batches_in_step(const wf_config *config)
{
    return wf_max_i64(wf_config_integer(config, "accumulate_steps"), 1);
}

static bool build_step(builder *b)
{
    wf_graph *g = b->g;
    wf_value *loss = wf_graph_exported(g, "loss");
    if (!check_measure("loss", loss, b->err) || !find_weights(b))
        return false;
    if (wf_batches_in_step(b->config) > 1)
        b->keeps = as_real(b, wf_input(g, WF_GATHER_KEEPS, WF_FLOAT64, WF_SCALAR));
    b->weight = b->weights->shape.rank > 0 ? wf_sum(g, b->weights, NULL) : b->weights;
    b->total = sum_over_step(b, "weight", b->weight);
    loss = mean_over_batch(b, loss);
    if (!add_optimizer(b, loss))
        return false;
    loss = mean_over_step(b, "loss", loss);
    wf_value *norm = b->program->update.grad_norm;
    return add_output(b, WF_AS_METRIC, "loss", loss) &&
           add_output(b, WF_AS_WEIGHT, "weight", b->total) &&
           add_output(b, WF_AS_METRIC, "grad_norm", norm) &&
           read_exports(b, "metric/", read_metric) && read_exports(b, "gauge/", read_gauge) &&
           read_exports(b, "warning/", read_warning) && read_exports(b, "learns/", read_learner) &&
           read_exports(b, "update/", read_update) && finish(b, wf_add(g, loss, norm));
}

bool wf_step_program(wf_model_program *program, wf_graph *g, const wf_config *config, wf_error *err)
{
    builder b = {program, g, config, err};
    const bool ok = build_step(&b);
    free(b.gradients);
    free(b.trainable.items);
    return ok;
}

bool wf_eval_program(wf_model_program *program, wf_graph *g, const wf_config *config, wf_error *err)
{
    builder b = {program, g, config, err};
    wf_value *loss = wf_graph_exported(g, "task_loss");
    if (!check_measure("task_loss", loss, err) || !find_weights(&b))
        return false;
    if (b.weights->shape.rank == 0)
        return wf_fail(err, "in evaluation, the model's 'weight' must be one number an example");
    return add_output(&b, WF_AS_METRIC, "eval/loss", loss) &&
           add_output(&b, WF_AS_WEIGHT, "weight", b.weights) &&
           read_exports(&b, "metric/", read_eval_metric) && finish(&b, NULL);
}

const wf_request *wf_batch_request(const wf_model_program *program)
{
    return program->gather.graph ? &program->gather : &program->request;
}

void wf_model_program_clear(wf_model_program *program)
{
    free(program->outputs.items);
    free(program->labels.items);
    free(program->update.writes.items);
    free(program->sums.items);
    *program = (wf_model_program){0};
}

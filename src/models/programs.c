#include "src/models/programs.h"

#include <assert.h>
#include <stdlib.h>

#include "src/graph/autodiff.h"
#include "src/graph/build.h"
#include "src/models/family.h"

/* A program in the making. */
typedef struct {
    wf_model_program *program;
    wf_graph *g;
    const wf_config *config;
    wf_error *err;
    wf_value *weights; /* of the batch's examples, or their sum */
    wf_batches batches;
    wf_writes *sums;  /* that the first pass of every occasion makes */
    wf_writes *state; /* the next values of the model's own */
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

static wf_value *mean_over_batch(const builder *b, wf_value *x)
{
    if (x->shape.rank == 0)
        return x;
    if (!wf_graph_exported(b->g, "weight") || b->weights->shape.rank == 0)
        return wf_mean(b->g, x, NULL);
    return wf_per_weight(b->g, wf_dot(b->g, as_real(b, x), b->weights, NULL), b->batches.weight);
}

static wf_value *sum_over_step(const builder *b, const char *name, wf_value *x)
{
    return wf_batches_sum(b->g, &b->batches, b->sums, name, x);
}

static wf_value *mean_over_step(const builder *b, const char *name, wf_value *x)
{
    return wf_batches_mean(b->g, &b->batches, b->sums, name, x);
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

static bool read_scores(const builder *b, const wf_export *e, const char *rest)
{
    (void)rest;
    wf_score_kind kind;
    const char *name = wf_scores_exported(e, &kind, b->err);
    if (!name || !add_output(b, WF_AS_SCORES, wf_format("eval/%s", name).text, e->value))
        return false;
    b->program->labels.items[b->program->labels.count - 1].scores = kind;
    return true;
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
            return wf_list_add(b->state, write, b->err);
        }
    }
    return wf_fail(b->err, "the model exports '%s', but reads no such state", e->name);
}

static bool same_stage(const wf_request *a, const wf_request *b)
{
    return a->output_count == 0 && b->output_count == 0 && a->write_count == b->write_count &&
           memcmp(a->writes, b->writes, (size_t)a->write_count * sizeof *a->writes) == 0;
}

static void add_stage(wf_model_program *program, wf_course *course, wf_step_stage stage)
{
    int i = 0;
    while (i < program->stage_count && !same_stage(&program->stages[i].request, &stage.request))
        i++;
    assert(i < WF_MOST_PARTS);
    if (i == program->stage_count)
        program->stages[program->stage_count++] = stage;
    course->stages[course->count++] = i;
}

static wf_request writing(const builder *b, const wf_writes *writes)
{
    return (wf_request){b->g, .writes = writes->items, .write_count = (int)writes->count};
}

static void add_writes(const builder *b, wf_writes *to, const wf_writes *more)
{
    for (int64_t i = 0; i < more->count; i++)
        wf_writes_add(b->g, to, more->items[i].variable, more->items[i].value);
}

/* Lists the outputs, and adds what the optimizer checks to the guard. */
static bool list_outputs(const builder *b, const wf_update *update, wf_course *course,
                         wf_value **guard)
{
    bool ok = true;
    for (int64_t i = 0; ok && i < b->program->outputs.count; i++)
        ok = wf_list_add(&course->outputs, b->program->outputs.items[i], b->err);
    for (int64_t i = 0; ok && i < update->remarks.count; i++) {
        const wf_remark *remark = &update->remarks.items[i];
        if (remark->advice) /* Large numbers must not add up to an infinity. */
            *guard = wf_add(b->g, *guard, wf_sub(b->g, remark->value, remark->value));
        ok = wf_list_add(&course->outputs, remark->value, b->err);
    }
    return ok;
}

static bool plan_course(const builder *b, int occasion, wf_value *guard)
{
    wf_model_program *program = b->program;
    wf_update *update = &program->updates[occasion];
    wf_course *course = &program->courses[occasion];
    if (!list_outputs(b, update, course, &guard))
        return false;
    add_writes(b, &update->sums[0], b->sums);
    add_writes(b, &update->writes, b->state);
    for (int pass = 0; b->batches.keeps && pass <= update->pass; pass++) {
        if (pass > 0)
            add_stage(program, course, (wf_step_stage){writing(b, &update->held[pass])});
        add_stage(program, course, (wf_step_stage){writing(b, &update->sums[pass]), true});
    }
    wf_step_stage last = {writing(b, &update->writes), !b->batches.keeps};
    last.request.outputs = course->outputs.items;
    last.request.output_count = (int)course->outputs.count;
    last.request.form = WF_OUTPUTS_WHOLE;
    last.request.guard = guard;
    add_stage(program, course, last);
    return true;
}

static bool finish(const builder *b, wf_value *guard)
{
    for (int occasion = 0; occasion < WF_OCCASIONS; occasion++)
        if (wf_rhythm_has(&b->program->rhythm, occasion) && !plan_course(b, occasion, guard))
            return false;
    return wf_graph_check(b->g, b->err);
}

static bool add_optimizer(builder *b, wf_objective *objective)
{
    if (!wf_model_variables(b->g, true, &b->trainable, b->err))
        return false;
    const int count = (int)b->trainable.count;
    wf_value *const *weights = b->trainable.items;
    b->gradients = wf_alloc_array(count, sizeof *b->gradients, b->err);
    if (!b->gradients)
        return false;
    wf_gradients(b->g, &objective->loss, NULL, 1, weights, count, b->gradients);
    for (int i = 0; i < count; i++)
        b->gradients[i] = wf_shared(b->g, b->gradients[i], wf_value_name(weights[i]));
    for (int i = 0; i < count; i++)
        b->gradients[i] = mean_over_step(
            b, wf_format("gradient/%s", wf_value_name(weights[i])).text, b->gradients[i]);
    objective->weights = weights;
    objective->gradients = b->gradients;
    objective->count = count;
    b->program->rhythm = wf_optimizer_rhythm(b->config);
    wf_optimizer_update(b->g, objective, b->program->updates);
    return wf_graph_check(b->g, b->err);
}

int64_t wf_batches_in_step(const wf_config *config)
{
    return wf_max_i64(wf_config_integer(config, "accumulate_steps"), 1);
}

/* A model may learn by its state alone, as an averaged codebook does. */
static bool check_learns(const builder *b)
{
    return b->trainable.count > 0 || b->state->count > 0 ||
           wf_fail(b->err, "the model has no weights to train and no state to update; give it a "
                           "layer, or freeze less");
}

static bool build_step(builder *b)
{
    wf_graph *g = b->g;
    wf_value *loss = wf_graph_exported(g, "loss");
    if (!check_measure("loss", loss, b->err) || !find_weights(b))
        return false;
    if (wf_batches_in_step(b->config) > 1)
        b->batches.keeps = as_real(b, wf_input(g, WF_GATHER_KEEPS, WF_FLOAT64, WF_SCALAR));
    b->batches.weight = b->weights->shape.rank > 0 ? wf_sum(g, b->weights, NULL) : b->weights;
    b->batches.total = sum_over_step(b, "weight", b->batches.weight);
    wf_objective objective = {b->config, .loss = mean_over_batch(b, loss), .batches = b->batches};
    wf_optimizer_study(g, &objective);
    loss = objective.step_loss = mean_over_step(b, "loss", objective.loss);
    if (!add_optimizer(b, &objective))
        return false;
    wf_value *norm = b->program->updates[wf_rhythm_occasion(&b->program->rhythm, 1)].grad_norm;
    return add_output(b, WF_AS_METRIC, "loss", loss) &&
           add_output(b, WF_AS_WEIGHT, "weight", b->batches.total) &&
           add_output(b, WF_AS_METRIC, "grad_norm", norm) &&
           read_exports(b, "metric/", read_metric) && read_exports(b, "gauge/", read_gauge) &&
           read_exports(b, "warning/", read_warning) && read_exports(b, "learns/", read_learner) &&
           read_exports(b, "update/", read_update) && check_learns(b) &&
           finish(b, wf_add(g, loss, norm));
}

bool wf_step_program(wf_model_program *program, wf_graph *g, const wf_config *config, wf_error *err)
{
    wf_writes sums = {0};
    wf_writes state = {0};
    builder b = {program, g, config, err, .sums = &sums, .state = &state};
    const bool ok = build_step(&b);
    free(sums.items);
    free(state.items);
    free(b.gradients);
    free(b.trainable.items);
    return ok;
}

bool wf_eval_program(wf_model_program *program, wf_graph *g, const wf_config *config, wf_error *err)
{
    wf_writes none = {0};
    builder b = {program, g, config, err, .sums = &none, .state = &none};
    wf_value *loss = wf_graph_exported(g, "task_loss");
    if (!check_measure("task_loss", loss, err) || !find_weights(&b))
        return false;
    if (b.weights->shape.rank == 0)
        return wf_fail(err, "in evaluation, the model's 'weight' must be one number an example");
    return add_output(&b, WF_AS_METRIC, "eval/loss", loss) &&
           add_output(&b, WF_AS_WEIGHT, "weight", b.weights) &&
           read_exports(&b, "metric/", read_eval_metric) &&
           read_exports(&b, WF_SCORES_PREFIX, read_scores) && finish(&b, NULL);
}

double wf_stage_calls(const wf_model_program *program, int stage, int64_t batches)
{
    double share = 0;
    for (int occasion = 0; occasion < WF_OCCASIONS; occasion++)
        for (int i = 0; i < program->courses[occasion].count; i++)
            if (program->courses[occasion].stages[i] == stage)
                share += wf_rhythm_share(&program->rhythm, occasion);
    return program->stages[stage].reads_batch ? share * (double)batches : share;
}

void wf_model_program_clear(wf_model_program *program)
{
    free(program->outputs.items);
    free(program->labels.items);
    for (int occasion = 0; occasion < WF_OCCASIONS; occasion++) {
        wf_update_clear(&program->updates[occasion]);
        free(program->courses[occasion].outputs.items);
    }
    *program = (wf_model_program){0};
}

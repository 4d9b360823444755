/* Whole runs of K-FAC, through the trainer's own programs. */
#include "tests/reference/kfac_cases.h"

#include "src/graph/layers.h"
#include "src/graph/losses.h"
#include "src/models/programs.h"
#include "src/nn/layers.h"
#include "tests/support/training.h"
#include "tests/support/trial.h"

static const char *const dims[] = {"feature", "units", "class"};

typedef struct {
    wf_dtype dtype;
    int batches; /* that each of a case's is cut into */
    const char *mesh;
    const char *layout;
} setup;

typedef struct {
    const json_t *c;
    setup setup;
    double tolerance;
    wf_config *config;
    wf_graph *g;
    wf_model_program program;
    wf_engine *engine;
    wf_executable *stages[WF_MOST_PARTS];
} descent;

static wf_config *config_of(const json_t *c, int batches)
{
    static const char *const settings[][2] = {
        {"decay", "kfac_cov_decay"},
        {"momentum_type", "momentum_type"},
        {"momentum", "momentum"},
        {"learning_rate", "learning_rate"},
        {"damping", "damping"},
        {"invert_every", "invert_every"},
        {"norm_constraint", "norm_constraint"},
        {"adapt_every", "adapt_every"},
        {"adapt_decay", "adapt_decay"},
    };
    wf_config *config = preset_config(
        "moe_tiny",
        wf_format("optimizer=kfac, estimation=exact, clip_grad_norm=0, weight_decay=0,"
                  "accumulate_steps=%d%s",
                  batches, json_object_get(c, "learning_rate") ? ", norm_constraint=0" : "")
            .text);
    wf_error err = {0};
    for (int i = 0; i < WF_COUNT(settings); i++) {
        const json_t *value = json_object_get(c, settings[i][0]);
        assert_ok(!value || wf_config_assign_json(config, settings[i][1], value, &err), err);
    }
    return config;
}

/* So many of a list's items, from the first on. */
static wf_tensor *rows_of(const json_t *list, size_t first, size_t count, wf_dtype dtype,
                          const wf_names *names)
{
    json_t *rows = json_array();
    for (size_t i = first; i < first + count; i++)
        json_array_append(rows, json_array_get(list, i));
    wf_tensor *t = reference_tensor(rows, dtype, names);
    json_decref(rows);
    return t;
}

/* The weight of a layer, or its bias, which is the last row. */
static wf_tensor *parameter_of(const json_t *weights, int layer, bool bias, wf_dtype dtype)
{
    const json_t *rows = json_array_get(weights, (size_t)layer);
    const size_t inputs = json_array_size(rows) - 1;
    if (bias)
        return reference_tensor(json_array_get(rows, inputs), dtype, WF_NAMES(dims[layer + 1]));
    return rows_of(rows, 0, inputs, dtype, WF_NAMES(dims[layer], dims[layer + 1]));
}

static wf_phrase name_of(int layer, bool bias)
{
    return wf_format("layer%d/%s", layer, bias ? "bias" : "weight");
}

static bool has_loss(const descent *r, const char *kind)
{
    return wf_same(json_string_value(json_object_get(r->c, "loss")), kind);
}

/* One of the parts of a step's batch, as the inputs "x" and "y". */
static wf_bundle batch_of(const descent *r, int64_t step, int part)
{
    const json_t *batches = json_object_get(r->c, "batches");
    const json_t *batch = json_array_get(batches, (size_t)(step - 1) % json_array_size(batches));
    const size_t rows = json_array_size(json_object_get(batch, "x")) / (size_t)r->setup.batches;
    const size_t first = (size_t)part * rows;
    const json_t *y = json_object_get(batch, "y");
    wf_tensor *fields[] = {
        rows_of(json_object_get(batch, "x"), first, rows, r->setup.dtype,
                WF_NAMES(WF_BATCH, dims[0])),
        has_loss(r, "categorical")
            ? rows_of(y, first, rows, WF_INT32, WF_NAMES(WF_BATCH))
            : rows_of(y, first, rows, r->setup.dtype, WF_NAMES(WF_BATCH, dims[2])),
    };
    wf_bundle feeds = {0};
    wf_error err = {0};
    for (int i = 0; i < 2; i++) {
        assert_ok(wf_bundle_put(&feeds, i == 0 ? "x" : "y", fields[i], &err), err);
        wf_tensor_unref(fields[i]);
    }
    return feeds;
}

static wf_value *input_like(wf_graph *g, const wf_bundle *batch, const char *name)
{
    const wf_tensor *t = wf_bundle_get(batch, name);
    return wf_input(g, name, wf_tensor_dtype(t), wf_tensor_shape(t));
}

static wf_value *parameter(const descent *r, int layer, bool bias)
{
    wf_tensor *t = parameter_of(json_object_get(r->c, "weights"), layer, bias, r->setup.dtype);
    wf_value *variable = wf_variable(r->g, name_of(layer, bias).text, wf_constant(r->g, t), true);
    wf_tensor_unref(t);
    return variable;
}

static wf_value *dense(const descent *r, int layer, wf_value *x)
{
    wf_value *product = wf_dot(r->g, x, parameter(r, layer, false), WF_NAMES(dims[layer]));
    return wf_add(r->g, product, parameter(r, layer, true));
}

static wf_value *loss_of(const descent *r, wf_value *z, wf_value *y)
{
    if (has_loss(r, "categorical"))
        return wf_cross_entropy(r->g, z, y, dims[2]);
    wf_value *terms = has_loss(r, "normal")
                          ? wf_normal_loss(r->g, z, y, reference_member(r->c, "variance"))
                          : wf_bernoulli_loss(r->g, z, y);
    return wf_sum(r->g, terms, WF_NAMES(dims[2]));
}

static void build_model(descent *r)
{
    wf_bundle batch = batch_of(r, 1, 0);
    wf_graph *g = r->g = new_graph(r->setup.dtype);
    wf_value *z = dense(r, 1, wf_tanh(g, dense(r, 0, input_like(g, &batch, "x"))));
    wf_graph_export(g, "loss", wf_mean(g, loss_of(r, z, input_like(g, &batch, "y")), NULL));
    wf_graph_export(g, "weight", wf_scalar(g, 1));
    wf_bundle_clear(&batch);
}

static void start(descent *r)
{
    wf_error err = {0};
    wf_sharding sharding;
    r->config = config_of(r->c, r->setup.batches);
    build_model(r);
    assert_ok(wf_sharding_parse(&sharding, r->setup.mesh, r->setup.layout, &err), err);
    r->engine = wf_engine_new(&sharding, 1, &err);
    assert_ok(r->engine && wf_step_program(&r->program, r->g, r->config, &err), err);
    for (int i = 0; i < r->program.stage_count; i++) {
        r->stages[i] = wf_engine_prepare(r->engine, &r->program.stages[i].request, &err);
        assert_ok(r->stages[i], err);
    }
    assert_ok(wf_engine_place(r->engine, r->stages, r->program.stage_count, &err) &&
                  wf_engine_initialize(r->engine, r->g, 0, &err),
              err);
}

static void feed_number(wf_bundle *feeds, const char *name, double value)
{
    wf_error err = {0};
    wf_tensor *t = wf_tensor_new(WF_FLOAT64, WF_SCALAR, &value, &err);
    assert_ok(t && wf_bundle_put(feeds, name, t, &err), err);
    wf_tensor_unref(t);
}

static void call_stage(const descent *r, int stage, int64_t step, int part, wf_tensor **outputs)
{
    wf_error err = {0};
    wf_bundle feeds = batch_of(r, step, part);
    feed_number(&feeds, WF_GATHER_KEEPS, part > 0);
    feed_number(&feeds, WF_OPTIMIZER_RATE, wf_config_real(r->config, "learning_rate"));
    assert_ok(wf_engine_call(r->engine, r->stages[stage], &feeds, (wf_key){0}, outputs, &err), err);
    wf_bundle_clear(&feeds);
}

static void assert_series(const descent *r, const char *key, int64_t step, const wf_tensor *got)
{
    const json_t *series = json_object_get(json_object_get(r->c, "expect"), key);
    require(got);
    assert_close(wf_tensor_get(got, 0), reference_number(json_array_get(series, (size_t)step - 1)),
                 0, r->tolerance);
}

static void check_step(const descent *r, int64_t step)
{
    const int occasion = wf_rhythm_occasion(&r->program.rhythm, step);
    const wf_course *course = &r->program.courses[occasion];
    const wf_update *update = &r->program.updates[occasion];
    wf_tensor *outputs[32] = {0};
    require(course->outputs.count <= WF_COUNT(outputs));
    for (const int *stage = course->stages; stage < course->stages + course->count; stage++)
        for (int i = 0; i < (r->program.stages[*stage].reads_batch ? r->setup.batches : 1); i++)
            call_stage(r, *stage, step, i, outputs);
    const wf_tensor *damping = NULL;
    for (int64_t i = 0; i < update->remarks.count; i++)
        if (wf_same(update->remarks.items[i].name, "kfac/damping"))
            damping = outputs[r->program.outputs.count + i];
    assert_series(r, "loss_before_step", step, outputs[WF_OUTPUT_LOSS]);
    assert_series(r, "damping_after_step", step, damping);
    for (int i = 0; i < WF_COUNT(outputs); i++)
        wf_tensor_unref(outputs[i]);
}

static void check_weights(const descent *r, const char *key)
{
    const json_t *expected = json_object_get(json_object_get(r->c, "expect"), key);
    for (int i = 0; i < 4; i++) {
        wf_error err = {0};
        wf_tensor *want = parameter_of(expected, i / 2, i % 2, r->setup.dtype);
        wf_tensor *got = wf_engine_get(r->engine, name_of(i / 2, i % 2).text, &err);
        assert_ok(got, err);
        assert_tensors_close(got, want, 0, r->tolerance);
        wf_tensor_unref(got);
        wf_tensor_unref(want);
    }
}

static void check_run(const json_t *file, const json_t *c, setup s)
{
    const json_t *tolerance =
        json_object_get(json_object_get(file, "tolerance"), wf_dtype_name(s.dtype));
    descent r = {c, s, reference_member(tolerance, "abs")};
    start(&r);
    for (int64_t step = 1; step <= json_integer_value(json_object_get(c, "steps")); step++) {
        check_step(&r, step);
        if (step == 1)
            check_weights(&r, "weights_after_first_step");
    }
    check_weights(&r, "final_weights");
    wf_engine_free(r.engine);
    wf_model_program_clear(&r.program);
    wf_graph_free(r.g);
    wf_config_free(r.config);
}

static bool halves_evenly(const json_t *c)
{
    const json_t *batch = json_array_get(json_object_get(c, "batches"), 0);
    return json_array_size(json_object_get(batch, "x")) % 2 == 0;
}

void whole_runs_match_on_split_layouts_and_in_parts(void **state)
{
    (void)state;
    static const setup setups[] = {
        {WF_FLOAT64, 1, "", ""},
        {WF_FLOAT32, 1, "", ""},
        {WF_FLOAT64, 1, "all:3", "batch:all"},
        {WF_FLOAT64, 1, "a:2;b:2", "batch:a;units:b"},
        {WF_FLOAT32, 1, "all:2", "feature:all;class:all"},
        {WF_FLOAT64, 2, "", ""},
        {WF_FLOAT64, 2, "a:2;b:2", "batch:a;units:b"},
    };
    json_t *file = reference_read("kfac/optimizer.json");
    const json_t *cases = json_object_get(file, "cases");
    assert_true(json_array_size(cases) > 0);
    for (size_t i = 0; i < json_array_size(cases); i++)
        for (const setup *s = setups; s < setups + WF_COUNT(setups); s++)
            if (s->batches == 1 || halves_evenly(json_array_get(cases, i)))
                check_run(file, json_array_get(cases, i), *s);
    json_decref(file);
}

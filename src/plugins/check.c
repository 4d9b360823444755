#include "src/plugins/check.h"

#include <assert.h>
#include <math.h>

#include "src/engine/engine.h"
#include "src/graph/autodiff.h"
#include "src/graph/build.h"
#include "src/plugins/op.h"

enum { VALUE, LOSS, GRADIENTS, RESULTS = GRADIENTS + WF_TRIAL_INPUTS, MOST_NUDGED = 30 };

static const wf_key key = {.seed = 1};

wf_verdict *wf_verdict_add(wf_verdicts *verdicts, const char *what)
{
    assert(verdicts->count < WF_COUNT(verdicts->items));
    verdicts->items[verdicts->count] = (wf_verdict){what};
    return &verdicts->items[verdicts->count++];
}

bool wf_trial_set_point(wf_trial *trial, wf_graph *g, wf_value *const *values, wf_error *err)
{
    wf_tensor *tensors[WF_TRIAL_INPUTS] = {0};
    bool ok = wf_graph_check(g, err) &&
              wf_evaluate(&(wf_request){g, values, trial->count}, NULL, NULL, key, tensors, err);
    for (int i = 0; i < trial->count; i++) {
        ok = ok && wf_bundle_put(&trial->point, trial->names[i], tensors[i], err);
        wf_tensor_unref(tensors[i]);
    }
    return ok;
}

typedef struct {
    bool gradients;
    bool float32;
    const wf_sharding *sharding;
} manner;

/* The value, a weighted sum of it, and that sum's gradient by each input. Start from {0}. */
typedef struct {
    int count;
    wf_tensor *items[RESULTS];
} results;

static void clear(results *r)
{
    for (int i = 0; i < RESULTS; i++)
        wf_tensor_unref(r->items[i]);
    *r = (results){0};
}

static wf_tensor *input_of(const wf_trial *trial, int input)
{
    return wf_bundle_get(&trial->point, trial->names[input]);
}

static bool compute(const wf_trial *trial, manner how, results *r, wf_error *err)
{
    wf_graph *g = wf_graph_new(WF_FLOAT64, err);
    if (!g)
        return false;
    wf_value *inputs[WF_TRIAL_INPUTS] = {0};
    wf_value *in[WF_TRIAL_INPUTS] = {0};
    for (int i = 0; i < trial->count; i++) {
        inputs[i] = wf_input(g, trial->names[i], WF_FLOAT64, wf_tensor_shape(input_of(trial, i)));
        in[i] = trial->varies[i] ? inputs[i] : wf_stop_gradient(g, inputs[i]);
        in[i] = wf_cast(g, in[i], how.float32 ? WF_FLOAT32 : WF_FLOAT64);
    }
    wf_value *y = wf_cast(g, trial->build(g, trial->subject, in), WF_FLOAT64);
    wf_value *out[RESULTS] = {y};
    out[LOSS] = y ? wf_sum(g, wf_mul(g, y, wf_normal(g, "weights", &y->shape)), NULL) : NULL;
    if (how.gradients)
        wf_gradients(g, &out[LOSS], NULL, 1, inputs, trial->count, out + GRADIENTS);
    r->count = GRADIENTS + (how.gradients ? trial->count : 0);
    const wf_request request = {g, out, r->count};
    const bool ok = wf_graph_check(g, err) &&
                    wf_evaluate(&request, how.sharding, &trial->point, key, r->items, err);
    wf_graph_free(g);
    return ok;
}

static bool check_finite(const wf_tensor *t, wf_error *err)
{
    for (int64_t i = 0; i < wf_tensor_count(t); i++)
        if (!isfinite(wf_tensor_get(t, i)))
            return wf_fail(err, "it is %g near the examples", wf_tensor_get(t, i));
    return true;
}

/* By central differences. It puts the element back. */
static bool measure_slope(const wf_trial *trial, double *element, double *slope, wf_error *err)
{
    const double kept = *element;
    const double nudge = 1e-6 * fmax(1e-2, fabs(kept));
    bool ok = true;
    *slope = 0;
    for (int side = -1; ok && side <= 1; side += 2) {
        results r = {0};
        *element = kept + side * nudge;
        ok = compute(trial, (manner){0}, &r, err);
        *slope += ok ? side * wf_tensor_get(r.items[LOSS], 0) / (2 * nudge) : 0;
        clear(&r);
    }
    *element = kept;
    return ok;
}

static bool check_gradient(const wf_trial *trial, int input, const wf_tensor *gradient,
                           wf_error *err)
{
    double *x = wf_tensor_edit(input_of(trial, input));
    const int64_t count = wf_tensor_count(gradient);
    for (int64_t i = 0; i < count; i += count / MOST_NUDGED / 2 * 2 + 1) {
        const double got = wf_tensor_get(gradient, i);
        double want = 0;
        if (!measure_slope(trial, x + i, &want, err))
            return false;
        if (!(fabs(got - want) <= 1e-5 * fmax(1, fabs(want))))
            return wf_fail(err,
                           "by %s, where that is %.4g, a weighted sum of the results has the "
                           "gradient %.6g, but finite differences give %.6g",
                           trial->names[input], x[i], got, want);
    }
    return true;
}

/* Computes it in another manner, which must give the same. */
static bool compare(const wf_trial *trial, manner how, const results *want, double tolerance,
                    wf_error *err)
{
    results got = {0};
    bool ok = compute(trial, how, &got, err);
    for (int k = 0; ok && k < got.count; k++) {
        for (int64_t i = 0; ok && k != LOSS && i < wf_tensor_count(want->items[k]); i++) {
            const double a = wf_tensor_get(got.items[k], i);
            const double b = wf_tensor_get(want->items[k], i);
            ok = fabs(a - b) <= tolerance * fmax(1, fabs(b)) ||
                 wf_fail(err, "an element of the %s%s is %.6g, and not %.6g",
                         k == VALUE ? "result" : "gradient by ",
                         k == VALUE ? "" : trial->names[k - GRADIENTS], a, b);
        }
    }
    clear(&got);
    return ok;
}

/* Three devices divide the dimensions unevenly, and leave some with nothing. */
static bool check_layouts(const wf_trial *trial, const results *want, wf_error *err)
{
    wf_shape dims = *wf_tensor_shape(want->items[VALUE]);
    bool ok = true;
    for (int i = 0; ok && i < trial->count; i++)
        ok = wf_shape_merge(&dims, wf_tensor_shape(input_of(trial, i)), err);
    for (int i = 0; ok && i < dims.rank; i++) {
        wf_sharding sharding;
        const manner how = {.gradients = want->count > GRADIENTS, .sharding = &sharding};
        ok = wf_sharding_parse(&sharding, "a:3", wf_format("%s:a", dims.dims[i].name).text, err) &&
             compare(trial, how, want, 1e-9, err);
        if (!ok)
            wf_error_prefix(err, "with '%s' split over 3 devices", dims.dims[i].name);
    }
    return ok;
}

/* Leaves the gradients in `plain` only if they are right, so that a fault is reported once. */
static void judge_gradient(const wf_trial *trial, results *plain, wf_verdict *verdict)
{
    results r = {0};
    verdict->lacking = true;
    for (int i = 0; i < trial->count; i++)
        verdict->lacking &= !trial->varies[i];
    bool ok = !verdict->lacking && compute(trial, (manner){.gradients = true}, &r, &verdict->fault);
    for (int i = 0; ok && i < trial->count; i++)
        ok = !trial->varies[i] || check_gradient(trial, i, r.items[GRADIENTS + i], &verdict->fault);
    clear(ok ? plain : &r);
    if (ok)
        *plain = r;
}

void wf_trial_judge(const wf_trial *trial, const char *value, wf_verdicts *verdicts)
{
    results plain = {0};
    wf_error *fault = &wf_verdict_add(verdicts, value)->fault;
    if (compute(trial, (manner){0}, &plain, fault) && check_finite(plain.items[VALUE], fault)) {
        judge_gradient(trial, &plain, wf_verdict_add(verdicts, "gradient"));
        check_layouts(trial, &plain, &wf_verdict_add(verdicts, "sharding")->fault);
        compare(trial, (manner){.gradients = plain.count > GRADIENTS, .float32 = true}, &plain,
                1e-3, &wf_verdict_add(verdicts, "float32")->fault);
    }
    clear(&plain);
}

/* Ops */

static wf_value *build_op(wf_graph *g, const void *subject, wf_value *const *in)
{
    const wf_names dims = wf_plugin_op_letters(subject);
    return wf_plugin_op_apply(g, subject, in, &dims);
}

static wf_value *uniform_noise(wf_graph *g, const wf_shape *shape)
{
    wf_value *u = wf_uniform(g, wf_format("%d", wf_graph_node_count(g)).text, shape);
    return wf_offset(g, wf_scale(g, u, 2), -1);
}

static void check_op(const wf_plugin_op *op, wf_verdicts *verdicts)
{
    wf_trial trial = {build_op, op, op->row.inputs};
    for (int i = 0; i < trial.count; i++) {
        trial.names[i] = op->form.inputs[i].name;
        trial.varies[i] =
            (op->form.gradient || op->form.slopes) && op->form.inputs[i].domain < WEFT_COUNT;
    }
    wf_error err = {0};
    wf_graph *g = wf_graph_new(WF_FLOAT64, &err);
    wf_value *inputs[WF_MAX_PLUGIN_INPUTS] = {0};
    if (g)
        wf_plugin_op_inputs(g, op, uniform_noise, inputs);
    if (g && wf_trial_set_point(&trial, g, inputs, &err))
        wf_trial_judge(&trial, "value", verdicts);
    else
        wf_verdict_add(verdicts, "value")->fault = err;
    wf_bundle_clear(&trial.point);
    wf_graph_free(g);
}

void wf_plugin_check_row(const wf_plugin_row *row, wf_verdicts *verdicts)
{
    verdicts->count = 0;
    if (row->registry == wf_dist_families())
        wf_check_distribution(row->row, verdicts);
    else if (row->registry == wf_ops() && !(((const wf_op *)row->row)->flags & WF_OP_INTERNAL))
        check_op(row->row, verdicts);
}
